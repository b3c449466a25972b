"""The unit for one word of global memory, such as a counter or a lock."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.atomics import operate
from clweave.hdl.memory.links import respond, unit_members
from clweave.hdl.memory.logic import delayed, named, one_hot_select, placed
from clweave.hls.network.ports import MemoryUnit
from clweave.hls.target import ADDRESS_BITS, Target


class CellUnit(wiring.Component):
    """Keeps the word in a register, and carries out one access a cycle. Latency 2.

    The first enabled request gives the address, and waits until the word has been fetched. It is
    written back on `flush`, if it was stored.
    """

    def __init__(self, unit: MemoryUnit, target: Target) -> None:
        self._ports, self._beat = unit.ports, target.beat_bytes
        self._size = unit.ports[0].size
        # The bytes of the word that one beat holds.
        self._piece = min(self._size, self._beat)
        super().__init__(unit_members(unit, target.beat_bytes))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reads, writes = (name in self.signature.members for name in ("read", "write"))
        word = Signal(8 * self._size, reset_less=True)
        address = Signal(ADDRESS_BITS, reset_less=True)
        present, named_yet = Signal(init=not reads), Signal()
        arbiter = self._accept(m, word, present)

        def field(name: str) -> Value:
            """Of the request that has its turn, if that has one."""
            payloads = (getattr(self, f"port{n}").request.payload for n in range(len(self._ports)))
            pairs = zip(arbiter.grant, payloads, strict=True)
            found = [(turn, each[name]) for turn, each in pairs if name in each.shape().members]
            return one_hot_select(found) if len(found) > 1 else found[0][1]

        wanted = named(m, arbiter.requests & arbiter.grant, "wanted")
        with m.If(~named_yet):
            m.d.sync += [named_yet.eq(wanted.any()), address.eq(field("address"))]
        busy = []
        if writes:
            active = delayed(m, wanted & present.replicate(len(wanted)), "active", reset=True)
            storing = Cat(on for on, p in zip(active, self._ports, strict=True) if p.kind != "load")
            operand = expected = delayed(m, field("data"), "operand")
            if any(port.atomic == "cmpxchg" for port in self._ports):
                expected = delayed(m, field("expected"), "expected")
            stores, new = operate(m, self._ports, active, word, operand, expected, storing.any())
            dirty = self._write_back(m, word, address, ~storing.any())
            with m.If(stores):
                m.d.sync += [word.eq(new), dirty.eq(1)]
            busy += [storing, dirty, self.write.burst.valid]
        if reads:
            self._fetch(m, word, address, present, wanted.any() & ~named_yet)
            busy.append(self.read.burst.valid)
        m.d.comb += self.busy.eq(Cat(busy).any())
        return m

    def _accept(self, m: Module, word: Value, present: Value) -> Arbiter:
        """Lets enabled requests take turns, and answers each with the word that it finds."""
        m.submodules.arbiter = arbiter = Arbiter(len(self._ports))
        m.d.comb += arbiter.ready.eq(present)
        for index in range(len(self._ports)):
            port = getattr(self, f"port{index}")
            request, responses = port.request, Queue(len(port.response.payload), 4, reserve=1)
            m.submodules[f"responses{index}"] = responses
            respond(m, port, responses)
            served = arbiter.grant[index] & present
            m.d.comb += [
                arbiter.requests[index].eq(request.valid & request.payload.enable & responses.room),
                request.ready.eq(responses.room & (served | ~request.payload.enable)),
                responses.entry.eq(word),
            ]
            m.d.sync += responses.push.eq(request.valid & request.ready)
        return arbiter

    def _lane(self, address: Value) -> Value:
        return address[exact_log2(self._piece) : exact_log2(self._beat)]

    def _offer(self, m: Module, burst: Any, address: Value, start: Value) -> None:
        low = exact_log2(max(self._size, self._beat))
        m.d.comb += [
            burst.payload.address.eq(Cat(Const(0, low), address[low:])),
            burst.payload.length.eq(self._size // self._piece - 1),
        ]
        m.d.sync += burst.valid.eq(start | burst.valid & ~burst.ready)

    def _fetch(self, m: Module, word: Signal, address: Value, present: Signal, ask: Value) -> None:
        link, lane, bits = self.read, self._lane(address), 8 * self._piece
        self._offer(m, link.burst, address, ask)
        fetched = Signal.like(word, name="fetched")
        with m.If(link.valid):
            piece = link.data.word_select(lane if len(lane) else 0, bits)
            m.d.sync += fetched.eq(Cat(fetched[bits:], piece))
        with m.If(delayed(m, link.valid & link.last, "arrived", reset=True)):
            m.d.sync += [word.eq(fetched), present.eq(1)]

    def _write_back(self, m: Module, word: Value, address: Value, settled: Value) -> Signal:
        """Gives the flag that says that the word has to be written."""
        link, dirty = self.write, Signal()
        start = named(m, self.flush & dirty & settled, "write_back")
        self._offer(m, link.burst, address, start)
        with m.If(start):
            m.d.sync += dirty.eq(0)
        if self._size > self._beat:
            with m.If(link.fetch):
                word = word.word_select(delayed(m, link.last, "upper"), 8 * self._piece)
        m.d.comb += [
            link.data.eq(word.replicate(self._beat // self._piece)),
            link.strobe.eq(placed(Const(1).replicate(self._piece), self._lane(address))),
        ]
        return dirty
