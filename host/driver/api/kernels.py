"""Kernels, their arguments and their launches."""

from __future__ import annotations

import math

import clweave.host as cl
from clweave.hls.ir.nodes import Argument
from clweave.hls.ir.types import Space
from clweave.host import status_code
from clweave.host.driver import vendors
from clweave.host.driver.call import Call
from clweave.host.driver.line import WORD_BYTES


def clCreateKernel(call: Call, handle: int, name: int) -> int:
    program = call.find(handle, cl.Program)
    call.require(name, "the name is null")
    text = call.line.read_string(name).decode(errors="replace")
    return call.create(cl.Kernel(program, vendors.kernel_name(text)), program)


def clCreateKernelsInProgram(
    call: Call, handle: int, room: int, list_out: int, count_out: int
) -> None:
    program = call.find(handle, cl.Program)
    kernels = program.all_kernels()
    if list_out:
        call.require(room >= len(kernels), f"the program has {len(kernels)} kernels, not {room}")
        call.put_words(list_out, [call.create(kernel, program) for kernel in kernels])
    call.put_int(count_out, len(kernels))


def clRetainKernel(call: Call, kernel: int) -> None:
    call.handles.retain(kernel, cl.Kernel)


def clReleaseKernel(call: Call, kernel: int) -> None:
    call.handles.release(kernel, cl.Kernel)


def clSetKernelArg(call: Call, handle: int, index: int, size: int, pointer: int) -> None:
    kernel = call.find(handle, cl.Kernel)
    parameter = kernel.parameter(call.name, index)
    space, subject = parameter.argument.space, parameter.description
    if space is Space.LOCAL:
        what = f"{subject} takes a size and a null pointer"
        call.require(not pointer, what, status_code.INVALID_ARG_VALUE)
        return kernel.set_arg(index, cl.LocalMemory(size))
    kind = _handle_kind(parameter.argument)
    may_be_null = space and not kind
    call.require(pointer or may_be_null, f"{subject} needs a value", status_code.INVALID_ARG_VALUE)
    wanted = WORD_BYTES if space or kind else parameter.argument.size
    what = f"{subject} takes {wanted} bytes, not {size}"
    call.require(size == wanted, what, status_code.INVALID_ARG_SIZE)
    if kind:
        return kernel.set_arg(index, call.find(call.line.read_words(pointer, 1)[0], kind))
    if space is None:
        return kernel.set_arg(index, call.line.read(pointer, size))
    buffer = call.line.read_words(pointer, 1)[0] if pointer else 0
    kernel.set_arg(index, call.find(buffer, cl.Buffer) if buffer else None)


def _handle_kind(argument: Argument) -> type | None:
    if argument.image:
        return cl.Image
    return cl.Sampler if argument.sampler else cl.Pipe if argument.pipe else None


def clGetKernelInfo(call: Call, kernel: int, *query: int) -> None:
    call.describe(call.find(kernel, cl.Kernel), *query)


def clGetKernelArgInfo(call: Call, handle: int, index: int, query: int, *answer: int) -> None:
    kernel = call.find(handle, cl.Kernel)
    value, code = kernel.get_arg_info(index, query), status_code.KERNEL_ARG_INFO_NOT_AVAILABLE
    call.require(kernel.executable.options.kernel_arg_info, "build with -cl-kernel-arg-info", code)
    call.reply(value, query, *answer)


def clGetKernelWorkGroupInfo(
    call: Call, handle: int, device: int, query: int, *answer: int
) -> None:
    kernel = call.find(handle, cl.Kernel)
    value = kernel.get_work_group_info(query, call.find(device, cl.Device) if device else None)
    if query == cl.kernel_work_group_info.WORK_GROUP_SIZE:
        # Programs take this to be within the device's limits, though larger groups are let through.
        required = kernel.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE)
        value = math.prod(required) or min(value, cl.Device.max_work_group_size)
    call.reply(value, query, *answer)


def clEnqueueNDRangeKernel(call: Call, on: int, handle: int, dimensions: int, *rest: int) -> None:
    queue, kernel = call.find(on, cl.CommandQueue), call.find(handle, cl.Kernel)
    what = f"a range has 1, 2 or 3 dimensions, not {dimensions}"
    call.require(1 <= dimensions <= 3, what, status_code.INVALID_WORK_DIMENSION)
    offset, size, group = (call.line.read_words(at, dimensions) if at else None for at in rest[:3])
    if size is None or 0 in size:
        raise call.error(status_code.INVALID_GLOBAL_WORK_SIZE, "the global size is null or has a 0")
    waits = call.waits(*rest[3:])
    call.enqueued(
        cl.enqueue_nd_range_kernel(queue, kernel, size, group, offset, waits.events), waits
    )


def clEnqueueTask(call: Call, on: int, handle: int, *rest: int) -> None:
    queue, kernel = call.find(on, cl.CommandQueue), call.find(handle, cl.Kernel)
    waits = call.waits(*rest)
    event = cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,), wait_for=waits.events)
    event.command_type = cl.command_type.TASK
    call.enqueued(event, waits)
