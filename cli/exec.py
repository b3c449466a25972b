"""`clweave exec`: run a program with clweave as its only OpenCL platform."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from argparse import Namespace

import clweave.host as cl
from clweave.boards.options import parse_options
from clweave.cli.commandline import Parser
from clweave.cli.errors import UsageError
from clweave.hls.options import OptionError
from clweave.host.driver.library import (
    ONLY_PLATFORM_VARIABLE,
    OPTIONS_VARIABLE,
    PLATFORM_VARIABLE,
    vendors_folder,
)
from clweave.host.platform import chosen_devices
from clweave.sim.cache import cache_folder
from clweave.sim.holds import pass_on_holds
from clweave.sim.settings import Settings

# These would bring in other platforms, or choose among them.
_OTHER_PLATFORMS = ("OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM")


def declare(parser: Parser) -> None:
    parser.usage = "clweave exec [--on DEVICE] [OPTION...] -- PROGRAM [ARGUMENT...]"
    add = parser.add_argument
    add(
        "--on",
        metavar="DEVICE",
        help="one or several, as in sim,sim (default: $CLWEAVE_DEVICE, or sim)",
    )
    add("--build-options", metavar="OPTIONS", help="add these to each build, such as --checked")
    add(
        "--platform",
        metavar="NAME",
        help="stand in for the platform of that name, such as Xilinx, and take a .cl file "
        "where the program loads a bitstream",
    )
    add("program", metavar="PROGRAM", nargs=argparse.REMAINDER, help="and its arguments")


def execute(arguments: Namespace) -> None:
    command = arguments.program[1:] if arguments.program[:1] == ["--"] else arguments.program
    if not command or not command[0]:
        raise UsageError("name the program to run: clweave exec -- ./program", "clweave exec")
    environment = program_environment(arguments.on, arguments.build_options)
    if arguments.platform is not None:
        environment[PLATFORM_VARIABLE] = arguments.platform
    sys.stdout.flush()
    pass_on_holds()
    # Python ignores these, and the program would inherit that.
    handlers = {
        each: signal.signal(each, signal.SIG_DFL) for each in (signal.SIGPIPE, signal.SIGXFSZ)
    }
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        nearby = os.sep not in command[0] and os.path.isfile(command[0])
        hint = f"; write ./{command[0]} for the one in this folder" if nearby else ""
        raise UsageError(f"cannot run it: {error.strerror}{hint}", command[0]) from None


def program_environment(device: str | None, options: str | None = None) -> dict[str, str]:
    Settings.from_environment()
    environment = {name: text for name, text in os.environ.items() if name not in _OTHER_PLATFORMS}
    options = environment.get(OPTIONS_VARIABLE) if options is None else options
    try:
        environment["CLWEAVE_DEVICE"] = ",".join(each.name for each in chosen_devices(device))
        parse_options(options or "")
    except cl.Error as error:
        raise UsageError(error.what) from None
    except OptionError as error:
        raise UsageError(str(error)) from None
    if options is not None:
        # PyOpenCL would keep binaries with these options under a key that lacks them.
        environment |= {OPTIONS_VARIABLE: options, "PYOPENCL_NO_CACHE": "1"}
    return environment | {
        "OCL_ICD_VENDORS": os.path.join(vendors_folder(), ""),
        "PYOPENCL_CTX": "0",
        "CLWEAVE_CACHE": str(cache_folder()),
        ONLY_PLATFORM_VARIABLE: "1",
    }
