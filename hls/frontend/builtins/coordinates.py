"""Finds the integers behind float coordinates such as `(float2)(x, y) + 0.5f`.

With them a read needs no float hardware, and the compiler sees that its address moves in steps.
"""

from __future__ import annotations

import math
import struct

from clweave.hls.frontend.c_types import FLOAT, INT, Operand, vector
from clweave.hls.frontend.context import Context
from clweave.hls.images import FILTER_BITS
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Op, Value, producer
from clweave.hls.ir.types import I32

# Integers up to _EXACT, and up to _MOST_TERMS halves of up to _LARGEST_TERM, add up without
# rounding. A larger integer lies outside every image, with those or without.
_EXACT, _LARGEST_TERM, _MOST_TERMS = 1 << 20, 1 << 14, 8


def as_integers(cx: Context, at: Operand, sampler: Operand, axes: int) -> Operand | None:
    """Coordinates that name the same pixel as `at`, if the sampler only rounds them down."""
    state = sampler.value
    plain = isinstance(state, Const) and not state.bits & (FILTER_BITS["LINEAR"] | 1)
    if not plain or at.type is not vector(FLOAT, 3):
        return None
    values = []
    for axis, value in enumerate(at.values):
        found = _split(value, _MOST_TERMS)
        # An array's layer is rounded to the nearest.
        if found is None or (axis >= axes and found[1] % 1):
            return None
        whole = _integer(cx, found[0]) if found[0] else Const(I32, 0)
        values.append(cx.builder.emit("add", whole, constant(I32, math.floor(found[1]))))
    return Operand(vector(INT, 3), tuple(values))


def _split(value: Value, terms: int) -> tuple[Op | None, float] | None:
    """A conversion from an integer, if there is one, and what is added to it."""
    if isinstance(value, Const):
        (number,) = struct.unpack("<f", value.bits.to_bytes(4, "little"))
        return (None, number) if abs(number) <= _LARGEST_TERM and not number % 0.5 else None
    if conversion := producer(value, "sitofp", "uitofp"):
        return conversion, 0
    op = producer(value, "fadd", "fsub")
    if op is None or not terms or not isinstance(op.args[1], Const):
        return None
    first, second = (_split(arg, terms - 1) for arg in op.args)
    if first is None or second is None:
        return None
    return first[0], first[1] + (second[1] if op.opcode == "fadd" else -second[1])


def _integer(cx: Context, conversion: Op) -> Value:
    builder, value, signed = cx.builder, conversion.args[0], conversion.opcode == "sitofp"
    if value.type.width >= 32:
        value = builder.emit("smin" if signed else "umin", value, constant(value.type, _EXACT))
        value = builder.emit("smax", value, constant(value.type, -_EXACT)) if signed else value
    return builder.resize(value, 32, signed=signed)
