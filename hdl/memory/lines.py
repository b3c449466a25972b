"""The data of a ring: lines that are read from memory, and lines that are written to it."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Queue, Tally
from clweave.hdl.memory.directory import line_bits
from clweave.hdl.memory.links import read_link, write_link
from clweave.hdl.memory.logic import delayed, named, placed, ram, spread
from clweave.hdl.memory.marks import keep_marks, update_layout
from clweave.hls.network.ports import Ring


def _split(index: Value, per_row: int) -> tuple[Value, Value]:
    """The place within its row, and the row, of item `index`."""
    return index[: exact_log2(per_row)], index[exact_log2(per_row) :]


class LineReader(wiring.Component):
    """Fills the slots of a ring in order, one for each `miss`, and reads any word of them.

    `arrived` says that a line has come for which `claim` has not been raised yet. `word` follows
    `slot` and `offset` after `latency` cycles.
    """

    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        self.latency = 1 if ring.fits_lut_ram else 2
        super().__init__(
            {
                "link": Out(read_link(ring.beat)),
                "miss": In(1),
                "line": In(line_bits(ring)),
                "arrived": Out(1),
                "claim": In(1),
                "slot": In(range(ring.slots)),
                "offset": In(range(ring.line // ring.word)),
                "word": Out(8 * ring.word),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ring, link = self._ring, self.link
        m.submodules.misses = misses = Queue(len(self.line), ring.slots)
        m.submodules.unclaimed = unclaimed = Tally(ring.slots)
        m.d.comb += [
            misses.push.eq(self.miss),
            misses.entry.eq(self.line),
            misses.head.ready.eq(link.burst.ready),
            link.burst.valid.eq(misses.head.valid),
            link.burst.payload.address.eq(misses.head.payload << exact_log2(ring.line)),
            link.burst.payload.length.eq(ring.line // ring.beat - 1),
            unclaimed.up.eq(link.valid & link.last),
            unclaimed.down.eq(self.claim),
            self.arrived.eq(unclaimed.any),
            self.busy.eq(misses.occupied),
        ]

        m.submodules.rows = rows = ram(8 * ring.row, ring.rows, block=self.latency > 1)
        write, read = rows.write_port(granularity=8 * ring.beat), rows.read_port()
        beat = Signal(range(ring.slots * ring.line // ring.beat))
        with m.If(link.valid):
            m.d.sync += beat.eq(beat + 1)
        beat_lane, beat_row = _split(beat, ring.row // ring.beat)
        lane, row = _split(Cat(self.offset, self.slot), ring.row // ring.word)
        m.d.comb += [
            write.addr.eq(beat_row),
            write.data.eq(link.data.replicate(ring.row // ring.beat)),
            write.en.eq(placed(link.valid, beat_lane)),
            read.addr.eq(row),
        ]
        contents = read.data if self.latency == 1 else delayed(m, read.data, "contents")
        if len(lane):
            for stage in range(self.latency):
                lane = delayed(m, lane, f"lane{stage}")
            contents = contents.word_select(lane, 8 * ring.word)
        m.d.comb += self.word.eq(contents)
        return m


def store_layout(ring: Ring) -> data.StructLayout:
    """The granules of one word that change. A `fresh` slot has no others that were stored."""
    return data.StructLayout(
        {
            "fresh": 1,
            "slot": range(ring.slots),
            "offset": range(ring.line // ring.word),
            "strobe": ring.word // ring.granule,
            "data": 8 * ring.word,
        }
    )


class LineWriter(wiring.Component):
    """Gathers a `store` each cycle, and writes out the oldest slot for each `close`.

    Slots get their addresses in order, one for each `miss`, and their marks by `update`. A burst
    runs from the first to the last beat that has a stored byte; a slot with none is `skipped`. At
    most one slot leaves in two cycles, and it is no longer needed once it is `sent`.
    """

    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        super().__init__(
            {
                "link": Out(write_link(ring.beat)),
                "miss": In(1),
                "line": In(line_bits(ring)),
                "store": In(store_layout(ring)),
                "update": In(update_layout(ring)),
                "close": In(1),
                "skipped": Out(1),
                "sent": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ring, link = self._ring, self.link
        m.submodules.addresses = addresses = Queue(len(self.line), ring.slots)
        m.submodules.closed = closed = Tally(ring.slots)
        marks = keep_marks(m, ring, self.update)
        m.d.comb += [
            addresses.push.eq(self.miss),
            addresses.entry.eq(self.line),
            closed.up.eq(self.close),
        ]

        # A closed slot's marks are read, then examined, then offered, then fetched by the master.
        is_read, is_examined, is_offered = Signal(), Signal(), Signal()
        slot = Signal(range(ring.slots))
        examine = named(m, is_read & ~is_examined, "examine")
        offer = named(m, is_examined & ~is_offered & addresses.head.valid, "offer")
        m.d.comb += [
            marks.addr.eq(slot),
            marks.en.eq(~is_read),
            closed.down.eq(closed.any & ~is_read),
            addresses.head.ready.eq(offer),
        ]
        m.d.sync += [
            is_read.eq(closed.down | is_read & ~examine),
            is_examined.eq(examine | is_examined & ~offer),
            is_offered.eq(offer | link.burst.valid & ~link.burst.ready),
        ]
        with m.If(examine):
            m.d.sync += slot.eq(slot + 1)
            examined_slot = delayed(m, slot, "examined_slot")
            examined = delayed(m, marks.data, "examined")

        beats = ring.line // ring.beat
        per_beat = max(1, ring.beat // ring.granule)
        examined = spread(examined, max(1, ring.granule // ring.beat))
        touched = named(
            m, Cat(examined.word_select(i, per_beat).any() for i in range(beats)), "touched"
        )
        first, last = Signal(range(beats)), Signal(range(beats))
        for index in range(1, beats):
            with m.If(touched[index]):
                m.d.comb += last.eq(index)
            with m.If(~touched[:index].any()):
                m.d.comb += first.eq(index)
        with m.If(offer):
            address = Cat(Const(0, exact_log2(ring.beat)), first, addresses.head.payload)
            m.d.sync += [
                link.burst.payload.address.eq(address),
                link.burst.payload.length.eq((last - first)[: len(first)]),
                link.burst.valid.eq(touched.any()),
            ]
            start = delayed(m, Cat(first, examined_slot), "start")
            offered = delayed(m, examined, "offered")
        with m.Elif(link.burst.ready):
            m.d.sync += link.burst.valid.eq(0)
        m.d.comb += [
            self.skipped.eq(is_offered & ~link.burst.valid),
            self.sent.eq(link.fetch & link.last),
        ]
        self._serve_beats(m, start, offered, per_beat)
        return m

    def _serve_beats(self, m: Module, start: Value, offered: Value, per_beat: int) -> None:
        ring, link, store = self._ring, self.link, self.store
        m.submodules.rows = rows = ram(8 * ring.row, ring.rows, block=not ring.fits_lut_ram)
        write, read = rows.write_port(granularity=8 * ring.granule), rows.read_port()
        lane, row = _split(Cat(store.offset, store.slot), ring.row // ring.word)
        m.d.comb += [
            write.addr.eq(row),
            write.data.eq(store.data.replicate(ring.row // ring.word)),
            write.en.eq(placed(store.strobe, lane)),
        ]

        beat = Signal.like(start, reset_less=True)
        marks = Signal.like(offered, reset_less=True)
        in_line = beat[: exact_log2(ring.line // ring.beat)]
        with m.If(link.burst.ready):
            m.d.sync += [beat.eq(start), marks.eq(offered)]
        with m.Elif(link.fetch):
            m.d.sync += in_line.eq(in_line + 1)
        beat_lane, beat_row = _split(beat, ring.row // ring.beat)
        with m.If(link.fetch):
            strobe = delayed(m, marks.word_select(in_line, per_beat), "strobe")
            half = delayed(m, beat_lane, "half") if len(beat_lane) else 0
        m.d.comb += [
            read.addr.eq(beat_row),
            read.en.eq(link.fetch),
            link.data.eq(read.data.word_select(half, 8 * ring.beat)),
            link.strobe.eq(spread(strobe, ring.beat // per_beat)),
        ]
