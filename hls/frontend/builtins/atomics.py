"""Atomic functions: OpenCL 1.2's `atomic_*` and `atom_*`, and those of C11."""

from __future__ import annotations

import re
from functools import partial
from typing import cast

from clweave.hls.frontend import conversions, memory, places
from clweave.hls.frontend.builtins.overloads import Builtin, refuse, require_count
from clweave.hls.frontend.c_types import (
    BOOL,
    INT,
    NOTHING,
    Operand,
    PointerTo,
    Scalar,
    number,
    zero,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.prelude import MEMORY_ORDERS
from clweave.hls.ir.nodes import Access, AtomicKind, Fence, Value
from clweave.hls.ir.types import Int, Space

_RELAXED = MEMORY_ORDERS.index("relaxed")
_OPERATIONS = ("add", "sub", "inc", "dec", "xchg", "cmpxchg", "min", "max", "and", "or", "xor")
NAMES = {f"{prefix}_{each}": each for prefix in ("atomic", "atom") for each in _OPERATIONS}
C11_NAME = re.compile(
    r"atomic_init|atomic_(load|store|exchange|compare_exchange_(strong|weak)"
    r"|fetch_(add|sub|or|xor|and|min|max)|flag_(test_and_set|clear))(_explicit)?"
)


def find(name: str) -> Builtin | None:
    if name in NAMES:
        return partial(_classic, name)
    return partial(_c11, name) if C11_NAME.fullmatch(name) else None


def _classic(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    operation = NAMES[name]
    require_count(cx, name, arguments, {"inc": 1, "dec": 1, "cmpxchg": 3}.get(operation, 2))
    type = _target(cx, name, arguments, floats=operation == "xchg")
    pointer, *operands = arguments
    if operation in ("inc", "dec"):
        return _update(cx, "add", pointer, [number(type, 1 if operation == "inc" else -1)])
    # The IR takes the new value before the expected one.
    return _update(cx, operation, pointer, operands[::-1])


def _c11(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    """Any order but the relaxed one puts a fence on each side. Every scope is the device."""
    operation = name.removeprefix("atomic_").removesuffix("_explicit")
    compares = operation.startswith("compare")
    count = 3 if compares else 1 if operation.startswith(("load", "flag")) else 2
    end = count + 1 + compares
    require_count(cx, name, arguments, *((end, end + 1) if "_explicit" in name else (count,)))
    orders = {conversions.implicit(cx, order, INT).integer for order in arguments[count:end]}
    fenced = orders != {_RELAXED} and operation != "init"
    if fenced:
        _fence(cx)
    result = _c11_operation(cx, name, operation, arguments[:count])
    if fenced:
        _fence(cx)
    return result


def _fence(cx: Context) -> None:
    if cx.reachable:
        cx.builder.effect("fence", (cx.paths.predicate,), (), Fence.LOCAL | Fence.GLOBAL)


def _c11_operation(cx: Context, name: str, operation: str, arguments: list[Operand]) -> Operand:
    type = _target(cx, name, arguments, floats=not operation.startswith(("fetch", "flag")))
    pointer, *operands = arguments
    if operation == "load":
        return _update(cx, "or", pointer, [zero(type)])
    if operation == "init":
        places.store(cx, places.behind(pointer), conversions.implicit(cx, operands[0], type))
        return NOTHING
    if operation.startswith("compare"):
        return _compare_exchange(cx, name, arguments)
    if operation.startswith("flag"):
        operands = [number(INT, operation != "flag_clear")]
    fetches = operation.startswith("fetch")
    old = _update(cx, operation.removeprefix("fetch_") if fetches else "xchg", pointer, operands)
    if operation == "flag_test_and_set":
        return conversions.implicit(cx, old, BOOL)
    return NOTHING if operation in ("store", "flag_clear") else old


def _compare_exchange(cx: Context, name: str, arguments: list[Operand]) -> Operand:
    pointer, expectation, desired = arguments
    assert isinstance(pointer.type, PointerTo)
    if (
        not isinstance(expectation.type, PointerTo)
        or expectation.type.target != pointer.type.target
    ):
        refuse(cx, name, arguments)
    place = places.writable(cx, places.behind(expectation))
    expected = places.load(cx, place)
    old = _update(cx, "cmpxchg", pointer, [desired, expected])
    # On success this writes back what is already there.
    places.store(cx, place, old)
    return Operand(BOOL, (cx.builder.emit("eq", _bits(cx, old), _bits(cx, expected)),))


def _target(cx: Context, name: str, arguments: list[Operand], floats: bool) -> Scalar:
    pointer = arguments[0].type
    if not isinstance(pointer, PointerTo):
        refuse(cx, name, arguments, ": the first argument must be a pointer")
    type = pointer.target
    if not isinstance(type, Scalar) or type.size < 4 or (type.floating and not floats):
        refuse(cx, name, arguments, ": it works on integers of 32 or 64 bits")
    if pointer.space in (Space.PRIVATE, Space.CONSTANT) or pointer.qualifiers.const:
        refuse(cx, name, arguments, ": it works on writable global or local memory")
    return type


def _update(cx: Context, operation: str, pointer: Operand, operands: list[Operand]) -> Operand:
    assert isinstance(pointer.type, PointerTo)
    type = pointer.type.target
    assert isinstance(type, Scalar)
    values = [_bits(cx, conversions.implicit(cx, operand, type)) for operand in operands]
    if not cx.reachable:
        return cx.unknown(type)
    if operation in ("min", "max"):
        operation = ("s" if type.signed else "u") + operation
    access = Access(type.size, atomic=cast(AtomicKind, operation))
    args = (cx.paths.predicate, memory.in_own_space(pointer.value), *values)
    (old,) = cx.builder.effect("atomic", args, [values[0].type], access)
    return Operand(type, (cx.builder.cast(old, type.ir),))


def _bits(cx: Context, operand: Operand) -> Value:
    return cx.builder.cast(operand.value, Int(operand.value.type.width))
