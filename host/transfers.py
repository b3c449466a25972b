"""Commands that copy, fill and migrate buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from clweave.host.buffer import Buffer, host_bytes
from clweave.host.commands import Command
from clweave.host.constants import (
    command_type,
    map_flags,
    mem_flags,
    mem_migration_flags,
    status_code,
)
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.events import Event, WaitList
from clweave.host.images import Image
from clweave.host.memory import Bytes, Span
from clweave.host.queue import CommandQueue, do_nothing
from clweave.host.rectangles import Rectangle

PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
READS = (command_type.READ_BUFFER, command_type.READ_BUFFER_RECT, command_type.READ_IMAGE)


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
    **rectangle: Any,
) -> Event:
    """Copy to, from or between buffers. Offsets count bytes, and apply to buffers only.

    A rectangular copy takes a `region`, and for each side an `_origin` and perhaps `_pitches`:
    those of `src` and `dst` between buffers, else of `buffer` and `host`.
    `device_offset` and `dest_offset` are older names that PyOpenCL still takes.

    A copy with an image takes a `region` in pixels, and its `origin`: `src_origin` and
    `dest_origin` between images. A buffer takes an `offset` too, and the host perhaps `pitches`.
    """
    if isinstance(dest, Image) or isinstance(src, Image):
        from clweave.host.image_transfers import copy_image

        if src_offset or dst_offset or device_offset or dest_offset or byte_count is not None:
            raise TypeError("a copy with an image takes an origin and a region, in pixels")
        return copy_image(queue, dest, src, rectangle, wait_for, is_blocking)
    if not isinstance(dest, Buffer) and not isinstance(src, Buffer):
        raise TypeError("enqueue_copy cannot copy from host to host: one side must be a Buffer")
    if rectangle:
        if "region" not in rectangle and not any(name.endswith("_origin") for name in rectangle):
            raise TypeError(f"enqueue_copy takes no argument {', '.join(rectangle)}")
        if src_offset or dst_offset or device_offset or dest_offset or byte_count is not None:
            raise TypeError(f"a copy with offsets or a byte_count takes no {', '.join(rectangle)}")
        return _copy_rectangle(queue, dest, src, rectangle, wait_for, is_blocking)
    if dest_offset is not None:
        dst_offset = dest_offset
    if isinstance(dest, Buffer) and isinstance(src, Buffer):
        if device_offset is not None:
            raise TypeError("a copy between buffers takes src_offset and dst_offset")
        if byte_count is None or byte_count < 0:
            byte_count = min(src.size, dest.size)
        source = find_region("enqueue_copy", queue, src, src_offset, byte_count)
        target = find_region("enqueue_copy", queue, dest, dst_offset, byte_count)
        return copy_spans(queue, command_type.COPY_BUFFER, target, source, wait_for)
    if byte_count is not None or (src_offset if isinstance(dest, Buffer) else dst_offset):
        raise TypeError("the host's side of a copy takes no offset or byte_count: slice the array")
    if isinstance(dest, Buffer):
        offset = device_offset or dst_offset
        return enqueue_write_buffer(queue, dest, src, offset, wait_for, is_blocking)
    offset = device_offset or src_offset
    return enqueue_read_buffer(queue, src, dest, offset, wait_for, is_blocking)


def enqueue_read_buffer(
    queue: CommandQueue,
    mem: Buffer,
    hostbuf: Any,
    device_offset: int = 0,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    target = writable_bytes(hostbuf)
    event = enqueue_access(
        "enqueue_read_buffer",
        queue,
        command_type.READ_BUFFER,
        mem,
        (device_offset, target.size),
        lambda data: np.copyto(target, data),
        wait_for,
    )
    return event.wait() if is_blocking else event


def enqueue_write_buffer(
    queue: CommandQueue,
    mem: Buffer,
    hostbuf: Any,
    device_offset: int = 0,
    wait_for: WaitList = None,
    is_blocking: bool = True,
) -> Event:
    source = host_bytes(hostbuf)
    event = enqueue_access(
        "enqueue_write_buffer",
        queue,
        command_type.WRITE_BUFFER,
        mem,
        (device_offset, source.size),
        lambda data: np.copyto(data, source),
        wait_for,
    )
    return event.wait() if is_blocking else event


def enqueue_access(
    routine: str,
    queue: CommandQueue,
    kind: int,
    buffer: Buffer,
    extent: tuple[int, int],
    transfer: Callable[[Bytes], object],
    wait_for: WaitList,
) -> Event:
    """A read or write by the host: `transfer` is given the bytes at an offset and of a size."""
    span = find_region(routine, queue, buffer, *extent)
    reads = kind in READS
    check_host_access(routine, buffer, map_flags.READ if reads else map_flags.WRITE)

    def access(command: Command) -> None:
        with span.held() as data:
            transfer(data)

    return queue.submit(routine, kind, access, wait_for, [span.claim(writes=not reads)])


def _copy_rectangle(
    queue: CommandQueue,
    dest: Any,
    src: Any,
    given: dict[str, Any],
    wait_for: WaitList,
    is_blocking: bool,
) -> Event:
    routine, between = "enqueue_copy", isinstance(dest, Buffer) and isinstance(src, Buffer)
    sides = ("dst", "src") if between else ("buffer", "host")
    needed = {"region", *(f"{side}_origin" for side in sides)}
    if not needed <= set(given) <= needed | {f"{side}_pitches" for side in sides}:
        raise TypeError(
            f"a rectangular copy takes {', '.join(sorted(needed))} and perhaps the pitches of "
            f"each side, not {', '.join(given)}"
        )
    box, other = (
        Rectangle.of(
            routine, given[f"{side}_origin"], given["region"], given.get(f"{side}_pitches")
        )
        for side in sides
    )
    if between:
        target = find_region(routine, queue, dest, box.offset, box.size)
        source = find_region(routine, queue, src, other.offset, other.size)
        kind = command_type.COPY_BUFFER_RECT
        return copy_spans(queue, kind, target, source, wait_for, box.view, other.view)

    writes = isinstance(dest, Buffer)
    kind = command_type.WRITE_BUFFER_RECT if writes else command_type.READ_BUFFER_RECT
    buffer, hostbuf = (dest, src) if writes else (src, dest)
    event = copy_with_host(queue, kind, buffer, box, hostbuf, other, wait_for)
    return event.wait() if is_blocking else event


def copy_with_host(
    queue: CommandQueue,
    kind: int,
    buffer: Buffer,
    box: Rectangle,
    hostbuf: Any,
    host_box: Rectangle,
    wait_for: WaitList,
) -> Event:
    """Between a box of each, in the direction that `kind` has."""
    routine, reads = "enqueue_copy", kind in READS
    memory = writable_bytes(hostbuf) if reads else host_bytes(hostbuf)
    if (end := host_box.offset + host_box.size) > memory.size:
        what = f"the region needs {end:,} bytes, but the host's array has only {memory.size:,}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    host = host_box.view(memory[host_box.offset :])

    def transfer(data: Bytes) -> None:
        np.copyto(*((host, box.view(data)) if reads else (box.view(data), host)))

    return enqueue_access(routine, queue, kind, buffer, (box.offset, box.size), transfer, wait_for)


def copy_spans(
    queue: CommandQueue,
    kind: int,
    target: Span,
    source: Span,
    wait_for: WaitList,
    target_view: Callable[[Bytes], Bytes] = np.asarray,
    source_view: Callable[[Bytes], Bytes] = np.asarray,
) -> Event:
    if target.allocation is source.allocation and np.shares_memory(
        target_view(target.data), source_view(source.data)
    ):
        what = "the source and the destination overlap"
        raise RuntimeError("enqueue_copy", status_code.MEM_COPY_OVERLAP, what)

    def copy(command: Command) -> None:
        with source.held() as original, target.held() as data:
            np.copyto(target_view(data), source_view(original))

    claims = [source.claim(writes=False), target.claim(writes=True)]
    return queue.submit("enqueue_copy", kind, copy, wait_for, claims)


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
    unit = host_bytes(pattern).copy()
    target = find_region(routine, queue, mem, offset, size)
    if unit.size not in PATTERN_SIZES:
        what = f"a pattern's size is a power of two up to 128 bytes, not {unit.size}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    if offset % unit.size or size % unit.size:
        what = f"offset {offset} and size {size} must be multiples of the pattern's {unit.size}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)

    def fill(command: Command) -> None:
        with target.held() as data:
            data.reshape(-1, unit.size)[:] = unit

    return queue.submit(
        routine, command_type.FILL_BUFFER, fill, wait_for, [target.claim(writes=True)]
    )


def enqueue_migrate_mem_objects(
    queue: CommandQueue,
    mem_objects: Iterable[Buffer | Image],
    flags: int = 0,
    wait_for: WaitList = None,
) -> Event:
    """It only takes its place in the order, since every launch brings its own buffers."""
    routine, buffers = "enqueue_migrate_mem_objects", list(mem_objects)
    for buffer in buffers:
        find_region(routine, queue, buffer.pixels if isinstance(buffer, Image) else buffer, 0, 0)
    if not buffers or flags & ~sum(mem_migration_flags.names()):
        what = "it takes one or more buffers, and a combination of mem_migration_flags"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    return queue.submit(routine, command_type.MIGRATE_MEM_OBJECTS, do_nothing, wait_for)


def writable_bytes(hostbuf: Any) -> Bytes:
    target = host_bytes(hostbuf)
    if isinstance(hostbuf, np.generic) or not target.flags.writeable:
        raise BufferError(f"the destination, of type {type(hostbuf).__name__}, is not writable")
    return target


def find_region(routine: str, queue: CommandQueue, buffer: Buffer, offset: int, size: int) -> Span:
    CommandQueue.require(routine, queue)
    if not isinstance(buffer, Buffer):
        what = f"expected a Buffer, not {type(buffer).__name__}"
        raise LogicError(routine, status_code.INVALID_MEM_OBJECT, what)
    return buffer.region(routine, queue.context, offset, size)


def check_host_access(routine: str, buffer: Buffer, access: int) -> None:
    forbidding = mem_flags.HOST_NO_ACCESS
    if access & map_flags.READ:
        forbidding |= mem_flags.HOST_WRITE_ONLY
    if access & (map_flags.WRITE | map_flags.WRITE_INVALIDATE_REGION):
        forbidding |= mem_flags.HOST_READ_ONLY
    if buffer.flags & forbidding:
        what = f"the buffer was created with {mem_flags.to_string(buffer.flags & forbidding)}"
        raise LogicError(routine, status_code.INVALID_OPERATION, what)
