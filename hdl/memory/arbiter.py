"""Lets several clients take turns."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.memory.logic import delayed, named

_FEW = 8


class Arbiter(wiring.Component):
    """Round robin. `grant` has one bit set; its holder is served in a cycle with `ready`.

    The grant moves on once its holder is served or wants nothing, and stays if no one else waits.
    Among many clients, it `is_late`: a request is noticed a cycle later.
    """

    def __init__(self, count: int) -> None:
        self.is_late = count > _FEW
        super().__init__({"requests": In(count), "ready": In(1), "grant": Out(count, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        count = len(self.grant)
        if count == 1:
            m.d.comb += self.grant.eq(1)
            return m
        others = self.requests & ~self.grant
        if self.is_late:
            # A carry chain this long needs a cycle of its own.
            others = delayed(m, others, "waiting", reset=True) & ~self.grant
        others = named(m, others, "others")
        twice = others.replicate(2)
        # The borrow runs from the holder up to the next request, and clears that bit.
        following = named(m, twice & ~(twice - self.grant), "following")
        with m.If(others.any() & (self.ready | ~(self.requests & self.grant).any())):
            m.d.sync += self.grant.eq(following[:count] | following[count : 2 * count])
        return m
