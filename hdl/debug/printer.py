"""Writes what `printf` is given to a buffer in global memory, for the host to format."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, ResetSignal, Signal, Value

from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.logic import one_hot_select
from clweave.hdl.network.calls import Call
from clweave.hls.manifest import AXES, WORD_BYTES
from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.printing import Format

LOG_UNIT = MemoryUnit("coalescer", (Port("store", WORD_BYTES, WORD_BYTES),))
_WORD_BITS = 8 * WORD_BYTES


class Printer(Elaboratable):
    """Serves `calls` in turn. Each comes with the number of its format, and the format.

    A record is that number, three ids and the values, each in whole words. It is stored through
    `port`, a word at a time, or if it does not fit in `capacity` is counted as `lost`. `used` is in
    bytes; both outlast the reset. Once `halted` no record is begun, and none is open unless `busy`.
    """

    def __init__(self, calls: Sequence[tuple[int, Format, Call]], port: Any) -> None:
        self._calls, self._port = calls, port
        self.address, self.capacity = Signal(32), Signal(32)
        self.used, self.lost = Signal(32, reset_less=True), Signal(32, reset_less=True)
        self.halted, self.busy = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m, request = Module(), self._port.request
        m.submodules.turns = turns = Arbiter(len(self._calls))
        records = [_record(*each) for each in self._calls]
        most = max(map(len, records)) // 8
        size, index = Signal(range(most + 1)), Signal(range(most // WORD_BYTES + 1))
        end, word, failed = Signal(33), Signal(_WORD_BITS), Signal()

        def granted(values: Sequence[Any]) -> Value:
            return one_hot_select(zip(turns.grant, values, strict=True))

        for (_, _, call), wants, chosen in zip(
            self._calls, turns.requests, turns.grant, strict=True
        ):
            operands, status, enabled = call.operands, call.results, call.enabled
            served, fails = chosen & turns.ready, Signal()
            m.d.comb += [
                wants.eq(operands.valid & enabled & ~status.valid),
                operands.ready.eq(served | ~enabled & (~status.valid | status.ready)),
                status.payload.eq(fails.replicate(len(status.payload))),
            ]
            with m.If(operands.valid & operands.ready):
                m.d.sync += [status.valid.eq(1), fails.eq(served & failed)]
            with m.Elif(status.ready):
                m.d.sync += status.valid.eq(0)

        m.d.comb += [request.payload.enable.eq(1), request.payload.data.eq(word)]
        m.d.comb += self._port.response.ready.eq(1)
        with m.FSM() as states:
            with m.State("reset"):
                with m.If(~ResetSignal()):
                    m.d.sync += [self.used.eq(0), self.lost.eq(0)]
                m.next = "idle"
            with m.State("idle"):
                m.d.sync += [size.eq(granted([len(each) // 8 for each in records])), index.eq(0)]
                with m.If((turns.requests & turns.grant).any() & ~self.halted):
                    m.next = "measure"
            with m.State("measure"):
                m.d.sync += end.eq(self.used + size)
                m.next = "compare"
            with m.State("compare"):
                m.d.sync += failed.eq(end > self.capacity)
                m.next = "fetch"
            with m.State("fetch"):
                m.d.sync += [
                    word.eq(granted([each.word_select(index, _WORD_BITS) for each in records])),
                    request.payload.address.eq(self.address + self.used),
                    index.eq(index + 1),
                ]
                with m.If(failed | (index * WORD_BYTES == size)):
                    m.next = "answer"
                with m.Else():
                    m.d.sync += [request.valid.eq(1), self.used.eq(self.used + WORD_BYTES)]
                    m.next = "store"
            with m.State("store"):
                with m.If(request.ready):
                    m.d.sync += request.valid.eq(0)
                with m.If(self._port.response.valid):
                    m.next = "fetch"
            with m.State("answer"):
                m.d.comb += turns.ready.eq(1)
                m.d.sync += self.lost.eq(self.lost + Mux(self.lost.all(), 0, failed))
                m.next = "idle"
        m.d.comb += self.busy.eq(~states.ongoing("idle"))
        return m


def _record(number: int, format: Format, call: Call) -> Value:
    values, ids = call.values[: len(format.widths)], call.values[len(format.widths) :]
    ids += [Const(0, _WORD_BITS)] * (len(AXES) - len(ids))
    padded = (Cat(value, Const(0, -len(value) % _WORD_BITS)) for value in values)
    return Cat(Const(number, _WORD_BITS), ids, padded)
