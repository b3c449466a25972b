"""The way in to the simulated devices.

    loaded = load_kernel("sim", lambda: kernel, options, key, progress=print)
    cycles = loaded.launch(geometry, values, memory, timeout=10, wave=None)

`load_kernel` builds a kernel for `sim`, `cocotb` or `emu`, or finds it in the cache. On a hit it
never asks for the IR, and neither Amaranth nor networkx is imported. It raises `CompileError`
if the kernel cannot become hardware. The result may be launched any number of times, one launch
at a time.

`launch` raises `clweave.hls.launch.KernelFault` if the kernel is at fault. Everything else that
a user should read is a `clweave.sim.errors.DeviceError`, such as `LaunchTimeout`. Ctrl-C raises
`KeyboardInterrupt` at once. The kernel can be launched again after any of these.

The caller compares `manifest.may_alias` and each argument's `written` with the buffers, and
loads the `--may-alias` build if need be. Other things can be cached with `clweave.sim.cache`.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Protocol

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Geometry
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.sim.backend import Memory
from clweave.sim.design import Progress, Request
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

DEVICES = {
    "sim": "the generated RTL on Verilator, or without it on Amaranth's simulator",
    "cocotb": "the generated Verilog under cocotb, with cocotbext-axi models on its ports",
    "emu": "the compiler's IR, with no hardware",
}


class LoadedKernel(Protocol):
    """`warnings` are those of making the hardware; the front end's are the caller's to keep."""

    manifest: Manifest
    warnings: tuple[Diagnostic, ...]

    def launch(
        self,
        geometry: Geometry,
        values: Sequence[bytes],
        memory: Memory,
        *,
        timeout: float | None = None,
        wave: str | PathLike[str] | None = None,
    ) -> int | None:
        """Run the kernel and return the hardware's count of cycles, or None on `emu`.

        `values` holds each argument's little-endian bytes: a pointer's 8-byte address, or a local
        pointer's size. `memory` maps base addresses to contiguous arrays of bytes that do not
        overlap, and is changed in place. `timeout` is in seconds. `wave` names a VCD file.
        """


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
    # Each device imports only what it needs.
    return importlib.import_module(f"clweave.sim.{_MODULES[device]}").load(request)


_MODULES = {"sim": "verilator", "cocotb": "cocotb_device", "emu": "emulator"}
