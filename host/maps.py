"""Commands that map buffers. A map is a view of the buffer's own bytes, so nothing is copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clweave.host.buffer import Buffer, array_size
from clweave.host.claims import Claim
from clweave.host.constants import command_type, map_flags, status_code
from clweave.host.errors import LogicError
from clweave.host.events import Event, WaitList
from clweave.host.memory import Span
from clweave.host.queue import CommandQueue, do_nothing
from clweave.host.transfers import check_host_access, find_region


class MemoryMap:
    """The `base` of a mapped array, which is a view of the buffer itself."""

    def __init__(self, queue: CommandQueue, buffer: Buffer, view: NDArray[Any]) -> None:
        # NumPy's own description would turn a struct's padding into fields.
        self.__array_interface__ = view.__array_interface__ | {"descr": view.dtype}
        self._queue, self._view = queue, view
        self._buffer: Buffer | None = buffer
        buffer.map_count += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self, queue: CommandQueue | None = None, wait_for: WaitList = None) -> Event:
        if self._buffer is None:
            raise LogicError("release", status_code.INVALID_VALUE, "the map was released before")
        queue = queue or self._queue
        if queue.context is not self._buffer.context:
            what = "the buffer belongs to another context than the queue"
            raise LogicError("release", status_code.INVALID_CONTEXT, what)
        event = queue.submit("release", command_type.UNMAP_MEM_OBJECT, do_nothing, wait_for)
        self._buffer.map_count -= 1
        self._buffer = None
        return event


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
    span = check_map(routine, queue, buf, flags, offset, array_size(shape, dtype))
    contents = buf.span(routine, queue.context).data
    view: NDArray[Any] = np.ndarray(shape, dtype, contents, offset, strides, order)
    kind, claim = command_type.MAP_BUFFER, map_claim(span, flags)
    event = queue.submit(routine, kind, do_nothing, wait_for, [claim])
    if is_blocking:
        event.wait()
    return np.asarray(MemoryMap(queue, buf, view)), event


def check_map(
    routine: str, queue: CommandQueue, buffer: Buffer, flags: int, offset: int, size: int
) -> Span:
    span = find_region(routine, queue, buffer, offset, size)
    if flags & ~(map_flags.READ | map_flags.WRITE) and flags != map_flags.WRITE_INVALIDATE_REGION:
        what = f"the flags are READ, WRITE, both, or WRITE_INVALIDATE_REGION, not {flags:#x}"
        raise LogicError(routine, status_code.INVALID_VALUE, what)
    check_host_access(routine, buffer, flags)
    return span


def map_claim(span: Span, flags: int) -> Claim:
    return span.claim(writes=flags != map_flags.READ)
