"""A UART with eight data bits, no parity and one stop bit."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

_RATE_TOLERANCE = 0.003


def _phase_step(cycles_per_bit: float) -> tuple[int, int]:
    """The step and width of the narrowest accumulator that overflows at the baud rate."""
    width = 1
    while True:
        exact = (1 << width) / cycles_per_bit
        if abs(round(exact) / exact - 1) < _RATE_TOLERANCE:
            return round(exact), width
        width += 1


class Receiver(wiring.Component):
    """Offers each byte for one cycle. A bit lasts at least four cycles, not always as many."""

    def __init__(self, cycles_per_bit: float) -> None:
        self._step, self._width = _phase_step(cycles_per_bit)
        super().__init__(
            {"line": In(1, init=1), "bytes": Out(stream.Signature(8, always_ready=True))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, busy = Signal(init=1), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.line, line, init=1)
        phase = Signal(self._width + 1, reset_less=True)
        # The low start bit arrives at the bottom just before the stop bit is sampled.
        bits = Signal(9, reset_less=True)
        m.d.comb += [
            self.bytes.payload.eq(bits[1:]),
            self.bytes.valid.eq(busy & phase[-1] & ~bits[0]),
        ]
        with m.If(~busy):
            # Two cycles of the start bit have passed when the phase begins to count.
            m.d.sync += [phase.eq((1 << self._width - 1) + 2 * self._step), bits.eq(-1)]
            m.d.sync += busy.eq(~line)
        with m.Else():
            m.d.sync += phase.eq(phase[:-1] + self._step)
            with m.If(phase[-1]):
                false_start = bits.all() & line
                m.d.sync += [bits.eq(Cat(bits[1:], line)), busy.eq(bits[0] & ~false_start)]
        return m


class Transmitter(wiring.Component):
    """Sends bytes back to back. `line` comes from a register."""

    def __init__(self, cycles_per_bit: float) -> None:
        self._step, self._width = _phase_step(cycles_per_bit)
        super().__init__({"bytes": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        phase, bits = Signal(self._width + 1), Signal(9)
        m.d.sync += phase.eq(phase[:-1] + self._step)
        m.d.comb += self.bytes.ready.eq(phase[-1] & (bits == 0))
        with m.If(self.bytes.ready):
            with m.If(self.bytes.valid):
                m.d.sync += [self.line.eq(0), bits.eq(Cat(self.bytes.payload, Const(1)))]
        with m.Elif(phase[-1]):
            m.d.sync += Cat(self.line, bits).eq(bits)
        return m
