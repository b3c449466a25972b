"""Decides a counted loop's exit one iteration early, so that a lone thread runs every cycle.

Adding, comparing and telling the header do not fit in one cycle. Afterwards each of the three is
a recurrence of its own. Interleaved work-items hide the delay without these extra registers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.analysis.predicates import literals
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.nodes import Kernel, Loop, Op, Value, Var, producer
from clweave.hls.passes.rewriter import Rewriter


class _Test(NamedTuple):
    """`adding` makes a sum of `counter`, and `comparing` tests that against an invariant.

    The counter's next value is the sum, or its low bits.
    """

    counter: Var
    adding: list[Op]
    comparing: list[Op]


def look_ahead(kernel: Kernel) -> Kernel:
    return _Lookahead(kernel).run() if is_single_work_item(kernel) else kernel


def _find_test(loop: Loop, value: Value) -> _Test | None:
    chain: list[Op] = []
    opcodes: tuple[str, ...] = ("ult", "slt", "eq")
    while not (isinstance(value, Var) and value in loop.carried):
        op = producer(value, *opcodes)
        varying = [arg for arg in op.args if not is_invariant(loop, arg)] if op else []
        if op not in loop.body or not op or len(varying) != 1:
            return None
        chain.insert(0, op)
        value, opcodes = varying[0], ("add", "zext", "sext", "trunc")
    following = loop.nexts[loop.carried.index(value)]
    cut = producer(following, "trunc")
    total = producer(cut.args[0] if cut else following, "add")
    if not total or total not in chain:
        return None
    split = chain.index(total) + 1
    return _Test(value, chain[:split], chain[split:])


class _Lookahead(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._early: dict[Op, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Loop):
            return [self._early[op]] if op in self._early else self.copy(op)
        tests = [test for value, _ in literals(op.again) if (test := _find_test(op, value))]
        firsts = [self._add(test, self[op.inits[op.carried.index(test.counter)]]) for test in tests]
        starts = [self._advance(test, first) for test, first in zip(tests, firsts, strict=True)]
        draft = self.open_loop(op)
        carried = self.all(op.carried)
        for test, (verdict, second) in zip(tests, starts, strict=True):
            flag, ahead = draft.carry(verdict, "again"), draft.carry(second, "ahead")
            draft.nexts[flag], draft.nexts[ahead] = self._advance(test, ahead)
            self._early[test.comparing[-1]] = flag
        self.bind(op.carried, carried)
        self.rewrite_body(op.body)
        return self.close_loop(op, draft)

    def _add(self, test: _Test, counter: Value) -> Value:
        self.bind([test.counter], [self.b.resize(counter, test.counter.type.width)])
        self.rewrite_body(test.adding)
        return self[test.adding[-1].result]

    def _advance(self, test: _Test, total: Value) -> tuple[Value, Value]:
        """The verdict on one iteration's sum, and the next iteration's sum."""
        self.bind(test.adding[-1].results, [total])
        self.rewrite_body(test.comparing)
        return self[test.comparing[-1].result], self._add(test, total)
