"""The units that go one way: `stream` and `cache` load, `coalescer` and `combiner` store."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, wiring

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.directory import Directory, HashedDirectory, LastLine
from clweave.hdl.memory.lines import LineReader, LineWriter
from clweave.hdl.memory.links import unit_members
from clweave.hdl.memory.logic import delayed, named
from clweave.hdl.memory.marks import mark_stores
from clweave.hdl.memory.neighbours import NeighbourLoads
from clweave.hdl.memory.words import WordLoads, WordStores
from clweave.hls.network.ports import MemoryUnit, Ring, plan_ring
from clweave.hls.target import Target

IDLE_CYCLES = 64


def _directory(ring: Ring, note: Any) -> Directory:
    return LastLine(ring, note) if ring.window == 1 else HashedDirectory(ring, note, exact=False)


class LoadUnit(wiring.Component):
    """Looks lines up as requests come, and reads them once the tokens ahead have had theirs.

    A `stream` holds 64 requests, or 128 with long lines, and a `cache` 256. Neither sees the stores
    of this launch.
    """

    def __init__(self, unit: MemoryUnit, target: Target) -> None:
        self._unit, self._target = unit, target
        super().__init__(unit_members(unit, target.beat_bytes))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ring = plan_ring(self._unit, self._target)
        ports = self._unit.ports
        m.submodules.reader = reader = LineReader(ring)
        m.submodules.adapter = adapter = (
            NeighbourLoads(ports, ring, late=reader.latency)
            if self._unit.word
            else WordLoads(ports[0], self._target, chain=True, late=reader.latency)
        )
        m.submodules.directory = directory = _directory(ring, adapter.note)
        depth = 256 if ring.window > 1 else 64 << self._unit.long_lines
        m.submodules.tokens = tokens = Queue(
            directory.token.shape(), depth, reserve=directory.reserve
        )
        for index, port in enumerate(adapter.ports):
            wiring.connect(m, wiring.flipped(getattr(self, f"port{index}")), port)
        wiring.connect(m, adapter.words, directory.request)
        wiring.connect(m, reader.link, wiring.flipped(self.read))

        token = tokens.head.payload
        served = named(m, tokens.head.valid & tokens.head.ready, "served")
        m.d.comb += [
            tokens.push.eq(directory.issue),
            tokens.entry.eq(directory.token),
            directory.room.eq(tokens.room),
            reader.miss.eq(directory.token.miss),
            reader.line.eq(directory.line),
            tokens.head.ready.eq(adapter.answers.ready & (~token.miss | reader.arrived)),
            reader.claim.eq(served & token.miss),
            reader.slot.eq(token.slot),
            reader.offset.eq(token.offset),
            self.busy.eq(adapter.busy | directory.searching | reader.busy),
        ]
        m.d.sync += directory.retire.eq(served & token.close)
        note = token.note
        for stage in range(reader.latency):
            served = delayed(m, served, f"served{stage}", reset=True)
            note = delayed(m, note, f"note{stage}")
        m.d.comb += [
            adapter.answers.valid.eq(served),
            adapter.answers.payload.data.eq(reader.word),
            adapter.answers.payload.note.eq(note),
        ]
        return m


class StoreUnit(wiring.Component):
    """Gathers stores in lines. It answers a cycle after a request, long before it writes.

    Open lines are written on `flush`, and after `IDLE_CYCLES` without a store.
    """

    def __init__(self, unit: MemoryUnit, target: Target) -> None:
        self._unit, self._target = unit, target
        super().__init__(unit_members(unit, target.beat_bytes))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ring = plan_ring(self._unit, self._target)
        m.submodules.adapter = adapter = WordStores(
            self._unit.ports[0], self._target, granule=ring.granule, chain=True
        )
        words = adapter.words
        note = data.StructLayout({"strobe": len(words.payload.strobe), "data": 8 * ring.word})
        m.submodules.directory = directory = _directory(ring, note)
        m.submodules.writer = writer = LineWriter(ring)
        wiring.connect(m, wiring.flipped(self.port0), adapter.port)
        wiring.connect(m, writer.link, wiring.flipped(self.write))

        request, token = directory.request, directory.token
        m.d.comb += [
            request.valid.eq(words.valid),
            request.payload.enable.eq(1),
            request.payload.address.eq(words.payload.address),
            request.payload.note.strobe.eq(words.payload.strobe),
            request.payload.note.data.eq(words.payload.data),
            words.ready.eq(request.ready),
            self.busy.eq(adapter.busy | directory.searching | directory.holding),
        ]
        m.d.sync += [
            writer.miss.eq(token.miss),
            directory.retire.eq(writer.sent),
            writer.line.eq(directory.line),
            writer.store.fresh.eq(token.miss),
            writer.store.slot.eq(token.slot),
            writer.store.offset.eq(token.offset),
            writer.store.strobe.eq(Mux(token.valid, token.note.strobe, 0)),
            writer.store.data.eq(token.note.data),
        ]
        mark_stores(m, ring, writer, delayed(m, token.close, "closing", reset=True))

        waited = Signal(range(IDLE_CYCLES + 1))
        expired = waited[-1]
        with m.If(delayed(m, words.valid, "wanted")):
            m.d.sync += waited.eq(0)
        with m.Elif(~expired):
            m.d.sync += waited.eq(waited + 1)
        m.d.sync += directory.evict.eq(self.flush | expired & ~directory.searching)
        return m
