"""The last stages of every float unit: gradual underflow, rounding, overflow and packing."""

from __future__ import annotations

from amaranth.hdl import Cat, Const, Mux, Value

from clweave.hdl.operators.bits import add_with_carry, resize, saturate, zeros
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.relaxed import Relaxed, rounding_of
from clweave.hls.ir.types import Float


def rounds_up(rounding: Rounding, negative: Value, digits: Value) -> Value:
    """Whether a magnitude grows. Its `digits` end with a guard bit and a sticky bit."""
    sticky, guard, odd = digits[0], digits[1], digits[2:3].any()
    if rounding is Rounding.NEAREST_EVEN:
        return guard & (sticky | odd)
    return _away_from_zero(rounding, negative) & (guard | sticky)


def _away_from_zero(rounding: Rounding, negative: Value) -> Value:
    return {Rounding.ZERO: Const(0), Rounding.UP: ~negative, Rounding.DOWN: negative}[rounding]


def limit_underflow(s: Pipeline, wanted: Value, least: Value, span: int) -> None:
    """Define `amount`, a right shift, and `exponent` as `round_float` takes it.

    A shift by `wanted` would normalize the digits, one by `least` gives them the scale of the
    subnormals, and one by `span` leaves only the sticky bit.
    """
    s.headroom = wanted - least
    tiny = s.headroom[-1]
    s.amount = Mux(tiny, saturate(least[:-1], span), wanted)
    s.exponent = Mux(tiny, 0, s.headroom[:-1])


def round_float(
    s: Pipeline, type: Float, digits: Value, attr: Rounding | Relaxed | None = None
) -> Value:
    """Advance once, and give the bit pattern of a result.

    `digits` are a sticky bit, a guard bit, the fraction and the units bit, which is clear only
    in a subnormal. One bit more, of twice that weight, may stand above. The pipeline holds

    - `exponent`, of any width: one less than the biased exponent of the units bit. It is signed
      if subnormals are flushed, and the units bit or the one above it is then set;
    - `sign`;
    - `nan`, `infinite` and `zero`, which overrule the digits, in that order.
    """
    top, mode, rounding = (1 << type.exponent) - 1, Relaxed.of(attr), rounding_of(attr)
    flushes = Relaxed.FLUSH in mode
    if Relaxed.FINITE in mode:
        s.nan = 0
    s.digits = digits
    s.field = resize(s.exponent, type.exponent)
    s.overflow = s.exponent[type.exponent :].any() | s.field[1:].all()
    s.brink = s.field == top - 2
    if flushes:
        # From -1, the bit above the units still reaches the least normal number.
        s.edge = s.exponent.all() if len(digits) > type.mantissa + 3 else 0
        s.zero = s.zero | s.exponent[-1] & ~s.edge
        s.overflow = s.overflow & ~s.exponent[-1]
    s.advance()

    # Adding the leading bits to the exponent field sets it right, for subnormals too.
    leading = s.digits[type.mantissa + 2 :]
    if len(leading) == 2:
        double = leading[1]
        s.overflow = s.overflow | s.brink & double
        if flushes:
            s.zero = s.zero | s.edge & ~double
        s.digits = Mux(double, Cat(s.digits[:2].any(), s.digits[2:]), s.digits[:-1])
        leading = Cat(leading[0] & ~double, double)
    if Relaxed.ROUGH in mode:
        s.rounded = Cat(s.digits[2:-1], s.field + leading)
    else:
        s.up = rounds_up(rounding, s.sign, s.digits)
        s.rounded = add_with_carry(
            Cat(s.digits[2:-1], s.field), Cat(zeros(type.mantissa), leading), s.up
        )
    return _pack(s, type, rounding)


def _pack(s: Pipeline, type: Float, rounding: Rounding) -> Value:
    # Each multiplexer with a constant input becomes the synchronous reset of a flip-flop.
    s.replaced = s.nan | s.infinite | s.zero | s.overflow
    s.huge = s.nan | s.infinite | ~s.zero
    quiet = type.mantissa - 1
    magnitude = Cat(
        Mux(s.replaced, 0, s.rounded[:quiet]),
        Mux(s.replaced, s.nan, s.rounded[quiet]),
        Mux(s.replaced, s.huge.replicate(type.exponent), s.rounded[quiet + 1 : type.width - 1]),
    )
    if rounding is not Rounding.NEAREST_EVEN:
        finite = ~(s.nan | s.infinite | s.zero | _away_from_zero(rounding, s.sign))
        magnitude = Mux(s.overflow & finite, type.infinity - 1, magnitude)
    return Cat(magnitude, s.sign & ~s.nan)
