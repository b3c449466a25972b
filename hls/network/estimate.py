"""Estimates a design's area on ECP5, without synthesis."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import reduce
from operator import or_

from clweave.hls.diagnostics import NOWHERE, Location
from clweave.hls.ir.nodes import Const, Value, Var
from clweave.hls.ir.operations import PURE
from clweave.hls.manifest import Area
from clweave.hls.network.costs import LONG_DELAY, MUX_LUTS, Cost, block_rams, cost
from clweave.hls.network.interlocks import interlock_cost
from clweave.hls.network.model import Cluster, Design, LoopUnit, Region, SharedPort, Unit
from clweave.hls.network.ports import unit_area
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH, depth_for
from clweave.hls.network.ram import plan_ram
from clweave.hls.network.routes import Output, Routes, Source

# The control registers, the dispatcher and the AXI master.
_SHELL = Cost(0, luts=1100, ffs=1300)
_FIFO_CONTROL_LUTS = 25
_LOOP_CONTROL_LUTS = 60
_LUTS_PER_RAM_CELL = 6


Part = tuple[Location | None, Cost]


def estimate_area(design: Design) -> Area:
    return Area(*map(sum, zip(*map(astuple, area_by_line(design).values()), strict=True)))


def area_by_line(design: Design) -> Mapping[Location | None, Area]:
    """The area that each line causes, under its first place with any. The rest is under None."""
    lines: dict[tuple[str, int] | None, list[Part]] = defaultdict(list)
    for place, part in _parts(design):
        known = place if place != NOWHERE else None
        lines[(known.file, known.line) if known else None].append((known, part))
    return {
        min((place for place, _ in parts), key=lambda place: place.column if place else 0): Area(
            luts=round(sum(part.luts for _, part in parts)),
            ffs=round(sum(part.ffs for _, part in parts)),
            brams=sum(part.brams for _, part in parts),
            dsps=sum(part.dsps for _, part in parts),
        )
        for parts in lines.values()
    }


def _parts(design: Design) -> Iterator[Part]:
    yield None, _SHELL
    yield from list(_region(design.region, None)) * design.compute_units
    for op in (op for op in design.static if op.opcode in PURE):
        yield from ((op.location, c) for c in (cost(op), Cost(0, ffs=op.result.type.width)))
    users = {home: op.location for op, (home, _) in reversed(design.memory.ports.items())}
    for number, unit in enumerate(design.memory.units):
        count = 1 if number in design.memory.shared else design.compute_units
        luts, ffs, brams = (250, 150, 0) if design.target.lean else unit_area(unit, design.target)
        yield from [(users.get(number), Cost(0, luts, ffs=ffs, brams=brams))] * count
    for buffer, ram in design.memory.rams.items():
        plan = plan_ram(ram)
        area = Cost(0, plan.luts, ffs=plan.ffs, brams=plan.brams)
        yield from [(buffer.location, area)] * design.compute_units


def _region(region: Region, place: Location | None) -> Iterator[Part]:
    for bypass in region.bypasses:
        yield place, _fifo(bypass.depth, bypass.width)
    for step in region.steps:
        yield from ((at or place, part) for at, part in _cluster(step.cluster))
        for unit in step.units:
            yield from ((unit.op.location, part) for part in _unit(unit))
            if isinstance(unit, LoopUnit):
                yield from _region(unit.body, unit.op.location)


def _unit(unit: Unit) -> Iterator[Cost]:
    yield from (_fifo(c.depth, c.width) for c in (unit.request, unit.answers) if c)
    if unit.op.opcode == "load" and unit.op.attr.gate:
        yield interlock_cost(unit.op)
    if isinstance(unit, SharedPort):
        yield _fifo(LEAST_DEPTH, 0)
        yield _fifo(depth_for(len(unit.ops)), sum(v.type.width for v in unit.op.results))
    if isinstance(unit, LoopUnit):
        yield Cost(0, _LOOP_CONTROL_LUTS)
        yield _fifo(unit.slots or unit.exit.depth, unit.exit.width)
        for edge in unit.back_edges:
            alone = unit.threads == 1
            yield Cost(0, 3, ffs=edge.width) if alone else _fifo(unit.threads, edge.width)


def cluster_costs(cluster: Cluster) -> Iterator[Cost]:
    return (part for _, part in _cluster(cluster))


def _cluster(cluster: Cluster) -> Iterator[Part]:
    routes = Routes(cluster)
    alone = [op for op in cluster.ops if op not in routes.operators]
    yield from ((op.location, cost(op)) for op in alone)
    taps = [routes.tap(arg, cluster.stages[op]) for op in alone for arg in op.args]
    taps += (routes.tap(value, cluster.latency) for value in cluster.outputs)
    for operator in cluster.operators:
        place = operator.ops[0].location
        yield place, cost(operator.prototype)
        for position in range(len(operator.prototype.args)):
            sources = routes.sources(operator, position)
            taps += (source.tap for source in sources)
            yield place, _multiplexer(list(sources)) if operator.switched else Cost(0)
    if cluster.interval > 1:
        yield None, Cost(0, 2 * cluster.interval, ffs=cluster.interval)

    positions: dict[Value | Output, set[int]] = defaultdict(lambda: {0})
    for origin, position in taps:
        positions[origin].add(position)
    for origin, used in positions.items():
        for first, last in itertools.pairwise(sorted(used)):
            wait, width = last - first, origin.type.width
            line = _fifo(wait, width) if wait >= LONG_DELAY else Cost(0, ffs=wait * width)
            yield _origin_of(origin), line


def _origin_of(value: Value | Output) -> Location | None:
    if isinstance(value, Output):
        return value.operator.ops[0].location
    return value.op.location if isinstance(value, Var) and value.op else None


def _multiplexer(sources: list[Source]) -> Cost:
    """With its register. Constants need a LUT for each bit in which they differ."""
    constants = [each.tap.origin.bits for each in sources if isinstance(each.tap.origin, Const)]
    widths = [each.width for each in sources if not isinstance(each.tap.origin, Const)]
    differing = reduce(or_, (bits ^ constants[0] for bits in constants), 0).bit_count()
    luts = MUX_LUTS * sum(widths) * (len(sources) > 1) + differing * (1 + len(constants) // 8)
    return Cost(0, luts, ffs=max([differing, *widths]))


def _fifo(depth: int, width: int) -> Cost:
    if depth > SHALLOW_DEPTH and width:
        return Cost(0, 2 * _FIFO_CONTROL_LUTS, ffs=30 + width, brams=block_rams(depth, width))
    cells = math.ceil(depth / LEAST_DEPTH) * math.ceil(width / 4)
    return Cost(0, _FIFO_CONTROL_LUTS + cells * _LUTS_PER_RAM_CELL, ffs=15)
