"""Looks up a built-in function by name."""

from __future__ import annotations

import re
from functools import partial

from clweave.hls.frontend.builtins import (
    arithmetic,
    atomics,
    debugging,
    library,
    sampling,
    spaces,
    transfers,
    vectors,
    work_items,
)
from clweave.hls.frontend.builtins.definitions import index
from clweave.hls.frontend.builtins.overloads import Builtin, call_builtin
from clweave.hls.frontend.context import Context

_SINCE_OPENCL_2 = re.compile(
    r"ctz|to_(global|local|private)|get_fence|get_(global_linear_id|local_linear_id|enqueued_local_size)"
    r"|work_group_(barrier|all|any|broadcast|(reduce|scan_(in|ex)clusive)_(add|min|max))"
    rf"|{atomics.C11_NAME.pattern}|atomic_work_item_fence"
)


def find(cx: Context, name: str) -> Builtin | None:
    """Names that start with two underscores are the library's own."""
    if (name.startswith("__") and not cx.in_library) or (
        needs_opencl_2(name) and not cx.has_opencl_2
    ):
        return None
    for module in (work_items, vectors, atomics, spaces, debugging, transfers, sampling):
        if special := module.find(name):
            return special
    overloads = [*arithmetic.OVERLOADS.get(name, ()), *library.overloads(cx.unit, name)]
    return partial(call_builtin, name, overloads) if overloads else None


def needs_opencl_2(name: str) -> bool:
    return _SINCE_OPENCL_2.fullmatch(name) is not None


def names() -> list[str]:
    """The names that are not made by a pattern, for suggestions."""
    special = (*work_items.NAMES, *atomics.NAMES, *debugging.NAMES, *transfers.NAMES)
    found = (*arithmetic.OVERLOADS, *special, *sampling.NAMES, *index())
    return [name for name in found if not name.startswith("__")]
