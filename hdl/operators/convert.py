"""Conversions between floats and integers, and between float formats."""

from __future__ import annotations

from amaranth.hdl import Cat, Const, Mux, Value

from clweave.hdl.operators.bits import (
    align_left,
    highest_bit,
    invert_if,
    resize,
    saturate,
    shift_right_jam,
    zeros,
)
from clweave.hdl.operators.formats import Fields, normalize
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hdl.operators.rounding import limit_underflow, round_float, rounds_up
from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.ir.types import Float, mask


def between_floats(s: Pipeline, signature: Signature, a: Value) -> Value:
    x, target = Fields(signature.operands[0], a, Relaxed.of(signature.attr)), signature.result
    s.sign, s.infinite = x.sign, x.special
    s.nan = 0 if Relaxed.FINITE in x.mode else x.nan
    if target.width > x.type.width:
        return _widen(s, x, target)
    return _narrow(s, x, target, signature.attr)


def _widen(s: Pipeline, x: Fields, target: Float) -> Value:
    source = x.type
    assert target.mantissa >= source.mantissa and target.bias >= source.bias + source.mantissa
    s.zero = x.zero
    s.replaced = s.infinite | s.zero
    normalize(s, x=x)
    exponent = resize(s.x_exponent + (target.bias - source.bias), target.exponent)
    return Cat(
        zeros(target.mantissa - source.mantissa),
        Mux(s.replaced, 0, s.x_significand[:-2]),
        Mux(s.replaced, s.nan, s.x_significand[-2]),
        Mux(s.infinite, mask(target.exponent), Mux(s.zero, 0, exponent)),
        s.sign & ~s.nan,
    )


def _narrow(s: Pipeline, x: Fields, target: Float, attr: Rounding | Relaxed) -> Value:
    # So the source's subnormals lie below the target's, and their exact scale does not matter.
    assert x.type.bias > target.bias + target.mantissa + 1
    width = target.mantissa + 3
    s.zero = 0
    s.digits = align_left(x.significand, width)
    if x.flushes:
        s.exponent = x.stored_exponent - (x.type.bias - target.bias + 1)
        return round_float(s, target, s.digits, attr)
    s.least = (x.type.bias - target.bias + 1) - x.stored_exponent
    s.advance()

    limit_underflow(s, Const(0), s.least, width - 1)
    return round_float(s, target, shift_right_jam(s, s.digits, s.amount, width), attr)


def from_integer(s: Pipeline, signature: Signature, a: Value) -> Value:
    type = signature.result
    s.nan = s.infinite = s.sign = 0
    s.magnitude = a
    if signature.opcode == "sitofp":
        s.sign = a[-1]
        s.magnitude = (invert_if(s.sign, a) + s.sign)[: len(a)]
        s.advance()

    s.zero = ~s.magnitude.any()
    s.position = highest_bit(s.magnitude)
    s.advance()

    s.exponent = s.position + (type.bias - 1)
    width = type.mantissa + 3
    digits = shift_right_jam(s, Cat(zeros(width - 1), s.magnitude), s.position, width)
    return round_float(s, type, digits, signature.attr)


def to_integer(s: Pipeline, signature: Signature, a: Value) -> Value:
    x, signed = Fields(signature.operands[0], a), signature.opcode == "fptosi"
    width = signature.result.width
    places = width - signed

    s.sign, s.infinite = x.sign, x.special
    s.zero = x.nan if signed else x.nan | x.sign
    s.digits = align_left(x.significand, places + 2)
    s.distance = (x.type.bias + places - 1) - x.stored_exponent
    s.advance()

    s.overflow = s.infinite | s.distance[-1]
    digits = shift_right_jam(s, s.digits, saturate(s.distance[:-1], places + 1), places + 2)
    s.digits = Mux(s.overflow, mask(places + 2), digits)
    s.advance()

    # Only a negative number may round past the largest magnitude, to the least integer.
    negative = s.sign if signed else Const(0)
    up = rounds_up(signature.attr, s.sign, s.digits)
    if places <= x.type.mantissa:
        up &= negative | ~s.digits[2:].all()
    s.up = Mux(s.overflow, negative, up)
    # -(n + up) is ~n + (1 - up).
    whole = invert_if(negative, resize(s.digits[2:], width)) + (negative ^ s.up)
    return Mux(s.zero, 0, whole[:width])
