"""The way in to every device, by its name. `clweave.sim.devices` says what a loaded kernel does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import NamedTuple

from clweave.boards.description import Board, BoardError, board_names, find_board
from clweave.boards.pipes import refuse_pipes
from clweave.hls.ir.nodes import Kernel
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import is_joined
from clweave.sim.design import Progress, Request
from clweave.sim.devices import DEVICES, LoadedKernel, load_kernel
from clweave.sim.errors import SettingsError
from clweave.sim.settings import Settings

# The devices whose names have a part to fill in.
PATTERNS = {
    "BOARD:PORT": "a board on a serial port, with a bitstream from `clweave build`",
    "twin:BOARD": "a board's whole design on Verilator, through the same serial driver",
    "pynq:FILE.bit": "an exported kernel on a PYNQ board",
}


class Source(NamedTuple):
    """A kernel, and a `key` as `clweave.sim.devices.load_kernel` takes it."""

    kernel: Kernel
    key: str


def device_board(device: str) -> Board | None:
    """The board that a device is or imitates. Raises `SettingsError` if there is no such device."""
    kind, _, rest = device.partition(":")
    if device in DEVICES or (kind == "pynq" and rest):
        return None
    if rest:
        return find_board(rest if kind == "twin" else kind)
    if kind in board_names():
        hint = f"give its port too, as in {kind}:/dev/ttyUSB0, or use twin:{kind}"
        raise SettingsError(f"{kind} is a board, not yet a device; {hint}")
    choices = ", ".join([*DEVICES, *PATTERNS])
    raise SettingsError(f"there is no device {device!r}; choose from {choices}")


def options_on(device: str, options: BuildOptions) -> BuildOptions:
    """A board's device implies `--board`."""
    board = device_board(device)
    if board is None:
        return options
    if options.board is None:
        # Options do not say what was given, so whatever differs from its default counts as given.
        usual = BuildOptions.parse("--lean" * options.target.lean).target
        asked, defaults = asdict(options.target), asdict(replace(usual, lean=False))
        changed = {name: value for name, value in asked.items() if value != defaults[name]}
        options = replace(options, board=board.name, target=replace(board.target, **changed))
    elif replace(find_board(options.board), name=board.name) != board:
        raise BoardError(f"the program was built with --board={options.board}, not for {device}")
    board.check_target(options.target)
    return options


def load_on(
    device: str,
    program: Mapping[str, Source],
    name: str,
    options: BuildOptions,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> LoadedKernel:
    """Make the kernel `name` of `program` ready to launch."""
    if device in DEVICES:
        return load_kernel(
            device, program[name].kernel, options, program[name].key, settings, progress
        )
    refuse_pipes([program[name].kernel], f"the device {device}")
    board, options = device_board(device), options_on(device, options)
    chosen = settings or Settings.from_environment()

    def request(source: Source) -> Request:
        report = progress or (lambda step: None)
        return Request(lambda: source.kernel, options, source.key, chosen, report)

    kind, _, rest = device.partition(":")
    if board is None:
        from clweave.boards import pynq

        return pynq.load(rest, request(program[name]))
    if kind == "twin":
        from clweave.boards import twin

        held = {key: each for key, each in program.items() if not is_joined(each.kernel)}
        return twin.load(board, list(map(request, held.values())), list(held).index(name))
    from clweave.boards import attached

    return attached.load(board, rest, request(program[name]))
