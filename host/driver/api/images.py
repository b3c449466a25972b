"""Images and samplers. An image's pixels are a `ClientBuffer`, and are mirrored as those are."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import clweave.host as cl
from clweave.host import command_type, mem_object_type, status_code
from clweave.host.driver.api import buffers, transfers
from clweave.host.driver.api.buffers import ClientBuffer, ClientImage
from clweave.host.driver.call import Call
from clweave.host.rectangles import Rectangle

# The type; width, height, depth and array size; two pitches; mip levels and samples; the buffer.
_DESCRIPTOR = struct.Struct("@I4N2N2IP")
_FORMAT = struct.Struct("=II")
_COLOUR_BYTES = 16


def clCreateImage(call: Call, handle: int, flags: int, format: int, at: int, pointer: int) -> int:
    context, desc = call.find(handle, cl.Context), cl.ImageDescriptor()
    call.require(format, "the format is null", status_code.INVALID_IMAGE_FORMAT_DESCRIPTOR)
    call.require(at, "the descriptor is null", status_code.INVALID_IMAGE_DESCRIPTOR)
    fields = _DESCRIPTOR.unpack(call.line.read(at, _DESCRIPTOR.size))
    desc.image_type, desc.shape, desc.array_size = fields[0], fields[1:4], fields[4]
    desc.pitches, (desc.num_mip_levels, desc.num_samples, buffer) = fields[5:7], fields[7:]
    if buffer:
        desc.buffer = call.find(buffer, ClientBuffer, status_code.INVALID_IMAGE_DESCRIPTOR)
    return _create(call, context, flags, format, desc, pointer)


def clCreateImage2D(call: Call, handle: int, flags: int, format: int, *rest: int) -> int:
    desc = cl.ImageDescriptor()
    desc.image_type, desc.shape, desc.pitches = mem_object_type.IMAGE2D, rest[:2], rest[2:3]
    return _create(call, call.find(handle, cl.Context), flags, format, desc, rest[3])


def clCreateImage3D(call: Call, handle: int, flags: int, format: int, *rest: int) -> int:
    desc = cl.ImageDescriptor()
    desc.image_type, desc.shape, desc.pitches = mem_object_type.IMAGE3D, rest[:3], rest[3:5]
    return _create(call, call.find(handle, cl.Context), flags, format, desc, rest[5])


def clGetSupportedImageFormats(
    call: Call, context: int, flags: int, kind: int, room: int, list_out: int, count_out: int
) -> None:
    formats = cl.get_supported_image_formats(call.find(context, cl.Context), flags, kind)
    call.require(room or not list_out, "the list has no room")
    if list_out:
        call.put_words(list_out, list(map(_packed, formats[:room])))
    call.put_int(count_out, len(formats))


def clGetImageInfo(call: Call, handle: int, query: int, *answer: int) -> None:
    value = call.find(handle, ClientImage).get_image_info(query)
    call.reply([_packed(value)] if query == cl.image_info.FORMAT else value, query, *answer)


def clEnqueueReadImage(call: Call, *arguments: int) -> None:
    _transfer(call, command_type.READ_IMAGE, *arguments)


def clEnqueueWriteImage(call: Call, *arguments: int) -> None:
    _transfer(call, command_type.WRITE_IMAGE, *arguments)


def clEnqueueFillImage(call: Call, on: int, handle: int, colour: int, *rest: int) -> None:
    queue, image = call.find(on, cl.CommandQueue), call.find(handle, ClientImage)
    call.require(colour, "the colour is null")
    (origin, region), waits = _triples(call, rest[:2]), call.waits(*rest[2:])
    raw = call.line.read(colour, _COLOUR_BYTES)
    call.enqueued(cl.enqueue_fill_image(queue, image, raw, origin, region, waits.events), waits)


def clEnqueueCopyImage(call: Call, on: int, src: int, dst: int, *rest: int) -> None:
    queue = call.find(on, cl.CommandQueue)
    source, target = call.find(src, ClientImage), call.find(dst, ClientImage)
    start, end, region = _triples(call, rest[:3])
    _copy(call, queue, target, source, rest[3:], src_origin=start, dest_origin=end, region=region)


def clEnqueueCopyImageToBuffer(call: Call, on: int, src: int, dst: int, *rest: int) -> None:
    queue = call.find(on, cl.CommandQueue)
    image, buffer = call.find(src, ClientImage), call.find(dst, ClientBuffer)
    origin, region = _triples(call, rest[:2])
    _copy(call, queue, buffer, image, rest[3:], origin=origin, region=region, offset=rest[2])


def clEnqueueCopyBufferToImage(call: Call, on: int, src: int, dst: int, *rest: int) -> None:
    queue = call.find(on, cl.CommandQueue)
    buffer, image = call.find(src, ClientBuffer), call.find(dst, ClientImage)
    origin, region = _triples(call, rest[1:3])
    _copy(call, queue, image, buffer, rest[3:], origin=origin, region=region, offset=rest[0])


def clEnqueueMapImage(call: Call, on: int, handle: int, blocking: int, *rest: int) -> int:
    queue, image = call.find(on, cl.CommandQueue), call.find(handle, ClientImage)
    flags, box, (row_out, slice_out) = rest[0], _box(call, image, rest[1:3]), rest[3:5]
    call.require(row_out and (slice_out or not image.slice_pitch), "a pitch's pointer is null")
    extent, kind = (box.offset, box.size), command_type.MAP_IMAGE
    address = buffers.map_bytes(call, queue, kind, image.pixels, blocking, flags, extent, rest[5:])
    call.put_words(row_out, [image.row_pitch])
    call.put_words(slice_out, [image.slice_pitch])
    return address


def clCreateSampler(call: Call, handle: int, normalised: int, addressing: int, filter: int) -> int:
    context = call.find(handle, cl.Context)
    call.require(normalised in (0, 1), "normalized_coords must be CL_TRUE or CL_FALSE")
    return call.create(cl.Sampler(context, bool(normalised), addressing, filter), context)


def clCreateSamplerWithProperties(call: Call, handle: int, properties: int) -> int:
    info, given = cl.sampler_info, call.properties(properties)
    state = {
        info.NORMALIZED_COORDS: 1,
        info.ADDRESSING_MODE: cl.addressing_mode.CLAMP,
        info.FILTER_MODE: cl.filter_mode.NEAREST,
    }
    names = [name for name, _ in given]
    call.require(len(state.keys() & names) == len(names), "a property is unknown or repeated")
    return clCreateSampler(call, handle, *(state | dict(given)).values())


def clGetSamplerInfo(call: Call, handle: int, *query: int) -> None:
    call.describe(call.find(handle, cl.Sampler), *query)


def clRetainSampler(call: Call, handle: int) -> None:
    call.handles.retain(handle, cl.Sampler)


def clReleaseSampler(call: Call, handle: int) -> None:
    call.handles.release(handle, cl.Sampler)


def _create(
    call: Call, context: cl.Context, flags: int, at: int, desc: cl.ImageDescriptor, pointer: int
) -> int:
    call.require(at, "the format is null", status_code.INVALID_IMAGE_FORMAT_DESCRIPTOR)
    format = cl.ImageFormat(*_FORMAT.unpack(call.line.read(at, _FORMAT.size)))
    hostbuf = (call, pointer) if pointer else None
    image = ClientImage(context, flags, format, hostbuf=hostbuf, desc=desc)
    image.pixels.maps, image.pixels.destructors = [], []
    return call.create(image, desc.buffer or context)


def _transfer(call: Call, kind: int, on: int, handle: int, blocking: int, *rest: int) -> None:
    queue, image = call.find(on, cl.CommandQueue), call.find(handle, ClientImage)
    box = _box(call, image, rest[:2])
    boxes = box, image.layout.outside(call.name, box, rest[2:4])
    transfers.move_rectangle(call, queue, kind, image.pixels, blocking, boxes, rest[4:])


def _copy(
    call: Call, queue: cl.CommandQueue, dest: Any, src: Any, rest: Sequence[int], **places: Any
) -> None:
    waits = call.waits(*rest)
    call.enqueued(cl.enqueue_copy(queue, dest, src, wait_for=waits.events, **places), waits)


def _box(call: Call, image: cl.Image, addresses: Sequence[int]) -> Rectangle:
    origin, region = _triples(call, addresses)
    return image.layout.box(call.name, origin, region)


def _triples(call: Call, addresses: Sequence[int]) -> list[list[int]]:
    call.require(all(addresses), "an origin or the region is null")
    return [call.line.read_words(address, 3) for address in addresses]


def _packed(format: cl.ImageFormat) -> int:
    return format.channel_order | format.channel_data_type << 32
