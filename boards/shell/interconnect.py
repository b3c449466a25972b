"""Lets the AXI masters of the kernels and of the bridge share the board's memory."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.memory.logic import one_hot_select
from clweave.hdl.register_port import OKAY, SLVERR

_PAGE_BYTES = 4096


class BeatPort(wiring.Signature):
    """A memory of `size` bytes, as its user sees it.

    1. A request reads or writes one beat, which `address` counts. They take effect in order.
    2. Each read is answered in order with its `tag`, and answers cannot be stalled.
    3. A request may be withdrawn before it is taken, so its user may be reset at any time.
    """

    def __init__(self, *, size: int, width: int, tag_width: int) -> None:
        self.size, self.width, self.tag_width = size, width, tag_width
        self.request = data.StructLayout(
            {
                "write": 1,
                "address": range(size * 8 // width),
                "data": width,
                "strobe": width // 8,
                "tag": tag_width,
            }
        )
        answer = data.StructLayout({"data": width, "tag": tag_width})
        super().__init__(
            {
                "requests": Out(stream.Signature(self.request)),
                "answers": In(stream.Signature(answer, always_ready=True)),
            }
        )


class Interconnect(wiring.Component):
    """Serves whole bursts in turn, with one idle cycle between them.

    Masters keep RREADY and BREADY high, and their bursts are INCR and of full width. The memory
    lies from address `size` to twice that, away from the null pointer. A burst elsewhere changes
    nothing and is answered with SLVERR.
    """

    def __init__(self, *, masters: int, size: int, width: int) -> None:
        self.port = BeatPort(size=size, width=width, tag_width=masters + 2)
        super().__init__({"masters": In(Axi4(width)).array(masters), "memory": Out(self.port)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        masters, requests, answers = self.masters, self.memory.requests, self.memory.answers
        request, count = requests.payload, len(self.masters)
        low = exact_log2(self.port.width // 8)
        m.submodules.arbiter = arbiter = Arbiter(2 * count)
        reading, writing = arbiter.grant[:count], arbiter.grant[count:]
        high = exact_log2(self.port.size)
        offers = [(e.arlen, e.araddr) for e in masters] + [(e.awlen, e.awaddr) for e in masters]
        bursts = [Cat(length, start[low:high], start[high:] != 1) for length, start in offers]
        chosen = one_hot_select(zip(arbiter.grant, bursts, strict=True))

        busy, write, stray = Signal(), Signal(reset_less=True), Signal(reset_less=True)
        owner, remaining = Signal(count, reset_less=True), Signal(8, reset_less=True)
        address = Signal.like(request.address, reset_less=True)
        last, moves = remaining == 0, requests.valid & requests.ready
        m.d.comb += [
            arbiter.requests.eq(Cat(*(e.arvalid for e in masters), *(e.awvalid for e in masters))),
            arbiter.ready.eq(~busy),
        ]
        with m.If(~busy):
            m.d.sync += [
                busy.eq((arbiter.requests & arbiter.grant).any()),
                write.eq(writing.any()),
                owner.eq(reading | writing),
                Cat(remaining, address, stray).eq(chosen),
            ]
        with m.Elif(moves):
            within_page = address[: exact_log2(_PAGE_BYTES) - low]
            m.d.sync += [busy.eq(~last), remaining.eq(remaining - 1)]
            m.d.sync += within_page.eq(within_page + 1)

        beats = (Cat(each.wdata, each.wstrb) for each in masters)
        has_data = (owner & Cat(each.wvalid for each in masters)).any()
        m.d.comb += [
            requests.valid.eq(busy & (has_data | ~write)),
            request.write.eq(write),
            request.address.eq(address),
            request.tag.eq(Cat(owner, stray, last)),
            Cat(request.data, request.strobe).eq(one_hot_select(zip(owner, beats, strict=True))),
        ]
        with m.If(stray):
            m.d.comb += request.strobe.eq(0)
        for index, master in enumerate(masters):
            m.d.sync += master.bvalid.eq(moves & write & last & owner[index])
            m.d.comb += [
                master.arready.eq(reading[index] & ~busy),
                master.awready.eq(writing[index] & ~busy),
                master.wready.eq(owner[index] & busy & write & requests.ready),
                master.rvalid.eq(answers.valid & answers.payload.tag[index]),
                master.bresp.eq(Mux(stray, SLVERR, OKAY)),
                master.rresp.eq(Mux(answers.payload.tag[-2], SLVERR, OKAY)),
                master.rlast.eq(answers.payload.tag[-1]),
                master.rdata.eq(answers.payload.data),
            ]
        return m
