"""A kernel's whole network as hardware, between the control registers and the AXI4 master."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring

from clweave.hdl.control import argument_ports, datapath_signature
from clweave.hdl.library import Library, identifier
from clweave.hdl.memory import GlobalMemory
from clweave.hdl.network.dispatcher import Dispatcher
from clweave.hdl.network.region import RegionHardware, Surroundings
from clweave.hdl.network.statics import Statics
from clweave.hdl.ram import OnChipRam
from clweave.hls.network.model import Network


class Datapath(wiring.Component):
    """See `datapath_signature`. After a fault, no more accesses are made and the launch ends."""

    def __init__(self, network: Network, library: Library) -> None:
        self._network, self._library = network, library
        super().__init__(datapath_signature(network.manifest))

    def elaborate(self, platform: Any) -> Module:
        m, design, manifest = Module(), self._network.design, self._network.manifest
        arguments = argument_ports(self, manifest)
        m.submodules.statics = statics = Statics(design, self, arguments, self._library)
        m.submodules.dispatcher = dispatcher = Dispatcher(design, self, arguments)
        halted = Signal()
        around = Surroundings(
            self._library, statics, dispatcher.group_size, manifest.max_work_group_size, halted
        )

        memory = GlobalMemory(design.memory.units, design.target, self._library)
        m.submodules.memory = memory
        wiring.connect(m, memory.axi, wiring.flipped(self.axi))
        homes: dict[object, Any] = dict(enumerate(memory.ports))
        for index, (buffer, ram) in enumerate(design.memory.rams.items()):
            array = OnChipRam(ram, self._library)
            m.submodules[f"ram{index}_{identifier(buffer.name)}"] = array
            homes[buffer] = array.ports
        around.ports = {op: homes[home][port] for op, (home, port) in design.memory.ports.items()}

        around.faults = {op: Signal(name="split") for op in design.barriers}
        if design.barriers:
            m.d.sync += halted.eq(halted | Cat(around.faults.values()).any())
        for code, flag in reversed(list(enumerate(around.faults.values(), start=1))):
            with m.If(flag & ~halted):
                m.d.sync += self.fault.eq(code)

        m.submodules.kernel = region = RegionHardware(design.region, around)
        first, last = region.pipelines[0], region.pipelines[-1]
        first.read(dispatcher.tokens, design.region.entry)
        m.d.sync += [
            dispatcher.retire.eq(last.passes(last.cluster.latency)),
            memory.flush.eq(dispatcher.done | halted),
        ]
        m.d.comb += self.finished.eq(memory.idle)
        return m
