"""The `emu` device: the IR interpreter, with no hardware."""

from __future__ import annotations

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.interpreter import interpret
from clweave.hls.ir.nodes import Kernel
from clweave.hls.ir.types import Space
from clweave.hls.launch import Launch, Outcome, Unfinished, why_ended
from clweave.hls.limits import local_capacity, max_group_size
from clweave.hls.manifest import Area, Manifest
from clweave.hls.target import Target
from clweave.sim.errors import DeviceError


class EmulatedKernel:
    """Its limits are the hardware's, so that a launch that passes here fits there."""

    warnings: tuple[Diagnostic, ...] = ()

    def __init__(self, kernel: Kernel, target: Target) -> None:
        self._kernel = kernel
        writable = (Space.GLOBAL, Space.LOCAL)
        self.manifest = Manifest.create(
            kernel,
            target,
            may_alias=True,
            written={a.name for a in kernel.arguments if a.space in writable and not a.const},
            max_work_group_size=max_group_size(kernel),
            local_capacities={a.name: local_capacity(a) for a in kernel.arguments},
            loops=(),
            area=Area(),
            faults=(),
            build_id="emu",
        )

    def launch(self, launch: Launch) -> Outcome:
        if launch.wave is not None:
            raise DeviceError("emu has no hardware to record a waveform of; use sim or cocotb")
        try:
            interpret(
                self._kernel, launch.geometry, launch.values, launch.memory, timeout=launch.timeout
            )
        except TimeoutError:
            message = f"kernel '{self._kernel.name}' {why_ended(launch)}"
            raise Unfinished(message, self._kernel.location) from None
        return Outcome()
