"""A loop's header, which decides whose iteration comes next, and its back edges."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.fifo import Tally, Words
from clweave.hdl.network.counters import Credits, GroupCounter
from clweave.hls.network.queues import SHALLOW_DEPTH, power_of_two


class Header(wiring.Component):
    """Admits a thread whenever one is `waiting` and there is credit, else goes on with the oldest.

    1. `first` says which the next token is, and `start` takes that token. It may be high only
       with `valid`; a thread that goes on must also wait for its back edges.
    2. There are `threads` credits, each given back by `decided`, and if threads can overtake,
       `slots` more, each given back by `freed`. `slot` numbers the admitted threads.
    3. With a `group` limit, tokens come `size` at a time: a whole work-group enters or goes on.
    4. With one thread, `first` comes straight from a register.
    """

    def __init__(self, threads: int, slots: int, group: int | None) -> None:
        self._threads, self._slots, self._group = threads, slots, group
        super().__init__(
            {
                "size": In(range((group or 0) + 1)),
                "waiting": In(1),
                "valid": Out(1),
                "first": Out(1),
                "slot": Out(slots.bit_length()),
                "start": In(1),
                "decided": In(1),
                "freed": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pools = {"threads": (self._threads, self.decided)}
        if self._slots:
            pools["slots"] = (self._slots, self.freed)
            with m.If(self.start & self.first):
                m.d.sync += self.slot.eq(self.slot + 1)
        if self._threads == 1:
            m.submodules.threads = free = Tally(1, init=1)
            m.d.comb += [
                free.down.eq(self.start & self.first),
                free.up.eq(self.decided),
                self.first.eq(free.any),
                self.valid.eq(self.waiting | ~self.first),
            ]
            return m
        if self._group is None:
            tallies = []
            for name, (limit, returned) in pools.items():
                m.submodules[name] = free = Tally(limit, init=limit)
                m.d.comb += [free.down.eq(self.start & self.first), free.up.eq(returned)]
                tallies.append(free.any)
            m.d.comb += [self.first.eq(self.waiting & Cat(tallies).all()), self.valid.eq(1)]
            return m

        m.submodules.position = position = GroupCounter(self._group)
        m.d.comb += [position.size.eq(self.size), position.step.eq(self.start)]
        enough = []
        for name, (limit, returned) in pools.items():
            m.submodules[name] = credits = Credits(limit)
            m.d.comb += [
                credits.size.eq(self.size),
                credits.take.eq(self.start & self.first & position.first),
                credits.give.eq(returned),
            ]
            enough.append(credits.enough)
        admitting = Signal()
        with m.If(self.start):
            m.d.sync += admitting.eq(self.first)
        m.d.comb += [
            self.first.eq(Mux(position.first, self.waiting & Cat(enough).all(), admitting)),
            self.valid.eq(self.waiting | ~self.first),
        ]
        return m


class BackEdge(wiring.Component):
    """A queue for one word of each of `threads` threads, so it needs no ready.

    A word is announced by `notice`, no later than `write` stores it. It is then `available`, and
    `claim` reserves it; `read` moves on from it on `output`. Beyond `SHALLOW_DEPTH` threads,
    `notice` must come with `write` and `read` with `claim`. One thread's word is a register.

    With a `distance` above 1 it serves one thread, and starts with that many meaningless words.
    With a `preset` it is a register that starts with that word, and a write with `last` stores it
    again. That takes only the flip-flops' own set and reset.
    """

    def __init__(
        self, width: int, threads: int, distance: int = 1, preset: int | None = None
    ) -> None:
        self._width, self._depth = width, max(threads, power_of_two(distance))
        self._ahead = distance if distance > 1 or preset is not None else 0
        self._preset = preset
        super().__init__(
            {
                **dict.fromkeys(("notice", "write", "claim", "read"), In(1)),
                **({} if preset is None else {"last": In(1)}),
                "input": In(width),
                "available": Out(1),
                "output": Out(width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.announced = announced = Tally(self._depth, init=self._ahead)
        m.d.comb += announced.up.eq(self.notice)
        if self._depth == 1:
            word = Signal(self._width, init=self._preset, reset_less=self._preset is None)
            with m.If(self.write):
                m.d.sync += word.eq(self.input)
            if self._preset is not None:
                with m.If(self.write & self.last):
                    m.d.sync += word.eq(self._preset)
            m.d.comb += [
                announced.down.eq(self.claim),
                self.available.eq(announced.any),
                self.output.eq(word),
            ]
            return m

        places = range(self._depth)
        tail, head = Signal(places, init=self._ahead % self._depth), Signal(places)
        words = Words(m, self._width, self._depth)
        words.write(tail, self.input, self.write)
        if self._depth <= SHALLOW_DEPTH:
            advance = self.read
            m.d.comb += [
                announced.down.eq(self.claim),
                self.available.eq(announced.any),
                self.output.eq(words.read_now(head)),
            ]
        else:
            advance = announced.down
            port = SimpleNamespace(valid=self.available, ready=self.claim, payload=self.output)
            m.d.comb += advance.eq(words.drain(head, announced.any, port))
        if self._width:
            with m.If(self.write):
                m.d.sync += tail.eq(tail + 1)
            with m.If(advance):
                m.d.sync += head.eq(head + 1)
        return m
