"""Queues whose flags come straight from registers, which `amaranth.lib.fifo`'s do not."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from clweave.hls.network.queues import SLACK, fifo_latency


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
                self.count.eq(Mux(self.up, self.count + 1, self.count - 1)),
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

        tail, head = Signal(ceil_log2(self._depth)), Signal(ceil_log2(self._depth))
        if self._width:
            with m.If(write):
                m.d.sync += tail.eq(tail + 1)
            with m.If(read):
                m.d.sync += head.eq(head + 1)
        words = Words(m, self._width, self._depth)
        words.write(tail, self.input.payload, write)
        m.d.comb += read.eq(words.drain(head, stored.any, self.output))
        return m


class Words:
    """A RAM in module `m` of which no word is read in the cycle that it is written."""

    def __init__(self, m: Module, width: int, depth: int) -> None:
        self._m, self._width, self._depth = m, width, depth
        if width:
            memory = Memory(shape=width, depth=depth, init=[], attrs={"no_rw_check": 1})
            m.submodules.words = self._memory = memory

    def write(self, address: Value, data: Value, enable: Value) -> None:
        if self._width:
            port = self._memory.write_port()
            self._m.d.comb += [port.addr.eq(address), port.data.eq(data), port.en.eq(enable)]

    def read_now(self, address: Value) -> Value:
        if not self._width:
            return Const(0, 0)
        port = self._memory.read_port(domain="comb")
        self._m.d.comb += port.addr.eq(address)
        return port.data

    def read_registered(self, address: Value, enable: Value) -> Value:
        """The word two enabled cycles later. Block RAM is too slow to feed logic directly."""
        port = self._memory.read_port()
        held = Signal(self._width, reset_less=True)
        self._m.d.comb += [port.addr.eq(address), port.en.eq(enable)]
        with self._m.If(enable):
            self._m.d.sync += held.eq(port.data)
        return held

    def drain(self, address: Value, present: Value, output: Any) -> Value:
        """Offer the word at `address` on a stream if it is `present`; return when it is taken."""
        m = self._m
        if fifo_latency(self._depth, self._width) == 1:
            m.d.comb += [output.valid.eq(present), output.payload.eq(self.read_now(address))]
            return present & output.ready
        fetched, advance = Signal(), Signal()
        m.d.comb += [
            advance.eq(output.ready | ~output.valid),
            output.payload.eq(self.read_registered(address, advance)),
        ]
        with m.If(advance):
            m.d.sync += [fetched.eq(present), output.valid.eq(fetched)]
        return present & advance
