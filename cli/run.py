"""`clweave run`: one launch, with no host script."""

from __future__ import annotations

import math
import warnings
from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import clweave.host as cl
from clweave.cli.commandline import Parser, add_launch, add_source, file_path, path
from clweave.cli.errors import Failure, UsageError
from clweave.cli.outputs import check_file, check_folder, write_files
from clweave.cli.pictures import Picture, sampler
from clweave.cli.sources import read_source, select_kernel
from clweave.cli.stimulus import dimensions_used
from clweave.cli.values import read_values, split_assignments
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.nodes import Kernel
from clweave.host.errors import SourceError
from clweave.sim.settings import Settings

EDGE_ITEMS = 4


def declare(parser: Parser) -> None:
    add_source(parser)
    add_launch(parser)
    add = parser.add_argument
    add("--on", metavar="DEVICE", help="see `clweave devices` (default: $CLWEAVE_DEVICE, or sim)")
    add("--wave", metavar="FILE", type=file_path, help="record the signals in a VCD file")
    what = "print the counters, and save them there or as DIR/profile.json"
    add("--profile", metavar="FILE.json", nargs="?", type=file_path, help=what)
    add("-o", dest="output", metavar="DIR", type=path, help="save each buffer as DIR/NAME.npy")


def execute(arguments: Namespace) -> None:
    if arguments.options.profile and arguments.output and not arguments.profile:
        arguments.profile = arguments.output / "profile.json"
    assignments = split_assignments(arguments.values)
    device = _check_usage(arguments, [arguments.file, *assignments.values()])
    try:
        _launch(arguments, assignments, device)
    except SourceError as error:
        raise CompileError(*error.diagnostics) from None
    except cl.Error as error:
        raise Failure(error.what) from None


def _check_usage(arguments: Namespace, inputs: list[str]) -> cl.Device:
    Settings.from_environment()
    try:
        device = cl.Device(arguments.on)
    except cl.Error as error:
        raise UsageError(error.what) from None
    if arguments.output is not None:
        check_folder(arguments.output)
    if device.kind == "emu" and (arguments.wave or arguments.options.profile):
        missing = "signals for --wave" if arguments.wave else "counters for --profile"
        raise UsageError(f"emu runs no hardware, so it has no {missing}; use --on sim")
    for file in filter(None, (arguments.wave, arguments.profile)):
        check_file(file, inputs)
    return device


def _launch(arguments: Namespace, assignments: dict[str, str], device: cl.Device) -> None:
    context, file = cl.Context([device]), arguments.file
    program = cl.Program(context, read_source(file), filename=file).build(str(arguments.options))
    names = [each.function_name for each in program.all_kernels()]
    kernel = cl.Kernel(program, select_kernel(file, names, arguments.kernel))

    ir, arrays = kernel.executable.kernel, {}
    for index, value in enumerate(read_values(ir, assignments, arguments.options)):
        argument = ir.arguments[index]
        if isinstance(value, Picture):
            arrays[argument.name], value = value.pixels, value.image(context)
        elif argument.sampler:
            value = sampler(context, value)
        elif argument.space is not None and isinstance(value, np.ndarray):
            arrays[argument.name] = value
            value = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=value)
        kernel.set_arg(index, value)

    _warn_of_digit_groups(ir, arguments.global_size)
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
    if arguments.profile and event.counters:
        write_files(arguments.profile.parent, {arguments.profile.name: event.counters.to_json()})
    items = math.prod(arguments.global_size)
    outcome = f"{items:,} work-item{'s' * (items != 1)}"
    if event.cycles is not None:
        outcome += f" in {event.cycles:,} cycles, {event.cycles / items:,.3f} per work-item"
    print(f"{ir.name} on {device.name}: {outcome}")
    for index, argument in enumerate(ir.arguments):
        if index in kernel.executable.written and argument.name in arrays:
            print(_view(argument.name, arrays[argument.name]))
    if event.counters:
        print(event.counters)


def _warn_of_digit_groups(kernel: Kernel, sizes: tuple[int, ...]) -> None:
    """Counts are printed as 65,536, but read as two dimensions."""
    grouped = len(sizes) > 1 and all(100 <= size <= 999 for size in sizes[1:]) and sizes[0] <= 999
    if grouped and dimensions_used(kernel) == 1:
        warnings.warn(
            f"--global is {' x '.join(map(str, sizes))}, but {kernel.name} asks only for ids in "
            f"dimension 0; for one dimension, write {''.join(map(str, sizes))}",
            stacklevel=1,
        )


def _view(name: str, array: NDArray[Any]) -> str:
    values = list(map(str, array.flat[: 2 * EDGE_ITEMS]))
    if array.size > 2 * EDGE_ITEMS:
        values[EDGE_ITEMS:] = ["...", *map(str, array.flat[-EDGE_ITEMS:])]
    return f"  {name}: {array.dtype}{list(array.shape)} = {' '.join(values)}"
