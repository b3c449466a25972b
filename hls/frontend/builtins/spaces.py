"""The functions that ask which space a generic pointer points into.

Calls are inlined, so that is mostly known. If the pointer was chosen or stored at run time, the
top of its address tells.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from clweave.hls.frontend import memory
from clweave.hls.frontend.builtins.overloads import Builtin, refuse, require_count
from clweave.hls.frontend.c_types import UINT, Operand, PointerTo, number, zero
from clweave.hls.frontend.context import Context
from clweave.hls.ir.nodes import FALSE, TRUE, Const, Fence, Value, producer
from clweave.hls.ir.types import I8, I64, Pointer, Space
from clweave.hls.target import ADDRESS_BITS


def find(name: str) -> Builtin | None:
    known = name in ("to_global", "to_local", "to_private", "get_fence")
    return partial(_ask, name) if known else None


def _ask(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    type = arguments[0].type
    if not isinstance(type, PointerTo) or type.space is Space.CONSTANT:
        refuse(cx, name, arguments)
    space = Space(name.removeprefix("to_")) if name != "get_fence" else Space.LOCAL
    result = replace(type, qualifiers=replace(type.qualifiers, space=space))
    if not cx.reachable:
        return cx.unknown(UINT if name == "get_fence" else result)
    builder, pointer = cx.builder, arguments[0].value
    inside = _lies_in(cx, pointer, space)
    if name == "get_fence":
        fences = (number(UINT, fence.value).value for fence in (Fence.LOCAL, Fence.GLOBAL))
        return Operand(UINT, (builder.emit("select", inside, *fences),))
    converted = builder.cast(memory.in_own_space(pointer), Pointer(space))
    return Operand(result, (builder.emit("select", inside, converted, zero(result).value),))


def _lies_in(cx: Context, pointer: Value, space: Space) -> Value:
    """Whether the source gave the object behind `pointer` this space."""
    builder = cx.builder
    while pointer.type == Pointer(Space.GENERIC) and (cast := producer(pointer, "bitcast")):
        pointer = cast.args[0]
    if isinstance(pointer.type, Pointer) and pointer.type.space is not Space.GENERIC:
        return TRUE if pointer.type.space is space else FALSE

    def region(address: Value) -> Value:
        return builder.emit("lshr", builder.cast(address, I64), Const(I8, ADDRESS_BITS))

    here = region(pointer)
    found: Value = FALSE
    for each in (Space.GLOBAL, Space.LOCAL) if space is Space.PRIVATE else (space,):
        for start in _starts(cx, each):
            found = builder.emit("or", found, builder.emit("eq", here, region(start)))
    return builder.invert(found) if space is Space.PRIVATE else found


def _starts(cx: Context, space: Space) -> list[Value]:
    """An address in each of the ranges that make up the global or the local space."""
    assert cx.kernel is not None
    objects = cx.unit.global_tables if space is Space.GLOBAL else cx.local_arrays
    starts = [memory.address_of(cx, storage) for storage in objects]
    if space is Space.GLOBAL:
        return [*starts, Const(I64, 0)]
    arguments = enumerate(cx.kernel.arguments)
    local = ((index, each.name) for index, each in arguments if each.space is space)
    return starts + [
        cx.builder.source("argument", Pointer(space), (i, 0), name) for i, name in local
    ]
