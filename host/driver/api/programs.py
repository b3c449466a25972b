"""Creating, building and linking programs."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, Self

import clweave.host as cl
from clweave.host import status_code
from clweave.host.binaries import MAGIC
from clweave.host.driver import vendors
from clweave.host.driver.api.contexts import describe_error
from clweave.host.driver.call import Call
from clweave.host.driver.library import OPTIONS_VARIABLE
from clweave.host.driver.line import WORD_BYTES, Operation
from clweave.host.program import Options

# The working folder is one for all threads.
_building = threading.Lock()


class LoadedProgram(cl.Program):
    """Many hosts never build a binary, so its first kernel does, with no options."""

    def build(self, options: Options = None, *rest: Any, **more: Any) -> Self:
        return super().build(options or os.environ.get(OPTIONS_VARIABLE), *rest, **more)


def clCreateProgramWithSource(
    call: Call, handle: int, count: int, strings: int, lengths: int
) -> int:
    context, line = call.find(handle, cl.Context), call.line
    call.require(count and strings, "there is no source")
    addresses = line.read_words(strings, count)
    call.require(all(addresses), "a string is null")
    sizes = line.read_words(lengths, count) if lengths else [0] * count
    # Programs often count a string's terminator in its length.
    parts = [
        line.read(address, size).rstrip(b"\0") if size else line.read_string(address)
        for address, size in zip(addresses, sizes, strict=True)
    ]
    return call.create(cl.Program(context, b"".join(parts)), context)


def clCreateProgramWithBinary(
    call: Call, handle: int, count: int, devices: int, lengths: int, binaries: int, statuses: int
) -> int:
    context, line = call.find(handle, cl.Context), call.line
    chosen = call.find_all(count, devices, cl.Device)
    call.require(chosen and lengths and binaries, "there must be devices, lengths and binaries")
    places = list(
        zip(line.read_words(binaries, count), line.read_words(lengths, count), strict=True)
    )
    given = [line.read(*place) if all(place) else b"" for place in places]
    program = _load(call, context, chosen, given) if all(given) else None
    usable = program and program.get_build_info(chosen[0], cl.program_build_info.BINARY_TYPE)
    for index, binary in enumerate(given if statuses else ()):
        refusal = status_code.INVALID_BINARY if binary else status_code.INVALID_VALUE
        call.put_int(statuses + 4 * index, status_code.SUCCESS if usable else refusal)
    call.require(program, "a binary is null or empty")
    return call.create(program, context)


def clCreateProgramWithBuiltInKernels(call: Call, context: int, *kernels: int) -> int:
    call.find(context, cl.Context)
    raise call.error(status_code.INVALID_VALUE, "the device has no built-in kernels")


def clRetainProgram(call: Call, program: int) -> None:
    call.handles.retain(program, cl.Program)


def clReleaseProgram(call: Call, program: int) -> None:
    call.handles.release(program, cl.Program)


def clBuildProgram(
    call: Call, handle: int, count: int, devices: int, options: int, notify: int, data: int
) -> None:
    program, chosen = call.find(handle, cl.Program), call.find_all(count, devices, cl.Device)
    with _step(call, program, notify, data):
        program.build(_options(call, options), chosen)


def clCompileProgram(
    call: Call, handle: int, count: int, devices: int, options: int, *rest: int
) -> None:
    header_count, header_programs, header_names, notify, data = rest
    program, chosen = call.find(handle, cl.Program), call.find_all(count, devices, cl.Device)
    headers = call.find_all(header_count, header_programs, cl.Program)
    names = call.line.read_words(header_names, header_count) if header_names else []
    call.require(bool(headers) == bool(header_names) and all(names), "each header needs a name")
    named = [(_text(call, name), header) for name, header in zip(names, headers, strict=True)]
    with _step(call, program, notify, data):
        program.compile(_options(call, options), chosen, named)


def clLinkProgram(
    call: Call, handle: int, count: int, devices: int, options: int, *rest: int
) -> int:
    input_count, input_programs, notify, data = rest
    context, chosen = call.find(handle, cl.Context), call.find_all(count, devices, cl.Device)
    inputs = call.find_all(input_count, input_programs, cl.Program)
    program = cl.Program(context, "")
    call.result = call.create(program, context)
    try:
        with _step(call, program, notify, data):
            program.link_from(inputs, _options(call, options), chosen)
    except cl.Error as error:
        # A link that has begun leaves a program, for its log.
        if error.code != status_code.LINK_PROGRAM_FAILURE:
            call.handles.release(call.result, cl.Program)
            call.result = 0
        raise
    return call.result


def clGetProgramInfo(
    call: Call, handle: int, query: int, room: int, value_out: int, size_out: int
) -> None:
    program = call.find(handle, cl.Program)
    if query != cl.program_info.BINARIES:
        return call.describe(program, query, room, value_out, size_out)
    # The answer goes where the program's own pointers lead.
    binaries = program.binaries
    if value_out:
        call.require(room >= len(binaries) * WORD_BYTES, "there must be a pointer for each device")
        addresses = call.line.read_words(value_out, len(binaries))
        for address, binary in zip(addresses, binaries, strict=True):
            if address:
                call.line.write(address, binary)
    call.put_words(size_out, [len(binaries) * WORD_BYTES])


def clGetProgramBuildInfo(call: Call, handle: int, device: int, query: int, *answer: int) -> None:
    program = call.find(handle, cl.Program)
    call.reply(program.get_build_info(call.find(device, cl.Device), query), query, *answer)


def _load(
    call: Call, context: cl.Context, devices: list[cl.Device], binaries: list[bytes]
) -> cl.Program:
    """Few hosts read the log of a binary, so the reason for refusing one is printed too."""
    if vendors.is_source(binaries[0]):
        program = cl.Program(context, binaries[0].rstrip(b"\0"))
        try:
            with _in_programs_folder(call):
                program.build(_options(call, 0))
        except cl.RuntimeError as error:
            print(describe_error(error), file=sys.stderr)
        return program
    program = LoadedProgram(context, devices, binaries)
    if reason := program.get_build_info(None, cl.program_build_info.LOG):
        if not binaries[0].startswith(MAGIC):
            reason += ", or put the .cl file in its place and use `clweave exec --platform NAME`"
        print(f"clweave: error: {call.name}: {reason}", file=sys.stderr)
    return program


@contextlib.contextmanager
def _step(call: Call, program: cl.Program, notify: int, data: int) -> Iterator[None]:
    """The callback comes once there is a log to read."""
    call.require(notify or not data, "user data needs a callback")
    what = "the program has kernels; release them first"
    call.require(not call.handles.is_held(program), what, status_code.INVALID_OPERATION)
    refusal = None
    try:
        with _in_programs_folder(call):
            yield
    except cl.RuntimeError as error:
        refusal = error
    if notify and not (refusal and refusal.code == status_code.INVALID_LINKER_OPTIONS):
        call.line.ask(Operation.NOTIFY_PROGRAM, notify, call.handles.handle_of(program), data)
    if refusal:
        raise refusal


@contextlib.contextmanager
def _in_programs_folder(call: Call) -> Iterator[None]:
    with _building:
        if folder := call.line.ask(Operation.DIRECTORY):
            with contextlib.suppress(OSError):
                os.chdir(call.line.read_string(folder))
            call.line.free(folder)
        yield


def _options(call: Call, address: int) -> str:
    given = _text(call, address) if address else ""
    return f"{given} {extra}" if (extra := os.environ.get(OPTIONS_VARIABLE)) else given


def _text(call: Call, address: int) -> str:
    return os.fsdecode(call.line.read_string(address))
