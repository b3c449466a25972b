"""Finds the shift registers by which a lone thread hides an operator's latency.

`sums[8] = sums[0] + x`, followed by a shift, needs each result only eight iterations later. Going
from register to register it would lose a cycle in each, so it gets one back edge of that distance.
"""

from __future__ import annotations

from collections.abc import Iterator

from clweave.hls.ir.nodes import Loop, Op, Value, Var, operands
from clweave.hls.ir.operations import PURE
from clweave.hls.network.costs import cost
from clweave.hls.network.queues import SHALLOW_DEPTH

# A shorter one gains less than reading it from RAM costs.
_LEAST_DISTANCE = 4


def distance(receive: Op) -> int:
    """How many iterations ago its value was sent."""
    return receive.attr if isinstance(receive.attr, int) else 1


def longest_span(receive: Op, interval: int) -> int:
    """The most stages from `receive` to its `send` that allow an iteration every `interval`."""
    return interval * distance(receive) - 1


def find_delays(loop: Loop) -> Iterator[list[Var]]:
    """Chains of carried values, each of which takes over the next one's. What enters the last
    comes from the first, through a pipelined operator."""
    nexts: dict[Value, Value] = dict(zip(loop.carried, loop.nexts, strict=True))
    used = {value for op in loop.body for value in operands(op)}
    for oldest in (var for var in loop.carried if var in used and var.type.width):
        chain, source = [oldest], nexts[oldest]
        while source in nexts and source not in used and source not in chain:
            assert isinstance(source, Var)
            chain.append(source)
            source = nexts[source]
        if len(chain) >= _LEAST_DISTANCE and _comes_late(loop, oldest, source):
            yield chain[:SHALLOW_DEPTH]


def _comes_late(loop: Loop, start: Var, end: Value) -> bool:
    late: dict[Value, bool] = {start: False}
    for op in loop.body:
        if op.opcode in PURE and (paths := [late[arg] for arg in op.args if arg in late]):
            late[op.result] = any(paths) or cost(op).latency > 0
    return late.get(end, False)
