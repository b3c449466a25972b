"""Checking a launch's sizes, and choosing the local size where none is given."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Geometry
from clweave.hls.limits import max_group_size
from clweave.host.constants import status_code
from clweave.host.errors import LogicError

ID_LIMIT = 1 << 31

Sizes = Sequence[int]
Triple = tuple[int, int, int]


def launch_geometry(
    kernel: Kernel,
    global_size: Sizes,
    local_size: Sizes | None,
    global_offset: Sizes | None = None,
    *,
    g_times_l: bool = False,
) -> Geometry:
    """With `g_times_l`, `global_size` counts work-groups rather than work-items."""
    size = _sizes("global size", global_size)
    group = None if local_size is None else _sizes("local size", local_size)
    work_dim = len(size)
    if g_times_l and group is not None:
        work_dim = max(work_dim, len(group))
        group = _padded(group, 1)[:work_dim]
        size = tuple(map(operator.mul, _padded(size, 1), group))
    offset = (0,) * work_dim if global_offset is None else _sizes("global offset", global_offset)

    for name, other in ("local size", group), ("global offset", offset):
        if other is not None and len(other) != work_dim:
            what = f"the global size {size} and the {name} {other} differ in their dimensions"
            raise _refuse(status_code.INVALID_VALUE, what)
    if max(size) >= ID_LIMIT:
        what = f"the global size {size} must stay below 2**31 in each dimension"
        raise _refuse(status_code.INVALID_GLOBAL_WORK_SIZE, what)
    if max(map(operator.add, size, offset)) >= ID_LIMIT:
        what = f"the global offset {offset} plus the global size {size} must stay below 2**31"
        raise _refuse(status_code.INVALID_GLOBAL_OFFSET, what)

    _check_dimensions(kernel, size, offset)

    if group is None:
        group = kernel.reqd_work_group_size or choose_local_size(size, max_group_size(kernel))
    _check_group(kernel, size, group)
    return Geometry(_padded(size, 1), _padded(group, 1), _padded(offset, 0), work_dim)


def choose_local_size(global_size: Sizes, limit: int) -> tuple[int, ...]:
    """Fill dimension 0 first: its neighbours are neighbours in memory, and make long bursts."""
    group = []
    for size in global_size:
        length = next((n for n in range(min(size, limit), 0, -1) if size % n == 0), 1)
        group.append(length)
        limit //= length
    return tuple(group)


def _check_dimensions(kernel: Kernel, size: tuple[int, ...], offset: tuple[int, ...]) -> None:
    most = kernel.max_global_work_dim
    where = f" from dimension {most} on" * bool(most)
    why = f"{kernel.name} has max_global_work_dim({most}): one work-item and no offset{where}"
    if any(length > 1 for length in size[most:]):
        raise _refuse(status_code.INVALID_GLOBAL_WORK_SIZE, f"the global size is {size}, but {why}")
    if any(offset[most:]):
        raise _refuse(
            status_code.INVALID_GLOBAL_OFFSET, f"the global offset is {offset}, but {why}"
        )


def _check_group(kernel: Kernel, size: tuple[int, ...], group: tuple[int, ...]) -> None:
    code = status_code.INVALID_WORK_GROUP_SIZE
    required, limit, items = kernel.reqd_work_group_size, max_group_size(kernel), math.prod(group)
    if required is not None and _padded(group, 1) != required:
        raise _refuse(
            code,
            f"the local size is {group}, but {kernel.name} is built for {required} only; "
            "change its reqd_work_group_size attribute",
        )
    if items == 0:
        raise _refuse(code, f"the local size {group} is empty; pass None to have one chosen")
    for dimension, (whole, part) in enumerate(zip(_padded(size, 1), group, strict=False)):
        if whole % part:
            name = "local size" if required is None else "required local size"
            raise _refuse(
                code,
                f"the {name} {group} does not divide the global size {size}: "
                f"{whole} is no multiple of {part} in dimension {dimension}",
            )
    if items > limit:
        raise _refuse(
            code,
            f"the local size {group} makes groups of {items} work-items, but {kernel.name} is "
            f"built for at most {limit}; put __attribute__((max_work_group_size({items}))) or "
            "reqd_work_group_size on the kernel to raise that",
        )


def _sizes(name: str, given: Sizes) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, given))
    except TypeError:
        raise TypeError(f"the {name} must be a tuple of integers, not {given!r}") from None
    if not 1 <= len(sizes) <= 3:
        what = f"the {name} {sizes} must have 1, 2 or 3 dimensions"
        raise _refuse(status_code.INVALID_WORK_DIMENSION, what)
    if min(sizes) < 0:
        raise _refuse(status_code.INVALID_VALUE, f"the {name} {sizes} is negative")
    return sizes


def _padded(sizes: Sizes, fill: int) -> Triple:
    x, y, z, *_ = *sizes, fill, fill
    return x, y, z


def _refuse(code: int, what: str) -> LogicError:
    return LogicError("enqueue_nd_range_kernel", code, what)
