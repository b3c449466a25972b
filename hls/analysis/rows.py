"""Shows that a loop's iterations keep apart when their distance is only known at run time.

In `a[r * n + c]` with `0 <= c < n`, the stride `n` of `r` is more than `c` can make up, whatever
`n` is. Such proofs take index arithmetic not to wrap round the address space.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
        """Whether `b` provably never touches what `a` did in an earlier iteration.

        Either each step is longer than the two can be apart, or they are further apart than the
        whole loop goes, as a row is from the one above it.
        """
        return self._are_apart(a, b, by_steps=True) or self._are_apart(a, b, by_steps=False)

    def _are_apart(self, a: Op, b: Op, by_steps: bool) -> bool:
        first, second = self._sums[a.args[1]], self._sums[b.args[1]]
        gap, stride = second.plus(first, -1), ZERO
        low = high = Sum({v: c for v, c in gap.terms.items() if v not in self.inside}, gap.constant)
        lengths: set[Var] = set()
        for var in {**first.terms, **second.terms}:
            if var not in self.inside:
                continue
            if by_steps and var not in gap.terms and (step := self.change(var)):
                stride = stride.plus(step, first.terms[var])
                continue
            if not (ends := self._ends(var)):
                return False
            lengths.update(ends[1].terms)
            for factor in (second.terms.get(var, 0), -first.terms.get(var, 0)):
                low, high = low.plus(ends[factor < 0], factor), high.plus(ends[factor > 0], factor)
        if not any(end.terms or end.constant for end in (low, high)):
            # With no gap to make up, a step backward keeps them apart as well as one forward.
            lengths.update(stride.terms if access_size(a) == access_size(b) else ())
        predicates = (*self._guards[a], *self._guards[b], a.args[0], b.args[0])
        floors = self._floors((fact for each in predicates for fact in literals(each)), lengths)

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
        """The least and greatest value of a loop's counter, or of a small value."""
        loop = self._owners.get(var)
        step = induction_step(loop, var) if loop else None
        if loop and isinstance(step, Const) and step.signed > 0:
            init, following = (v[loop.carried.index(var)] for v in (loop.inits, loop.nexts))
            entries = _orderings(literals(loop.predicate))
            for test in _orderings(literals(loop.again)):
                ends = self._sums[init], self._sums[test.larger].plus(Sum({}, test.margin), -1)
                if (
                    test.smaller is following
                    and test._replace(smaller=init) in entries
                    and all(self.inside.isdisjoint(end.terms) for end in ends)
                ):
                    return ends
        low, high = self._ranges.tightest(var)
        return (Sum({}, low), Sum({}, high)) if max(-low, high) < 1 << 16 else None

    def _floors(self, facts: Iterable[Literal], lengths: set[Var]) -> dict[Var, int]:
        """What `x < n` says of `n`.

        A large unsigned `n` moves an address as a negative one does. That is ruled out, or does
        no harm, only for `lengths`.
        """
        floors: dict[Var, int] = {}
        for smaller, larger, margin, signed in _orderings(facts):
            total = self._sums[larger]
            if list(total.terms.values()) == [1] and self._ranges.is_natural(smaller):
                (var,) = total.terms
                if var in lengths or self._ranges.view(larger, signed)[1] < 1 << var.type.width - 1:
                    floor = self._ranges.signed(smaller)[0] + margin - total.constant
                    floors[var] = max(floor, floors.get(var, floor))
        return floors


class _Ordering(NamedTuple):
    """`smaller + margin <= larger`."""

    smaller: Value
    larger: Value
    margin: int
    signed: bool


def _orderings(facts: Iterable[Literal]) -> list[_Ordering]:
    tests = ((producer(value, "slt", "ult"), holds) for value, holds in facts)
    return [
        _Ordering(test.args[not holds], test.args[holds], holds, test.opcode == "slt")
        for test, holds in tests
        if test
    ]
