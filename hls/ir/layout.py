"""Where on-chip buffers lie in the one address range that pointers share."""

from __future__ import annotations

from clweave.hls.ir.nodes import Access, Argument, Buffer, Kernel, Op, Storage, walk
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import Pointer, Space
from clweave.hls.limits import local_capacity
from clweave.hls.target import ADDRESS_BITS


def is_on_chip(buffer: Buffer) -> bool:
    return isinstance(buffer, Storage) or buffer.space is Space.LOCAL


def is_private(op: Op) -> bool:
    """Whether `op` accesses private memory, before or after pointers are lowered."""
    if op.opcode not in ACCESSES:
        return False
    spaces = (buffer.space for buffer in op.attr.buffers)
    return op.args[1].type == Pointer(Space.PRIVATE) or Space.PRIVATE in spaces


def capacity(buffer: Buffer) -> int:
    """The bytes that an on-chip buffer holds."""
    return local_capacity(buffer) if isinstance(buffer, Argument) else buffer.size


def on_chip_bases(kernel: Kernel) -> dict[Buffer, int]:
    """Global memory comes first, and each on-chip buffer has a range as large after it."""
    buffers = dict.fromkeys(filter(is_on_chip, [*kernel.arguments, *named_buffers(kernel)]))
    return {buffer: index << ADDRESS_BITS for index, buffer in enumerate(buffers, start=1)}


def named_buffers(kernel: Kernel) -> list[Buffer]:
    """The buffers that a kernel's operations name, in order."""
    found: list[Buffer] = []
    for op in walk(kernel.body):
        if op.opcode == "address":
            found.append(op.attr)
        elif isinstance(op.attr, Access):
            found += op.attr.buffers
    return list(dict.fromkeys(found))
