"""The functions that ask which space a generic pointer points into.

Calls are inlined, so that is known unless the pointer was chosen or stored at run time.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from clweave.hls.frontend import memory
from clweave.hls.frontend.builtins.overloads import Builtin, refuse, require_count
from clweave.hls.frontend.c_types import UINT, Operand, PointerTo, number, zero
from clweave.hls.frontend.context import Context
from clweave.hls.ir.nodes import Const, Fence, producer
from clweave.hls.ir.types import Pointer, Space


def find(name: str) -> Builtin | None:
    known = name in ("to_global", "to_local", "to_private", "get_fence")
    return partial(_ask, name) if known else None


def _ask(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    type = arguments[0].type
    if not isinstance(type, PointerTo) or type.space is Space.CONSTANT:
        refuse(cx, name, arguments)
    space = _space_of(cx, name, arguments[0]) if cx.reachable else None
    if name == "get_fence":
        fence = Fence.LOCAL if space is Space.LOCAL else Fence.GLOBAL
        return number(UINT, fence.value) if cx.reachable else cx.unknown(UINT)
    wanted = Space(name.removeprefix("to_"))
    result = replace(type, qualifiers=replace(type.qualifiers, space=wanted))
    if not cx.reachable:
        return cx.unknown(result)
    if space is not wanted:
        return zero(result)
    pointer = memory.in_own_space(arguments[0].value)
    return Operand(result, (cx.builder.cast(pointer, Pointer(wanted)),))


def _space_of(cx: Context, name: str, pointer: Operand) -> Space | None:
    """The space that the source gave the object, or None for the null pointer."""
    value = pointer.value
    while value.type == Pointer(Space.GENERIC) and (cast := producer(value, "bitcast")):
        value = cast.args[0]
    if isinstance(value, Const):
        return None
    if not isinstance(value.type, Pointer) or value.type.space in (Space.GENERIC, Space.CONSTANT):
        cx.fail(f"'{name}' is not supported for a pointer whose space is not known when compiling")
    return value.type.space
