"""Lets a lone thread step a counter that wraps round in every cycle, as in a flattened nest.

In `if (++x == w) x = 0` the adder, the comparison and the choice do not fit in one cycle.
Afterwards the comparison is made an iteration early, on a second counter that runs a step ahead.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clweave.hls.analysis.choices import Choice, Leaf, Tree, leaves, only_step, read_choices
from clweave.hls.analysis.flow import Flow
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.ir.nodes import FALSE, TRUE, Kernel, Loop, Op, Value, Var, producer
from clweave.hls.ir.types import BOOL, Int
from clweave.hls.passes.choosing import Chooser, hurried_loops
from clweave.hls.passes.rewriter import LoopDraft

_COMPARISONS = ("eq", "ult", "slt")
# What may lie between a counter and its comparison, and how many of them.
_ADAPTERS, _MOST_ADAPTERS = ("zext", "sext", "add"), 2
# Each forecast takes a counter of its own. What needs more is the state of a machine.
_MOST_FORECASTS = 4


class _Counter(NamedTuple):
    """Each leaf of `moves` is `step`, the counter itself, or an invariant to restart from."""

    var: Var
    init: Value
    moves: Choice
    step: Leaf


class _Test(NamedTuple):
    """`chain` leads from `operand`, a choice among sums of the counter, to a comparison. Each of
    its operations has one operand that varies, at the given place."""

    counter: _Counter
    operand: Tree
    chain: tuple[tuple[Op, int], ...]


class _Forecast(NamedTuple):
    """A test's outcome is `early` if the counter has just `stepped`, and else `known`."""

    test: _Test
    leaf: Leaf
    ahead: Var
    stepped: Var
    early: Var
    known: Var
    outcome: Value


def predict_counters(kernel: Kernel) -> Kernel:
    plans = {loop: tests for loop in hurried_loops(kernel) if (tests := _find_tests(loop))}
    return _Predictor(kernel, plans).run() if plans else kernel


def _find_counters(loop: Loop) -> Iterator[_Counter]:
    for var, init, following in zip(loop.carried, loop.inits, loop.nexts, strict=True):
        if isinstance(var.type, Int) and var.type != BOOL:
            moves = read_choices(loop, following)
            if isinstance(moves, Choice) and (step := only_step(moves, var)) and step.base is var:
                yield _Counter(var, init, moves, step)


def _find_tests(loop: Loop) -> dict[Op, _Test]:
    """The comparisons that their own counter's next value, or the loop's exit, waits for.

    A few cycles hardly add to a way through memory, so only logic counts.
    """
    counters: dict[Value | None, _Counter] = {each.var: each for each in _find_counters(loop)}
    flow, tests, forecasts = Flow(loop), {}, Counter[Var]()
    for op in loop.body if counters else ():
        test = op.opcode in _COMPARISONS and _read_test(loop, op, counters)
        if test and (flow.decides(op.result) or flow.feeds(op.result, test.counter.var)):
            tests[op] = test
            forecasts[test.counter.var] += sum(bool(x.base) for x in set(leaves(test.operand)))
    crowded = {var for var, count in forecasts.items() if count > _MOST_FORECASTS}
    return {op: test for op, test in tests.items() if test.counter.var not in crowded}


def _read_test(loop: Loop, op: Op | None, counters: dict[Value | None, _Counter]) -> _Test | None:
    chain: list[tuple[Op, int]] = []
    while op and len(chain) <= _MOST_ADAPTERS:
        places = [place for place, arg in enumerate(op.args) if not is_invariant(loop, arg)]
        if len(places) != 1:
            break
        chain.insert(0, (op, places[0]))
        operand = read_choices(loop, op.args[places[0]])
        bases = {leaf.base for leaf in leaves(operand) if leaf.base}
        if len(bases) == 1 and (counter := counters.get(bases.pop())):
            return _Test(counter, operand, tuple(chain))
        op = producer(op.args[places[0]], *_ADAPTERS)
    return None


class _Predictor(Chooser):
    def __init__(self, kernel: Kernel, plans: dict[Loop, dict[Op, _Test]]) -> None:
        super().__init__(kernel)
        self._plans = plans
        self._outcomes: dict[Op, dict[Leaf, Value]] = {}
        self._tests = {op: test for plan in plans.values() for op, test in plan.items()}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self._tests:
            return [self.choose(self._tests[op].operand, self._outcomes[op].__getitem__)]
        if not isinstance(op, Loop) or op not in self._plans:
            return self.copy(op)
        draft, forecasts = self.open_loop(op), []
        for comparison, test in self._plans[op].items():
            self.b.location = comparison.location
            outcomes = self._outcomes[comparison] = {}
            for leaf in dict.fromkeys(leaves(test.operand)):
                if leaf.base:
                    forecasts.append(self._begin(draft, test, leaf))
                    outcomes[leaf] = forecasts[-1].outcome
                else:
                    outcomes[leaf] = self._compare(test, self.total(leaf))
        self.rewrite_body(op.body)
        for forecast in forecasts:
            self._advance(draft, forecast)
        for counter in dict.fromkeys(test.counter for test in self._plans[op].values()):
            var = draft.copies.pop(op.carried.index(counter.var))
            draft.nexts[var] = self._move(counter, var, Leaf(None))
        return self.close_loop(op, draft)

    def _compare(self, test: _Test, value: Value) -> Value:
        for op, place in test.chain:
            args = [value if index == place else self[arg] for index, arg in enumerate(op.args)]
            total = producer(value, "add") if op.opcode == "eq" else None
            if total and self.b.is_invariant(total.args[1]):
                args = [total.args[0], self.b.emit("sub", args[1 - place], total.args[1])]
            value = self.b.emit(op.opcode, *args, type=op.result.type)
        return value

    def _begin(self, draft: LoopDraft, test: _Test, leaf: Leaf) -> _Forecast:
        first = self.total(leaf, self[test.counter.init])
        ahead = draft.carry(self.total(test.counter.step, first), "ahead")
        stepped, early = draft.carry(FALSE, "stepped"), draft.carry(FALSE, "early")
        known = draft.carry(self._compare(test, first), "known")
        outcome = self.b.emit("select", stepped, early, known)
        return _Forecast(test, leaf, ahead, stepped, early, known, outcome)

    def _advance(self, draft: LoopDraft, forecast: _Forecast) -> None:
        test, leaf, counter = forecast.test, forecast.leaf, forecast.test.counter

        def without_a_step(move: Leaf) -> Value | None:
            if move.base is None:
                return self._compare(test, self.total(leaf, self.total(move)))
            return None if move == counter.step else forecast.outcome

        self.b.location = test.chain[-1][0].location
        lead = Leaf(None, (*leaf.terms, *counter.step.terms))
        draft.nexts[forecast.ahead] = self._move(counter, forecast.ahead, lead)
        draft.nexts[forecast.stepped] = self._steps(counter)
        draft.nexts[forecast.early] = self._compare(test, forecast.ahead)
        draft.nexts[forecast.known] = self.choose_some(counter.moves, without_a_step) or FALSE

    def _steps(self, counter: _Counter) -> Value:
        return self.choose(counter.moves, lambda move: TRUE if move == counter.step else FALSE)

    def _move(self, counter: _Counter, var: Var, lead: Leaf) -> Value:
        """The next value of `var`, which is the counter plus `lead`. One choice follows the sum."""

        def without_a_step(move: Leaf) -> Value | None:
            if move.base is None:
                return self.total(lead, self.total(move))
            return None if move == counter.step else var

        other = self.choose_some(counter.moves, without_a_step) or var
        return self.b.emit("select", self._steps(counter), self.total(counter.step, var), other)
