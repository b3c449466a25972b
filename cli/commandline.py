"""The grammar of the command line."""

from __future__ import annotations

import argparse
import difflib
import importlib
import math
import os
import re
from collections import deque
from pathlib import Path
from typing import Any, NoReturn

from clweave.boards.options import parse_options
from clweave.cli.errors import UsageError
from clweave.hls.options import BuildOptions, OptionError

BUILD_OPTIONS = """\
build options, anywhere on the line:
  -D NAME[=VALUE]       define a macro
  -I DIR                look for headers in DIR
  -w, -Werror           hide warnings, or make them errors
  -cl-...               OpenCL's own, such as -cl-fast-relaxed-math
  --may-alias           build hardware whose pointer arguments may overlap
  --lanes=N, --compute-units=N
                        run work-items side by side
  --ii=N                start an iteration every N cycles, and share hardware
  --pipe-depth=N        the packets that hardware holds for a pipe argument
  --image-format=[NAME=]ORDER,TYPE
                        the format of an image argument, or of all, such as R,FLOAT
  --sampler=[NAME=]WORDS
                        the state of a sampler argument, such as REPEAT,LINEAR,NORMALIZED
  --checked             build bounds checks into the hardware
  --profile             build counters into the hardware
  --board=BOARD         build for a board: its FPGA, clock and bus
  --family=F            the FPGA family to reckon with: ecp5, ice40 or xc7
  --lean                build the smallest hardware, however slow
  --clock=MHZ           the clock to schedule for (default: the board's, or 100)
  --bus-width=BITS      the width of the memory port (default: the board's, or 256)
"""


class Parser(argparse.ArgumentParser):
    """`takes_value` has the parser's own options; any other option is a build option.

    One with `nargs="?"` is both, and may be followed by a file of the suffix in its `metavar`.
    """

    def __init__(self, prog: str, description: str, epilog: str | None = None) -> None:
        self.takes_value: dict[str, bool] = {}
        self.optional_suffixes: dict[str, str] = {}
        super().__init__(
            prog=prog,
            description=description,
            epilog=epilog,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
        action = super().add_argument(*names, **settings)
        self.takes_value.update(dict.fromkeys(action.option_strings, action.nargs != 0))
        for option in action.option_strings if action.nargs == "?" else ():
            self.optional_suffixes[option] = Path(settings["metavar"]).suffix
        return action

    def error(self, message: str) -> NoReturn:
        if found := re.fullmatch(r"argument (?:.*/)?(\S+): expected one argument", message):
            message = f"{found[1]} needs a value; write {found[1]}=VALUE if it starts with a dash"
        raise UsageError(f"{message}\n{self.format_usage().rstrip()}", self.prog)


def add_source(parser: Parser, *, several: bool = False) -> None:
    """The command reads OpenCL C, and so takes build options."""
    parser.epilog = BUILD_OPTIONS
    source = {"metavar": "FILE.cl", "type": _name, "help": "OpenCL C source"}
    if several:
        parser.add_argument("files", nargs="+", **source)
    else:
        parser.add_argument("file", **source)
    parser.add_argument("--kernel", metavar="NAME", help="use only this kernel of the file")


def add_output_folder(parser: Parser) -> None:
    parser.add_argument(
        "-o", dest="output", metavar="DIR", type=path, required=True, help="the folder to write to"
    )


def add_launch(parser: Parser) -> None:
    """The range and arguments of one launch."""
    add = parser.add_argument
    add(
        "values",
        metavar="NAME=VALUE",
        nargs="*",
        default=[],
        help="for a scalar, a number; for a pointer, a .npy file or a count of zeroed elements; "
        "for an image, a .npy file or sizes such as 64x48; for a sampler, words as for --sampler",
    )
    sizes: dict[str, Any] = {"metavar": "N[,N[,N]]", "type": _sizes}
    add("--global", dest="global_size", required=True, help="the number of work-items", **sizes)
    add("--local", dest="local_size", help="the size of a work-group (default: chosen)", **sizes)
    add("--offset", metavar="N[,N[,N]]", type=_numbers, help="the first global id")
    add("--timeout", metavar="SECONDS", type=_seconds, help="end a launch that runs longer")


# Each is a module of this package, with `execute(arguments)` and maybe `declare(parser)`.
COMMANDS = {
    "synth": "write each kernel's Verilog and manifest",
    "check": "report errors and warnings, and write nothing",
    "run": "launch a kernel once, with no host script",
    "testbench": "write a cocotb test bench, to run and to edit",
    "explore": "search lanes, compute units and II for the best time and area on a board",
    "export": "package each kernel for Vitis, Vivado, FuseSoC and C programs",
    "report": "write the design as one HTML page",
    "fit": "estimate area and clock against a board, without synthesis",
    "build": "make a bitstream of a file's kernels for a board",
    "flash": "load a bitstream into a board",
    "exec": "run any OpenCL program with clweave as its only platform",
    "icd": "register the OpenCL driver for all programs, or remove it",
    "devices": "list the devices that kernels can run on",
    "cache": "show what the build cache holds, or clear it",
    "doctor": "say which tools were found, and how to get the rest",
}


def parse(words: list[str]) -> argparse.Namespace:
    """The arguments, with `command`, its `execute` and, if it reads source, build `options`."""
    words = [*words[1:2], "--help"] if words[:1] == ["help"] else words.copy()
    command = _find_command(words)
    words.remove(command)
    summary = COMMANDS[command]
    parser = Parser(f"clweave {command}", f"{summary[0].upper()}{summary[1:]}.")
    # Each command imports only what it needs.
    module = importlib.import_module(f"clweave.cli.{command}")
    if hasattr(module, "declare"):
        module.declare(parser)
    arguments = argparse.Namespace(command=command, execute=module.execute, options=None)
    if parser.epilog is not BUILD_OPTIONS:
        return parser.parse_args(words, arguments)
    words, arguments.options = _take_build_options(parser, words)
    return parser.parse_intermixed_args(words, arguments)


def _find_command(words: list[str]) -> str:
    first = words[0] if words else ""
    for word in words if first.startswith("-") else [first]:
        if word in COMMANDS:
            return word
    listing = "".join(f"  {name:11}{summary}\n" for name, summary in COMMANDS.items())
    epilog = f"commands:\n{listing}\n`clweave COMMAND --help` describes each."
    parser = Parser("clweave", "Compile OpenCL C kernels to pipelined FPGA hardware.", epilog)
    parser.usage = f"clweave {{{','.join(COMMANDS)}}} ..."
    if first and not first.startswith("-"):
        parser.error(f"there is no command '{first}'{suggestion(first, list(COMMANDS))}")
    from importlib import metadata

    parser.add_argument(
        "--version", action="version", version=f"clweave {metadata.version('clweave')}"
    )
    parser.parse_known_args(words)
    parser.error("a command is needed; `clweave --help` describes them")


def _take_build_options(parser: Parser, words: list[str]) -> tuple[list[str], BuildOptions]:
    own, build, remaining = [], [], deque(words)
    while remaining:
        word = remaining.popleft()
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        if word == "--":
            # Whatever follows is a file; argparse cannot mix this mark with free order.
            own += [f"./{rest}" if rest.startswith("-") else rest for rest in remaining]
            break
        if suffix := parser.optional_suffixes.get(name):
            build.append(name)
            if word != name:
                own.append(word)
            elif remaining and remaining[0].endswith(suffix) and "=" not in remaining[0]:
                own.append(f"{name}={remaining.popleft()}")
            continue
        if not word.startswith("-") or name in parser.takes_value:
            own.append(word)
            if parser.takes_value.get(word) and remaining:
                own.append(remaining.popleft())
            continue
        try:
            BuildOptions.parse([word])
            build.append(word)
        except OptionError:
            # It may be one whose value is the next word.
            pair = [word, remaining.popleft()] if remaining else [word]
            try:
                BuildOptions.parse(pair)
            except OptionError as error:
                if os.path.isfile(word):
                    parser.error(f"'{word}' looks like an option; write ./{word} for the file")
                close = suggestion(name, list(parser.takes_value)) if len(name) > 2 else ""
                parser.error(f"unknown option '{name}'{close}" if close else str(error))
            build += pair
    try:
        return own, parse_options(build)
    except OptionError as error:
        parser.error(str(error))


def suggestion(word: str, choices: list[str]) -> str:
    close = difflib.get_close_matches(word, choices, n=1, cutoff=0.78)
    return f"; did you mean {close[0]}?" if close else ""


def path(text: str) -> Path:
    """A shell expands no `~` after `=`. The result can stand in a command that is printed."""
    named = Path(os.path.expanduser(_name(text)))
    return named.absolute() if str(named).startswith("-") else named


def file_path(text: str) -> Path:
    if text.endswith(os.sep):
        raise argparse.ArgumentTypeError(f"expected a file, but '{text}' names a folder")
    return path(text)


def _name(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _numbers(text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in re.split("[,x]", text)]
    # A leading zero is refused, or "1,024" would be 1 by 24.
    if len(parts) > 3 or not all(re.fullmatch("0|[1-9][0-9]{0,19}", part) for part in parts):
        raise argparse.ArgumentTypeError(
            f"expected 1 to 3 whole numbers, such as 1024 or 64,64, not '{text}'"
        )
    return tuple(map(int, parts))


def _sizes(text: str) -> tuple[int, ...]:
    if 0 in (sizes := _numbers(text)):
        raise argparse.ArgumentTypeError(f"each size must be at least 1, but got '{text}'")
    return sizes


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a positive number of seconds, not '{text}'")
