"""`clweave devices`: where kernels can run on this machine."""

from __future__ import annotations

import importlib.util
from argparse import Namespace

import clweave.host as cl
from clweave.cli.errors import UsageError
from clweave.sim import tools
from clweave.sim.devices import DEVICES


def execute(arguments: Namespace) -> None:
    try:
        default = cl.Device().name
    except cl.Error as error:
        raise UsageError(error.what) from None
    for name, description in DEVICES.items():
        label = f"{name} (default)" if name == default else name
        print(f"{label:18}{description}\n{'':18}{device_state(name)}")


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
    return "ready"
