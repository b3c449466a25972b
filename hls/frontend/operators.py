"""The unary and binary operators, on values that are already evaluated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from clweave.hls.frontend import conversions, guards, memory
from clweave.hls.frontend.c_types import (
    LONG,
    ULONG,
    Arithmetic,
    Operand,
    PointerTo,
    Scalar,
    Vector,
    Void,
    is_integer,
    zero,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.conversions import convert_elements, from_conditions, nonzero
from clweave.hls.ir.builder import Builder, constant
from clweave.hls.ir.nodes import FALSE, Const, Trap, Value
from clweave.hls.ir.types import I64

# The opcodes for signed integers, unsigned integers and floats.
_OPCODES: dict[str, tuple[str, str, str | None]] = {
    "+": ("add", "add", "fadd"),
    "-": ("sub", "sub", "fsub"),
    "*": ("mul", "mul", "fmul"),
    "/": ("sdiv", "udiv", "fdiv"),
    "%": ("srem", "urem", None),
    "&": ("and", "and", None),
    "|": ("or", "or", None),
    "^": ("xor", "xor", None),
    "<<": ("shl", "shl", None),
    ">>": ("ashr", "lshr", None),
    "==": ("eq", "eq", "feq"),
    "!=": ("ne", "ne", "feq"),
    "<": ("slt", "ult", "flt"),
    "<=": ("sle", "ule", "fle"),
    ">": ("slt", "ult", "flt"),
    ">=": ("sle", "ule", "fle"),
}
_COMPARISONS = frozenset(("==", "!=", "<", "<=", ">", ">="))


def unary(cx: Context, operator: str, operand: Operand) -> Operand:
    type, builder = operand.type, cx.builder
    if operator == "!" and isinstance(type, Arithmetic | PointerTo):
        zeros = [guards.negate(builder, nonzero(builder, value)) for value in operand.values]
        return from_conditions(cx, zeros, type)
    if not isinstance(type, Arithmetic) or (operator == "~" and type.floating):
        cx.fail(f"unary '{operator}' does not apply to '{type}'")
    type = _promoted(type)
    values = convert_elements(cx, operand, type).values
    if operator == "~":
        values = tuple(builder.invert(value) for value in values)
    elif operator == "-" and type.floating:
        values = tuple(builder.emit("fneg", value) for value in values)
    elif operator == "-":
        values = tuple(builder.emit("sub", Const(value.type, 0), value) for value in values)
    return Operand(type, values)


def binary(cx: Context, operator: str, left: Operand, right: Operand) -> Operand:
    if isinstance(left.type, PointerTo) or isinstance(right.type, PointerTo):
        return _on_pointers(cx, operator, left, right)
    if not isinstance(left.type, Arithmetic) or not isinstance(right.type, Arithmetic):
        _refuse(cx, operator, left, right)
    if _OPCODES[operator][2] is None and (left.type.floating or right.type.floating):
        _refuse(cx, operator, left, right, "; use fmod()" if operator == "%" else "")
    if operator in ("<<", ">>"):
        return _shift(cx, operator, left, right)
    type = balanced_type(cx, operator, left, right)
    lefts, rights = (convert_elements(cx, x, type).values for x in (left, right))
    if operator in ("/", "%") and not type.floating:
        _trap_zero(cx, operator, rights)
    pairs = zip(lefts, rights, strict=True)
    values = [_apply(cx.builder, operator, type.element, a, b) for a, b in pairs]
    if operator in _COMPARISONS:
        return from_conditions(cx, values, type)
    return Operand(type, tuple(values))


def vector_logic(cx: Context, operator: str, left: Operand, right: Operand) -> Operand:
    """`&&` or `||` with a vector, for which both sides are evaluated."""
    type, builder = balanced_type(cx, operator, left, right), cx.builder
    pairs = zip(*(convert_elements(cx, x, type).values for x in (left, right)), strict=True)
    opcode = "and" if operator == "&&" else "or"
    values = [builder.emit(opcode, nonzero(builder, a), nonzero(builder, b)) for a, b in pairs]
    return from_conditions(cx, values, type)


def balanced_type(cx: Context, operator: str, left: Operand, right: Operand) -> Arithmetic:
    """The type that two operands are converted to.

    A scalar beside a vector takes its element type, and may not be wider than that. A constant
    may if it fits, so that `v * 0.5` works as it does on devices without `double`.
    """
    first, second = left.type, right.type
    if not isinstance(first, Arithmetic) or not isinstance(second, Arithmetic):
        _refuse(cx, operator, left, right)
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        conversions.note_double_literal(cx, (left, right))
        return conversions.common_type(first, second)
    if isinstance(first, Vector) and isinstance(second, Vector):
        if first is not second:
            _refuse(cx, operator, left, right, ": vectors must have the same type")
        return first
    wide, narrow, scalar = (first, second, right) if first.length > 1 else (second, first, left)
    wider = narrow.floating == wide.floating and narrow.size > wide.element.size
    limit = 1 << wide.element.ir.width
    small = scalar.is_constant and -limit // 2 <= (scalar.integer or 0) < limit
    if (narrow.floating and not wide.floating) or (wider and not small):
        _refuse(cx, operator, left, right, f": cast the scalar to '{wide.element}'")
    return wide


def common_pointer(cx: Context, operator: str, left: Operand, right: Operand) -> PointerTo:
    """The type in which two pointers, or a pointer and null, are compared or chosen from."""
    for pointer, other in ((left.type, right), (right.type, left)):
        if isinstance(pointer, PointerTo) and conversions.is_null(other):
            return pointer
    if not isinstance(left.type, PointerTo) or not isinstance(right.type, PointerTo):
        _refuse(cx, operator, left, right)
    for wide, narrow in ((left.type, right.type), (right.type, left.type)):
        if conversions.space_fits(narrow.space, wide.space):
            return wide
    _refuse(cx, operator, left, right, ": the address spaces differ")


def stride(cx: Context, pointer: PointerTo) -> int:
    if not pointer.target.complete and not isinstance(pointer.target, Void):
        cx.fail(f"the size of '{pointer.target}' is not known")
    return pointer.target.size


def _trap_zero(cx: Context, operator: str, divisors: Sequence[Value]) -> None:
    if cx.in_library or cx.paths.current is None:
        return
    tests = [cx.builder.emit("eq", each, Const(each.type, 0)) for each in dict.fromkeys(divisors)]
    if (any_zero := guards.tree(cx.builder, "or", tests)) != FALSE:
        what = "divides" if operator == "/" else "takes the remainder of a division"
        executed = guards.predicate(cx.builder, cx.paths.current.guard, spare=True)
        fails = cx.builder.emit("and", executed, any_zero)
        cx.builder.effect("trap", (fails,), (), Trap(f"{what} by zero"))


def _apply(builder: Builder, operator: str, type: Scalar, left: Value, right: Value) -> Value:
    opcode = _OPCODES[operator][2 if type.floating else 0 if type.signed else 1]
    assert opcode is not None
    if operator in (">", ">="):
        left, right = right, left
    result = builder.emit(opcode, left, right)
    return builder.invert(result) if operator == "!=" and type.floating else result


def _promoted(type: Arithmetic) -> Arithmetic:
    return conversions.promoted(type) if isinstance(type, Scalar) else type


def _shift(cx: Context, operator: str, left: Operand, right: Operand) -> Operand:
    """The count is taken modulo the width of the promoted left operand."""
    assert isinstance(left.type, Arithmetic)
    if len(right.values) not in (1, len(left.values)):
        _refuse(cx, operator, left, right, ": their lengths differ")
    type, builder = _promoted(left.type), cx.builder
    limit = constant(type.element.ir, type.element.ir.width - 1)
    counts = [builder.emit("and", n, limit) for n in convert_elements(cx, right, type).values]
    pairs = zip(convert_elements(cx, left, type).values, counts, strict=True)
    return Operand(type, tuple(_apply(builder, operator, type.element, a, n) for a, n in pairs))


def _on_pointers(cx: Context, operator: str, left: Operand, right: Operand) -> Operand:
    if operator == "+" and is_integer(left.type):
        left, right = right, left
    if operator in ("+", "-") and isinstance(left.type, PointerTo) and is_integer(right.type):
        step = stride(cx, left.type) * (1 if operator == "+" else -1)
        return Operand(left.type, (memory.advance(cx, left.value, right, step),))
    if operator != "-" and operator not in _COMPARISONS:
        _refuse(cx, operator, left, right)
    type, builder = common_pointer(cx, operator, left, right), cx.builder
    a, b = (
        builder.cast((x if isinstance(x.type, PointerTo) else zero(type)).value, I64)
        for x in (left, right)
    )
    if operator != "-":
        return from_conditions(cx, [_apply(builder, operator, ULONG, a, b)], type)
    size = stride(cx, type)
    if not all(isinstance(x.type, PointerTo) and x.type.target.size == size for x in (left, right)):
        _refuse(cx, operator, left, right)
    distance = builder.emit("sub", a, b)
    if size & size - 1:
        return Operand(LONG, (builder.emit("sdiv", distance, Const(I64, size)),))
    return Operand(LONG, (builder.emit("ashr", distance, constant(I64, size.bit_length() - 1)),))


def _refuse(cx: Context, operator: str, left: Operand, right: Operand, why: str = "") -> NoReturn:
    cx.fail(f"'{operator}' does not apply to '{left.type}' and '{right.type}'{why}")
