"""Queues whose flags come straight from registers, which `amaranth.lib.fifo`'s do not."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from clweave.hls.network.queues import SHALLOW_DEPTH, SLACK


class Tally(wiring.Component):
    """Counts between 0 and `limit`; going past either is the user's fault.

    `count` and `any` (that it is not 0) are registers, so `up` and `down` may arrive late.
    """

    def __init__(self, limit: int, *, init: int = 0) -> None:
        self._limit = limit
        super().__init__(
            {
                "up": In(1),
                "down": In(1),
                "count": Out(range(limit + 1), init=init),
                "any": Out(1, init=init > 0),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        with m.If(self.up ^ self.down):
            m.d.sync += [
                self.count.eq(self.count + Mux(self.up, 1, -1)),
                self.any.eq(self.up | self.count[1:].any()),
            ]
        return m


class Fifo(wiring.Component):
    """A queue of `depth` words, a power of two of at least 8.

    `room` and `input.ready` are one register, which falls early: while it is high, this cycle's
    word and the next cycle's both fit. The second may be sent with `force`, whatever `room`
    says by then. At least `depth - SLACK` words are taken before it falls.

    Up to `SHALLOW_DEPTH` the output is read from LUT RAM and a word takes one cycle. A deeper
    queue may be block RAM; its output is a register and a word takes three.
    """

    def __init__(self, width: int, depth: int) -> None:
        assert depth >= 2 * SLACK and depth.bit_count() == 1
        self._width, self._depth = width, depth
        super().__init__(
            {
                "input": In(stream.Signature(width)),
                "force": In(1),
                "room": Out(1, init=1),
                "output": Out(stream.Signature(width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.stored = stored = Tally(self._depth)
        write, read = stored.up, stored.down
        m.d.comb += [
            write.eq(self.force | self.input.valid & self.room),
            self.input.ready.eq(self.room),
        ]
        m.d.sync += self.room.eq(stored.count < self._depth - SLACK)

        shallow = self._depth <= SHALLOW_DEPTH or self._width == 0
        if shallow:
            m.d.comb += [self.output.valid.eq(stored.any), read.eq(stored.any & self.output.ready)]
        if self._width == 0:
            return m

        m.submodules.words = words = Memory(shape=self._width, depth=self._depth, init=[])
        writer = words.write_port()
        reader = words.read_port(domain="comb" if shallow else "sync")
        tail, head = Signal(ceil_log2(self._depth)), Signal(ceil_log2(self._depth))
        m.d.comb += [
            writer.en.eq(write),
            writer.addr.eq(tail),
            writer.data.eq(self.input.payload),
            reader.addr.eq(head),
        ]
        with m.If(write):
            m.d.sync += tail.eq(tail + 1)
        with m.If(read):
            m.d.sync += head.eq(head + 1)
        if shallow:
            m.d.comb += self.output.payload.eq(reader.data)
            return m

        fetched, advance = Signal(), Signal()
        held = Signal(self._width, reset_less=True)
        m.d.comb += [
            advance.eq(self.output.ready | ~self.output.valid),
            read.eq(stored.any & advance),
            reader.en.eq(advance),
            self.output.payload.eq(held),
        ]
        with m.If(advance):
            m.d.sync += [
                fetched.eq(stored.any),
                self.output.valid.eq(fetched),
                held.eq(reader.data),
            ]
        return m
