"""Images and samplers: the answers of a device that has none."""

from __future__ import annotations

import clweave.host as cl
from clweave.host import status_code
from clweave.host.driver.call import Call

_NO_IMAGES = "the device has no images"


def clCreateImage(call: Call, context: int, *description: int) -> int:
    call.find(context, cl.Context)
    raise call.error(status_code.INVALID_OPERATION, _NO_IMAGES)


def clEnqueueReadImage(call: Call, queue: int, *transfer: int) -> None:
    call.find(queue, cl.CommandQueue)
    raise call.error(status_code.INVALID_OPERATION, _NO_IMAGES)


def clGetSupportedImageFormats(
    call: Call, context: int, flags: int, kind: int, room: int, list_out: int, count_out: int
) -> None:
    call.find(context, cl.Context)
    call.require(room or not list_out, "the list has no room")
    call.put_int(count_out, 0)


def clGetImageInfo(call: Call, handle: int, *query: int) -> None:
    raise call.error(status_code.INVALID_MEM_OBJECT, f"{handle:#x} is not an image")


def clGetSamplerInfo(call: Call, handle: int, *query: int) -> None:
    raise call.error(status_code.INVALID_SAMPLER, f"{handle:#x} is not a sampler")


clCreateImage2D = clCreateImage3D = clCreateSampler = clCreateImage
clEnqueueWriteImage = clEnqueueFillImage = clEnqueueMapImage = clEnqueueReadImage
clEnqueueCopyImage = clEnqueueCopyImageToBuffer = clEnqueueCopyBufferToImage = clEnqueueReadImage
clRetainSampler = clReleaseSampler = clGetSamplerInfo
