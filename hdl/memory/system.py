"""A kernel's memory units and their master, put together."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.library import Library
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.memory.cell import CellUnit
from clweave.hdl.memory.coherent import CoherentUnit
from clweave.hdl.memory.links import unit_port
from clweave.hdl.memory.master import Master
from clweave.hdl.memory.units import LoadUnit, StoreUnit
from clweave.hls.network.ports import MemoryUnit
from clweave.hls.target import Target

_COMPONENTS = {
    "stream": LoadUnit,
    "cache": LoadUnit,
    "coalescer": StoreUnit,
    "combiner": StoreUnit,
    "coherent": CoherentUnit,
}


class GlobalMemory(wiring.Component):
    """Serves `ports[unit][port]`, each with a `request` and a `response` stream, through `axi`.

    `flush` promises that no more requests will come. `idle` then rises once every write has been
    acknowledged and no read is open. `error` stays high after an error response. A reset empties
    all caches at once. `fetches` says when each unit asks for a line.
    """

    def __init__(self, units: Sequence[MemoryUnit], target: Target, library: Library) -> None:
        self._units, self._target, self._library = tuple(units), target, library
        super().__init__(
            {"axi": Out(Axi4(target.bus_width)), "flush": In(1), "idle": Out(1), "error": Out(1)}
        )
        self.ports = [
            [
                unit_port(unit, port)
                .flip()
                .create(path=(f"{unit.kind}{index}_{port.kind}{place}",))
                for place, port in enumerate(unit.ports)
            ]
            for index, unit in enumerate(units)
        ]
        self.fetches = [Signal(name=f"fetch{index}") for index in range(len(units))]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        components = []
        for index, (unit, ports) in enumerate(zip(self._units, self.ports, strict=True)):
            create = partial(CellUnit if unit.fixed else _COMPONENTS[unit.kind], unit, self._target)
            component = self._library.instantiate(unit.kind, (unit, self._target), create)
            m.submodules[f"{unit.kind}{index}"] = component
            m.d.comb += component.flush.eq(self.flush)
            for place, port in enumerate(ports):
                wiring.connect(m, wiring.flipped(port), getattr(component, f"port{place}"))
            if "read" in component.signature.members:
                burst = component.read.burst
                m.d.comb += self.fetches[index].eq(burst.valid & burst.ready)
            components.append(component)

        reads = [unit.read for unit in components if "read" in unit.signature.members]
        writes = [unit.write for unit in components if "write" in unit.signature.members]
        m.submodules.master = master = Master(
            readers=len(reads), writers=len(writes), beat_bytes=self._target.beat_bytes
        )
        for link, joint in zip((*reads, *writes), (*master.reads, *master.writes), strict=True):
            wiring.connect(m, link, joint)
        wiring.connect(m, master.axi, wiring.flipped(self.axi))

        quiet = Signal()
        m.d.sync += quiet.eq(self.flush & ~master.busy & ~Cat(u.busy for u in components).any())
        m.d.comb += [self.idle.eq(self.flush & quiet), self.error.eq(master.error)]
        return m
