"""Counters, queues and an arbiter whose status outputs all come straight from registers."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.memory.logic import named, ram


class Level(wiring.Component):
    """Counts up to `capacity`. There is `room` while more than `reserve` places are free."""

    def __init__(self, capacity: int, *, reserve: int = 0) -> None:
        self._capacity = capacity
        self._limit = capacity - reserve
        super().__init__({"up": In(1), "down": In(1), "any": Out(1), "room": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count = Signal(range(self._capacity + 1))
        with m.If(self.up != self.down):
            m.d.sync += [
                count.eq(count + Cat(1, self.down.replicate(len(count) - 1))),
                self.any.eq(self.up | (count != 1)),
            ]
            with m.If(Mux(self.up, count == self._limit - 1, count == self._limit)):
                m.d.sync += self.room.eq(self.down)
        return m


class Queue(wiring.Component):
    """A FIFO that takes every `push`: after `room` falls, `reserve` more may still come.

    An entry pushed into an empty queue is at the `head` a cycle later. Up to 16 entries are read
    straight from LUT RAM. A deeper queue has a register at its head.
    """

    def __init__(self, shape: Any, depth: int, *, reserve: int = 0) -> None:
        assert depth & (depth - 1) == 0, "the pointers wrap by overflowing"
        self._width = Shape.cast(shape).width
        self._depth = depth
        self._reserve = reserve
        super().__init__(
            {
                "push": In(1),
                "entry": In(shape),
                "room": Out(1),
                "head": Out(stream.Signature(shape)),
                "occupied": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.stored = stored = Level(self._depth, reserve=self._reserve)
        m.d.comb += self.room.eq(stored.room)
        registered = self._depth > 16 and self._width > 0
        if not registered:
            m.d.comb += [
                stored.up.eq(self.push),
                stored.down.eq(stored.any & self.head.ready),
                self.head.valid.eq(stored.any),
                self.occupied.eq(stored.any),
            ]
        if not self._width:
            return m

        m.submodules.entries = entries = ram(self._width, self._depth, block=self._depth > 64)
        write = entries.write_port()
        read = entries.read_port(domain="sync" if registered else "comb")
        m.d.comb += [write.en.eq(self.push), write.data.eq(self.entry)]
        for name, port, step in (("back", write, stored.up), ("front", read, stored.down)):
            pointer = Signal(range(self._depth), name=name)
            m.d.comb += port.addr.eq(pointer)
            with m.If(step):
                m.d.sync += pointer.eq(pointer + 1)
        if registered:
            self._register_head(m, stored, read)
        else:
            m.d.comb += Value.cast(self.head.payload).eq(read.data)
        return m

    def _register_head(self, m: Module, stored: Level, read: Any) -> None:
        fetched = Signal()
        head = Signal(self._width, reset_less=True)
        advance = named(m, ~self.head.valid | self.head.ready, "advance")
        bypass = named(m, self.push & ~stored.any & ~fetched & advance, "bypass")
        m.d.comb += [
            stored.up.eq(self.push & ~bypass),
            stored.down.eq(stored.any & (~fetched | advance)),
            read.en.eq(~fetched | advance),
            Value.cast(self.head.payload).eq(head),
            self.occupied.eq(stored.any | fetched | self.head.valid),
        ]
        with m.If(read.en):
            m.d.sync += fetched.eq(stored.any)
        with m.If(advance):
            m.d.sync += self.head.valid.eq(fetched | bypass)
            # Only real entries, so that a RAM not yet read cannot show as X in simulation.
            with m.If(fetched | self.push):
                m.d.sync += head.eq(Mux(fetched, read.data, self.entry))


class Arbiter(wiring.Component):
    """Round robin. `grant` has one bit set; its holder is served in a cycle with `ready`.

    The grant moves on once its holder is served or wants nothing, and stays if no one else waits.
    """

    def __init__(self, count: int) -> None:
        super().__init__({"requests": In(count), "ready": In(1), "grant": Out(count, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count = len(self.grant)
        if count == 1:
            m.d.comb += self.grant.eq(1)
            return m
        others = named(m, self.requests & ~self.grant, "others")
        twice = others.replicate(2)
        # The borrow runs from the holder up to the next request, and clears that bit.
        following = named(m, twice & ~(twice - self.grant), "following")
        with m.If(others.any() & (self.ready | ~(self.requests & self.grant).any())):
            m.d.sync += self.grant.eq(following[:count] | following[count : 2 * count])
        return m
