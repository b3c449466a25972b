"""What a scheduled cluster is made of."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from clweave.hls.diagnostics import NOWHERE, Location
from clweave.hls.ir.nodes import Const, Op, Value, Var
from clweave.hls.network.costs import LONG_DELAY, MUX_LUTS, Cost, block_rams, cost
from clweave.hls.network.model import Cluster
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH
from clweave.hls.network.routes import Output, Routes, Source


class DelayLine(NamedTuple):
    """A value that waits in RAM."""

    width: int
    cycles: int


def cluster_items(cluster: Cluster) -> Iterator[tuple[Location, Op | DelayLine | Cost]]:
    """Its operators, delay lines, multiplexers and registers, each with its cause."""
    routes = Routes(cluster)
    alone = [op for op in cluster.ops if op not in routes.operators]
    yield from ((op.location, op) for op in alone)
    taps = [routes.tap(arg, cluster.stages[op]) for op in alone for arg in op.args]
    taps += (routes.tap(value, cluster.latency) for value in cluster.outputs)
    for operator in cluster.operators:
        place = operator.ops[0].location
        yield place, operator.prototype
        for position in range(len(operator.prototype.args)):
            sources = routes.sources(operator, position)
            taps += (source.tap for source in sources)
            yield place, _multiplexer(list(sources)) if operator.switched else Cost(0)
    if cluster.interval > 1:
        yield NOWHERE, Cost(0, 2 * cluster.interval, ffs=cluster.interval)

    positions: dict[Value | Output, set[int]] = defaultdict(lambda: {0})
    for origin, position in taps:
        positions[origin].add(position)
    for origin, used in positions.items():
        for first, last in itertools.pairwise(sorted(used)):
            wait, width = last - first, origin.type.width
            line = DelayLine(width, wait) if wait >= LONG_DELAY else Cost(0, ffs=wait * width)
            yield _origin_of(origin), line


def cluster_costs(cluster: Cluster) -> Iterator[Cost]:
    """Rough costs on ECP5, to choose between schedules by. Calibration does not touch them, so
    that it cannot change the hardware."""
    for _, item in cluster_items(cluster):
        if not isinstance(item, DelayLine):
            yield cost(item) if isinstance(item, Op) else item
        elif item.cycles > SHALLOW_DEPTH and item.width:
            yield Cost(0, 50, ffs=30 + item.width, brams=block_rams(item.cycles, item.width))
        else:
            cells = math.ceil(item.cycles / LEAST_DEPTH) * math.ceil(item.width / 4)
            yield Cost(0, 25 + 6 * cells, ffs=15)


def _origin_of(value: Value | Output) -> Location:
    if isinstance(value, Output):
        return value.operator.ops[0].location
    return value.op.location if isinstance(value, Var) and value.op else NOWHERE


def _multiplexer(sources: list[Source]) -> Cost:
    """With its register. Constants need a LUT for each bit in which they differ."""
    constants = [each.tap.origin.bits for each in sources if isinstance(each.tap.origin, Const)]
    widths = [each.width for each in sources if not isinstance(each.tap.origin, Const)]
    differing = reduce(or_, (bits ^ constants[0] for bits in constants), 0).bit_count()
    luts = MUX_LUTS * sum(widths) * (len(sources) > 1) + differing * (1 + len(constants) // 8)
    return Cost(0, luts, ffs=max([differing, *widths]))
