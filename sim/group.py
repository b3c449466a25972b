"""The hardware of several kernels in one design, built once and then cached."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.joint import Joint, join_networks
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import transfers
from clweave.sim.backend import Backend
from clweave.sim.cache import cached, source_digest
from clweave.sim.design import Design, Progress, read_warnings, write_warnings
from clweave.sim.errors import DeviceError
from clweave.sim.hardware import SimulatedKernel
from clweave.sim.joined import JoinedDesign, JoinedKernel
from clweave.sim.settings import Settings

if TYPE_CHECKING:
    from clweave.hls.network.model import Network


@dataclass(frozen=True)
class GroupRequest:
    """The parameters of `clweave.sim.devices.load_group`."""

    kernels: Callable[[], Sequence[Kernel]]
    options: BuildOptions
    key: str
    settings: Settings
    progress: Progress

    def synthesize(self) -> tuple[Joint, list[Network], tuple[Diagnostic, ...]]:
        from clweave.hls.pipeline import synthesize

        networks = []
        for kernel in refuse_ports(self.kernels()):
            self.progress(f"scheduling {kernel.name}")
            networks.append(synthesize(kernel, self.options))
        warnings = dict.fromkeys(each for network in networks for each in network.warnings)
        return join_networks(networks).sealed(), networks, tuple(warnings)


def refuse_ports(kernels: Sequence[Kernel]) -> Sequence[Kernel]:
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
    return kernels


def load_joined(
    request: GroupRequest, simulate: Callable[[Design], SimulatedKernel] | None
) -> dict[str, JoinedKernel]:
    """Without `simulate`, the design runs on Amaranth's simulator."""
    open_backend: Callable[[], Backend]
    if simulate:
        key = [request.key, str(request.options), source_digest()]
        folder = cached("joint", key, functools.partial(_build, request))
        joint = Joint.from_json((folder / "design.json").read_bytes())
        verilog, warnings = (folder / "design.v").read_text(encoding="utf-8"), read_warnings(folder)
        if not (manifests := list(joint.placed().values())):
            return {}
        simulated = simulate(Design(manifests[0], verilog, is_joint=True))
        open_backend = functools.partial(simulated.open_backend, None)
    else:
        from clweave.hdl.joint.top import DOMAIN, JointTop
        from clweave.hdl.library import Library
        from clweave.sim.fallback import AmaranthBackend

        joint, networks, warnings = request.synthesize()

        def open_backend() -> Backend:
            top = JointTop(joint, networks, Library(shared=False))
            return AmaranthBackend(top, request.settings, None, DOMAIN)

    design = JoinedDesign(joint, open_backend)
    return {name: JoinedKernel(each, warnings, design) for name, each in joint.placed().items()}


def _build(request: GroupRequest, folder: Path) -> None:
    from clweave.hdl.verilog import generate_joint_verilog
    from clweave.hdl.yosys import YosysError

    joint, networks, warnings = request.synthesize()
    request.progress(f"generating Verilog for {joint.module}")
    try:
        verilog = generate_joint_verilog(joint, networks, request.progress)
    except YosysError as error:
        raise DeviceError(str(error)) from None
    (folder / "design.v").write_text(verilog, encoding="utf-8")
    (folder / "design.json").write_text(joint.to_json())
    write_warnings(folder, warnings)
