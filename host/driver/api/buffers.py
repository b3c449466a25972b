"""Buffers, their lives and their maps.

The program's memory cannot be shared with the server's. A `USE_HOST_PTR` buffer, and any other
from its first map on, is mirrored there instead: each command fetches the part that it uses, and
stores what it has changed. To the program that looks like one memory.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import clweave.host as cl
from clweave.host import mem_flags
from clweave.host.buffer import check_flags
from clweave.host.commands import Command
from clweave.host.driver import vendors
from clweave.host.driver.api.pipes import ClientPipe
from clweave.host.driver.call import Call
from clweave.host.driver.client import ClientMemory
from clweave.host.driver.line import Line, Operation
from clweave.host.driver.queries import HOST_PTR
from clweave.host.maps import check_map, map_claim
from clweave.host.memory import MemoryObject
from clweave.host.queue import do_nothing

BUFFER_CREATE_TYPE_REGION = 0x1220

_mapping = threading.Lock()


class ClientBuffer(cl.Buffer):
    """`pointer` is where a whole buffer is mirrored, or 0. `maps` has the addresses given out."""

    pointer = 0
    maps: list[int]
    destructors: list[tuple[int, int, int]]

    @property
    def whole(self) -> ClientBuffer:
        parent = self.associated_memobject
        return parent if isinstance(parent, ClientBuffer) else self


class ClientImage(cl.Image):
    """Its `hostbuf` is given as the call and the program's pointer."""

    pixels: ClientBuffer

    @property
    def destructors(self) -> list[tuple[int, int, int]]:
        return self.pixels.destructors

    def _allocate(self, flags: int, hostbuf: Any) -> cl.Buffer:
        if hostbuf is None:
            return ClientBuffer(self.context, flags, self.layout.whole.size)
        call, pointer = hostbuf
        return _new_buffer(call, self.context, flags, self.layout.whole.size, pointer)


def clCreateBuffer(call: Call, handle: int, flags: int, size: int, pointer: int) -> int:
    context = call.find(handle, cl.Context)
    flags, pointer = vendors.without_banks(call, flags, pointer)
    return _register(call, _new_buffer(call, context, flags, size, pointer), context)


def _new_buffer(call: Call, context: cl.Context, flags: int, size: int, pointer: int) -> cl.Buffer:
    check_flags(flags, has_hostbuf=bool(pointer))
    from_host = flags & (mem_flags.USE_HOST_PTR | mem_flags.COPY_HOST_PTR)
    buffer = ClientBuffer(context, flags & ~from_host, size)
    buffer.flags = flags or buffer.flags
    allocation = buffer.span(call.name, context).allocation
    if flags & mem_flags.USE_HOST_PTR:
        buffer.pointer, allocation.mirror = pointer, ClientMemory(call.client, pointer)
    elif flags & mem_flags.COPY_HOST_PTR:
        call.line.read_into(pointer, allocation.data)
    return buffer


def clCreateSubBuffer(call: Call, handle: int, flags: int, kind: int, region: int) -> int:
    parent = call.find(handle, ClientBuffer)
    call.require(kind == BUFFER_CREATE_TYPE_REGION and region, "a sub-buffer needs a region")
    origin, size = call.line.read_words(region, 2)
    return _register(call, parent.get_sub_region(origin, size, flags), parent)


def clRetainMemObject(call: Call, buffer: int) -> None:
    call.handles.retain(buffer, MemoryObject)


def clReleaseMemObject(call: Call, buffer: int) -> None:
    for ended in call.handles.release(buffer, MemoryObject):
        if isinstance(ended, ClientBuffer | ClientImage):
            _destroy(call, ended.pixels if isinstance(ended, ClientImage) else ended)
        elif isinstance(ended, ClientPipe):
            _call_destructors(call.line, ended.destructors)


def clSetMemObjectDestructorCallback(call: Call, handle: int, notify: int, data: int) -> None:
    subject: Any = call.find(handle, MemoryObject)
    call.require(notify, "the callback is null")
    subject.destructors.append((notify, handle, data))


def clGetMemObjectInfo(call: Call, handle: int, query: int, *answer: int) -> None:
    if isinstance(pipe := call.find(handle, MemoryObject), ClientPipe):
        return (
            call.reply(0, query, *answer)
            if query == HOST_PTR
            else call.describe(pipe, query, *answer)
        )
    buffer = _bytes_of(call, handle)
    if query == HOST_PTR:
        given = buffer.flags & mem_flags.USE_HOST_PTR
        call.reply(buffer.whole.pointer + buffer.offset if given else 0, query, *answer)
    elif query == cl.mem_info.MAP_COUNT:
        call.reply(len(buffer.maps), query, *answer)
    else:
        call.describe(call.find(handle, MemoryObject), query, *answer)


def clEnqueueMapBuffer(
    call: Call, on: int, handle: int, blocking: int, flags: int, offset: int, size: int, *rest: int
) -> int:
    queue, buffer = call.find(on, cl.CommandQueue), call.find(handle, ClientBuffer)
    kind = cl.command_type.MAP_BUFFER
    return map_bytes(call, queue, kind, buffer, blocking, flags, (offset, size), rest)


def map_bytes(
    call: Call,
    queue: cl.CommandQueue,
    kind: int,
    buffer: ClientBuffer,
    blocking: int,
    flags: int,
    extent: tuple[int, int],
    rest: Sequence[int],
) -> int:
    span = check_map(call.name, queue, buffer, flags, *extent)
    call.require(span.size, "the size is 0")
    waits, whole = call.waits(*rest), buffer.whole
    with _mapping:
        whole.pointer = whole.pointer or call.line.allocate(whole.size)
    mirror = ClientMemory(call.client, whole.pointer)

    def show(command: Command) -> None:
        span.allocation.show_in(mirror)

    claims = [map_claim(span, flags)]
    event = queue.submit(call.name, kind, show, waits.events, claims)
    call.enqueued(event, waits, blocking)
    buffer.maps.append(whole.pointer + span.start)
    return whole.pointer + span.start


def clEnqueueUnmapMemObject(call: Call, on: int, handle: int, pointer: int, *rest: int) -> None:
    queue, buffer = call.find(on, cl.CommandQueue), _bytes_of(call, handle)
    buffer.span(call.name, queue.context)
    waits = call.waits(*rest)
    with _mapping:
        call.require(pointer in buffer.maps, f"{pointer:#x} is not a map of this buffer")
        event = queue.submit(call.name, cl.command_type.UNMAP_MEM_OBJECT, do_nothing, waits.events)
        buffer.maps.remove(pointer)
    call.enqueued(event, waits)


def _bytes_of(call: Call, handle: int) -> ClientBuffer:
    subject = call.find(handle, MemoryObject)
    return subject.pixels if isinstance(subject, ClientImage) else call.find(handle, ClientBuffer)


def _register(call: Call, buffer: cl.Buffer, owner: object) -> int:
    assert isinstance(buffer, ClientBuffer)
    buffer.maps, buffer.destructors = [], []
    return call.create(buffer, owner)


def _destroy(call: Call, buffer: ClientBuffer) -> None:
    """The program may free its memory in a destructor, so that waits for the last command."""
    owned = buffer.whole is buffer and not buffer.flags & mem_flags.USE_HOST_PTR
    destructors, mirror = buffer.destructors, buffer.pointer if owned else 0

    def finish(line: Line) -> None:
        _call_destructors(line, destructors)
        if mirror:
            line.free(mirror)

    needed = weakref.ref(buffer.span(call.name, buffer.context))
    buffer.release()
    if (span := needed()) is None:
        finish(call.line)
    else:
        weakref.finalize(span, call.client.call_back_later, finish).atexit = False


def _call_destructors(line: Line, destructors: list[tuple[int, int, int]]) -> None:
    for destructor in reversed(destructors):
        line.ask(Operation.NOTIFY_MEMORY, *destructor)
