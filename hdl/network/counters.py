"""Counts tokens by the work-group."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class GroupCounter(wiring.Component):
    """Says whether the next token is the `first` or `last` of its group; `step` takes it.

    `size` must be steady from two cycles before the first step.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        super().__init__(
            {"size": In(range(most + 1)), "step": In(1), "first": Out(1, init=1), "last": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The number, from 1, of the token after the next.
        coming = Signal(range(self._most + 2), init=2)
        with m.If(self.step):
            m.d.sync += [self.first.eq(self.last), coming.eq(Mux(self.last, 2, coming + 1))]
        with m.If(Mux(self.step, self.last, self.first)):
            m.d.sync += self.last.eq(self.size == 1)
        with m.Elif(self.step):
            m.d.sync += self.last.eq(coming == self.size)
        return m


class Credits(wiring.Component):
    """Room for `limit` tokens. It is taken `size` at a time and given back singly.

    `enough` is a register; `take` may be high only while it is.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        super().__init__(
            {"size": In(range(limit + 1)), "take": In(1), "give": In(1), "enough": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        free, given = Signal(range(self._limit + 1), init=self._limit), Signal()
        m.d.sync += [
            given.eq(self.give),
            free.eq(Mux(self.take, free + given - self.size, free + given)),
            self.enough.eq(Mux(self.take, free >= self.size << 1, free >= self.size)),
        ]
        return m
