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

`load_group` does the same for kernels that share one design, which may be launched at the same
time, each from a thread of its own.

The caller compares `manifest.may_alias` and each argument's `written` with the buffers, and
loads the `--may-alias` build if need be. Other things can be cached with `clweave.sim.cache`.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Protocol

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Launch, Outcome
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import transfers
from clweave.sim.design import Design, Progress, Request, join, load_design, load_joint, warnings_of
from clweave.sim.errors import DeviceError, SettingsError
from clweave.sim.hardware import SimulatedKernel
from clweave.sim.settings import Settings
from clweave.sim.tools import Tool, find_tool, verilator_problem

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
    request = Request(
        kernel if callable(kernel) else lambda: kernel,
        options,
        key,
        *_defaults(device, settings, progress),
    )
    # Each device imports only what it needs, which keeps a cached launch quick.
    if device == "emu":
        from clweave.sim.emulator import EmulatedKernel

        return EmulatedKernel(request.kernel(), options.target)
    if simulate := _choose_simulator(device, request.settings, request.progress):
        return simulate(load_design(request))

    from clweave.hdl.datapath import Datapath
    from clweave.sim import fallback

    network = request.network
    datapath = functools.partial(Datapath, network)
    return fallback.load(network.manifest, warnings_of([request]), datapath, request.settings)


def load_group(
    device: str,
    kernels: Callable[[], Sequence[Kernel]],
    options: BuildOptions,
    key: str,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> dict[str, LoadedKernel]:
    """Like `load_kernel`. The result has each of the kernels that is not autorun, by name."""
    members, (settings, progress) = kernels(), _defaults(device, settings, progress)
    _refuse_ports(members)
    if device == "emu":
        from clweave.sim.emulator import emulate_group

        return dict(emulate_group(members, options.target))
    from clweave.sim.joined import joined_kernels

    def request(kernel: Kernel) -> Request:
        return Request(lambda: kernel, options, f"{kernel.name} {key}", settings, progress)

    requests = list(map(request, members))
    if simulate := _choose_simulator(device, settings, progress):
        joint, verilog, warnings = load_joint(requests)
        if not (manifests := list(joint.placed().values())):
            return {}
        simulated = simulate(Design(manifests[0], verilog, is_joint=True))
        return dict(joined_kernels(joint, warnings, lambda: simulated.open_backend(None)))

    from clweave.sim import fallback

    joint, networks = join(requests), [each.network for each in requests]
    open_backend = functools.partial(fallback.open_joint, joint, networks, settings)
    return dict(joined_kernels(joint, warnings_of(requests), open_backend))


def _refuse_ports(kernels: Sequence[Kernel]) -> None:
    """A channel marked `io` is an ordinary one if the kernels use both of its ends."""
    ops = [op for kernel in kernels for op in transfers(kernel.body) if op.attr.pipe.io is not None]
    for op in ops:
        pipe = op.attr.pipe
        if not any(other.attr.pipe == pipe and other.opcode != op.opcode for other in ops):
            raise CompileError.at(
                op.location,
                f"the {pipe.noun} '{pipe.name}' is the port '{pipe.io}', to which this device has "
                "nothing connected; drive the module that `clweave synth` writes from a test bench",
            )


def _defaults(
    device: str, settings: Settings | None, progress: Progress | None
) -> tuple[Settings, Progress]:
    if device not in DEVICES:
        raise DeviceError(f"there is no device {device!r}; choose from {', '.join(DEVICES)}")
    return settings or Settings.from_environment(), progress or (lambda step: None)


def _choose_simulator(
    device: str, settings: Settings, progress: Progress
) -> Callable[[Design], SimulatedKernel] | None:
    """What runs a design's Verilog, or None where only Amaranth's simulator is at hand."""
    if device == "cocotb":
        from clweave.sim import cocotb_device

        simulator = cocotb_device.choose_simulator(settings)
        return lambda design: cocotb_device.load(design, simulator, settings, progress)
    if tool := _find_verilator(settings.simulator):
        from clweave.sim import verilator

        return lambda design: verilator.load(design, tool, settings, progress)
    return None


def _find_verilator(wanted: str | None) -> Tool | None:
    if wanted == "icarus":
        raise SettingsError("sim runs on verilator or amaranth; Icarus serves the cocotb device")
    if wanted == "amaranth":
        return None
    tool = find_tool("verilator")
    if not (problem := verilator_problem(tool)):
        return tool
    if wanted:
        raise DeviceError(problem)
    _announce_fallback(problem)
    return None


@functools.cache
def _announce_fallback(problem: str) -> None:
    print(f"clweave: using Amaranth's simulator, which is far slower. {problem}", file=sys.stderr)
