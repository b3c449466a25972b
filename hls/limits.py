"""The sizes that hardware is built for. They hold on every device, the emulator too."""

from __future__ import annotations

import math

from clweave.hls.ir.nodes import Argument, Kernel, walk
from clweave.hls.ir.types import Space
from clweave.hls.target import Target

# A group that shares memory or barriers is held on chip as a whole, so its size costs RAM.
SHARING_GROUP_SIZE = 256
INDEPENDENT_GROUP_SIZE = 4096
LOCAL_ARGUMENT_BYTES = 16384
# That would be more than all the block RAM of an iCE40.
_ICE40_LOCAL_ARGUMENT_BYTES = 2048
POINTER_ALIGNMENT = 128
# Offset plus size stays below 2**31, so an id is the same number as an `int`.
MAX_ID = 2**31 - 2


def max_group_size(kernel: Kernel) -> int:
    """The most work-items that a group of this kernel may have."""
    if kernel.reqd_work_group_size:
        return math.prod(kernel.reqd_work_group_size)
    if kernel.max_work_group_size:
        return kernel.max_work_group_size
    shares = any(argument.space is Space.LOCAL for argument in kernel.arguments) or any(
        op.opcode == "barrier" or (op.opcode == "address" and op.attr.space is Space.LOCAL)
        for op in walk(kernel.body)
    )
    return SHARING_GROUP_SIZE if shares else INDEPENDENT_GROUP_SIZE


def max_group_tokens(kernel: Kernel) -> int:
    """The most tokens in a group. Each has the lanes' work-items of one row, or fewer."""
    if kernel.reqd_work_group_size:
        width, height, depth = kernel.reqd_work_group_size
        return math.ceil(width / kernel.packing.lanes) * height * depth
    return max_group_size(kernel)


def given_capacity(target: Target) -> int | None:
    """The `local_mem_size` of a `local` pointer argument whose source states none."""
    return _ICE40_LOCAL_ARGUMENT_BYTES if target.family == "ice40" else None


def local_capacity(argument: Argument) -> int:
    """The most bytes that a launch may give a `local` pointer argument."""
    return argument.local_mem_size or LOCAL_ARGUMENT_BYTES
