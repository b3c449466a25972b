"""The way in to the simulated devices.

    loaded = load_kernel("sim", lambda: kernel, options, key, progress=print)
    outcome = loaded.launch(Launch(geometry, values, memory, timeout=10))

`load_kernel` builds a kernel for `sim`, `cocotb` or `emu`, or finds it in the cache. On a hit it
never asks for the IR, and neither Amaranth nor networkx is imported. It raises `CompileError`
if the kernel cannot become hardware. The result may be launched any number of times, one launch
at a time.

`launch` raises `clweave.hls.launch.KernelFault` if the kernel is at fault, or `Unfinished` if it
was ended. Everything else that a user should read is a `clweave.sim.errors.DeviceError`. Ctrl-C
raises `KeyboardInterrupt`. The kernel can be launched again after any of these.

The caller compares `manifest.may_alias` and each argument's `written` with the buffers, and
loads the `--may-alias` build if need be. Other things can be cached with `clweave.sim.cache`.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Protocol

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Launch, Outcome
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.sim.design import Progress, Request, load_design
from clweave.sim.errors import DeviceError, SettingsError
from clweave.sim.settings import Settings
from clweave.sim.tools import find_tool, verilator_problem

DEVICES = {
    "sim": "the generated RTL on Verilator, or without it on Amaranth's simulator",
    "cocotb": "the generated Verilog under cocotb, with cocotbext-axi models on its ports",
    "emu": "the compiler's IR, with no hardware",
}


class LoadedKernel(Protocol):
    """`warnings` are those of making the hardware; the front end's are the caller's to keep."""

    manifest: Manifest
    warnings: tuple[Diagnostic, ...]

    def launch(self, launch: Launch) -> Outcome: ...


def load_kernel(
    device: str,
    kernel: Kernel | Callable[[], Kernel],
    options: BuildOptions,
    key: str,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> LoadedKernel:
    """Make `kernel` ready to launch on `device`.

    `key` must differ whenever the kernel does: let it cover the kernel's name, the file's name,
    the source and its headers. The options, clweave's own source and the tools' versions are
    added here. `settings` default to the environment's. `progress` is called with a short phrase
    before each slow step.
    """
    if device not in DEVICES:
        raise DeviceError(f"there is no device {device!r}; choose from {', '.join(DEVICES)}")
    request = Request(
        kernel if callable(kernel) else lambda: kernel,
        options,
        key,
        Settings.from_environment() if settings is None else settings,
        progress or (lambda step: None),
    )
    return {"sim": _load_sim, "cocotb": _load_cocotb, "emu": _load_emu}[device](request)


# Each of these imports only what it needs, which keeps a cached launch quick.


def _load_sim(request: Request) -> LoadedKernel:
    wanted = request.settings.simulator
    if wanted == "icarus":
        raise SettingsError("sim runs on verilator or amaranth; Icarus serves the cocotb device")
    if wanted != "amaranth":
        tool = find_tool("verilator")
        problem = verilator_problem(tool)
        if tool and not problem:
            from clweave.sim import verilator

            return verilator.load(load_design(request), tool, request.settings, request.progress)
        if wanted:
            raise DeviceError(problem)
        _announce_fallback(problem)

    from clweave.hdl.datapath import Datapath
    from clweave.sim import fallback

    network = request.network
    datapath = functools.partial(Datapath, network)
    return fallback.load(network.manifest, tuple(network.warnings), datapath, request.settings)


@functools.cache
def _announce_fallback(problem: str) -> None:
    print(f"clweave: using Amaranth's simulator, which is far slower. {problem}", file=sys.stderr)


def _load_cocotb(request: Request) -> LoadedKernel:
    from clweave.sim.cocotb_device import choose_simulator, load

    simulator = choose_simulator(request.settings)
    return load(load_design(request), simulator, request.settings, request.progress)


def _load_emu(request: Request) -> LoadedKernel:
    from clweave.sim.emulator import EmulatedKernel

    return EmulatedKernel(request.kernel(), request.options.target)
