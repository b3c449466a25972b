"""Global memory in the FPGA's own RAM. Each kind takes a beat in every cycle."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In

from clweave.boards.memories import SPRAM_BYTES
from clweave.boards.shell.interconnect import BeatPort
from clweave.hdl.memory.logic import delayed, spread

_SPRAM_ADDRESS_BITS = 14


class BlockMemory(wiring.Component):
    """Answers after three cycles, since so many blocks are spread over the whole chip."""

    def __init__(self, port: BeatPort) -> None:
        self._port = port
        super().__init__({"port": In(port)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        requests, answers, width = self.port.requests, self.port.answers, self._port.width
        m.submodules.rows = rows = Memory(
            shape=width, depth=self._port.size * 8 // width, init=[], attrs={"no_rw_check": 1}
        )
        write, read = rows.write_port(granularity=8), rows.read_port()
        request = Signal(self._port.request, reset_less=True)
        m.d.sync += request.eq(requests.payload)
        with m.If(~(requests.valid & requests.payload.write)):
            m.d.sync += request.strobe.eq(0)
        valid, tag = requests.valid & ~requests.payload.write, requests.payload.tag
        for stage in range(3):
            valid = delayed(m, valid, f"valid{stage}", reset=True)
            tag = delayed(m, tag, f"tag{stage}")
        m.d.comb += [
            requests.ready.eq(1),
            write.addr.eq(request.address),
            write.data.eq(request.data),
            write.en.eq(request.strobe),
            read.addr.eq(request.address),
            answers.valid.eq(valid),
            answers.payload.tag.eq(tag),
            answers.payload.data.eq(delayed(m, read.data, "beat")),
        ]
        return m


class SpramMemory(wiring.Component):
    """Pairs of SPRAMs make beats of 32 bits. Answers come in the next cycle."""

    def __init__(self, port: BeatPort) -> None:
        self._pairs = port.size // (2 * SPRAM_BYTES)
        super().__init__({"port": In(port)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        requests, answers = self.port.requests, self.port.answers
        request, words = requests.payload, Signal(32 * self._pairs)
        pair = Cat(request.address[_SPRAM_ADDRESS_BITS:], Const(0))
        for index in range(2 * self._pairs):
            m.submodules[f"spram{index}"] = Instance(
                "SB_SPRAM256KA",
                i_CLOCK=ClockSignal(),
                i_CHIPSELECT=requests.valid & (pair == index // 2),
                i_ADDRESS=request.address[:_SPRAM_ADDRESS_BITS],
                i_WREN=request.write,
                i_MASKWREN=spread(request.strobe.word_select(index % 2, 2), 2),
                i_DATAIN=request.data.word_select(index % 2, 16),
                o_DATAOUT=words.word_select(index, 16),
                i_STANDBY=Const(0),
                i_SLEEP=Const(0),
                i_POWEROFF=Const(1),  # It is active low.
            )
        m.d.sync += answers.valid.eq(requests.valid & ~request.write)
        m.d.comb += [
            requests.ready.eq(1),
            answers.payload.tag.eq(delayed(m, request.tag, "tag")),
            answers.payload.data.eq(words.word_select(delayed(m, pair, "pair"), 32)),
        ]
        return m
