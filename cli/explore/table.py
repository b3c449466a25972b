"""The designs as a table for the terminal, and as one for other programs."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, astuple

from clweave.cli.explore.designs import Design

_HEADINGS = (
    *("", "lanes", "units", "II", "cycles", "MHz", "time"),
    *("LUT4", "FF", "RAM", "DSP", "area"),
)
_COLUMNS = (
    *("lanes", "compute_units", "ii", "seed", "cycles", "clock_mhz", "fmax_mhz", "seconds"),
    *("luts", "ffs", "brams", "dsps", "area", "best", "note"),
)


def format_time(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    for unit, scale in ("s", 1), ("ms", 1e-3), ("us", 1e-6):
        if rounded >= scale:
            return f"{rounded / scale:g} {unit}"
    return f"{rounded / 1e-9:g} ns"


def format_table(designs: Sequence[Design], front: Sequence[Design]) -> str:
    rows = [(_HEADINGS, ""), *((_cells(each, each in front), remark(each)) for each in designs)]
    widths = [max(len(cells[i]) for cells, _ in rows) for i in range(len(_HEADINGS))]
    lines = ("  ".join([*map(str.rjust, cells, widths), said]).rstrip() for cells, said in rows)
    return "\n".join(lines)


def remark(design: Design) -> str:
    if design.note:
        return design.note
    if design.seed is None:
        return "estimated" if design.fits else "estimated; may not fit"
    return f"routed with seed {design.seed}, up to {design.figures.fmax_mhz:.1f} MHz"


def format_csv(designs: Sequence[Design], front: Sequence[Design]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, lineterminator="\n")
    writer.writeheader()
    for design in designs:
        figures = design.figures
        row = design.point._asdict() | {"best": int(design in front), "note": design.note}
        if figures.area:
            row |= asdict(figures.area) | {"area": figures.size, "clock_mhz": figures.clock_mhz}
        if design.cycles:
            row |= {"cycles": design.cycles, "seconds": design.seconds}
        if design.seed is not None:
            row |= {"seed": design.seed, "fmax_mhz": figures.fmax_mhz}
        writer.writerow(row)
    return text.getvalue()


def _cells(design: Design, best: bool) -> tuple[str, ...]:
    figures = design.figures
    speed, size = [""] * 3, [""] * 5
    if design.cycles:
        speed = [f"{design.cycles:,}", f"{figures.clock_mhz:.1f}", format_time(design.seconds)]
    if figures.area:
        size = [*(f"{count:,}" for count in astuple(figures.area)), f"{figures.size:.1%}"]
    return ("*" * best, *map(str, design.point), *speed, *size)
