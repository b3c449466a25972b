"""Estimates a design's area on ECP5, without synthesis."""

from __future__ import annotations

import math
from collections.abc import Iterator

from clweave.hls.ir.nodes import Op, Value
from clweave.hls.ir.operations import PURE
from clweave.hls.manifest import Area
from clweave.hls.network.costs import LONG_DELAY, Cost, block_rams, cost
from clweave.hls.network.model import Cluster, Design, LoopUnit, Region
from clweave.hls.network.ports import unit_area
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH
from clweave.hls.network.ram import plan_ram

# The control registers, the dispatcher and the AXI master.
_SHELL = Cost(0, luts=1100, ffs=1300)
_FIFO_CONTROL_LUTS = 25
_LOOP_CONTROL_LUTS = 60
_LUTS_PER_RAM_CELL = 6


def estimate_area(design: Design) -> Area:
    parts = [_SHELL, *list(_region(design.region)) * design.compute_units]
    for op in design.static:
        parts += [cost(op), Cost(0, ffs=op.result.type.width)] if op.opcode in PURE else []
    for number, unit in enumerate(design.memory.units):
        count = 1 if number in design.memory.shared else design.compute_units
        luts, ffs, brams = unit_area(unit, design.target)
        parts += [Cost(0, luts, ffs=ffs, brams=brams)] * count
    for plan in map(plan_ram, design.memory.rams.values()):
        parts += [Cost(0, plan.luts, ffs=plan.ffs, brams=plan.brams)] * design.compute_units
    return Area(
        luts=round(sum(part.luts for part in parts)),
        ffs=sum(part.ffs for part in parts),
        brams=sum(part.brams for part in parts),
        dsps=sum(part.dsps for part in parts),
    )


def _region(region: Region) -> Iterator[Cost]:
    for bypass in region.bypasses:
        yield _fifo(bypass.depth, bypass.width)
    for step in region.steps:
        yield from _cluster(step.cluster)
        for unit in step.units:
            yield from (_fifo(c.depth, c.width) for c in (unit.request, unit.answers) if c)
            if isinstance(unit, LoopUnit):
                yield Cost(0, _LOOP_CONTROL_LUTS)
                yield _fifo(unit.slots or unit.exit.depth, unit.exit.width)
                for edge in unit.back_edges:
                    alone = unit.threads == 1
                    yield Cost(0, 3, ffs=edge.width) if alone else _fifo(unit.threads, edge.width)
                yield from _region(unit.body)


def _cluster(cluster: Cluster) -> Iterator[Cost]:
    born: dict[Value, int] = dict.fromkeys(cluster.inputs, 0)
    last_use: dict[Value, int] = {}
    end = Op("exit", cluster.outputs, ())
    for op in (*cluster.ops, end):
        stage = cluster.stages.get(op, cluster.latency)
        last_use.update((arg, max(stage, last_use.get(arg, 0))) for arg in op.args if arg in born)
        if op is not end:
            yield cost(op)
            born.update((result, stage + cost(op).latency) for result in op.results)
    for value, stage in last_use.items():
        wait, width = stage - born[value], value.type.width
        yield _fifo(wait, width) if wait >= LONG_DELAY else Cost(0, ffs=wait * width)


def _fifo(depth: int, width: int) -> Cost:
    if depth > SHALLOW_DEPTH and width:
        return Cost(0, 2 * _FIFO_CONTROL_LUTS, ffs=30 + width, brams=block_rams(depth, width))
    cells = math.ceil(depth / LEAST_DEPTH) * math.ceil(width / 4)
    return Cost(0, _FIFO_CONTROL_LUTS + cells * _LUTS_PER_RAM_CELL, ffs=15)
