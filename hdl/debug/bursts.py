"""Watches an AXI4 master for bursts that have not been answered."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Elaboratable, Module, Mux, Signal

# Enough for more than any master keeps open.
_BURST_BITS = 7


class OpenBursts(Elaboratable):
    """`reading` while a read is offered or unanswered; `quiet` if nothing was open a cycle ago."""

    def __init__(self, axi: Any) -> None:
        self._axi = axi
        self.reading, self.quiet = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m, axi = Module(), self._axi
        reads, writes = Signal(_BURST_BITS), Signal(_BURST_BITS)
        for count, asked, answered in (
            (reads, axi.arvalid & axi.arready, axi.rvalid & axi.rready & axi.rlast),
            (writes, axi.awvalid & axi.awready, axi.bvalid & axi.bready),
        ):
            with m.If(asked != answered):
                m.d.sync += count.eq(count + Mux(asked, 1, -1))
        m.d.comb += self.reading.eq(reads.any() | axi.arvalid)
        m.d.sync += self.quiet.eq(~(self.reading | writes.any() | axi.awvalid | axi.wvalid))
        return m
