"""`clweave devices`: where kernels can run on this machine."""

from __future__ import annotations

import importlib.util
from argparse import Namespace
from collections.abc import Iterator

import clweave.host as cl
from clweave.boards.description import BoardError, board_names, find_board
from clweave.boards.devices import PATTERNS
from clweave.boards.link import serial_ports
from clweave.cli.errors import UsageError
from clweave.sim import tools
from clweave.sim.devices import DEVICES

ALL_DEVICES = DEVICES | PATTERNS


def execute(arguments: Namespace) -> None:
    try:
        default = cl.Device().name
    except cl.Error as error:
        raise UsageError(error.what) from None
    for name, description in ALL_DEVICES.items():
        label = f"{name} (default)" if name == default else name
        print(f"{label:18}{description}\n{'':18}{device_state(name)}")
    if default not in DEVICES:
        print(f"\nThe default is {default}.")
    print("\nBOARD is one of these, or the path of a .toml file:", *_boards(), sep="\n")


def device_state(name: str) -> str:
    if name == "sim":
        verilator = tools.usable_verilator()
        if verilator is None:
            return "ready, but slow: it uses Amaranth's simulator, as no Verilator is usable"
        return f"ready, on Verilator {verilator.version}"
    if name == "cocotb":
        if not all(map(importlib.util.find_spec, ("cocotb", "cocotbext"))):
            return f"not available: cocotb is not installed; {tools.how_to_get('cocotb')}"
        simulator = tools.cocotb_simulator()
        if simulator is None:
            return f"not available: it needs a simulator; {tools.how_to_get('iverilog')}"
        return f"ready, on {simulator.name} {simulator.version}"
    if name.startswith("twin:"):
        problem = tools.verilator_problem(tools.find_tool("verilator"))
        return f"not available: {problem}" if problem else "ready"
    if name.endswith(":PORT"):
        ports = serial_ports()
        return f"PORT may be {', '.join(ports)}" if ports else "no USB serial port was found"
    if name.startswith("pynq:") and not importlib.util.find_spec("pynq"):
        return "not available: this is not a PYNQ system"
    return "ready"


def _boards() -> Iterator[str]:
    for name in board_names():
        try:
            board = find_board(name)
            memory = f"{board.memory.size // 1024:,} KiB of memory"
            yield f"  {name:15} {board.title}; {board.target.clock_mhz:g} MHz, {memory}"
        except BoardError as error:
            yield f"  {name:15} not usable: {error}"
