"""Float addition, and fused multiply-add."""

from __future__ import annotations

from amaranth.hdl import Cat, Mux, Value

from clweave.hdl.operators.bits import (
    add_with_carry,
    align_left,
    highest_bit,
    invert_if,
    leading_zeros,
    less,
    saturate,
    shift_right_jam,
    zeros,
)
from clweave.hdl.operators.formats import Fields
from clweave.hdl.operators.multiply import multiply_significands
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hdl.operators.rounding import limit_underflow, round_float
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.network.units import is_wide

# Guard, round and sticky: enough for a difference that loses one leading bit.
_EXTRA_BITS = 3


def add_floats(s: Pipeline, signature: Signature, a: Value, b: Value) -> Value:
    type = signature.result
    width, wide = type.mantissa + 1 + _EXTRA_BITS, is_wide(type)
    x, y = (Fields(type, bits, Relaxed.of(signature.attr)) for bits in (a, b))
    y_sign = ~y.sign if signature.opcode == "fsub" else y.sign

    s.swap = less(x.magnitude, y.magnitude)
    s.large = Mux(s.swap, y.significand, x.significand)
    s.small = Mux(s.swap, x.significand, y.significand)
    if x.flushes:
        s.large = Mux(x.zero & y.zero, 0, s.large)
        s.small = Mux(x.zero | y.zero, 0, s.small)
    s.large_exponent = Mux(s.swap, y.exponent, x.exponent)
    s.small_exponent = Mux(s.swap, x.exponent, y.exponent)
    s.sign = Mux(s.swap, y_sign, x.sign)
    s.subtract = x.sign ^ y_sign
    s.advance()

    # A NaN has a larger magnitude than any number, so it is the large operand.
    s.infinite = s.large_exponent.all()
    s.nan = s.infinite & (s.large[:-1].any() | s.subtract & s.small_exponent.all())
    s.distance = (s.large_exponent - s.small_exponent)[:-1]
    small = Cat(zeros(_EXTRA_BITS), s.small)
    amount = saturate(s.distance, width - 1)
    aligned = shift_right_jam(s, small, amount, width, cut_after=2 if wide else None)
    s.addend = invert_if(s.subtract, Cat(aligned, 0))
    s.advance()

    s.total = add_with_carry(Cat(zeros(_EXTRA_BITS), s.large), s.addend, s.subtract)[: width + 1]
    s.advance(wide)
    s.count = leading_zeros(s.total)
    s.advance(not wide)
    s.zero = ~s.total.any()
    s.headroom = s.large_exponent - s.count
    s.advance(wide)

    if x.flushes:
        s.amount, s.exponent = s.count, s.headroom
    else:
        # The shift stops at the scale of the subnormals.
        tiny = s.headroom[-1]
        s.amount = Mux(tiny, s.large_exponent[: len(s.count)], s.count)
        s.exponent = Mux(tiny, 0, s.headroom[:-1])
    s.sign = s.sign & ~(s.zero & s.subtract)
    s.normalized = (s.total << s.amount)[: width + 1]
    return round_float(s, type, align_left(s.normalized, type.mantissa + 3), signature.attr)


def fused_multiply_add(s: Pipeline, signature: Signature, a: Value, b: Value, c: Value) -> Value:
    """The exact product stays put in a window, and the addend moves to meet it.

    The addend starts two bits above the product. If it belongs higher still, the product is less
    than a quarter of its last place, and rounds away just the same.
    """
    type = signature.result
    precision, wide = type.mantissa + 1, is_wide(type)
    width = _EXTRA_BITS + 2 * precision + 2 + precision
    x, y, z = (Fields(type, bits) for bits in (a, b, c))

    s.z_exponent, s.z_significand, s.z_sign = z.exponent, z.significand, z.sign
    s.z_special, s.z_nan = z.special, z.nan
    product = multiply_significands(s, x, y)

    s.subtract = s.sign ^ s.z_sign
    s.nan = s.nan | s.z_nan | s.infinite & s.z_special & s.subtract
    s.infinite_sign = Mux(s.infinite, s.sign, s.z_sign)
    s.infinite = s.infinite | s.z_special
    s.distance = s.x_exponent + s.y_exponent - s.z_exponent + (precision + 3 - type.bias)
    s.advance()

    s.distance = Mux(s.distance[-1] | s.zero, 0, s.distance[:-1])
    s.least = (width - s.z_exponent) - s.distance
    addend = Cat(zeros(width - precision), s.z_significand)
    aligned = shift_right_jam(s, addend, saturate(s.distance, width - 1), width, cut_after=3)
    s.addend = invert_if(s.subtract, Cat(aligned, 0))
    s.join(product)
    s.advance()

    # Either difference may be the positive one, and addend - product is ~(product + ~addend).
    s.term = Cat(zeros(_EXTRA_BITS), s.product)
    s.forward = add_with_carry(s.term, s.addend, s.subtract)[: width + 1]
    s.backward = (s.term + s.addend)[:width]
    s.advance(wide)
    s.negative = s.forward[-1]
    s.total = Mux(s.negative, ~s.backward, s.forward[:-1])
    s.advance()

    s.zero = ~s.total.any()
    s.position = highest_bit(s.total)
    s.advance()

    finite_sign = Mux(s.zero, s.sign & s.z_sign, s.sign ^ s.negative)
    s.sign = Mux(s.infinite, s.infinite_sign, finite_sign)
    limit_underflow(s, s.position, s.least, width - 1)
    s.advance(wide)
    total = Cat(zeros(precision + 1), s.total)
    digits = shift_right_jam(s, total, s.amount, precision + 2, cut_after=4 if wide else 2)
    return round_float(s, type, digits)
