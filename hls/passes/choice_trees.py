"""Rebuilds the multiplexers that `switch` and `else if` leave, with fewer and in fewer levels.

Each branch gives a multiplexer to every variable that a later one assigns, so a state machine's
values pass through as many as it has states. Afterwards a value that stays is chosen once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from clweave.hls.analysis.predicates import exclusive, joined_by
from clweave.hls.ir.nodes import FALSE, TRUE, Kernel, Loop, Op, Value, Var, producer, walk
from clweave.hls.ir.operations import PURE
from clweave.hls.ir.types import BOOL
from clweave.hls.network.costs import is_wiring
from clweave.hls.passes.rewriter import LoopDraft, Rewriter
from clweave.hls.passes.trees import combine

# A tree's arms are compared in pairs, so a larger one is taken in parts.
_MOST_CHOICES = 32
# Rough delays, in gates. What a loop carries counts as later than anything else.
_DELAYS, _OTHER_DELAY, _CARRIED = {"and": 1, "or": 1, "xor": 1, "eq": 2, "select": 2}, 4, 1 << 30
# A tree that keeps its multiplexers must gain this, to be worth its extra gates.
_LEAST_GAIN = 2


class _Arm(NamedTuple):
    """In a list, the first whose condition holds gives the value."""

    condition: Value
    value: Value


def flatten_choices(kernel: Kernel) -> Kernel:
    trees = _find_trees(kernel)
    return _Flattener(kernel, trees).run() if trees else kernel


def _find_trees(kernel: Kernel) -> dict[Op, set[Op]]:
    """Each root with its choices. Those below it serve nothing else, and lie in the same body."""
    loops = [op for op in walk(kernel.body) if isinstance(op, Loop)]
    uses = Counter(value for op in walk(kernel.body) for value in op.args)
    uses.update(value for loop in loops for value in (*loop.nexts, *loop.exits))
    found: dict[Op, set[Op]] = {}
    for body in (kernel.body, *(loop.body for loop in loops)):
        trees: dict[Op | None, set[Op]] = {}
        for op in body:
            if op.opcode == "select" and op.result.type != BOOL:
                trees[op] = {op}
                for below in (producer(arm, "select") for arm in op.args[1:] if uses[arm] == 1):
                    if below in trees and len(trees[op]) + len(trees[below]) <= _MOST_CHOICES:
                        trees[op] |= trees.pop(below)
        found.update((root, tree) for root, tree in trees.items() if root and len(tree) > 1)
    return found


class _Flattener(Rewriter):
    def __init__(self, kernel: Kernel, trees: dict[Op, set[Op]]) -> None:
        super().__init__(kernel)
        self._trees = trees
        self._times: dict[Value, int] = {}

    def open_loop(self, loop: Loop) -> LoopDraft:
        draft = super().open_loop(loop)
        self._times.update(dict.fromkeys(draft.inits, _CARRIED))
        return draft

    def rewrite(self, op: Op) -> Sequence[Value]:
        results = self.copy(op)
        # Timing each value in turn keeps `_time` from recursing deeply.
        before = max(map(self._time, results), default=0)
        if not (tree := self._trees.get(op)):
            return results
        arms = list(self._arms(op.result, tree, TRUE, [TRUE]))
        arms = self._merge_equals(self._keep_one_default(arms))
        rebuilt = self._build(arms)
        is_smaller = len(arms) <= len(tree)
        if before >= _CARRIED:
            is_better = before - self._time(rebuilt) >= (0 if is_smaller else _LEAST_GAIN)
        else:
            # Choices among constants end up hardly wider than their conditions.
            is_better = is_smaller and any(isinstance(arm.value, Var) for arm in arms)
        return [rebuilt] if is_better else results

    def _time(self, value: Value) -> int:
        """When it settles. A value from memory or from outside the loop is there at once."""
        if not isinstance(value, Var) or self.b.is_invariant(value):
            return 0
        if value not in self._times and (op := value.op) and op.opcode in PURE:
            delay = 0 if is_wiring(op) else _DELAYS.get(op.opcode, _OTHER_DELAY)
            self._times[value] = delay + max(map(self._time, op.args))
        return self._times.get(value, 0)

    def _arms(
        self, value: Value, tree: set[Op], outer: Value, cases: Sequence[Value]
    ) -> Iterator[_Arm]:
        """`value` is reached where `outer` and one of `cases` hold. A `switch` asks whether any
        of its cases does and then which, so the last one is known by elimination."""

        def condition() -> Value:
            return self.b.emit("and", outer, combine(self.b, "or", cases or [FALSE]))

        if not (op := producer(value, "select")) or op not in tree:
            yield _Arm(condition(), self[value])
            return
        test = self[op.args[0]]
        asked = joined_by("or", test, _MOST_CHOICES)
        if set(asked).issubset(cases):
            yield from self._arms(op.args[1], tree, outer, asked)
            cases = [case for case in cases if case not in asked]
        else:
            yield from self._arms(op.args[1], tree, condition(), asked)
        yield from self._arms(op.args[2], tree, outer, cases)

    def _keep_one_default(self, arms: list[_Arm]) -> list[_Arm]:
        """Drop the arms of the commonest value, and give it to a last one."""
        ((default, count),) = Counter(arm.value for arm in reversed(arms)).most_common(1)
        if count == 1:
            return arms
        kept, dropped = [], []
        for condition, value in arms:
            if value == default:
                dropped.append(condition)
                continue
            if rivals := [each for each in dropped if not exclusive(each, condition)]:
                none = self.b.invert(combine(self.b, "or", rivals))
                condition = self.b.emit("and", condition, none)
            kept.append(_Arm(condition, value))
        return [*kept, _Arm(TRUE, default)]

    def _merge_equals(self, arms: list[_Arm]) -> list[_Arm]:
        """An arm joins an earlier one of its value, if none between them can hold with it."""
        groups: list[list[_Arm]] = []
        for arm in arms:
            equal = [at for at, group in enumerate(groups) if group[0].value == arm.value]
            between = (each for at in equal[-1:] for group in groups[at + 1 :] for each in group)
            if equal and all(exclusive(each.condition, arm.condition) for each in between):
                groups[equal[-1]].append(arm)
            else:
                groups.append([arm])
        return [
            _Arm(combine(self.b, "or", [arm.condition for arm in group]), group[0].value)
            for group in groups
        ]

    def _build(self, arms: list[_Arm]) -> Value:
        """Join the neighbours that settle first, so that a late value passes few multiplexers."""

        def lateness(place: int) -> int:
            first, second = arms[place : place + 2]
            return max(map(self._time, (*first, second.value)))

        if all(exclusive(a.condition, b.condition) for a, b in combinations(arms[:-1], 2)):
            arms = [*sorted(arms[:-1], key=lambda arm: -self._time(arm.value)), arms[-1]]
        while len(arms) > 1:
            place = min(reversed(range(len(arms) - 1)), key=lateness)
            first, second = arms[place : place + 2]
            either = self.b.emit("or", first.condition, second.condition)
            chosen = self.b.emit("select", first.condition, first.value, second.value)
            arms = [*arms[:place], _Arm(either, chosen), *arms[place + 2 :]]
        return arms[0].value
