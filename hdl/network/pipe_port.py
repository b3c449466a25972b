"""Joins a kernel's transfers to its streams of packets, in the order of the source."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import wiring

from clweave.hdl.debug.probes import Probes
from clweave.hdl.fifo import Fifo
from clweave.hdl.library import Library
from clweave.hdl.memory.logic import named, one_hot_select
from clweave.hdl.network.calls import Call
from clweave.hls.ir.nodes import Op
from clweave.hls.manifest import PipeEnd
from clweave.hls.network.model import Design
from clweave.hls.network.queues import LEAST_DEPTH, fifo_latency
from clweave.hls.pipework import MOST_SKIPPED, split_by_body


class PipeEnds(Elaboratable):
    """Drives the members that `datapath` has for its pipes."""

    def __init__(
        self, design: Design, datapath: Any, probes: Probes, halted: Value, library: Library
    ) -> None:
        self._design, self._datapath, self._probes = design, datapath, probes
        self._halted, self._library = halted, library

    def elaborate(self, platform: Any) -> Module:
        m, design, probes = Module(), self._design, self._probes
        blocked: dict[Op, Signal] = {}
        streams = {end: getattr(self._datapath, f"pipe{n}") for n, end in enumerate(design.ends)}
        written = {end.name: packets for end, packets in streams.items() if end.writes}
        for index, (end, ops) in enumerate(design.ends.items()):
            own = split_by_body(design.kernel.body, ops)
            calls = [[probes.calls[op] for op in body] for body in own]
            paused = self._halted
            if not end.writes and end.name in written and not all(op.attr.blocking for op in ops):
                paused |= _on_its_way(m, end, written[end.name])
            port = PipePort(calls, streams[end], paused, self._library)
            m.submodules[f"end{index}"] = port
            blocked |= port.blocked
        waits = (ops for ops in design.instruments.sites.values() if ops and ops[0] in blocked)
        m.d.comb += self._datapath.waiting.eq(
            Cat(Cat(map(blocked.get, ops)).any() for ops in waits)
        )
        # Even a loop that is switched off makes one pass.
        goes_on = (probes.traffic[loop] for loop in probes.within_idling)
        moves = Cat(probes.moves.values(), (each.busy & ~each.enters for each in goes_on))
        m.d.sync += self._datapath.moves.eq(moves.any())
        return m


def _on_its_way(m: Module, end: PipeEnd, writer: Any) -> Value:
    """Whether the kernel has put a packet into its own FIFO that cannot be read yet."""
    recent = Signal(fifo_latency(end.depth, 8 * end.size) - 1)
    m.d.sync += recent.eq(Cat(writer.valid & writer.ready, recent))
    return recent.any()


class PipePort(Elaboratable):
    """`port` is a stream of packets. Each of `bodies` has the calls of one region.

    1. A token's calls take their turns before the next token's. A call that is switched off takes
       no cycle, if its region has at most `MOST_SKIPPED`.
    2. The kernel must keep two regions from using the port at once.
    3. An answer comes a cycle after its turn. `blocked` says of each call that its last try failed.
    """

    def __init__(
        self, bodies: Sequence[Sequence[Call]], port: Any, halted: Value, library: Library
    ) -> None:
        self._bodies, self._port, self._halted, self._library = bodies, port, halted, library
        self.blocked = {call.op: Signal(name="blocked") for calls in bodies for call in calls}

    def elaborate(self, platform: Any) -> Module:
        m, port = Module(), self._port
        writes = self._bodies[0][0].op.opcode == "push"
        possible = port.ready if writes else port.valid
        tries = [pair for calls in self._bodies for pair in self._take_turns(m, calls, possible)]
        m.d.comb += (port.valid if writes else port.ready).eq(Cat(flag for flag, _ in tries).any())
        if writes:
            packets = [(flag, _packet(call)) for flag, call in tries]
            m.d.comb += port.payload.eq(one_hot_select(packets) if tries[1:] else packets[0][1])
        return m

    def _take_turns(
        self, m: Module, calls: Sequence[Call], possible: Value
    ) -> list[tuple[Value, Call]]:
        """Return when each call tries the port."""
        turn = Signal(len(calls), init=1) if calls[1:] else Const(1)
        tries, passed, used = [], Const(0), Const(0)
        reached, served = [], []
        for own, call in zip(turn, calls, strict=True):
            answers = self._answers(m, call, possible)
            reached.append(own | passed)
            acts = named(
                m, reached[-1] & call.operands.valid & answers.room & ~self._halted, "acts"
            )
            tries.append(named(m, acts & call.enabled & ~used, "tries"))
            goes = tries[-1] & (possible | (not call.op.attr.blocking))
            served.append(named(m, goes | acts & ~call.enabled, "served"))
            m.d.comb += [call.operands.ready.eq(served[-1]), answers.force.eq(served[-1])]
            with m.If(acts):
                m.d.sync += self.blocked[call.op].eq(tries[-1] & ~possible)
            if len(calls) <= MOST_SKIPPED:
                passed, used = served[-1], used | tries[-1]
        if calls[1:]:
            waiting = (Cat(reached) | Cat(served) << 1) & ~Cat(served)
            m.d.sync += turn.eq(waiting | served[-1])
        return list(zip(tries, calls, strict=True))

    def _answers(self, m: Module, call: Call, possible: Value) -> Any:
        shape = len(call.results.payload), LEAST_DEPTH
        answers = self._library.instantiate("fifo", shape, partial(Fifo, *shape))
        m.submodules += answers
        wiring.connect(m, answers.output, wiring.flipped(call.results))
        success, values = possible & call.enabled, []
        if call.op.opcode == "pop":
            packet = (
                self._port.payload if call.op.attr.blocking else Mux(success, self._port.payload, 0)
            )
            fields = zip(call.op.attr.offsets, call.op.results[1:], strict=False)
            values = [packet[8 * offset :][: result.type.width] for offset, result in fields]
        m.d.comb += answers.input.payload.eq(Cat(success, values))
        return answers


def _packet(call: Call) -> Value:
    """The first operand is the element, which is a constant here."""
    packet = Cat()
    for offset, value in sorted(
        zip(call.op.attr.offsets, call.values[1:], strict=True), key=lambda p: p[0]
    ):
        packet = Cat(packet, Const(0, 8 * offset - len(packet)), value)
    return packet
