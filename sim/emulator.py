"""The `emu` device: the IR interpreter with its checks, and no hardware."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.ir.nodes import Kernel
from clweave.hls.ir.types import Space
from clweave.hls.launch import Launch, Outcome
from clweave.hls.limits import local_capacity, max_group_size
from clweave.hls.manifest import Area, Manifest
from clweave.hls.pipework import check_ends, is_joined
from clweave.hls.target import Target
from clweave.sim.ensemble import Ensemble
from clweave.sim.errors import DeviceError, SettingsError


def emulate_group(kernels: Iterable[Kernel], target: Target) -> dict[str, EmulatedKernel]:
    """The kernels of one design that can be launched, from several threads at once."""
    members = list(kernels)
    check_ends(members)
    ensemble = Ensemble(filter(is_joined, members))
    return {k.name: EmulatedKernel(k, target, ensemble) for k in members if not k.autorun}


class EmulatedKernel:
    """Its limits are the hardware's, so that a launch that passes here fits there."""

    warnings: tuple[Diagnostic, ...] = ()

    def __init__(self, kernel: Kernel, target: Target, ensemble: Ensemble | None = None) -> None:
        self._kernel = kernel
        self._ensemble = (ensemble or Ensemble([kernel])) if is_joined(kernel) else None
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
            if self._ensemble:
                self._ensemble.launch(self._kernel.name, launch, chosen_checks())
            else:
                self._interpreter.run(launch, chosen_checks())
        except MemoryError:
            raise DeviceError("emu ran out of memory; CLWEAVE_UNCHECKED=races needs less") from None
        return Outcome()

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(self._kernel)


def chosen_checks(environment: Mapping[str, str] = os.environ) -> Check:
    """All but those that `CLWEAVE_UNCHECKED` lists."""
    checks = Check.ALL
    for word in environment.get("CLWEAVE_UNCHECKED", "").replace(",", " ").split():
        name = word.upper().replace("UNINITIALIZED", "UNINITIALISED")
        if name not in Check.__members__:
            names = ", ".join(str(check.name).lower() for check in Check)
            raise SettingsError(f"CLWEAVE_UNCHECKED may list {names} or all, not {word!r}")
        checks &= ~Check[name]
    return checks
