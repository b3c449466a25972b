"""Where on-chip buffers lie in the one address range that pointers share."""

from __future__ import annotations

from clweave.hls.ir.nodes import Argument, Buffer, Kernel, Storage
from clweave.hls.ir.types import Space
from clweave.hls.limits import local_capacity
from clweave.hls.target import ADDRESS_BITS


def is_on_chip(buffer: Buffer) -> bool:
    return isinstance(buffer, Storage) or buffer.space is Space.LOCAL


def capacity(buffer: Buffer) -> int:
    """The bytes that an on-chip buffer holds."""
    return local_capacity(buffer) if isinstance(buffer, Argument) else buffer.size


def on_chip_bases(kernel: Kernel) -> dict[Buffer, int]:
    """Global memory comes first, and each on-chip buffer has a range as large after it."""
    buffers: list[Buffer] = [a for a in kernel.arguments if a.space is Space.LOCAL]
    buffers += [op.attr for op in kernel.body if op.opcode == "address"]
    return {b: index << ADDRESS_BITS for index, b in enumerate(dict.fromkeys(buffers), start=1)}
