"""`clweave run`: one launch, with no host script."""

from __future__ import annotations

import math
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import clweave.host as cl
from clweave.cli.commandline import Parser, add_launch, add_source
from clweave.cli.errors import Failure, UsageError
from clweave.cli.outputs import check_folder, write_files
from clweave.cli.sources import read_source, select_kernel
from clweave.cli.values import read_values, split_assignments
from clweave.hls.diagnostics import CompileError
from clweave.host.errors import SourceError
from clweave.sim.settings import Settings

EDGE_ITEMS = 4


def declare(parser: Parser) -> None:
    add_source(parser)
    add_launch(parser)
    add = parser.add_argument
    add("--on", metavar="DEVICE", help="see `clweave devices` (default: $CLWEAVE_DEVICE, or sim)")
    add("--wave", metavar="FILE", type=Path, help="record the signals in a VCD file")
    add("-o", dest="output", metavar="DIR", type=Path, help="save each buffer as DIR/NAME.npy")


def execute(arguments: Namespace) -> None:
    assignments = split_assignments(arguments.values)
    device = _check_usage(arguments)
    try:
        _launch(arguments, assignments, device)
    except SourceError as error:
        raise CompileError(*error.diagnostics) from None
    except cl.Error as error:
        raise Failure(error.what) from None


def _check_usage(arguments: Namespace) -> cl.Device:
    Settings.from_environment()
    try:
        device = cl.Device(arguments.on)
    except cl.Error as error:
        raise UsageError(error.what) from None
    if arguments.output is not None:
        check_folder(arguments.output)
    if arguments.wave is not None:
        if device.name == "emu":
            raise UsageError("emu runs no hardware, so it has no signals for --wave; use --on sim")
        if arguments.wave.is_dir():
            raise UsageError("--wave takes a file, and this is a folder", arguments.wave)
        check_folder(arguments.wave.parent)
    return device


def _launch(arguments: Namespace, assignments: dict[str, str], device: cl.Device) -> None:
    context, file = cl.Context([device]), arguments.file
    program = cl.Program(context, read_source(file), filename=file).build(str(arguments.options))
    names = [each.function_name for each in program.all_kernels()]
    kernel = cl.Kernel(program, select_kernel(file, names, arguments.kernel))

    ir, arrays = kernel.executable.kernel, {}
    for index, value in enumerate(read_values(ir, assignments)):
        argument = ir.arguments[index]
        if argument.space is not None and isinstance(value, np.ndarray):
            arrays[argument.name] = value
            value = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=value)
        kernel.set_arg(index, value)

    if arguments.wave is not None:
        arguments.wave.parent.mkdir(parents=True, exist_ok=True)
    event = cl.enqueue_nd_range_kernel(
        cl.CommandQueue(context),
        kernel,
        arguments.global_size,
        arguments.local_size,
        arguments.offset,
        timeout=arguments.timeout,
        wave=arguments.wave,
    ).wait()

    if arguments.output is not None:
        files = {f"{name}.npy": partial(np.save, arr=array) for name, array in arrays.items()}
        write_files(arguments.output, files)
    items = math.prod(arguments.global_size)
    outcome = f"{items:,} work-item{'s' * (items != 1)}"
    if event.cycles is not None:
        outcome += f" in {event.cycles:,} cycles, {event.cycles / items:,.3f} per work-item"
    print(f"{ir.name} on {device.name}: {outcome}")
    for slot in kernel.executable.manifest(device.name).arguments:
        if slot.written and slot.name in arrays:
            print(_view(slot.name, arrays[slot.name]))


def _view(name: str, array: NDArray[Any]) -> str:
    values = list(map(str, array.flat[: 2 * EDGE_ITEMS]))
    if array.size > 2 * EDGE_ITEMS:
        values[EDGE_ITEMS:] = ["...", *map(str, array.flat[-EDGE_ITEMS:])]
    return f"  {name}: {array.dtype}{list(array.shape)} = {' '.join(values)}"
