"""Lets the threads of a loop leave in the order they entered."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from clweave.hdl.fifo import Words

_ROWS = 16


class ReorderBuffer(wiring.Component):
    """`slots` words, a power of two, that are filled in any order and read in turn.

    Slots are numbered in turn from 0, with one more bit that counts the rounds. The user keeps
    at most `slots` outstanding, and learns from `freed` of each that is read. Nothing may be
    filled until `ready`, 17 cycles after reset.
    """

    def __init__(self, width: int, slots: int) -> None:
        assert slots >= 2 * _ROWS and slots.bit_count() == 1
        self._width, self._slots = width, slots
        super().__init__(
            {
                "ready": Out(1),
                "fill": In(1),
                "slot": In(slots.bit_length()),
                "data": In(width),
                "freed": Out(1),
                "output": Out(stream.Signature(width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        head = Signal.like(self.slot)
        with m.If(self.freed):
            m.d.sync += head.eq(head + 1)

        # The round in which each slot was last filled, in wide rows so that it clears quickly.
        columns, row_bits = self._slots // _ROWS, _ROWS.bit_length() - 1
        m.submodules.rounds = rounds = Memory(shape=columns, depth=_ROWS, init=[])
        marker, checker = rounds.write_port(granularity=1), rounds.read_port(domain="comb")
        row = Signal(row_bits, reset_less=True)
        marks, mark = Signal(columns, reset_less=True), Signal(reset_less=True)
        cleared, clearing = Signal(row_bits), Signal(init=1)
        with m.If(clearing):
            m.d.sync += [cleared.eq(cleared + 1), clearing.eq(~cleared.all())]
        chosen = Cat(self.slot[row_bits:-1] == column for column in range(columns))
        m.d.sync += [
            self.ready.eq(~clearing),
            row.eq(Mux(clearing, cleared, self.slot)),
            marks.eq(Mux(clearing, -1, Mux(self.fill, chosen, 0))),
            mark.eq(clearing | self.slot[-1]),
        ]
        m.d.comb += [
            marker.addr.eq(row),
            marker.en.eq(marks),
            marker.data.eq(mark.replicate(columns)),
            checker.addr.eq(head),
        ]
        filled = Signal()
        m.d.comb += filled.eq(
            self.ready & (checker.data.bit_select(head[row_bits:-1], 1) == head[-1])
        )

        words = Words(m, self._width, self._slots)
        words.write(self.slot[:-1], self.data, self.fill)
        m.d.comb += self.freed.eq(words.drain(head[:-1], filled, self.output))
        return m
