"""Records the first fault of a launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.hdl import Cat, Const, Elaboratable, Module, Signal, Value

from clweave.hdl.memory.logic import one_hot_select
from clweave.hls.manifest import FaultSite

_OFFSET_BITS, _ID_BITS = 64, 32


class Source(NamedTuple):
    """While it `fires`, `details` has the offset if its `site` has a buffer, then the ids."""

    code: int
    site: FaultSite
    fires: Value
    details: Value


class FaultRecord(Elaboratable):
    """`halted` rises two cycles after one of `sources` fires, or one after `abort`.

    `code` comes with it, and is 0 after an abort. `offset` and `ids` follow a cycle later, and
    outlast the reset.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self.abort, self.halted, self.code = Signal(), Signal(), Signal(16)
        self.offset = Signal(_OFFSET_BITS * any(s.site.buffer for s in sources), reset_less=True)
        axes = max((source.site.axes or 0 for source in sources), default=0)
        self.ids = [Signal(_ID_BITS, name="fault_id", reset_less=True) for _ in range(axes)]

    def elaborate(self, platform: Any) -> Module:
        m, count = Module(), len(self._sources)
        fired, first = Signal(count), Signal(count)
        held = []
        for flag, source in zip(fired, self._sources, strict=True):
            held.append(Signal.like(source.details, name="details", reset_less=True))
            with m.If(~flag):
                m.d.sync += [flag.eq(source.fires), held[-1].eq(source.details)]
        lowest = (fired & -fired)[:count]
        with m.If(~self.halted):
            codes = (source.code for source in self._sources)
            m.d.sync += [self.halted.eq(self.abort | fired.any()), first.eq(lowest)]
            m.d.sync += self.code.eq(
                one_hot_select(zip(lowest, codes, strict=True)) if count else 0
            )
        record = Cat(self.offset, self.ids)
        if len(record):
            aligned = (
                details if source.site.buffer else Cat(Const(0, len(self.offset)), details)
                for source, details in zip(self._sources, held, strict=True)
            )
            with m.If(self.halted):
                m.d.sync += record.eq(one_hot_select(zip(first, aligned, strict=True)))
        return m
