"""Leaves one addition in the recurrence of a lone thread's running integer sum.

`s += a[i]; s -= a[i - w]; out[i] = s;` reads its total as it goes, so `sums` cannot reorder it.
Afterwards each total is the carried value plus what the iteration has added so far.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from clweave.hls.analysis.flow import Flow
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, Var, producer
from clweave.hls.ir.types import Int
from clweave.hls.passes.choosing import hurried_loops
from clweave.hls.passes.rewriter import Rewriter

# The time of each operation, by the places of the totals among its operands.
_TIMES = {("add", 0): 2, ("add", 1): 2, ("sub", 0): 2, ("select", 1, 2): 1}
# An addition and a choice fit in a cycle.
_MOST_TIME = 3


def shorten_running_sums(kernel: Kernel) -> Kernel:
    sums: dict[Value, Var] = {}
    for loop in hurried_loops(kernel):
        for var, totals in _slow_sums(loop):
            # Two sums may have a total in common, as in Fibonacci's.
            if sums.keys().isdisjoint(totals):
                sums.update(dict.fromkeys(totals, var))
    return _Shortener(kernel, sums).run() if sums else kernel


def _slow_sums(loop: Loop) -> Iterator[tuple[Var, list[Value]]]:
    """Each, with the values on the way to its next. They are the sum plus something else."""
    times = _time_totals(loop)
    for var, following in zip(loop.carried, loop.nexts, strict=True):
        if times[following].get(var, 0) > _MOST_TIME:
            totals, pending = {following: None}, [following]
            while pending:
                op = producer(pending.pop(), "add", "sub", "select")
                fresh = [v for v in op.args if var in times[v] and v not in totals] if op else []
                totals.update(dict.fromkeys(fresh))
                pending += fresh
            yield var, list(totals)


def _time_totals(loop: Loop) -> dict[Value, dict[Var, int]]:
    """For each value, the integers that it feeds and only adds to, and the time that takes."""
    flow = Flow(loop)
    bits = {var: 1 << n for n, var in enumerate(loop.carried) if isinstance(var.type, Int)}
    sources = defaultdict[Value, int](int, bits.items())
    times = defaultdict[Value, dict[Var, int]](dict, ((var, {var: 0}) for var in bits))
    for op in loop.body:
        sources.update(dict.fromkeys(op.results, reduce(or_, (sources[v] for v in op.args), 0)))
        for var in {var: None for arg in op.args for var in times[arg]}:
            places = [place for place, arg in enumerate(op.args) if sources[arg] & bits[var]]
            before = [times[op.args[place]].get(var, -1) for place in places]
            if (op.opcode, *places) in _TIMES and min(before) >= 0 and flow.feeds(op.result, var):
                times[op.result][var] = _TIMES[op.opcode, *places] + max(before)
    return times


class _Shortener(Rewriter):
    def __init__(self, kernel: Kernel, sums: dict[Value, Var]) -> None:
        super().__init__(kernel)
        self._sums = sums
        self._gains: dict[Value, Value] = {var: Const(var.type, 0) for var in sums.values()}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not op.results or not (var := self._sums.get(op.result)):
            return self.copy(op)
        args = (self._gains[arg] if self._sums.get(arg) is var else self[arg] for arg in op.args)
        self._gains[op.result] = self.b.emit(op.opcode, *args)
        return [self.b.emit("add", self[var], self._gains[op.result])]
