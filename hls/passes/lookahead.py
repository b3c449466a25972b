"""Decides a counted loop's exit some iterations early, so that a lone thread runs every cycle.

Adding, comparing and telling the header do not fit in one cycle. Afterwards each of them is carried
from the iteration before, which did it for a later one. Interleaved work-items hide the delay
without these extra registers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from clweave.hls.analysis.predicates import joined_by
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.nodes import Kernel, Loop, Op, Value, Var, operands
from clweave.hls.network.costs import is_wiring
from clweave.hls.passes.rewriter import LoopDraft, Rewriter
from clweave.hls.passes.trees import combine
from clweave.hls.pipework import is_joined, transfers

_QUICK = frozenset(("add", "sub", "eq", "ult", "slt", "and", "or", "xor"))
# The registers that lie between a counter and a test, at most.
_MOST_LEVELS = 3


def look_ahead(kernel: Kernel) -> Kernel:
    return _Lookahead(kernel).run() if is_single_work_item(kernel) or is_joined(kernel) else kernel


def _is_counter(loop: Loop, var: Var, following: Value) -> bool:
    """Whether one quick operation makes its next value of it and invariants alone."""

    def unwired(value: Value) -> Value:
        while (op := _definer(loop, value)) and is_wiring(op):
            value = op.args[0]
        return value

    step = _definer(loop, unwired(following))
    if not step or step.opcode not in _QUICK:
        return False
    return all(unwired(arg) is var for arg in step.args if not is_invariant(loop, arg))


def _definer(loop: Loop, value: Value) -> Op | None:
    return value.op if isinstance(value, Var) and not is_invariant(loop, value) else None


def _levels(loop: Loop, known: Sequence[Var]) -> dict[Value, int]:
    """What a few quick operations make of `known` and invariants alone, and how many they are."""
    levels: dict[Value, int] = dict.fromkeys(known, 0)
    for op in loop.body:
        if op.opcode in _QUICK or is_wiring(op):
            varying = [arg for arg in operands(op) if not is_invariant(loop, arg)]
            deepest = max((levels.get(arg, _MOST_LEVELS + 1) for arg in varying), default=0)
            if (level := deepest + (not is_wiring(op))) <= _MOST_LEVELS:
                levels[op.result] = level
    return levels


class _Future:
    """The values that depend only on a loop's counters, as they will be `lead` iterations on."""

    def __init__(
        self, into: Rewriter, loop: Loop, draft: LoopDraft, counters: Sequence[Var]
    ) -> None:
        self._into, self._loop, self._draft = into, loop, draft
        self._nexts: dict[Value, Value] = {v: loop.nexts[loop.carried.index(v)] for v in counters}
        self._previous = {following: var for var, following in self._nexts.items()}
        self.at, self.first = cache(self._at), cache(self._first)

    def _apply(self, value: Value, operand: Callable[[Value], Value]) -> Value:
        if is_invariant(self._loop, value):
            return self._into[value]
        assert isinstance(value, Var) and value.op
        return self._into.b.emit(value.op.opcode, *map(operand, value.op.args), type=value.type)

    def _first(self, value: Value, lead: int) -> Value:
        """`value` in iteration `lead`, computed before the loop."""
        if value not in self._nexts:
            return self._apply(value, lambda arg: self.first(arg, lead))
        if lead:
            return self.first(self._nexts[value], lead - 1)
        return self._into[self._loop.inits[self._loop.carried.index(value)]]

    def _at(self, value: Value, lead: int) -> Value:
        """`value`, at most rewired from a carried one."""
        is_counter = value in self._nexts
        if is_invariant(self._loop, value) or (is_counter and not lead):
            return self._into[value]
        assert isinstance(value, Var)
        if not is_counter and value.op and is_wiring(value.op):
            return self._apply(value, lambda arg: self.at(arg, lead))
        if not is_counter and value in self._previous:
            return self.at(self._previous[value], lead + 1)
        held = self._draft.carry(self.first(value, lead), "ahead")

        def stepped(arg: Value) -> Value:
            return held if arg is value else self._apply(arg, stepped)

        if is_counter:
            self._draft.nexts[held] = stepped(self._nexts[value])
        else:
            self._draft.nexts[held] = self._apply(value, lambda arg: self.at(arg, lead + 1))
        return held


class _Lookahead(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._early: dict[Value, Value] = {}
        self._single = is_single_work_item(kernel)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Loop):
            early = op.results and self._early.get(op.result)
            return [early] if early else self.copy(op)
        pairs = zip(op.carried, op.nexts, strict=True)
        counters = [var for var, following in pairs if _is_counter(op, var, following)]
        levels, conjuncts = _levels(op, counters), joined_by("and", op.again)
        tests = [value for value in conjuncts if levels.get(value)]
        if not tests or not (self._single or transfers(op.body)):
            return self.copy(op)

        draft = self.open_loop(op)
        future = _Future(self, op, draft, counters)

        def carried(parts: Sequence[Value]) -> Value:
            flag = draft.carry(combine(self.b, "and", [future.first(v, 0) for v in parts]), "again")
            draft.nexts[flag] = combine(self.b, "and", [future.at(v, 1) for v in parts])
            return flag

        verdict = future.at(tests[0], 0) if len(tests) == 1 else carried(tests)
        self._early.update((v, verdict if len(tests) == 1 else carried([v])) for v in tests)
        self.rewrite_body(op.body)
        others = [self[value] for value in conjuncts if value not in tests]
        again = combine(self.b, "and", [verdict, *others])
        return self.end_loop(op, draft, again, self.all(op.exits))
