"""Holds tokens until their whole work-group has come."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.fifo import Fifo
from clweave.hdl.network.counters import GroupCounter
from clweave.hls.network.queues import LEAST_DEPTH


class Barrier(wiring.Component):
    """Only counts: the tokens' values wait in the bypasses around it.

    Each token brings a flag. It leaves, two cycles after the last of its group came, with
    whether any flag of the group was set. `split` is high for a cycle if some were and some not,
    or if a token was `mixed`: its own lanes disagreed.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        super().__init__(
            {
                "size": In(range(most + 1)),
                "input": In(stream.Signature(1)),
                "output": Out(stream.Signature(1)),
                "mixed": In(1),
                "split": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.arriving = arriving = GroupCounter(self._most)
        m.submodules.leaving = leaving = GroupCounter(self._most)
        m.submodules.groups = groups = Fifo(1, LEAST_DEPTH)
        flag, seen, complete = self.input.payload, Signal(), Signal()
        m.d.comb += [
            arriving.size.eq(self.size),
            leaving.size.eq(self.size),
            self.input.ready.eq(groups.room),
            arriving.step.eq(self.input.valid & groups.room),
            groups.force.eq(complete),
            groups.input.payload.eq(seen),
            self.output.valid.eq(groups.output.valid),
            self.output.payload.eq(groups.output.payload),
            leaving.step.eq(self.output.valid & self.output.ready),
            groups.output.ready.eq(self.output.ready & leaving.last),
        ]
        with m.If(arriving.step):
            m.d.sync += seen.eq(flag | seen & ~arriving.first)
        m.d.sync += [
            complete.eq(arriving.step & arriving.last),
            self.split.eq(arriving.step & (flag & self.mixed | ~arriving.first & (flag != seen))),
        ]
        return m
