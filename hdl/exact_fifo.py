"""A FIFO for lean designs: it keeps no words in reserve, and needs no LUT RAM."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.memory.logic import named, ram


class ExactFifo(wiring.Component):
    """Takes `depth` words, a power of two, and has the ports of `clweave.hdl.fifo.Fifo`.

    1. A word may be sent with `force` in the cycle after one in which `room` was high.
    2. Of depth 1 it is a register, which passes a word every other cycle. Its `room` depends on
       this cycle's `force` and `output.ready`.
    3. A deeper one is a RAM that is read with a clock. It passes a word a cycle, after two.
    """

    forecast = None

    def __init__(self, width: int, depth: int) -> None:
        assert depth.bit_count() == 1, "the pointers wrap by overflowing"
        self._width, self._depth = width, depth
        super().__init__(
            {
                "input": In(stream.Signature(width)),
                "force": In(1),
                "room": Out(1),
                "output": Out(stream.Signature(width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        push = named(m, self.force | self.input.valid & self.input.ready, "push")
        stays = self.output.valid & ~self.output.ready
        if self._depth == 1:
            self._in_register(m, push, stays)
        else:
            self._in_ram(m, push, stays)
        return m

    def _in_register(self, m: Module, push: Value, stays: Value) -> None:
        word = Signal(self._width, reset_less=True)
        with m.If(push):
            m.d.sync += word.eq(self.input.payload)
        m.d.sync += self.output.valid.eq(push | stays)
        m.d.comb += [
            self.room.eq(~(push | stays)),
            self.input.ready.eq(~self.output.valid),
            self.output.payload.eq(word),
        ]

    def _in_ram(self, m: Module, push: Value, stays: Value) -> None:
        back, front = (Signal(range(self._depth), name=name) for name in ("back", "front"))
        stored = Signal(range(self._depth + 1))
        fetch = named(m, stored.any() & ~stays, "fetch")
        m.d.sync += [stored.eq(stored + push - fetch), self.output.valid.eq(fetch | stays)]
        # The RAM's output register holds a word, which makes up for the one that may still come.
        m.d.comb += [self.room.eq(~stored[-1] & ~stored[:-1].all()), self.input.ready.eq(self.room)]
        if not self._width:
            return
        m.submodules.words = words = ram(self._width, self._depth, block=False)
        writer, reader = words.write_port(), words.read_port()
        m.d.sync += [back.eq(back + push), front.eq(front + fetch)]
        m.d.comb += [
            writer.addr.eq(back),
            writer.data.eq(self.input.payload),
            writer.en.eq(push),
            reader.addr.eq(front),
            reader.en.eq(fetch),
            self.output.payload.eq(reader.data),
        ]
