"""Promotions, implicit conversions and casts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.frontend import guards, memory
from clweave.hls.frontend.c_types import (
    BOOL,
    DOUBLE,
    INT,
    NOTHING,
    SAMPLER,
    ULONG,
    Arithmetic,
    CType,
    Operand,
    PipeOf,
    PointerTo,
    Scalar,
    Vector,
    Void,
    integer_like,
    is_integer,
    zero,
)
from clweave.hls.frontend.context import Context
from clweave.hls.ir import types as ir
from clweave.hls.ir.builder import Builder, constant
from clweave.hls.ir.nodes import Const, Rounding, Value, producer
from clweave.hls.ir.types import Space


def promoted(type: Scalar) -> Scalar:
    return INT if not type.floating and type.size < INT.size else type


def common_type(first: Scalar, second: Scalar) -> Scalar:
    """The result of C's usual arithmetic conversions."""
    return max(promoted(first), promoted(second), key=rank)


def note_double_literal(cx: Context, operands: Sequence[Operand]) -> None:
    """Remember the current place if constants are the only `double` among operands."""
    if cx.checking and not cx.in_library and not cx.unit.options.single_precision_constant:
        doubles = [each.is_constant for each in operands if each.type is DOUBLE]
        if doubles and all(doubles) and not all(each.is_constant for each in operands):
            cx.unit.double_literals.add(cx.location)


def rank(type: Scalar) -> tuple[bool, int, bool]:
    return type.floating, type.ir.width, not type.signed


def nonzero(builder: Builder, value: Value) -> Value:
    """A condition that was only widened to an integer is used as it was."""
    while widening := producer(value, "zext", "sext"):
        value = widening.args[0]
    if value.type == ir.BOOL:
        return value
    if isinstance(value.type, ir.Float):
        return guards.negate(builder, builder.emit("feq", value, Const(value.type, 0)))
    word = ir.Int(value.type.width)
    return builder.emit("ne", builder.cast(value, word), Const(word, 0))


def top_bit(builder: Builder, value: Value) -> Value:
    """What decides in a vector condition."""
    widening = producer(value, "sext")
    if widening and widening.args[0].type == ir.BOOL:
        return widening.args[0]
    return builder.emit("slt", value, Const(value.type, 0))


def truth(cx: Context, operand: Operand) -> Value:
    if not isinstance(operand.type, Scalar | PointerTo):
        hint = "; use any() or all()" if isinstance(operand.type, Vector) else ""
        cx.fail(f"a condition must be a scalar, not '{operand.type}'{hint}")
    return nonzero(cx.builder, operand.value)


def from_conditions(cx: Context, conditions: list[Value], compared: CType) -> Operand:
    """The result of a comparison: 1 or 0 for scalars, and -1 or 0 in each element for vectors."""
    if not isinstance(compared, Vector):
        return Operand(INT, (cx.builder.resize(conditions[0], 32),))
    type = integer_like(compared, signed=True)
    width = type.element.ir.width
    return Operand(type, tuple(cx.builder.resize(c, width, signed=True) for c in conditions))


def convert_scalar(
    builder: Builder, value: Value, source: Scalar, target: Scalar, rounding: Rounding | None = None
) -> Value:
    """Without `rounding`, as in C: toward zero into integers, and to nearest into floats."""
    if source.ir == target.ir:
        return value
    if target is BOOL:
        return nonzero(builder, value)
    if target.floating:
        opcode = "fconvert" if source.floating else "sitofp" if source.signed else "uitofp"
        return builder.emit(opcode, value, type=target.ir, attr=rounding or Rounding.NEAREST_EVEN)
    if source.floating:
        opcode = "fptosi" if target.signed else "fptoui"
        return builder.emit(opcode, value, type=target.ir, attr=rounding or Rounding.ZERO)
    return builder.resize(value, target.ir.width, signed=source.signed)


def saturate(builder: Builder, value: Value, source: Scalar, target: Scalar) -> Value:
    """Clamp an integer to the range of another integer type."""
    (low, high), (least, greatest) = source.bounds, target.bounds
    if low < least:
        value = builder.emit("smax", value, constant(source.ir, least))
    if high > greatest:
        opcode = "smin" if source.signed else "umin"
        value = builder.emit(opcode, value, constant(source.ir, greatest))
    return value


def convert_elements(cx: Context, operand: Operand, target: Arithmetic) -> Operand:
    """Convert element by element; a scalar fills a vector."""
    source = operand.type
    assert isinstance(source, Arithmetic)
    values = tuple(
        convert_scalar(cx.builder, value, source.element, target.element)
        for value in operand.values
    )
    return Operand(target, values * (target.length // source.length))


def is_null(operand: Operand) -> bool:
    """Whether this is `0` or `(void *)0`, which suit a pointer into any space."""
    type = operand.type
    untyped = isinstance(type, PointerTo) and isinstance(type.target, Void)
    return (untyped or is_integer(type)) and operand.values == zero(type).values


def space_fits(source: Space, target: Space) -> bool:
    return source is target or (target is Space.GENERIC and source is not Space.CONSTANT)


def implicit(cx: Context, operand: Operand, target: CType, purpose: str = "") -> Operand:
    """Convert as an assignment does. `purpose` goes into messages, after the types."""
    source = operand.type
    if source == target or (isinstance(target, PipeOf) and source == replace(target, access=None)):
        return Operand(target, operand.values)
    if isinstance(source, Scalar) and isinstance(target, Arithmetic):
        return convert_elements(cx, operand, target)
    if target is SAMPLER and is_integer(source):
        return Operand(SAMPLER, convert_elements(cx, operand, INT).values)
    if isinstance(source, PointerTo) and target is BOOL:
        return Operand(BOOL, (truth(cx, operand),))
    if isinstance(target, PointerTo) and is_null(operand):
        return zero(target)
    change = f"'{source}' to '{target}'{purpose}"
    if not isinstance(source, PointerTo) or not isinstance(target, PointerTo):
        cx.fail(f"cannot convert {change}{_advice(source, target)}")
    if not space_fits(source.space, target.space):
        cx.fail(f"cannot convert {change}: the address spaces differ")
    if not _compatible(source.target, target.target):
        cx.warn(f"converting {change} changes the type pointed to; write a cast if that is meant")
    elif source.qualifiers.const > target.qualifiers.const and target.space is not Space.CONSTANT:
        cx.warn(f"converting {change} discards const")
    return _repoint(cx, operand, target)


def cast(cx: Context, operand: Operand, target: CType) -> Operand:
    source = operand.type
    if isinstance(target, Void):
        return NOTHING
    if isinstance(target, PointerTo) and not is_null(operand):
        if is_integer(source):
            address = convert_elements(cx, operand, ULONG).value
            return Operand(target, (cx.builder.cast(address, ir.Pointer(target.space)),))
        if isinstance(source, PointerTo):
            if space_fits(source.space, target.space) or space_fits(target.space, source.space):
                return _repoint(cx, operand, target)
            cx.fail(f"cannot cast '{source}' to '{target}': the address spaces differ")
    if isinstance(source, PointerTo) and is_integer(target) and target is not BOOL:
        operand = Operand(ULONG, (cx.builder.cast(operand.value, ir.I64),))
    return implicit(cx, operand, target)


def _repoint(cx: Context, operand: Operand, target: PointerTo) -> Operand:
    pointer = cx.builder.cast(memory.in_own_space(operand.value), ir.Pointer(target.space))
    return Operand(target, (pointer,))


def _compatible(first: CType, second: CType) -> bool:
    """Whether pointers to these convert without remark. Signedness may differ."""
    if is_integer(first) and is_integer(second):
        return first.size == second.size
    return first == second or isinstance(first, Void) or isinstance(second, Void)


def _advice(source: CType, target: CType) -> str:
    if isinstance(source, Vector) and isinstance(target, Vector):
        if source.length == target.length:
            return f"; use convert_{target}()"
        return ": their lengths differ"
    if isinstance(source, Void):
        return ": the expression has no value"
    pointers = isinstance(source, PointerTo) + isinstance(target, PointerTo)
    return " without a cast" if pointers and (is_integer(source) or is_integer(target)) else ""
