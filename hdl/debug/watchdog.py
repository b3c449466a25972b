"""Tells a loop that waits in vain from a kernel that only takes long."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Elaboratable, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2

from clweave.hdl.debug.bursts import OpenBursts
from clweave.hdl.debug.probes import Traffic

# Far more than it takes a loop to go through the few states of its own.
_LEAST_ITERATIONS = 2048


class Watchdog(Elaboratable):
    """Counts the iterations of `loops` since anything else last moved, or a thread came or went.

    Iterations that start while memory owes an answer do not count. Past `latency` of them, which
    is how long a token may be on its way unseen, `barks` has the bit of each loop that goes on.
    """

    def __init__(
        self, loops: Sequence[Traffic], moves: Sequence[Value], axi: Any, latency: int
    ) -> None:
        self._loops, self._moves, self._axi = loops, moves, axi
        self._bits = ceil_log2(_LEAST_ITERATIONS + latency)
        self.barks = Signal(len(loops))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bursts = bursts = OpenBursts(self._axi)
        spins, turns, progress = Signal(len(self._loops)), Signal(len(self._loops)), Signal()
        count = Signal(self._bits + 1)
        m.d.sync += [
            spins.eq(Cat(loop.busy for loop in self._loops)),
            turns.eq(Cat(loop.enters | loop.leaves for loop in self._loops)),
            progress.eq(Cat(self._moves, turns).any()),
        ]
        with m.If(progress):
            m.d.sync += count.eq(0)
        with m.Elif(spins.any() & bursts.quiet & ~count[-1]):
            m.d.sync += count.eq(count + 1)
        m.d.comb += self.barks.eq(Mux(count[-1], spins, 0))
        return m
