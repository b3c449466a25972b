"""Devices, contexts and queues."""

from __future__ import annotations

import os
import sys
import traceback

import clweave.host as cl
from clweave.hls.diagnostics import describe_internal_error
from clweave.host import status_code
from clweave.host.driver.call import Call
from clweave.host.driver.client import Client, ProgramEnding
from clweave.host.driver.line import WORD_BYTES, Line, Operation
from clweave.host.errors import SourceError


class ClientDevice(cl.Device):
    # Buffers lie in the server's process.
    host_unified_memory = False


class ClientContext(cl.Context):
    """A C program gets only codes, so each command's error is printed as it happens."""

    forgives_overruns = prints_failures = True

    def __init__(
        self,
        client: Client,
        devices: list[cl.Device],
        properties: list[tuple[int, int]] | None,
        callback: tuple[int, int],
    ) -> None:
        super().__init__(devices, properties)
        self.given_properties = properties
        self._client, (self._function, self._data) = client, callback
        self.output, self.scheduler.on_failure = client.print, self._report

    def notify(self, line: Line, message: str) -> None:
        if self._function:
            with line.copy_of(message.encode(errors="replace")) as text:
                line.ask(Operation.NOTIFY_CONTEXT, self._function, text, self._data)

    def _report(self, error: BaseException) -> None:
        if not isinstance(error, ProgramEnding):
            message = describe_error(error)
            print(message, file=sys.stderr)
            self._client.call_back_later(lambda line: self.notify(line, message))


def describe_error(error: BaseException) -> str:
    if isinstance(error, cl.Error):
        return error.what if isinstance(error, SourceError) else f"clweave: error: {error.what}"
    if os.environ.get("CLWEAVE_DEBUG"):
        return "".join(traceback.format_exception(error))
    return describe_internal_error(error)


def clGetDeviceInfo(call: Call, device: int, *query: int) -> None:
    call.describe(call.find(device, cl.Device), *query)


def clRetainDevice(call: Call, device: int) -> None:
    """A root device has no count to change."""
    if call.find(device, cl.Device).parent_device:
        call.handles.retain(device, cl.Device)


def clReleaseDevice(call: Call, device: int) -> None:
    if call.find(device, cl.Device).parent_device:
        call.handles.release(device, cl.Device)


def clCreateSubDevices(
    call: Call, handle: int, properties: int, room: int, list_out: int, count_out: int
) -> None:
    device = call.find(handle, cl.Device)
    call.require(properties, "the properties are null")
    words: list[int] = []
    while word := call.line.read_words(properties + WORD_BYTES * len(words), 1)[0]:
        words.append(word)
    parts = device.create_sub_devices(words)
    if list_out:
        call.require(room >= len(parts), f"that makes {len(parts)} sub-devices, not {room}")
        call.put_words(list_out, [call.create(part, device) for part in parts])
    call.put_int(count_out, len(parts))


def clCreateContext(
    call: Call, properties: int, count: int, devices: int, notify: int, data: int
) -> int:
    pairs = call.properties(properties)
    names = [name for name, _ in pairs]
    known = len(set(names)) == len(names) and set(names) <= set(cl.context_properties.names())
    call.require(known, "a property is unknown, or given twice", status_code.INVALID_PROPERTY)
    ours = call.handles.handle_of(cl.Platform())
    platform = dict(pairs).get(cl.context_properties.PLATFORM) or ours
    call.require(platform == ours, "that is another platform", status_code.INVALID_PLATFORM)
    call.require(count, "a context needs a device")
    call.require(notify or not data, "user data needs a callback")
    chosen = call.find_all(count, devices, cl.Device)
    given = pairs if properties else None
    return call.create(ClientContext(call.client, chosen, given, (notify, data)), *chosen)


def clRetainContext(call: Call, context: int) -> None:
    call.handles.retain(context, cl.Context)


def clReleaseContext(call: Call, context: int) -> None:
    call.handles.release(context, cl.Context)


def clGetContextInfo(call: Call, handle: int, query: int, *answer: int) -> None:
    context = call.find(handle, ClientContext)
    if query != cl.context_info.PROPERTIES:
        call.describe(context, query, *answer)
    elif context.given_properties is None:
        call.reply([], query, *answer)
    else:
        call.reply(
            [*(word for pair in context.given_properties for word in pair), 0], query, *answer
        )


def clCreateCommandQueue(call: Call, handle: int, device: int, properties: int) -> int:
    context, chosen = call.find(handle, cl.Context), call.find(device, cl.Device)
    known = sum(cl.command_queue_properties.names())
    call.require(not properties & ~known, f"{properties:#x} are not a queue's properties")
    return call.create(cl.CommandQueue(context, chosen, properties), context)


def clCreateCommandQueueWithProperties(
    call: Call, context: int, device: int, properties: int
) -> int:
    """It is of OpenCL 2.0, but programs that were built with newer headers call it unasked."""
    given = dict(call.properties(properties))
    bits = given.pop(cl.command_queue_info.PROPERTIES, 0)
    call.find(context, cl.Context)
    call.require(not given, "a queue takes only CL_QUEUE_PROPERTIES")
    return clCreateCommandQueue(call, context, device, bits)


def clRetainCommandQueue(call: Call, queue: int) -> None:
    call.handles.retain(queue, cl.CommandQueue)


def clReleaseCommandQueue(call: Call, queue: int) -> None:
    call.handles.release(queue, cl.CommandQueue)


def clGetCommandQueueInfo(call: Call, queue: int, *query: int) -> None:
    call.describe(call.find(queue, cl.CommandQueue), *query)


def clFlush(call: Call, queue: int) -> None:
    call.find(queue, cl.CommandQueue).flush()


def clFinish(call: Call, queue: int) -> None:
    call.wait(call.find(queue, cl.CommandQueue).finish, lambda: status_code.OUT_OF_RESOURCES)
