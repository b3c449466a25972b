"""An AXI4-Lite slave, as a block of registers sees it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.memory.axi import channel_members
from clweave.hls.manifest import WORD_BYTES

OKAY, SLVERR = 0b00, 0b10


class Axi4Lite(wiring.Signature):
    """AXI4-Lite with 32 bits of data, as its master sees it."""

    def __init__(self, address_width: int) -> None:
        channels = (
            ("aw", Out, {"addr": address_width}),
            ("w", Out, {"data": 32, "strb": 4}),
            ("b", In, {"resp": 2}),
            ("ar", Out, {"addr": address_width}),
            ("r", In, {"data": 32, "resp": 2}),
        )
        super().__init__(channel_members(channels))


class RegisterPort:
    """Adds the handshakes of `bus` to module `m`, for registers of `size` bytes in all.

    Address and data are taken together, in the cycle of `writing`, which is one after both are
    offered. The master holds them until then, so they need no registers here.
    """

    def __init__(self, m: Module, bus: Any, size: int) -> None:
        self._m, self._bus, self._bits = m, bus, size.bit_length()
        self.writing, self._reading = Signal(name="writing"), Signal(name="reading")
        self.write_word, self.write_mapped = self._decode(bus.awaddr, "write")
        self._read_word, self._read_mapped = self._decode(bus.araddr, "read")
        m.d.sync += self.writing.eq(bus.awvalid & bus.wvalid & ~self.writing & ~bus.bvalid)
        m.d.sync += self._reading.eq(bus.arvalid & ~self._reading & ~bus.rvalid)
        m.d.comb += [bus.awready.eq(self.writing), bus.wready.eq(self.writing)]
        m.d.comb += bus.arready.eq(self._reading)
        with m.If(self.writing | bus.bready):
            m.d.sync += bus.bvalid.eq(self.writing)
        with m.If(self._reading | bus.rready):
            m.d.sync += bus.rvalid.eq(self._reading)

    def writes(self, offset: int) -> Value:
        """Whether the first byte of that word is being written."""
        here = self.write_mapped & (self.write_word == offset // WORD_BYTES)
        return self.writing & here & self._bus.wstrb[0]

    def reads(self, offset: int) -> Value:
        return self._reading & self._read_mapped & (self._read_word == offset // WORD_BYTES)

    def store(self, registers: Iterable[tuple[int, Value]], allowed: Value | int = 1) -> None:
        """Let the bus write each value, of whole bytes, at its offset."""
        m, lanes = self._m, Signal(WORD_BYTES)
        m.d.comb += lanes.eq(Mux(self.writing & self.write_mapped & allowed, self._bus.wstrb, 0))
        for offset, value in registers:
            for byte in range(len(value) // 8):
                index, lane = divmod(offset + byte, WORD_BYTES)
                with m.If(lanes[lane] & (self.write_word == index)):
                    m.d.sync += value.word_select(byte, 8).eq(self._bus.wdata.word_select(lane, 8))

    def answer(self, registers: Iterable[tuple[int, Value]], refused: Value | int = 0) -> None:
        """Let the bus read each value at its offset. A write that is `refused` gets an error."""
        m, word = self._m, Const(0, 32)
        for offset, value in registers:
            for index, low in enumerate(range(0, len(value), 32), offset // WORD_BYTES):
                word |= Mux(self._read_word == index, value[low : low + 32], 0)
        with m.If(self._reading):
            m.d.sync += self._bus.rdata.eq(Mux(self._read_mapped, word, 0))
        with m.If(self.writing):
            m.d.sync += self._bus.bresp.eq(Mux(~self.write_mapped | refused, SLVERR, OKAY))

    def _decode(self, address: Value, name: str) -> tuple[Signal, Signal]:
        """A cycle later: the word's index, and whether the bits above it were all zero."""
        index = Signal(self._bits - 2, name=f"{name}_word", reset_less=True)
        mapped = Signal(name=f"{name}_mapped", reset_less=True)
        self._m.d.sync += [index.eq(address[2:]), mapped.eq(address[self._bits :] == 0)]
        return index, mapped
