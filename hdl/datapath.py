"""A kernel's whole network as hardware, between the control registers and the AXI4 master."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring

from clweave.hdl.control import argument_ports, datapath_signature
from clweave.hdl.library import Library, identifier
from clweave.hdl.memory import GlobalMemory
from clweave.hdl.memory.serial import SerialMemory, SerialRam
from clweave.hdl.network.dispatcher import Dispatcher, Feeder
from clweave.hdl.network.interlock import interlock_ports
from clweave.hdl.network.region import RegionHardware, Surroundings
from clweave.hdl.network.statics import Statics
from clweave.hdl.ram import OnChipRam
from clweave.hls.ir.nodes import Op
from clweave.hls.limits import max_group_tokens
from clweave.hls.network.memory import spread_over_compute_units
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
        units, places = spread_over_compute_units(design)
        m.submodules.memory = memory = (
            SerialMemory(units, design.target)
            if design.memory.serial
            else GlobalMemory(units, design.target, self._library)
        )
        wiring.connect(m, memory.axi, wiring.flipped(self.axi))

        halted, limit = Signal(), max_group_tokens(design.kernel)
        splits: dict[Op, list[Signal]] = {op: [] for op in design.barriers}
        for number, feeder in enumerate(dispatcher.feeders):
            around = Surroundings(self._library, statics, dispatcher.group_size, limit, halted)
            ports = [[memory.ports[unit][port] for unit, port in own] for own in places[number]]
            suffix = f"_unit{number}" if design.compute_units > 1 else ""
            self._compute_unit(m, suffix, around, feeder, ports)
            for op, flag in around.faults.items():
                splits[op].append(flag)

        flags = [Cat(each).any() for each in splits.values()]
        if flags:
            m.d.sync += halted.eq(halted | Cat(flags).any())
        for code, flag in reversed(list(enumerate(flags, start=1))):
            with m.If(flag & ~halted):
                m.d.sync += self.fault.eq(code)
        m.d.sync += memory.flush.eq(dispatcher.done | halted)
        m.d.comb += self.finished.eq(memory.idle)
        return m

    def _compute_unit(
        self, m: Module, suffix: str, around: Surroundings, feeder: Feeder, ports: list[list[Any]]
    ) -> None:
        """`ports` are this compute unit's own, on each memory unit of the plan."""
        design = self._network.design
        homes: dict[object, Any] = dict(enumerate(ports))
        for index, (buffer, ram) in enumerate(design.memory.rams.items()):
            array = SerialRam(ram) if design.memory.serial else OnChipRam(ram, self._library)
            m.submodules[f"ram{index}_{identifier(buffer.name)}{suffix}"] = array
            homes[buffer] = array.ports
        plain = {op: homes[home][port] for op, (home, port) in design.memory.ports.items()}
        around.ports = interlock_ports(m, plain, self._library)
        around.faults = {op: Signal(name="split") for op in design.barriers}

        m.submodules[f"kernel{suffix}"] = region = RegionHardware(design.region, around)
        first, last = region.pipelines[0], region.pipelines[-1]
        first.read(feeder.tokens, design.region.entry)
        m.d.sync += feeder.retire.eq(last.passes(last.cluster.latency))
