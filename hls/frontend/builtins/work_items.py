"""The work-item functions, barriers and fences."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from clweave.hls.frontend import conversions
from clweave.hls.frontend.builtins.overloads import Builtin, require_count
from clweave.hls.frontend.c_types import NOTHING, UINT, ULONG, Operand, number
from clweave.hls.frontend.context import Context
from clweave.hls.ir.nodes import Const, Fence, Value
from clweave.hls.ir.types import I32
from clweave.hls.limits import SHARING_GROUP_SIZE, max_group_size

# The IR's name for each function, and its value in a dimension that does not exist.
_QUERIES = {
    **{f"get_{name}": (name, 0) for name in ("global_id", "local_id", "group_id", "global_offset")},
    **{f"get_{name}": (name, 1) for name in ("global_size", "local_size", "num_groups")},
    "get_enqueued_local_size": ("local_size", 1),
}
_IMAGE_FENCE = 4
_FENCES = ("mem_fence", "read_mem_fence", "write_mem_fence", "atomic_work_item_fence")


def _query(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    opcode, beyond = _QUERIES[name]
    dimension, builder = conversions.implicit(cx, arguments[0], UINT).value, cx.builder
    value: Value = Const(I32, beyond)
    for axis in reversed(range(cx.kernel.max_global_work_dim if cx.kernel else 3)):
        chosen = builder.emit("eq", dimension, Const(I32, axis))
        if not isinstance(chosen, Const) or chosen.bits:
            value = builder.emit("select", chosen, builder.source(opcode, I32, axis), value)
    return Operand(ULONG, (builder.resize(value, 64),))


def _work_dim(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 0)
    return Operand(UINT, (cx.builder.source("work_dim", I32),))


def _synchronise(opcode: str, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    """Flags that are not constant ask for both fences. Orders and scopes are not read."""
    counts = {"work_group_barrier": (1, 2), "atomic_work_item_fence": (3,)}.get(name, (1,))
    require_count(cx, name, arguments, *counts)
    flags, both = conversions.implicit(cx, arguments[0], UINT).integer, Fence.LOCAL | Fence.GLOBAL
    if cx.reachable:
        fences = both if flags is None else Fence(flags & (both | Fence.CHANNEL).value)
        if (flags or 0) & _IMAGE_FENCE:
            fences |= Fence.GLOBAL
        if cx.builtin_name == "wait_group_events":
            fences |= Fence.COPIES
        cx.builder.effect(opcode, (cx.paths.predicate,), (), fences)
    return NOTHING


def _group_capacity(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    """For the library: the most work-items that a group of this kernel can have."""
    kernel = cx.kernel
    if kernel and (kernel.reqd_work_group_size or kernel.max_work_group_size):
        return number(UINT, max_group_size(kernel))
    return number(UINT, SHARING_GROUP_SIZE)


NAMES: dict[str, Callable[[str, Context, list[Operand]], Operand]] = {
    **dict.fromkeys(_QUERIES, _query),
    "get_work_dim": _work_dim,
    **dict.fromkeys(("barrier", "work_group_barrier"), partial(_synchronise, "barrier")),
    **dict.fromkeys(_FENCES, partial(_synchronise, "fence")),
    "__group_capacity": _group_capacity,
}


def find(name: str) -> Builtin | None:
    return partial(NAMES[name], name) if name in NAMES else None
