"""Estimates a design's area on its target's family, without synthesis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import NamedTuple

from clweave.hls.diagnostics import NOWHERE, Location
from clweave.hls.manifest import Area
from clweave.hls.network.model import Design
from clweave.hls.network.parts import Kind, Part, list_parts
from clweave.hls.target import Family


class Calibration(NamedTuple):
    """The LUTs that synthesis makes of one LUT of each kind of part, and of a flip-flop; and the
    flip-flops that it leaves of one. On iCE40 a flip-flop takes a LUT unless one feeds it."""

    luts: Mapping[Kind, float]
    luts_per_ff: float
    ffs: float


# From `python -m benchmarks.fit --calibrate`.
CALIBRATIONS: dict[Family, Calibration] = {
    "ecp5": Calibration(
        {"control": 0.95, "logic": 1.13, "arithmetic": 0.96, "queues": 0.92, "memory": 0.96},
        luts_per_ff=0,
        ffs=0.97,
    ),
    "ice40": Calibration(
        {"control": 0.98, "logic": 0.95, "arithmetic": 0.89, "queues": 0.58, "memory": 0.63},
        luts_per_ff=0.45,
        ffs=0.87,
    ),
    "xc7": Calibration(
        {"control": 0.45, "logic": 0.61, "arithmetic": 0.64, "queues": 0.49, "memory": 0.58},
        luts_per_ff=0,
        ffs=0.87,
    ),
}


def estimate_area(design: Design) -> Area:
    return add_areas(area_by_line(design).values())


def add_areas(areas: Iterable[Area]) -> Area:
    return Area(*map(sum, zip(*map(astuple, areas), strict=True)))


def area_by_line(design: Design) -> Mapping[Location | None, Area]:
    """The area that each line causes, under its first place with any. The rest is under None."""
    lines: dict[tuple[str, int], list[Part]] = defaultdict(list)
    for part in list_parts(design):
        lines[part.place.file, part.place.line].append(part)
    areas: dict[Location | None, Area] = {}
    for parts in lines.values():
        place = min((part.place for part in parts), key=lambda place: place.column)
        areas[None if place == NOWHERE else place] = _calibrated(parts, design.target.family)
    return areas


def _calibrated(parts: list[Part], family: Family) -> Area:
    factors, ffs = CALIBRATIONS[family], sum(part.cost.ffs for part in parts)
    luts = sum(factors.luts[part.kind] * part.cost.luts for part in parts)
    return Area(
        luts=round(luts + factors.luts_per_ff * ffs),
        ffs=round(factors.ffs * ffs),
        brams=sum(part.cost.brams for part in parts),
        dsps=sum(part.cost.dsps for part in parts),
    )
