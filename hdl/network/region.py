"""Wires up a region: its pipelines, its FIFOs, and its accesses, loops and barriers."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux
from amaranth.hdl import Value as Bits
from amaranth.lib import stream, wiring

from clweave.hdl.debug.probes import Probes
from clweave.hdl.exact_fifo import ExactFifo
from clweave.hdl.fifo import Fifo
from clweave.hdl.library import Library
from clweave.hdl.network.barrier import Barrier
from clweave.hdl.network.cluster import Pipeline
from clweave.hdl.network.gather import Gather
from clweave.hdl.network.header import BackEdge, Header
from clweave.hdl.network.reorder import ReorderBuffer
from clweave.hdl.network.statics import Statics
from clweave.hls.ir.nodes import Op, Value
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.network import model
from clweave.hls.network.model import Channel, LoopUnit, Region, SharedPort, Unit


@dataclass
class Surroundings:
    """What all regions of a kernel share.

    `ports` has the memory port of each access. No access is made once `halted`. A group has
    `group_size` tokens, at most `group_limit`.
    """

    library: Library
    statics: Statics
    group_size: Bits
    group_limit: int
    halted: Bits
    probes: Probes
    ports: dict[Op, Any] = field(default_factory=dict)

    def add(self, m: Module, name: str, component: type, *parameters: object) -> Any:
        """Add an instance of a component that equal parameters make equal."""
        kind = component.__name__.lower()
        unit = self.library.instantiate(kind, parameters, partial(component, *parameters))
        m.submodules[name] = unit
        return unit

    def fifo(self, m: Module, name: str, channel: Channel) -> Fifo:
        kind = ExactFifo if channel.exact else Fifo
        fifo: Fifo = self.add(m, name, kind, channel.width, channel.depth)
        return fifo


class RegionHardware(Elaboratable):
    """The owner feeds the first of `pipelines` and drains the last."""

    def __init__(self, region: Region, around: Surroundings) -> None:
        self._region, self._around = region, around
        self.pipelines = [
            Pipeline(step.cluster, around.statics, around.library) for step in region.steps
        ]

    def elaborate(self, platform: Any) -> Module:
        m, around = Module(), self._around
        for bypass in self._region.bypasses:
            fifo = around.fifo(m, f"bypass{bypass.source}to{bypass.sink}", bypass)
            self.pipelines[bypass.source].write(fifo, bypass.values)
            self.pipelines[bypass.sink].read(fifo.output, bypass.values, fifo.forecast)
        for index, step in enumerate(self._region.steps):
            m.submodules[f"step{index}"] = self.pipelines[index]
            self._traps(m, self.pipelines[index])
            for number, unit in enumerate(step.units):
                name = f"{unit.op.opcode}{index}_{number}_line{unit.op.location.line}"
                requests = around.fifo(m, f"{name}_requests", unit.request)
                if isinstance(unit, SharedPort):
                    self.pipelines[index].write_words(requests, unit.requests)
                else:
                    self.pipelines[index].write(requests, unit.request.values)
                answers = self._unit(m, name, unit, requests.output)
                forecast = getattr(around.ports.get(unit.ops[0]), "forecast", None)
                if unit.answers:
                    fifo = around.fifo(m, f"{name}_answers", unit.answers)
                    _forward(m, answers, fifo.input)
                    answers, forecast = fifo.output, fifo.forecast
                if isinstance(unit, SharedPort):
                    width = sum(value.type.width for value in unit.op.results)
                    gather = around.add(m, f"{name}_gather", Gather, width, len(unit.ops))
                    _forward(m, answers, gather.input)
                    self.pipelines[index + 1].read_words(gather, unit.responses)
                else:
                    self.pipelines[index + 1].read(answers, unit.op.results, forecast)
        if (moves := around.probes.moves.get(self._region)) is not None:
            m.d.sync += moves.eq(Cat(pipeline.start for pipeline in self.pipelines).any())
        return m

    def _traps(self, m: Module, pipeline: Pipeline) -> None:
        for op, stage in pipeline.cluster.stages.items():
            if alarm := self._around.probes.alarms.get(op):
                m.d.comb += alarm.fires.eq(pipeline.passes(stage) & pipeline.at(op.args[0], stage))
                m.d.comb += alarm.details.eq(pipeline.together(op.args[1:], stage))

    def _unit(self, m: Module, name: str, unit: Unit, requests: Any) -> Any:
        """Serve a stream of requests, and return the stream of answers."""
        around, op = self._around, unit.op
        if isinstance(unit, LoopUnit):
            m.submodules[name] = loop = LoopHardware(unit, requests, around)
            return loop.answers
        operands = [self._operand(unit.request, requests, arg) for arg in op.args if arg.type.width]
        if call := around.probes.calls.get(op):
            m.d.comb += [
                call.operands.valid.eq(requests.valid),
                call.operands.payload.eq(Cat(operands)),
                requests.ready.eq(call.operands.ready),
            ]
            answers = call.results
        elif op.opcode in ACCESSES:
            answers = self._access(m, unit, requests, operands)
        else:
            answers = self._barrier(m, name, op, requests, operands)
        if traffic := around.probes.traffic.get(unit.ops[0]):
            m.d.comb += [
                traffic.offered.eq(requests.valid),
                traffic.enters.eq(requests.valid & requests.ready),
                traffic.counts.eq(traffic.enters & operands[0]),
                traffic.busy.eq(answers.valid),
                traffic.leaves.eq(answers.valid & answers.ready),
            ]
        return answers

    def _access(self, m: Module, unit: Unit, requests: Any, operands: list[Bits]) -> Any:
        op, port = unit.op, self._around.ports[unit.ops[0]]
        payload, (enable, address, *data) = port.request.payload, operands
        if op.attr.parts > 1:
            enable = Mux(enable, data.pop(0), 0)
        m.d.comb += [
            port.request.valid.eq(requests.valid & ~self._around.halted),
            requests.ready.eq(port.request.ready),
            payload.enable.eq(enable),
            payload.address.eq(address),
        ]
        if op.attr.atomic == "cmpxchg":
            m.d.comb += payload.expected.eq(data.pop())
        if data:
            m.d.comb += payload.data.eq(Cat(data))
        return port.response

    def _barrier(self, m: Module, name: str, op: Op, requests: Any, operands: list[Bits]) -> Any:
        """Serves a vote too."""
        barrier = self._around.add(m, name, Barrier, self._around.group_limit)
        flags = [operand for operand in operands if len(operand) == 1]
        if op.opcode == "barrier" and len(flags) > 1:
            m.d.comb += barrier.mixed.eq(flags.pop())
        m.d.comb += [
            barrier.size.eq(self._around.group_size),
            barrier.input.valid.eq(requests.valid),
            barrier.input.payload.eq(flags[-1]),
            requests.ready.eq(barrier.input.ready),
        ]
        if alarm := self._around.probes.alarms.get(op):
            m.d.comb += alarm.fires.eq(barrier.split)
            m.d.sync += alarm.details.eq(Cat(each for each in operands if len(each) > 1))
        return barrier.output

    def _operand(self, channel: Channel, requests: Any, value: Value) -> Bits:
        if value in self._around.statics:
            return self._around.statics[value]
        start = sum(v.type.width for v in channel.values[: channel.values.index(value)])
        return requests.payload[start : start + value.type.width]


class LoopHardware(Elaboratable):
    """Takes a thread from the stream `requests`, and gives its results on `answers`, in order."""

    def __init__(self, loop: LoopUnit, requests: Any, around: Surroundings) -> None:
        self._loop, self._requests, self._around = loop, requests, around
        self.answers = stream.Signature(loop.exit.width).create(path=("answers",))

    def elaborate(self, platform: Any) -> Module:
        m, loop, around = Module(), self._loop, self._around
        m.submodules.body = body = RegionHardware(loop.body, around)
        group = around.group_limit if loop.whole_groups else None
        header = around.add(m, "header", Header, loop.threads, loop.slots, group)
        head, tail = body.pipelines[0], body.pipelines[-1]

        head.wait_for(header.valid)
        head.give([loop.first], 0, header.first)
        head.give(loop.arrivals, 0, self._requests.payload)
        m.d.comb += [
            header.size.eq(around.group_size),
            header.start.eq(head.start),
            self._requests.ready.eq(head.start & header.first),
        ]
        traffic = around.probes.traffic[loop.op]
        m.d.comb += [
            traffic.offered.eq(self._requests.valid),
            traffic.enters.eq(self._requests.ready),
            traffic.busy.eq(head.start),
            traffic.leaves.eq(header.decided),
        ]
        for pipeline in body.pipelines:
            for op, stage in pipeline.cluster.stages.items():
                if op.opcode == "decide":
                    leaves = ~pipeline.at(loop.op.again, stage)
                    m.d.comb += header.decided.eq(pipeline.passes(stage) & leaves)
        for index, edge in enumerate(loop.back_edges):
            self._back_edge(m, f"back_edge{index}", edge, body.pipelines)

        last = tail.cluster.latency
        leaves = ~tail.at(loop.op.again, last)
        if not (loop.slot and loop.exit_slot):
            exits = around.fifo(m, "exits", loop.exit)
            tail.write(exits, loop.exit.values, leaves)
            m.d.comb += header.waiting.eq(self._requests.valid)
        else:
            exits = around.add(m, "exits", ReorderBuffer, loop.exit.width, loop.slots)
            head.give([loop.slot], 0, header.slot)
            m.d.comb += [
                header.waiting.eq(self._requests.valid & exits.ready),
                header.freed.eq(exits.freed),
                exits.fill.eq(tail.passes(last) & leaves),
                exits.slot.eq(tail.at(loop.exit_slot, last)),
                exits.data.eq(tail.together(loop.exit.values, last)),
            ]
        wiring.connect(m, exits.output, wiring.flipped(self.answers))
        return m

    def _back_edge(
        self, m: Module, name: str, edge: model.BackEdge, pipelines: list[Pipeline]
    ) -> None:
        loop, reader, writer = self._loop, pipelines[edge.reader], pipelines[edge.writer]
        word = Const.cast(Cat(Const(each.bits, each.type.width) for each in edge.presets))
        shape = edge.width, loop.threads, edge.distance, word.value if edge.presets else None
        queue, always = self._around.add(m, name, BackEdge, *shape), edge.takes_every_token

        def goes_on(stage: int) -> Bits:
            return writer.passes(stage) & (1 if always else writer.at(loop.op.again, stage))

        def resumes(stage: int) -> Bits:
            return reader.passes(stage) & (1 if always else ~reader.at(loop.first, stage))

        reader.wait_for(queue.available if always else reader.at(loop.first, 0) | queue.available)
        reader.give(edge.received, edge.read_stage, queue.output)
        m.d.comb += [
            queue.notice.eq(goes_on(edge.notice_stage)),
            queue.write.eq(goes_on(edge.write_stage)),
            queue.input.eq(writer.together(edge.sent, edge.write_stage)),
            queue.claim.eq(resumes(0)),
            queue.read.eq(resumes(edge.read_stage)),
        ]
        if edge.presets:
            m.d.comb += queue.last.eq(~writer.at(loop.op.again, edge.write_stage))


def _forward(m: Module, source: Any, sink: Any) -> None:
    """Join two streams. The sink may take fewer bits."""
    m.d.comb += [sink.valid.eq(source.valid), source.ready.eq(sink.ready)]
    m.d.comb += sink.payload.eq(source.payload)
