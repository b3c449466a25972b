"""Commands that copy, fill and map buffers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clweave.host.buffer import Buffer, Bytes, host_bytes
from clweave.host.constants import command_type, map_flags, mem_flags, status_code
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.queue import CommandQueue, Event, WaitList

PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


def enqueue_copy(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    *,
    src_offset: int = 0,
    dst_offset: int = 0,
    device_offset: int | None = None,
    dest_offset: int | None = None,
    byte_count: int | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    """Copy to, from or between buffers. Offsets count bytes, and apply to buffers only.

    `device_offset` and `dest_offset` are older names that PyOpenCL still takes.
    """
    if dest_offset is not None:
        dst_offset = dest_offset
    if isinstance(dest, Buffer) and isinstance(src, Buffer):
        if device_offset is not None:
            raise TypeError("a copy between buffers takes src_offset and dst_offset")
        return _copy_buffer(queue, dest, src, dst_offset, src_offset, byte_count, wait_for)
    if not isinstance(dest, Buffer) and not isinstance(src, Buffer):
        raise TypeError("enqueue_copy cannot copy from host to host: one side must be a Buffer")
    if byte_count is not None or (src_offset if isinstance(dest, Buffer) else dst_offset):
        raise TypeError("the host's side of a copy takes no offset or byte_count: slice the array")
    if isinstance(dest, Buffer):
        return enqueue_write_buffer(queue, dest, src, device_offset or dst_offset, wait_for)
    return enqueue_read_buffer(queue, src, dest, device_offset or src_offset, wait_for)


def enqueue_read_buffer(
    queue: CommandQueue,
    mem: Buffer,
    hostbuf: Any,
    device_offset: int = 0,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    routine = "enqueue_read_buffer"
    target = host_bytes(hostbuf)
    if isinstance(hostbuf, np.generic) or not target.flags.writeable:
        raise BufferError(f"the destination, of type {type(hostbuf).__name__}, is not writable")
    source = _region(routine, queue, mem, device_offset, target.size)
    _check_host_access(routine, mem, map_flags.READ)
    return queue.submit(command_type.READ_BUFFER, lambda: np.copyto(target, source), wait_for)


def enqueue_write_buffer(
    queue: CommandQueue,
    mem: Buffer,
    hostbuf: Any,
    device_offset: int = 0,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    routine = "enqueue_write_buffer"
    source = host_bytes(hostbuf)
    target = _region(routine, queue, mem, device_offset, source.size)
    _check_host_access(routine, mem, map_flags.WRITE)
    return queue.submit(command_type.WRITE_BUFFER, lambda: np.copyto(target, source), wait_for)


def _copy_buffer(
    queue: CommandQueue,
    dest: Buffer,
    src: Buffer,
    dst_offset: int,
    src_offset: int,
    byte_count: int | None,
    wait_for: WaitList,
) -> Event:
    if byte_count is None or byte_count < 0:
        byte_count = min(src.size, dest.size)
    source = _region("enqueue_copy", queue, src, src_offset, byte_count)
    target = _region("enqueue_copy", queue, dest, dst_offset, byte_count)
    if src is dest and np.may_share_memory(source, target):
        what = "the source and the destination overlap"
        raise RuntimeError("enqueue_copy", status_code.MEM_COPY_OVERLAP, what)
    return queue.submit(command_type.COPY_BUFFER, lambda: np.copyto(target, source), wait_for)


def enqueue_fill_buffer(
    queue: CommandQueue,
    mem: Buffer,
    pattern: Any,
    offset: int,
    size: int,
    wait_for: WaitList = None,
) -> Event:
    """Repeat `pattern`, such as `np.float32(0)`, over `size` bytes."""
    routine = "enqueue_fill_buffer"
    unit = host_bytes(pattern)
    target = _region(routine, queue, mem, offset, size)
    if unit.size not in PATTERN_SIZES:
        what = f"a pattern's size is a power of two up to 128 bytes, not {unit.size}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    if offset % unit.size or size % unit.size:
        what = f"offset {offset} and size {size} must be multiples of the pattern's {unit.size}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    rows = target.reshape(-1, unit.size)
    return queue.submit(command_type.FILL_BUFFER, lambda: np.copyto(rows, unit), wait_for)


class MemoryMap:
    """The `base` of a mapped array, which is a view of the buffer itself."""

    def __init__(self, queue: CommandQueue, view: NDArray[Any]) -> None:
        self.__array_interface__ = view.__array_interface__
        self._queue, self._view, self._mapped = queue, view, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self, queue: CommandQueue | None = None, wait_for: WaitList = None) -> Event:
        if not self._mapped:
            raise LogicError("release", status_code.INVALID_VALUE, "the map was released before")
        self._mapped = False
        return (queue or self._queue).submit(command_type.UNMAP_MEM_OBJECT, lambda: None, wait_for)


def enqueue_map_buffer(
    queue: CommandQueue,
    buf: Buffer,
    flags: int,
    offset: int,
    shape: int | Sequence[int],
    dtype: DTypeLike,
    order: Literal["C", "F"] = "C",
    strides: Sequence[int] | None = None,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> tuple[NDArray[Any], Event]:
    """An array over the buffer from byte `offset` on; `array.base.release()` ends the map."""
    routine = "enqueue_map_buffer"
    if np.dtype(dtype).hasobject:
        raise TypeError("a buffer cannot be mapped as Python objects")
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    _region(routine, queue, buf, offset, size)
    _check_host_access(routine, buf, flags)
    contents = buf.contents(routine, queue.context)
    view: NDArray[Any] = np.ndarray(shape, dtype, contents, offset, strides, order)
    event = queue.submit(command_type.MAP_BUFFER, lambda: None, wait_for)
    return np.asarray(MemoryMap(queue, view)), event


def _region(routine: str, queue: CommandQueue, buffer: Buffer, offset: int, size: int) -> Bytes:
    CommandQueue.require(routine, queue)
    if not isinstance(buffer, Buffer):
        what = f"expected a Buffer, not {type(buffer).__name__}"
        raise LogicError(routine, status_code.INVALID_MEM_OBJECT, what)
    contents = buffer.contents(routine, queue.context)
    offset, size = operator.index(offset), operator.index(size)
    if offset < 0 or size < 0 or offset + size > buffer.size:
        what = f"{size:,} bytes at offset {offset:,} do not fit in a buffer of {buffer.size:,}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    return contents[offset : offset + size]


def _check_host_access(routine: str, buffer: Buffer, access: int) -> None:
    forbidding = mem_flags.HOST_NO_ACCESS
    if access & map_flags.READ:
        forbidding |= mem_flags.HOST_WRITE_ONLY
    if access & (map_flags.WRITE | map_flags.WRITE_INVALIDATE_REGION):
        forbidding |= mem_flags.HOST_READ_ONLY
    if buffer.flags & forbidding:
        what = f"the buffer was created with {mem_flags.to_string(buffer.flags & forbidding)}"
        raise LogicError(routine, status_code.INVALID_OPERATION, what)
