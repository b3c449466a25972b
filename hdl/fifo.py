"""Queues whose flags come straight from registers, which `amaranth.lib.fifo`'s do not."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from clweave.hls.network.queues import SLACK, fifo_latency

# That a stream is sure to be valid in the next cycle: if its word is `kept` in this one, and if it
# is `taken`. A reader that goes by this can drive `ready` from a register.
FORECAST = data.StructLayout({"kept": 1, "taken": 1})


class Tally(wiring.Component):
    """Counts between 0 and `limit`; going past either is the user's fault.

    `count`, `any` (that it is not 0) and `room` (that it is more than `reserve` below the limit)
    are registers, so `up` and `down` may arrive late.
    """

    def __init__(self, limit: int, *, init: int = 0, reserve: int = 0) -> None:
        self._full = limit - reserve
        super().__init__(
            {
                "up": In(1),
                "down": In(1),
                "count": Out(range(limit + 1), init=init),
                "any": Out(1, init=init > 0),
                "room": Out(1, init=init < self._full),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        with m.If(self.up ^ self.down):
            m.d.sync += [
                self.count.eq(Mux(self.up, self.count + 1, self.count - 1)),
                self.any.eq(self.up | self.count[1:].any()),
            ]
            with m.If(Mux(self.up, self.count == self._full - 1, self.count == self._full)):
                m.d.sync += self.room.eq(self.down)
        return m


class Queue(wiring.Component):
    """A queue that takes every `push`: after `room` falls, `reserve` more may still come.

    Up to `SHALLOW_DEPTH` the `head` is read from LUT RAM and an entry takes one cycle. A deeper
    queue may be block RAM; its head is a register and an entry takes three. With `bypass` it takes
    one if the queue is empty, and else four. `stored` counts the entries in the RAM. `occupied`
    says that there is one anywhere, and is exact only for a shallow queue or with `bypass`.
    The `forecast` of the head leaves out this cycle's `push`.
    """

    def __init__(self, shape: Any, depth: int, *, reserve: int = 0, bypass: bool = True) -> None:
        assert depth.bit_count() == 1, "the pointers wrap by overflowing"
        self._width, self._depth = Shape.cast(shape).width, depth
        self._reserve, self._bypass = reserve, bypass
        super().__init__(
            {
                "push": In(1),
                "entry": In(shape),
                "room": Out(1),
                "head": Out(stream.Signature(shape)),
                "stored": Out(range(depth + 1)),
                "occupied": Out(1),
                "forecast": Out(FORECAST),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.stored = stored = Tally(self._depth, reserve=self._reserve)
        back, front = (Signal(range(self._depth), name=name) for name in ("back", "front"))
        for pointer, step in ((back, stored.up), (front, stored.down)) if self._width else ():
            with m.If(step):
                m.d.sync += pointer.eq(pointer + 1)
        words = Words(m, self._width, self._depth)
        words.write(back, Value.cast(self.entry), self.push)
        deep = fifo_latency(self._depth, self._width) > 1
        follows = Signal() if deep else stored.count[1:].any()
        m.d.comb += self.forecast.eq(Cat(self.head.valid | follows, follows))
        if deep and self._bypass:
            self._drain_or_bypass(m, words, front, stored, follows)
        else:
            taken = words.drain(front, stored.any, self.head, fetched=follows)
            m.d.comb += [stored.up.eq(self.push), stored.down.eq(taken)]
            m.d.comb += self.occupied.eq(stored.any)
        m.d.comb += [self.room.eq(stored.room), self.stored.eq(stored.count)]
        return m

    def _drain_or_bypass(
        self, m: Module, words: Words, front: Value, stored: Tally, fetched: Value
    ) -> None:
        reading, advance, reads = Signal(), Signal(), Signal()
        head, word = Signal(self._width, reset_less=True), words.read_registered(front, reads)
        behind = stored.any | reading | fetched
        bypass = self.push & ~behind & advance
        m.d.comb += [
            advance.eq(~self.head.valid | self.head.ready),
            reads.eq(~fetched | advance),
            stored.up.eq(self.push & ~bypass),
            stored.down.eq(stored.any & reads),
            Value.cast(self.head.payload).eq(head),
            self.occupied.eq(behind | self.head.valid),
        ]
        with m.If(reads):
            m.d.sync += [reading.eq(stored.any), fetched.eq(reading)]
        with m.If(advance):
            m.d.sync += self.head.valid.eq(fetched | bypass)
            # Only real entries, so that a RAM not yet read cannot show as X in simulation.
            with m.If(fetched | self.push):
                m.d.sync += head.eq(Mux(fetched, word, self.entry))


class Fifo(wiring.Component):
    """A `Queue` without a bypass between two streams. `depth` is at least 8.

    `room` and `input.ready` are one register, which falls early: while it is high, this cycle's
    word and the next cycle's both fit. The second may be sent with `force`, whatever `room`
    says by then. At least `depth - SLACK` words are taken before it falls.
    """

    def __init__(self, width: int, depth: int) -> None:
        assert depth >= 2 * SLACK
        self._width, self._depth = width, depth
        super().__init__(
            {
                "input": In(stream.Signature(width)),
                "force": In(1),
                "room": Out(1, init=1),
                "output": Out(stream.Signature(width)),
                "forecast": Out(FORECAST),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(self._width, self._depth, bypass=False)
        wiring.connect(m, queue.head, wiring.flipped(self.output))
        m.d.comb += [
            queue.push.eq(self.force | self.input.valid & self.room),
            queue.entry.eq(self.input.payload),
            self.input.ready.eq(self.room),
            self.forecast.eq(queue.forecast),
        ]
        m.d.sync += self.room.eq(queue.stored < self._depth - SLACK)
        return m


class Words:
    """A RAM in module `m` of which no word is read in the cycle that it is written."""

    def __init__(self, m: Module, width: int, depth: int) -> None:
        self._m, self._width, self._depth = m, width, depth
        if width:
            memory = Memory(shape=width, depth=depth, init=[], attrs={"no_rw_check": 1})
            m.submodules.words = self._memory = memory

    def write(self, address: Value, word: Value, enable: Value) -> None:
        if self._width:
            port = self._memory.write_port()
            self._m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(enable)]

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

    def drain(
        self, address: Value, present: Value, output: Any, *, fetched: Value | None = None
    ) -> Value:
        """Offer the word at `address` on a stream if it is `present`; return when it is taken.

        A deep RAM keeps in the register `fetched` whether a word is right behind the offered one.
        """
        m = self._m
        if fifo_latency(self._depth, self._width) == 1:
            m.d.comb += [output.valid.eq(present), output.payload.eq(self.read_now(address))]
            return present & output.ready
        fetched, advance = Signal() if fetched is None else fetched, Signal()
        m.d.comb += [
            advance.eq(output.ready | ~output.valid),
            output.payload.eq(self.read_registered(address, advance)),
        ]
        with m.If(advance):
            m.d.sync += [fetched.eq(present), output.valid.eq(fetched)]
        return present & advance
