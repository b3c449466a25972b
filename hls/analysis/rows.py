"""Shows that a loop's iterations keep apart when their distance is only known at run time.

In `a[r * n + c]` with `0 <= c < n`, the stride `n` of `r` is more than `c` can make up, whatever
`n` is. Such proofs take index arithmetic not to wrap round the address space.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from clweave.hls.analysis.affine import ZERO, Sum, Sums
from clweave.hls.analysis.predicates import Literal, literals
from clweave.hls.analysis.ranges import Ranges, induction_step
from clweave.hls.ir.nodes import Const, Loop, Op, Value, Var, access_size, producer


class Rows:
    """Answers for accesses within `loop`, which lies in the loops `outer`."""

    def __init__(self, loop: Loop, outer: Sequence[Loop], sums: Sums, ranges: Ranges) -> None:
        self._loop, self._sums, self._ranges = loop, sums, ranges
        self.inside: set[Var] = set()
        self._owners: dict[Var, Loop] = {}
        self._guards: dict[Op, list[Value]] = {}
        self._survey(loop, [each.predicate for each in outer])

    def _survey(self, loop: Loop, guards: list[Value]) -> None:
        guards = [*guards, loop.predicate]
        self.inside.update(loop.carried, *(op.results for op in loop.body))
        self._owners.update(dict.fromkeys(loop.carried, loop))
        for op in loop.body:
            self._guards[op] = guards
            if isinstance(op, Loop):
                self._survey(op, guards)

    def change(self, var: Var) -> Sum | None:
        """What `var` gains in each iteration, in terms of invariants."""
        sums, loop = self._sums, self._loop
        if var in loop.carried:
            step = sums[loop.nexts[loop.carried.index(var)]].plus(sums[var], -1)
            return step if self.inside.isdisjoint(step.terms) else None
        product = producer(var, "mul")
        for moving, factor in (product.args, product.args[::-1]) if product else ():
            if self.inside.isdisjoint(sums[factor].terms):
                steps = [
                    (self.change(v), c) for v, c in sums[moving].terms.items() if v in self.inside
                ]
                known = [step.constant * c for step, c in steps if step and not step.terms]
                return ZERO.plus(sums[factor], sum(known)) if len(known) == len(steps) else None
        return None

    def keep_apart(self, a: Op, b: Op) -> bool:
        """Whether `b` provably never touches what `a` did in an earlier iteration."""
        first, second = self._sums[a.args[1]], self._sums[b.args[1]]
        gap, stride = second.plus(first, -1), ZERO
        low = high = Sum({v: c for v, c in gap.terms.items() if v not in self.inside}, gap.constant)
        for var in {**first.terms, **second.terms}:
            if var not in self.inside:
                continue
            if var not in gap.terms and (step := self.change(var)):
                stride = stride.plus(step, first.terms[var])
                continue
            if not (ends := self._ends(var)):
                return False
            for factor in (second.terms.get(var, 0), -first.terms.get(var, 0)):
                low, high = low.plus(ends[factor < 0], factor), high.plus(ends[factor > 0], factor)
        predicates = (*self._guards[a], *self._guards[b], a.args[0], b.args[0])
        floors = self._floors(fact for each in predicates for fact in literals(each))

        def least(total: Sum) -> int:
            bound = total.constant
            for var, factor in total.terms.items():
                floor, ceiling = self._ranges.tightest(var)
                bound += factor * (max(floor, floors.get(var, floor)) if factor > 0 else ceiling)
            return bound

        backward = ZERO.plus(stride, -1)
        return (least(stride) >= 0 and least(stride.plus(low)) >= access_size(a)) or (
            least(backward) >= 0 and least(backward.plus(high, -1)) >= access_size(b)
        )

    def _ends(self, var: Var) -> tuple[Sum, Sum] | None:
        """The least and greatest value of an inner loop's counter, or of a small value."""
        loop = self._owners.get(var)
        step = induction_step(loop, var) if loop else None
        if loop and isinstance(step, Const) and step.signed > 0 and self._ranges.is_natural(var):
            init, following = (v[loop.carried.index(var)] for v in (loop.inits, loop.nexts))
            limits = (b for x, b in _less_than(literals(loop.again)) if x is following)
            for limit in limits:
                ends = self._sums[init], self._sums[limit].plus(Sum({}, 1), -1)
                entered = (init, limit) in _less_than(literals(loop.predicate))
                if entered and all(self.inside.isdisjoint(end.terms) for end in ends):
                    return ends
        low, high = self._ranges.tightest(var)
        return (Sum({}, low), Sum({}, high)) if max(-low, high) < 1 << 16 else None

    def _floors(self, facts: Iterable[Literal]) -> dict[Var, int]:
        """What `x < n` says of `n`."""
        floors: dict[Var, int] = {}
        for smaller, larger in _less_than(facts):
            total = self._sums[larger]
            if list(total.terms.values()) == [1] and self._ranges.is_natural(smaller):
                (var,) = total.terms
                floor = self._ranges.signed(smaller)[0] + 1 - total.constant
                floors[var] = max(floor, floors.get(var, floor))
        return floors


def _less_than(facts: Iterable[Literal]) -> list[tuple[Value, ...]]:
    tests = (producer(value, "slt", "ult") for value, holds in facts if holds)
    return [test.args for test in tests if test]
