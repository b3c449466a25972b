"""Reading, writing, copying and filling buffers."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import clweave.host as cl
from clweave.host import command_type
from clweave.host.driver.call import Call
from clweave.host.driver.client import ClientMemory
from clweave.host.memory import Bytes, MemoryObject
from clweave.host.rectangles import Rectangle
from clweave.host.transfers import PATTERN_SIZES, READS, enqueue_access


def clEnqueueReadBuffer(call: Call, *arguments: int) -> None:
    _transfer(call, command_type.READ_BUFFER, *arguments)


def clEnqueueWriteBuffer(call: Call, *arguments: int) -> None:
    _transfer(call, command_type.WRITE_BUFFER, *arguments)


def clEnqueueReadBufferRect(call: Call, *arguments: int) -> None:
    _transfer_rectangle(call, command_type.READ_BUFFER_RECT, *arguments)


def clEnqueueWriteBufferRect(call: Call, *arguments: int) -> None:
    _transfer_rectangle(call, command_type.WRITE_BUFFER_RECT, *arguments)


def clEnqueueCopyBuffer(
    call: Call, on: int, src: int, dst: int, src_offset: int, dst_offset: int, size: int, *rest: int
) -> None:
    queue, source, target = _operands(call, on, src, dst)
    call.require(size, "the size is 0")
    waits = call.waits(*rest)
    event = cl.enqueue_copy(
        queue,
        target,
        source,
        src_offset=src_offset,
        dst_offset=dst_offset,
        byte_count=size,
        wait_for=waits.events,
    )
    call.enqueued(event, waits)


def clEnqueueCopyBufferRect(call: Call, on: int, src: int, dst: int, *rest: int) -> None:
    queue, source, target = _operands(call, on, src, dst)
    from_box, to_box = _rectangles(call, rest[:7])
    alike = from_box.row_pitch == to_box.row_pitch or from_box.slice_pitch == to_box.slice_pitch
    call.require(source is not target or alike, "a copy within a buffer must keep its pitches")
    waits = call.waits(*rest[7:])
    event = cl.enqueue_copy(
        queue,
        target,
        source,
        region=(to_box.width, to_box.height, to_box.depth),
        src_origin=(from_box.offset,),
        dst_origin=(to_box.offset,),
        src_pitches=(from_box.row_pitch, from_box.slice_pitch),
        dst_pitches=(to_box.row_pitch, to_box.slice_pitch),
        wait_for=waits.events,
    )
    call.enqueued(event, waits)


def clEnqueueFillBuffer(
    call: Call, on: int, handle: int, pattern: int, length: int, offset: int, size: int, *rest: int
) -> None:
    queue, buffer = call.find(on, cl.CommandQueue), call.find(handle, cl.Buffer)
    call.require(pattern and length in PATTERN_SIZES, "a pattern has 1, 2, 4, ... or 128 bytes")
    waits, unit = call.waits(*rest), call.line.read(pattern, length)
    call.enqueued(cl.enqueue_fill_buffer(queue, buffer, unit, offset, size, waits.events), waits)


def clEnqueueMigrateMemObjects(
    call: Call, on: int, count: int, handles: int, flags: int, *rest: int
) -> None:
    queue = call.find(on, cl.CommandQueue)
    buffers: list[Any] = call.find_all(count, handles, MemoryObject)
    waits = call.waits(*rest)
    call.enqueued(cl.enqueue_migrate_mem_objects(queue, buffers, flags, waits.events), waits)


def _operands(
    call: Call, on: int, src: int, dst: int
) -> tuple[cl.CommandQueue, cl.Buffer, cl.Buffer]:
    return call.find(on, cl.CommandQueue), call.find(src, cl.Buffer), call.find(dst, cl.Buffer)


def _transfer(
    call: Call, kind: int, on: int, handle: int, blocking: int, offset: int, size: int, *rest: int
) -> None:
    queue, buffer = call.find(on, cl.CommandQueue), call.find(handle, cl.Buffer)
    pointer, waits = rest[0], call.waits(*rest[1:])
    call.require(pointer and size, "the pointer is null, or the size is 0")
    host = ClientMemory(call.client, pointer)
    move = host.store if kind == command_type.READ_BUFFER else host.fetch
    event = enqueue_access(
        call.name, queue, kind, buffer, (offset, size), lambda data: move(0, data), waits.events
    )
    call.enqueued(event, waits, blocking)


def _transfer_rectangle(
    call: Call, kind: int, on: int, handle: int, blocking: int, *rest: int
) -> None:
    queue, buffer = call.find(on, cl.CommandQueue), call.find(handle, cl.Buffer)
    move_rectangle(call, queue, kind, buffer, blocking, _rectangles(call, rest[:7]), rest[7:])


def move_rectangle(
    call: Call,
    queue: cl.CommandQueue,
    kind: int,
    buffer: cl.Buffer,
    blocking: int,
    boxes: Sequence[Rectangle],
    rest: Sequence[int],
) -> None:
    """`boxes` are the buffer's and the program's. `rest` starts with the program's pointer."""
    (box, host), client = boxes, call.client
    pointer, waits = rest[0], call.waits(*rest[1:])
    call.require(pointer, "the pointer is null")

    def read(data: Bytes) -> None:
        """Row by row, since the program may be using the bytes between them."""
        rows, start = box.view(data), pointer + host.offset
        with client.memory() as line:
            for z, y in itertools.product(range(box.depth), range(box.height)):
                line.write(start + z * host.slice_pitch + y * host.row_pitch, rows[z, y])

    def write(data: Bytes) -> None:
        ClientMemory(client, pointer).fetch(host.offset, source := np.empty(host.size, np.uint8))
        np.copyto(box.view(data), host.view(source))

    move = read if kind in READS else write
    event = enqueue_access(
        call.name, queue, kind, buffer, (box.offset, box.size), move, waits.events
    )
    call.enqueued(event, waits, blocking)


def _rectangles(call: Call, arguments: Sequence[int]) -> list[Rectangle]:
    """From two origins, a region, and the row and slice pitches of each side."""
    call.require(all(arguments[:3]), "an origin or the region is null")
    *origins, region = (call.line.read_words(address, 3) for address in arguments[:3])
    boxes = [
        Rectangle.of(call.name, origin, region, pitches)
        for origin, pitches in zip(origins, (arguments[3:5], arguments[5:7]), strict=True)
    ]
    whole_rows = all(box.slice_pitch % box.row_pitch == 0 for box in boxes)
    call.require(whole_rows, "a slice pitch must be a multiple of its row pitch")
    return boxes
