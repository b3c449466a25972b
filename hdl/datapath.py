"""A kernel's whole network as hardware, between the control registers and the AXI4 master."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring

from clweave.hdl.control import argument_ports, datapath_signature
from clweave.hdl.debug.counters import Counters
from clweave.hdl.debug.faults import FaultRecord, Source
from clweave.hdl.debug.printer import LOG_UNIT, Printer
from clweave.hdl.debug.probes import Probes
from clweave.hdl.debug.watchdog import Watchdog
from clweave.hdl.library import Library
from clweave.hdl.memory import GlobalMemory
from clweave.hdl.memory.serial import SerialMemory, SerialRam
from clweave.hdl.network.dispatcher import Dispatcher, Feeder
from clweave.hdl.network.interlock import interlock_ports
from clweave.hdl.network.pipe_port import PipeEnds
from clweave.hdl.network.region import RegionHardware, Surroundings
from clweave.hdl.network.statics import Statics
from clweave.hdl.ram import OnChipRam
from clweave.hls.ir.nodes import Loop
from clweave.hls.limits import max_group_tokens
from clweave.hls.manifest import AXES, identifier
from clweave.hls.network.memory import spread_over_compute_units
from clweave.hls.network.model import Network


class Datapath(wiring.Component):
    """See `datapath_signature`."""

    def __init__(self, network: Network, library: Library) -> None:
        self._network, self._library = network, library
        super().__init__(datapath_signature(network.manifest))

    def elaborate(self, platform: Any) -> Module:
        m, design, manifest = Module(), self._network.design, self._network.manifest
        arguments = argument_ports(self, manifest)
        m.submodules.statics = statics = Statics(design, self, arguments, self._library)
        m.submodules.dispatcher = dispatcher = Dispatcher(design, self, arguments)
        units, places = spread_over_compute_units(design)
        instruments = design.instruments
        units += [LOG_UNIT] * bool(instruments.prints)
        m.submodules.memory = memory = (
            SerialMemory(units, design.target)
            if design.memory.serial
            else GlobalMemory(units, design.target, self._library)
        )
        wiring.connect(m, memory.axi, wiring.flipped(self.axi))

        halted, limit = Signal(), max_group_tokens(design.kernel)
        probes = [Probes.of(design) for _ in dispatcher.feeders]
        for number, (feeder, own) in enumerate(zip(dispatcher.feeders, probes, strict=True)):
            around = Surroundings(self._library, statics, dispatcher.group_size, limit, halted, own)
            ports = [[memory.ports[unit][port] for unit, port in each] for each in places[number]]
            suffix = f"_unit{number}" if design.compute_units > 1 else ""
            self._compute_unit(m, suffix, around, feeder, ports)

        m.d.comb += halted.eq(self._record_faults(m, probes))
        printing = self._print(m, probes, halted, memory.ports[-1][0]) if instruments.prints else 0
        self._report_activity(m, probes)
        if design.ends:
            m.submodules.pipes = PipeEnds(design, self, probes[0], halted, self._library)
        if instruments.profile:
            tokens = [(own, f.tokens) for own, f in zip(probes, dispatcher.feeders, strict=True)]
            fetches = {
                home: [memory.fetches[unit] for unit in {own[home][0][0]: None for own in places}]
                for home in instruments.caches
            }
            m.submodules.counters = Counters(design, self, tokens, fetches)
        m.d.sync += memory.flush.eq(dispatcher.done | halted & (printing == 0))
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

        m.submodules[f"kernel{suffix}"] = region = RegionHardware(design.region, around)
        first, last = region.pipelines[0], region.pipelines[-1]
        first.read(feeder.tokens, design.region.entry)
        m.d.sync += feeder.retire.eq(last.passes(last.cluster.latency))

    def _record_faults(self, m: Module, probes: list[Probes]) -> Value:
        """Return whether the datapath is halted."""
        design, sources = self._network.design, []
        faults = design.instruments.faults
        timed = [own.traffic[op] for op in faults if isinstance(op, Loop) for own in probes]
        if timed:
            moves = [signal for own in probes for signal in own.moves.values()]
            watchdog = Watchdog(timed, moves, self.axi, design.unseen_cycles)
            m.submodules.watchdog = watchdog
            barks = iter(watchdog.barks)
        for code, (op, site) in enumerate(faults.items(), start=1):
            for alarm in (own.alarms.get(op) for own in probes):
                signals = (alarm.fires, alarm.details) if alarm else (next(barks), Const(0, 0))
                sources.append(Source(code, site, *signals))
        m.submodules.faults = record = FaultRecord(sources)
        m.d.comb += [record.abort.eq(self.abort), self.fault.eq(record.code)]
        for axis, value in zip(AXES, record.ids, strict=False):
            m.d.comb += getattr(self, f"fault_id_{axis}").eq(value)
        if len(record.offset):
            m.d.comb += self.fault_offset.eq(record.offset)
        return record.halted

    def _print(self, m: Module, probes: list[Probes], halted: Value, port: Any) -> Value:
        """Return whether a record is being written."""
        calls = [
            (number, op.attr, own.calls[op])
            for number, op in enumerate(self._network.design.instruments.prints)
            for own in probes
        ]
        m.submodules.printer = printer = Printer(calls, port)
        m.d.comb += [
            printer.address.eq(self.printf_address),
            printer.capacity.eq(self.printf_capacity),
            printer.halted.eq(halted),
            self.printf_used.eq(printer.used),
            self.printf_lost.eq(printer.lost),
        ]
        return printer.busy

    def _report_activity(self, m: Module, probes: list[Probes]) -> None:
        sites = self._network.design.instruments.sites
        flags = []
        for ops in (ops for site, ops in sites.items() if site.kind == "loop"):
            loops = [own.traffic[op] for own in probes for op in ops]
            flags += [Cat(loop.busy for loop in loops), Cat(loop.leaves for loop in loops)]
        if flags:
            m.d.sync += self.activity.eq(Cat(each.any() for each in flags))
