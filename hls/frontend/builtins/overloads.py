"""Chooses among a function's overloads, and applies scalar ones to each element of vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

from clweave.hls.frontend import conversions, memory
from clweave.hls.frontend.c_types import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    SAMPLER,
    Arithmetic,
    CType,
    Operand,
    PointerTo,
    Scalar,
    Vector,
    Void,
    is_integer,
    vector,
)
from clweave.hls.frontend.context import Context

Builtin = Callable[[Context, list[Operand]], Operand]

# What a conversion costs. Where OpenCL C calls a mix such as `max(i, 1u)` or `fmax(x, 0.0)`
# ambiguous, these choose the type that C's arithmetic would.
_PROMOTION, _WIDENING, _NARROWING, _TO_INTEGER, _SPLAT = 1, 3, 20, 40, 100
_INTEGER_TO = {FLOAT: 4, DOUBLE: 5, HALF: 6}


class Overload(NamedTuple):
    """`apply` gets arguments of exactly the types of `parameters`."""

    parameters: tuple[CType, ...]
    apply: Builtin


def call_best(
    name: str, overloads: Sequence[Overload], cx: Context, arguments: list[Operand]
) -> Operand:
    overload = _choose(cx, name, overloads, arguments, 1)
    return overload.apply(cx, _convert(cx, arguments, overload.parameters))


def call_builtin(
    name: str, overloads: Sequence[Overload], cx: Context, arguments: list[Operand]
) -> Operand:
    """Unless some overload takes vectors, all of them work on each element of vectors.

    A `bool` result stands for that of a comparison: 1 for scalars and -1 in vectors.
    """
    vectors = [each.type for each in arguments if isinstance(each.type, Vector)]
    parameters = (type for each in overloads for type in each.parameters)
    length = vectors[0].length if vectors and not any(map(_has_vector, parameters)) else 1
    overload = _choose(cx, name, overloads, arguments, length)
    conversions.note_double_literal(cx, arguments)
    types = [_widened(type, length) for type in overload.parameters]
    arguments = _convert(cx, arguments, types)
    if length == 1:
        result = overload.apply(cx, arguments)
        return conversions.implicit(cx, result, INT) if result.type is BOOL else result
    pairs = list(zip(arguments, overload.parameters, strict=True))
    results = [overload.apply(cx, [_lane(cx, *p, lane) for p in pairs]) for lane in range(length)]
    element, values = results[0].type, [result.value for result in results]
    assert isinstance(element, Scalar)
    if element is BOOL:
        return conversions.from_conditions(cx, values, types[0])
    return Operand(vector(element, length), tuple(values))


def fits_without_loss(overload: Overload, arguments: Sequence[Operand]) -> bool:
    cost = _total_cost(overload, arguments, 1)
    return cost is not None and cost < _NARROWING


def refuse(cx: Context, name: str, arguments: Sequence[Operand], why: str = "") -> NoReturn:
    cx.fail(f"'{name}' does not take ({', '.join(str(each.type) for each in arguments)}){why}")


def require_count(cx: Context, name: str, arguments: Sequence[Operand], *counts: int) -> None:
    if len(arguments) not in counts:
        wanted = " or ".join(map(str, counts))
        plural = "s" * (counts != (1,))
        cx.fail(f"'{name}' takes {wanted} argument{plural}, not {len(arguments)}")


def _choose(
    cx: Context, name: str, overloads: Sequence[Overload], arguments: list[Operand], length: int
) -> Overload:
    require_count(cx, name, arguments, *sorted({len(each.parameters) for each in overloads}))
    costs = [_total_cost(each, arguments, length) for each in overloads]
    least = min((cost for cost in costs if cost is not None), default=None)
    if least is None:
        refuse(cx, name, arguments)
    if costs.count(least) > 1:
        hint = "use fabs() for floats" if name == "abs" else "cast the arguments to one type"
        refuse(cx, name, arguments, f"; {hint}")
    return overloads[costs.index(least)]


def _total_cost(overload: Overload, arguments: Sequence[Operand], length: int) -> int | None:
    if len(overload.parameters) != len(arguments):
        return None
    total = 0
    for argument, type in zip(arguments, overload.parameters, strict=True):
        cost = _cost(argument, _widened(type, length))
        if cost is None:
            return None
        total += cost
    return total


def _cost(argument: Operand, target: CType) -> int | None:
    source = argument.type
    if source == target:
        return 0
    if isinstance(source, Scalar) and isinstance(target, Arithmetic):
        return _scalar_cost(source, target.element) + _SPLAT * isinstance(target, Vector)
    if not isinstance(target, PointerTo):
        return _WIDENING if target is SAMPLER and is_integer(source) else None
    if isinstance(source, PointerTo) and conversions.space_fits(source.space, target.space):
        if source.qualifiers.const and not target.qualifiers.const:
            return None
        if source.target == target.target or isinstance(target.target, Void):
            return _PROMOTION + (source.space is not target.space)
    return _WIDENING if conversions.is_null(argument) else None


def _scalar_cost(source: Scalar, target: Scalar) -> int:
    if source is target:
        return 0
    if source.floating != target.floating:
        return _TO_INTEGER if source.floating else _INTEGER_TO[target]
    if conversions.rank(target) < conversions.rank(source):
        return _NARROWING + (target is HALF)
    promotes = target.size == 2 * source.size if source.floating else target is INT
    return _PROMOTION if promotes else _WIDENING


def _has_vector(type: CType) -> bool:
    return isinstance(type.target if isinstance(type, PointerTo) else type, Vector)


def _widened(type: CType, length: int) -> CType:
    if isinstance(type, PointerTo) and length > 1:
        return replace(type, target=_widened(type.target, length))
    return vector(type, length) if isinstance(type, Scalar) else type


def _convert(cx: Context, arguments: list[Operand], types: Sequence[CType]) -> list[Operand]:
    return [conversions.implicit(cx, *pair) for pair in zip(arguments, types, strict=True)]


def _lane(cx: Context, argument: Operand, type: CType, lane: int) -> Operand:
    if isinstance(type, PointerTo):
        return Operand(type, (memory.move(cx, argument.value, lane * type.target.size),))
    return Operand(type, (argument.values[lane],))
