"""Tells which stages of a cluster hold a token, when tokens are an interval apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.hdl import Value as Bits

from clweave.hls.network.model import Cluster


class Phases:
    """A ring that turns in module `m` with `enable`. In phase p, all tokens are in stages that
    equal p modulo the interval, so one valid bit serves a whole interval.

    `start` may be high only in phase 0. The ring rests there while the cluster is empty.
    """

    def __init__(self, m: Module, cluster: Cluster, enable: Bits, start: Bits) -> None:
        self._m, self._interval, self._enable, self._start = m, cluster.interval, enable, start
        self._valid = valid = Signal(cluster.capacity, name="valid")
        self._chosen: dict[int, Bits] = {(1 << self._interval) - 1: Const(1)}
        self._ticks: dict[int, Bits] = {}
        if self._interval > 1:
            ring = Signal(self._interval, name="phase", init=1)
            self._coming = Signal(self._interval, name="next_phase")
            busy = start | valid[:-1].any()
            m.d.comb += self._coming.eq(Cat(ring[-1] | ring[0] & ~busy, ring[0] & busy, ring[1:-1]))
            with m.If(enable):
                m.d.sync += ring.eq(self._coming)
            self._chosen.update((1 << phase, bit) for phase, bit in enumerate(ring))
        tick = self.tick(0)
        with m.If(tick):
            m.d.sync += valid.eq(Cat(start, valid))

    def among(self, stages: Iterable[int]) -> Bits:
        """A register that is high in the phases of `stages`."""
        mask = sum({1 << stage % self._interval for stage in stages})
        if not mask:
            return Const(0)
        if mask not in self._chosen:
            self._chosen[mask] = chosen = Signal(name=f"phases_{mask:x}"[:24], init=mask & 1)
            with self._m.If(self._enable):
                self._m.d.sync += chosen.eq((self._coming & mask).any())
        return self._chosen[mask]

    def tick(self, stage: int) -> Bits:
        """Whether a token that is in `stage`, if there is one, moves on in this cycle."""
        if self._interval == 1:
            return self._enable
        phase = stage % self._interval
        if phase not in self._ticks:
            self._ticks[phase] = tick = Signal(name=f"tick{phase}")
            self._m.d.comb += tick.eq(self._enable & self.among([phase]))
        return self._ticks[phase]

    def passes(self, stages: Iterable[int]) -> Bits:
        """Whether a token moves on from one of `stages` at the end of this cycle."""
        turns: dict[int, list[int]] = defaultdict(list)
        for stage in stages:
            turns[-(-stage // self._interval)].append(stage)
        terms = [self._start] if turns.pop(0, None) else []
        terms += (self._enable & self.among(own) & self._valid[n - 1] for n, own in turns.items())
        return terms[0] if len(terms) == 1 else Cat(terms).any()
