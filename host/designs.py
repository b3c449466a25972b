"""Which hardware runs a kernel: a design of its own, or one that it shares.

Kernels that pipes join share one. So do the copies of a kernel for a context's sub-devices.
"""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from clweave.boards.devices import load_on, options_on
from clweave.hls.ir.nodes import Kernel
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import is_joined, partners
from clweave.host.platform import Device
from clweave.host.progress import Spinner
from clweave.host.translation import Unit
from clweave.sim.cache import digest
from clweave.sim.devices import DEVICES, LoadedKernel, load_group
from clweave.sim.settings import Settings

# Amaranth numbers its signals with one counter for all threads.
_building = threading.Lock()


@dataclass(frozen=True)
class Seat:
    """Hardware that takes one launch at a time: the `member` of a design on `device`.

    The design holds the `joined` kernels, or a copy of `kernel` with each number of `units`.
    """

    device: Device
    kernel: str
    member: str
    joined: tuple[str, ...] = ()
    units: tuple[int, ...] = ()

    @property
    def design(self) -> Hashable:
        return self.device, self.joined or self.kernel, self.units


class Designs:
    """Those of one built program. Pipes and autorun kernels keep their state in them."""

    def __init__(self, unit: Unit, options: BuildOptions) -> None:
        self.unit, self.options = unit, options
        self._joined: dict[str, tuple[str, ...]] = {}
        self._loaded: dict[Hashable, dict[str, LoadedKernel]] = {}

    def seat(self, name: str, device: Device, among: Sequence[Device]) -> Seat:
        """Where the kernel runs on `device`, which is one of a context's."""
        if name not in self._joined:
            found = partners(self.unit.kernels, name) if is_joined(self.unit.kernels[name]) else ()
            self._joined[name] = tuple(kernel.name for kernel in found)
        if joined := self._joined[name]:
            return Seat(device.root, name, name, joined)
        if device.parent_device is None or device.kind == "emu":
            return Seat(device, name, name)
        parts = [each for each in among if each.parent_device and each.root == device.root]
        units = tuple(each.max_compute_units for each in parts)
        return Seat(device.root, name, _copy_name(name, parts.index(device)), units=units)

    def load(self, seat: Seat, may_alias: bool, settings: Settings) -> LoadedKernel:
        variant = seat.design, may_alias, settings
        if variant not in self._loaded:
            with _building, Spinner("clweave") as spinner:
                if variant not in self._loaded:
                    self._loaded[variant] = self._build(seat, may_alias, settings, spinner)
        return self._loaded[variant][seat.member]

    def _build(
        self, seat: Seat, may_alias: bool, settings: Settings, spinner: Spinner
    ) -> dict[str, LoadedKernel]:
        kind, sources = seat.device.kind, self.unit.sources
        options = replace(options_on(kind, self.options), may_alias=may_alias)
        if not (seat.joined or seat.units) or kind not in DEVICES:
            return {
                seat.member: load_on(kind, sources, seat.kernel, options, settings, spinner.show)
            }
        if seat.joined:
            members = [sources[name].kernel for name in seat.joined]
            key = digest(sources[name].key for name in seat.joined)
        else:
            members = _copies(sources[seat.kernel].kernel, seat.units)
            key = digest([sources[seat.kernel].key, str(seat.units)])
            options = replace(options, compute_units=None)
        return load_group(kind, lambda: members, options, key, settings, spinner.show)


def _copies(kernel: Kernel, units: Sequence[int]) -> list[Kernel]:
    return [
        replace(kernel, name=_copy_name(kernel.name, number), compute_units=count)
        for number, count in enumerate(units)
    ]


def _copy_name(name: str, number: int) -> str:
    return f"{name}_{number}"
