"""Turns each `mul` into shifts and adds, or into a product of no more bits than it needs."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.known_bits import trailing_zeros
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Kernel, Op, Value, producer
from clweave.hls.ir.types import I8, Int
from clweave.hls.passes.rewriter import Rewriter

# Multipliers are scarce, and two adders are quicker than one.
_MOST_TERMS = 3


def choose_multipliers(kernel: Kernel) -> Kernel:
    return _Multipliers(kernel).run()


def _signed_digits(number: int, width: int) -> list[tuple[int, int]]:
    """The fewest (position, sign) pairs whose powers of two add up to `number`, modulo 2**width."""
    digits = []
    for position in range(width):
        if number & 1:
            sign = -1 if number & 2 and position < width - 1 else 1
            digits.append((position, sign))
            number -= sign
        number >>= 1
    return digits


class _Multipliers(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode != "mul":
            return self.copy(op)
        (x, y), type = self.all(op.args), op.result.type
        if isinstance(y, Const):
            digits = _signed_digits(y.bits, type.width)
            if len(digits) <= _MOST_TERMS:
                total: Value = constant(type, 0)
                for position, sign in sorted(digits, key=lambda digit: -digit[1]):
                    total = self.b.emit("add" if sign > 0 else "sub", total, self._up(x, position))
                return [total]
        return [self._product(x, y, type.width)]

    def _up(self, value: Value, count: int) -> Value:
        return self.b.emit("shl", value, Const(I8, count))

    def _product(self, x: Value, y: Value, width: int) -> Value:
        b, factors = self.b, [_factor(x), _factor(y)]
        shift = sum(zeros for _, _, zeros in factors)
        if shift >= width:
            return Const(Int(width), 0)
        size = width - shift
        cores = [(b.resize(v, min(v.type.width, size)), negative) for v, negative, _ in factors]
        for (bit, negative), (other, signed) in (cores, cores[::-1]):
            if bit.type.width == 1 and not negative:
                wide = b.resize(other, width, signed=signed)
                return self._up(b.emit("select", bit, wide, constant(wide.type, 0)), shift)
        signed = any(negative and v.type.width < size for v, negative in cores)
        operands = [
            b.resize(v, min(v.type.width + (signed and not negative), size))
            for v, negative in cores
        ]
        size = min(size, sum(operand.type.width for operand in operands))
        product = b.emit("smul" if signed else "umul", *operands, type=Int(size))
        return self._up(b.resize(product, width, signed=signed), shift)


def _factor(value: Value) -> tuple[Value, bool, int]:
    """`value` as a narrower one, whether that is signed, and the zeros that follow it."""
    if isinstance(value, Const):
        zeros = min(trailing_zeros(value.bits), value.type.width - 1)
        core = value.signed >> zeros
        size = (~core).bit_length() + 1 if core < 0 else max(core.bit_length(), 1)
        return constant(Int(size), core), core < 0, zeros
    zeros = 0
    if (shift := producer(value, "shl")) and isinstance(shift.args[1], Const):
        value, zeros = shift.args[0], shift.args[1].bits
    if extension := producer(value, "zext", "sext"):
        return extension.args[0], extension.opcode == "sext", zeros
    return value, False, zeros
