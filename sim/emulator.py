"""The `emu` device: the IR interpreter, with no hardware."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.interpreter import interpret
from clweave.hls.ir.nodes import Kernel
from clweave.hls.ir.types import Space
from clweave.hls.launch import Geometry
from clweave.hls.limits import local_capacity, max_group_size
from clweave.hls.manifest import Area, Manifest
from clweave.hls.target import Target
from clweave.sim.backend import Memory
from clweave.sim.driver import timed_out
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

    def launch(
        self,
        geometry: Geometry,
        values: Sequence[bytes],
        memory: Memory,
        *,
        timeout: float | None = None,
        wave: str | PathLike[str] | None = None,
    ) -> None:
        if wave is not None:
            raise DeviceError("emu has no hardware to record a waveform of; use sim or cocotb")
        try:
            interpret(self._kernel, geometry, values, memory, timeout=timeout)
        except TimeoutError:
            assert timeout is not None
            raise timed_out(self.manifest, timeout) from None
