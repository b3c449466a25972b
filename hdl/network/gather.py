"""Collects the answers of a shared port until a token has all of its own."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.fifo import Fifo
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH, depth_for


class Gather(wiring.Component):
    """Offers one of `tokens` for every `count` words of `input`.

    Whoever has taken a token finds its words on `word`, and moves on from each with `read`. They
    are all there by then, so the reader never has to stall in mid-token.
    """

    def __init__(self, width: int, count: int) -> None:
        assert depth_for(count) <= SHALLOW_DEPTH
        self._width, self._count = width, count
        super().__init__(
            {
                "input": In(stream.Signature(width)),
                "tokens": Out(stream.Signature(0)),
                "word": Out(width),
                "read": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.tokens = tokens = Fifo(0, LEAST_DEPTH)
        wiring.connect(m, tokens.output, wiring.flipped(self.tokens))
        taken, number = self.input.valid & self.input.ready, Signal(range(self._count))
        last = number == self._count - 1
        with m.If(taken):
            m.d.sync += number.eq(Mux(last, 0, number + 1))
        m.d.comb += [tokens.force.eq(taken & last), self.input.ready.eq(tokens.room)]
        if self._width:
            m.submodules.words = words = Fifo(self._width, depth_for(self._count))
            m.d.comb += [
                self.input.ready.eq(tokens.room & words.room),
                words.force.eq(taken),
                words.input.payload.eq(self.input.payload),
                words.output.ready.eq(self.read),
                self.word.eq(words.output.payload),
            ]
        return m
