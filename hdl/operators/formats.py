"""Taking floats apart, and comparing them."""

from __future__ import annotations

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value

from clweave.hdl.operators.bits import leading_zeros, less
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.ir.types import Float


@dataclass(frozen=True, eq=False)
class Fields:
    """Expressions for the parts and the class of a float."""

    type: Float
    bits: Value
    mode: Relaxed = Relaxed.STRICT

    @property
    def flushes(self) -> bool:
        return Relaxed.FLUSH in self.mode

    @property
    def sign(self) -> Value:
        return self.bits[-1]

    @property
    def magnitude(self) -> Value:
        return self.bits[:-1]

    @property
    def fraction(self) -> Value:
        return self.bits[: self.type.mantissa]

    @property
    def stored_exponent(self) -> Value:
        return self.bits[self.type.mantissa : -1]

    @property
    def exponent(self) -> Value:
        """The biased exponent that scales the significand: 1 for a subnormal."""
        stored = self.stored_exponent
        return stored if self.flushes else Cat(stored[0] | ~stored[1:].any(), stored[1:])

    @property
    def significand(self) -> Value:
        """If subnormals are flushed, it is meaningless for zero."""
        return Cat(self.fraction, 1 if self.flushes else self.stored_exponent.any())

    @property
    def zero(self) -> Value:
        return ~(self.stored_exponent if self.flushes else self.magnitude).any()

    @property
    def special(self) -> Value:
        """Infinite or NaN."""
        return self.stored_exponent.all()

    @property
    def nan(self) -> Value:
        return self.special & self.fraction.any()


def normalize(s: Pipeline, **operands: Fields) -> None:
    """Define `NAME_significand` with its top bit set and `NAME_exponent`, which is below 1 for a
    subnormal. Both are meaningless for zero. Unless subnormals are flushed, advance once."""
    for name, x in operands.items():
        significand = s.define(f"{name}_significand", x.significand)
        s.define(f"{name}_exponent", x.exponent)
        s.define(f"{name}_zeros", Mux(significand[-1], 0, leading_zeros(Cat(x.fraction, 0))))
    if all(x.flushes for x in operands.values()):
        return
    s.advance()
    for name in operands:
        significand, count = s.read(f"{name}_significand"), s.read(f"{name}_zeros")
        s.define(f"{name}_significand", (significand << count)[: len(significand)])
        s.define(f"{name}_exponent", s.read(f"{name}_exponent") - count)


def compare_floats(opcode: str, type: Float, a: Value, b: Value) -> Value:
    """`feq`, `flt` or `fle` of two bit patterns. Pass signals: each is used several times."""
    x, y = Fields(type, a), Fields(type, b)
    both_zero = x.zero & y.zero
    if opcode == "feq":
        return (a == b) & ~x.nan | both_zero
    or_equal = {"flt": False, "fle": True}[opcode]
    # Between negatives, x < y is not |x| <= |y|, so one carry chain serves both signs.
    below = less(Cat(Const(0, 1), x.magnitude), Cat(x.sign ^ or_equal, y.magnitude))
    across_zero = x.sign | both_zero if or_equal else x.sign & ~both_zero
    return Mux(x.sign == y.sign, below ^ x.sign, across_zero) & ~x.nan & ~y.nan
