"""Leaves one addition in the recurrence of a lone thread's running integer sum.

`s += a[i]; s -= a[i - w]; out[i] = s;` reads its total as it goes, so `sums` cannot reorder it.
Afterwards each total is the carried value plus what the iteration has added so far.
"""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, Var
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
        for var, following in zip(loop.carried, loop.nexts, strict=True):
            totals = _slow_totals(loop, var, following) if isinstance(var.type, Int) else []
            # Two sums may have a total in common, as in Fibonacci's.
            if sums.keys().isdisjoint(totals):
                sums.update(dict.fromkeys(totals, var))
    return _Shortener(kernel, sums).run() if sums else kernel


def _slow_totals(loop: Loop, var: Var, following: Value) -> list[Value]:
    """The values on the way from `var` to `following`, if each is `var` plus something else."""
    times: dict[Value, int] = {var: 0}
    reached: set[Value] = {var}
    for op in loop.body:
        if places := [place for place, arg in enumerate(op.args) if arg in reached]:
            reached.update(op.results)
            totals = [op.args[place] for place in places]
            if (op.opcode, *places) in _TIMES and all(total in times for total in totals):
                times[op.result] = _TIMES[op.opcode, *places] + max(map(times.__getitem__, totals))
    if times.get(following, 0) <= _MOST_TIME:
        return []
    needed = {following: None}
    for op in reversed(loop.body):
        if op.results and op.result in needed:
            needed.update((arg, None) for arg in op.args if arg in times)
    return list(needed)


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
