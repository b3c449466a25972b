"""Marks: a bit for each granule of a line, which says that it has been stored."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.memory.logic import delayed, delayed_by, named, placed, ram
from clweave.hls.network.ports import Ring

_STAGES = 4


def update_layout(ring: Ring) -> data.StructLayout:
    """All marks of a slot after an access."""
    return data.StructLayout({"valid": 1, "slot": range(ring.slots), "marks": ring.marks})


def keep_marks(m: Module, ring: Ring, update: Any) -> Any:
    """The read port of a RAM with each slot's last `update`."""
    m.submodules.marks = marks = ram(ring.marks, ring.slots, block=ring.window > 1)
    write = marks.write_port()
    m.d.comb += [write.en.eq(update.valid), write.addr.eq(update.slot), write.data.eq(update.marks)]
    return marks.read_port()


class LineMarks(wiring.Component):
    """Reads, adds to and rewrites a slot's marks, for one access a cycle. Writing single bits
    would take a block RAM for every four.

    | stage | |
    |---|---|
    | 0 | a `valid` access names its `slot`, which is `fresh` if it has just got another line |
    | 2 | `earlier` has the line's marks; it may lack those of the four accesses ahead |
    | 3 | the access adds the marks that are `changed` |
    | 4 | `update` has them all |
    """

    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        super().__init__(
            {
                "valid": In(1),
                "fresh": In(1),
                "slot": In(range(ring.slots)),
                "earlier": Out(ring.marks),
                "changed": In(ring.marks),
                "update": Out(update_layout(ring)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, update = Module(), self.update
        read = keep_marks(m, self._ring, update)
        # The accesses ahead, in the order in which they pass through `update`.
        ahead = [(self.valid, self.fresh, self.slot)]
        for stage in range(1, _STAGES + 1):
            valid, fresh, slot = ahead[0]
            valid = delayed(m, valid, f"valid{stage}", reset=True)
            fresh, slot = delayed(m, fresh, f"fresh{stage}"), delayed(m, slot, f"slot{stage}")
            ahead.insert(0, (valid, fresh, slot))
        valids, freshes, slots = zip(*ahead[:_STAGES], strict=True)
        same = named(m, Cat(valids) & Cat(slot == self.slot for slot in slots), "same0")
        # The RAM's marks for a slot that has only just been opened are those of its last line.
        stale = delayed_by(m, self.fresh | (same & Cat(freshes)).any(), 2, "stale")
        m.d.comb += [
            read.addr.eq(self.slot),
            self.earlier.eq(Mux(stale, 0, delayed(m, read.data, "in_ram"))),
        ]
        marks: Any = 0
        for stage, added in enumerate((0, 0, self.earlier, self.changed), start=1):
            marks = delayed(m, marks | added | Mux(same[0], update.marks, 0), f"marks{stage}")
            if stage < _STAGES:
                same = delayed(m, same[1:], f"same{stage}")
        m.d.comb += [update.valid.eq(valids[0]), update.slot.eq(slots[0]), update.marks.eq(marks)]
        return m


def mark_stores(m: Module, ring: Ring, writer: Any, close: Value) -> None:
    """Give a `LineWriter` the marks of its stores, and each `close` once they are complete."""
    store = writer.store
    changed = placed(store.strobe, store.offset)
    if ring.window == 1:
        # With one open line a register can gather the marks.
        update = Signal(update_layout(ring), reset_less=True)
        m.d.sync += [
            update.valid.eq(store.strobe.any()),
            update.slot.eq(store.slot),
            update.marks.eq(Mux(store.fresh, 0, update.marks) | changed),
        ]
    else:
        m.submodules.line_marks = marks = LineMarks(ring)
        strobe = delayed_by(m, store.strobe, _STAGES - 1, "marking")
        offset = delayed_by(m, store.offset, _STAGES - 1, "marked_offset")
        m.d.comb += [
            marks.valid.eq(store.strobe.any() | store.fresh),
            marks.fresh.eq(store.fresh),
            marks.slot.eq(store.slot),
            marks.changed.eq(placed(strobe, offset)),
        ]
        update, close = marks.update, delayed_by(m, close, _STAGES, "closed", reset=True)
    m.d.comb += [writer.update.eq(update), writer.close.eq(close)]
