"""Leaves only unsigned divisions, and none by a constant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.analysis.ranges import Ranges
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import FALSE, Const, Kernel, Op, Value, walk
from clweave.hls.ir.types import I8, I64
from clweave.hls.passes.rewriter import Rewriter

_DIVISIONS = ("udiv", "urem", "sdiv", "srem")


class _Magnitude(NamedTuple):
    value: Value
    greatest: int
    negative: Value


def reduce_divisions(kernel: Kernel) -> Kernel:
    needed = any(op.opcode in _DIVISIONS for op in walk(kernel.body))
    return _Divisions(kernel).run() if needed else kernel


class _Divisions(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._ranges = Ranges(kernel)
        self._quotients = {(op.opcode, op.args) for op in walk(kernel.body) if "div" in op.opcode}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in _DIVISIONS:
            return self.copy(op)
        b, signed = self.b, op.opcode[0] == "s"
        x, y = (self._magnitude(arg, signed) for arg in op.args)
        if op.opcode.endswith("div"):
            negative = b.emit("xor", x.negative, y.negative)
            return [self._negate_if(negative, self._quotient(x, y.value))]
        shared = (op.opcode[0] + "div", op.args) in self._quotients
        return [self._negate_if(x.negative, self._remainder(x, y, shared))]

    def _magnitude(self, old: Value, signed: bool) -> _Magnitude:
        low, high = self._ranges.view(old, signed)
        value, greatest = self[old], max(high, -low)
        if low >= 0:
            return _Magnitude(value, greatest, FALSE)
        negative = self.b.emit("slt", value, constant(value.type, 0))
        size = self._bounded(self._negate_if(negative, value), greatest)
        return _Magnitude(size, greatest, negative)

    def _negate_if(self, condition: Value, value: Value) -> Value:
        negated = self.b.emit("sub", constant(value.type, 0), value)
        return self.b.emit("select", condition, negated, value)

    def _bounded(self, value: Value, greatest: int) -> Value:
        """`value`, in a form that shows how few bits it has."""
        return self.b.emit("and", value, constant(value.type, (1 << greatest.bit_length()) - 1))

    def _remainder(self, x: _Magnitude, y: _Magnitude, shared: bool) -> Value:
        b, divisor, zero = self.b, y.value, constant(x.value.type, 0)
        if isinstance(divisor, Const) and divisor.bits.bit_count() == 1:
            return self._bounded(x.value, divisor.bits - 1)
        if not isinstance(divisor, Const) and not shared:
            return b.emit("urem", x.value, divisor)
        whole = b.emit("mul", self._quotient(x, divisor), b.resize(divisor, zero.type.width))
        rest = self._bounded(b.emit("sub", x.value, whole), min(x.greatest, max(y.greatest - 1, 0)))
        return b.emit("select", b.emit("eq", divisor, constant(divisor.type, 0)), zero, rest)

    def _quotient(self, x: _Magnitude, divisor: Value) -> Value:
        b, type = self.b, x.value.type
        if not isinstance(divisor, Const):
            return b.emit("udiv", x.value, divisor)
        d = divisor.bits
        if not 0 < d <= x.greatest:
            return constant(type, 0)
        if d.bit_count() == 1:
            return self._shift(x.value, d.bit_length() - 1)
        # Rounding 2**shift / d up gives a factor whose error never reaches the next integer.
        shift = next(s for s in range(129) if -(1 << s) % d * x.greatest < 1 << s)
        factor = -(-(1 << shift) // d)
        if factor * x.greatest < 1 << 64:
            product = b.emit("mul", b.resize(x.value, 64), Const(I64, factor))
            return b.resize(self._shift(product, shift), type.width)
        # The factor has one bit more than the type, which is added back without overflow.
        bits = d.bit_length()
        rest = (((1 << bits) - d) << type.width) // d + 1
        high = b.emit("umulh", x.value, constant(type, rest))
        total = b.emit("add", self._shift(b.emit("sub", x.value, high), 1), high)
        return self._shift(total, bits - 1)

    def _shift(self, value: Value, count: int) -> Value:
        return self.b.emit("lshr", value, Const(I8, count))
