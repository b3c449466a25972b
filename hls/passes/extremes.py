"""Lets a lone thread update a float minimum or maximum in every cycle.

Comparing floats and choosing one do not fit in a cycle. Afterwards the loop also carries an
integer key that sorts as the float does, and compares that.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.analysis.choices import Choice, Leaf, leaves, read_choices
from clweave.hls.analysis.flow import Flow
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, Var, producer
from clweave.hls.ir.types import I8, Float, Int
from clweave.hls.passes.choosing import Chooser, hurried_loops
from clweave.hls.passes.rewriter import LoopDraft


class _Test(NamedTuple):
    """`comparison` has a carried value at `place`, whose next value is one of `moves`. The test
    also holds if the operand at `or_nan` is NaN, as in `fmin` and `fmax`."""

    comparison: Op
    place: int
    moves: Choice
    or_nan: int | None


def compare_by_keys(kernel: Kernel) -> Kernel:
    plans = {loop: tests for loop in hurried_loops(kernel) if (tests := _find_tests(loop))}
    return _Keyer(kernel, plans).run() if plans else kernel


def _find_tests(loop: Loop) -> dict[Op, _Test]:
    flow = Flow(loop)
    tests: dict[Op, _Test] = {}
    for op in loop.body:
        for place, var in enumerate(op.args) if op.opcode in ("flt", "fle") else ():
            if var not in flow.nexts or not flow.feeds(op.result, var):
                continue
            moves = read_choices(loop, flow.nexts[var])
            if isinstance(moves, Choice) and Leaf(var) in leaves(moves):
                tests[op] = _Test(op, place, moves, None)
        for first, second in (op.args, op.args[::-1]) if op.opcode == "or" else ():
            less, tested = producer(first, "flt"), _tested_for_nan(second)
            if less and less in tests and tested in less.args:
                tests[op] = tests[less]._replace(or_nan=less.args.index(tested))
    return tests


def _tested_for_nan(flag: Value) -> Value | None:
    """The operand of an `isnan`."""
    test = producer(flag, "ult")
    bits = test and producer(test.args[1], "bitcast")
    magnitude = bits and producer(bits.args[0], "fabs")
    if test and magnitude and test.args[0] == _infinity(magnitude.result):
        return magnitude.args[0]
    return None


def _infinity(like: Value) -> Const:
    assert isinstance(like.type, Float)
    return Const(Int(like.type.width), like.type.infinity)


class _Keyer(Chooser):
    def __init__(self, kernel: Kernel, plans: dict[Loop, dict[Op, _Test]]) -> None:
        super().__init__(kernel)
        self._plans = plans
        self._keys: dict[Op, tuple[_Test, Var]] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self._keys:
            return [self._compare(*self._keys[op])]
        if not isinstance(op, Loop) or op not in self._plans:
            return self.copy(op)
        draft = self.open_loop(op)
        for each, test in self._plans[op].items():
            init = op.inits[op.carried.index(test.comparison.args[test.place])]
            self._keys[each] = test, draft.carry(self._key(test, test.place, self[init]), "key")
        self.rewrite_body(op.body)
        for each in self._plans[op]:
            self._advance(draft, *self._keys[each])
        return self.close_loop(op, draft)

    def _compare(self, test: _Test, key: Var) -> Value:
        operands = enumerate(self.all(test.comparison.args))
        keys = (key if at == test.place else self._key(test, at, value) for at, value in operands)
        return self.b.emit("slt" if test.comparison.opcode == "flt" else "sle", *keys)

    def _advance(self, draft: LoopDraft, test: _Test, key: Var) -> None:
        def following(leaf: Leaf) -> Value:
            if leaf.base is test.comparison.args[test.place]:
                return key
            return self._key(test, test.place, self[leaf.base or leaf.terms[0]])

        draft.nexts[key] = self.choose(test.moves, following)

    def _key(self, test: _Test, place: int, value: Value) -> Value:
        """Both zeros give 0. A NaN gives an extreme, chosen so that the test comes out right."""
        b, infinity = self.b, _infinity(value)
        b.location, type = test.comparison.location, infinity.type
        top, zero = (1 << type.width - 1) - 1, Const(type, 0)
        for_nan = {None: (top, -top), 0: (-top, 1 - top), 1: (top - 1, top)}[test.or_nan][place]
        bits = b.cast(value, type)
        magnitude = b.emit("and", bits, Const(type, top))
        sign = b.resize(b.emit("lshr", bits, Const(I8, type.width - 1)), 1)
        signed = b.emit("select", sign, b.emit("sub", zero, magnitude), magnitude)
        return b.emit("select", b.emit("ult", infinity, magnitude), constant(type, for_nan), signed)
