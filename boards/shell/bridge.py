"""Carries out the host's requests, a word at a time. `clweave.boards.protocol` has the rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.boards.protocol import (
    HEADER,
    PAGE_WORDS,
    WINDOW_BITS,
    Flags,
    Identity,
    ShellWord,
)
from clweave.boards.shell.framing import SYMBOL, Kind
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.register_port import Axi4Lite
from clweave.hls.manifest import WORD_BYTES


class Bridge(wiring.Component):
    """The master of each kernel's control port, and one of the masters of memory.

    `reset` lasts as long as the UART takes for several bytes, in which memory falls quiet.
    """

    def __init__(
        self, *, control_widths: Sequence[int], bus_width: int, identity: Identity, clock_khz: int
    ) -> None:
        self._identity, self._clock_khz = identity, clock_khz
        self._controls = [f"control{number}" for number in range(len(control_widths))]
        super().__init__(
            {
                "frames": In(stream.Signature(8)),
                "empty": In(1),
                "symbols": Out(stream.Signature(SYMBOL)),
                "memory": Out(Axi4(bus_width)),
                "interrupts": In(len(control_widths)),
                "reset": Out(1, init=1),
            }
            | {n: Out(Axi4Lite(w)) for n, w in zip(self._controls, control_widths, strict=True)}
        )
        self._flags = Signal(8, reset_less=True, name="flags")
        self._address = Signal(32, reset_less=True, name="address")
        self._word = Signal(32, reset_less=True, name="word")

    @property
    def controls(self) -> list[Any]:
        return [getattr(self, name) for name in self._controls]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        frames, symbols, address, word = self.frames, self.symbols, self._address, self._word
        count, index = Signal(8, reset_less=True), Signal(range(HEADER.size))
        header = Cat(self._flags, count, address)
        turn, repeated, starting = Signal(), Signal(), Signal()
        for_registers = self._flag(Flags.KERNEL) | self._flag(Flags.SHELL)
        answered, answer = self._connect_buses(m, starting)
        m.d.comb += symbols.payload.byte.eq(frames.payload)
        m.d.sync += [self.reset.eq(0), starting.eq(0)]

        def count_bytes(moves: Value, total: int, then: str, *, from_frame: bool = True) -> None:
            with m.If(moves):
                m.d.sync += index.eq(index + 1)
                with m.If(index == total - 1):
                    m.d.sync += index.eq(0)
                    m.next = then
            # Only a frame that belies its own header runs dry. It must not take the next along.
            with m.Elif(self.empty if from_frame else 0):
                m.d.sync += index.eq(0)
                m.next = "END"

        def echo() -> Value:
            m.d.comb += [symbols.valid.eq(frames.valid), frames.ready.eq(symbols.ready)]
            return frames.valid & symbols.ready

        with m.FSM():
            with m.State("IDLE"):
                with m.If(frames.valid):
                    m.next = "HEADER"
            with m.State("HEADER"):
                count_bytes(echo(), HEADER.size, "DECIDE")
                for place in range(1, HEADER.size):
                    with m.If(index == place):
                        m.d.sync += header.word_select(place - 1, 8).eq(frames.payload)
            with m.State("DECIDE"):
                m.d.sync += repeated.eq(for_registers & (turn == self._flag(Flags.TURN)))
                with m.If(for_registers):
                    m.d.sync += turn.eq(self._flag(Flags.TURN))
                m.next = "NEXT"
            with m.State("NEXT"):
                m.d.sync += count.eq(count - 1)
                with m.If(count == 0):
                    m.next = "CHECK"
                with m.Elif(self._flag(Flags.WRITE)):
                    m.next = "GATHER"
                with m.Else():
                    m.next = "START"
            with m.State("GATHER"):
                m.d.comb += frames.ready.eq(1)
                count_bytes(frames.valid, WORD_BYTES, "START")
                with m.If(frames.valid):
                    m.d.sync += word.eq(Cat(word[8:], frames.payload))
            with m.State("START"):
                m.d.sync += starting.eq(~repeated)
                m.next = "ACCESS"
            with m.State("ACCESS"):
                with m.If(answered):
                    m.d.sync += word.eq(answer)
                with m.If(answered | repeated):
                    m.next = "ADVANCE"
            with m.State("ADVANCE"):
                within_page = address[: exact_log2(PAGE_WORDS)]
                m.d.sync += within_page.eq(within_page + 1)
                with m.If(self._flag(Flags.WRITE)):
                    m.next = "NEXT"
                with m.Else():
                    m.next = "SEND"
            with m.State("SEND"):
                m.d.comb += [symbols.valid.eq(1), symbols.payload.byte.eq(word[:8])]
                count_bytes(symbols.ready, WORD_BYTES, "NEXT", from_frame=False)
                # It comes full circle, for a request that is repeated.
                with m.If(symbols.ready):
                    m.d.sync += word.eq(word.rotate_right(8))
            with m.State("CHECK"):
                m.d.comb += symbols.payload.kind.eq(Kind.CHECK)
                m.d.sync += self.reset.eq(self._flag(Flags.RESET))
                count_bytes(echo(), WORD_BYTES, "END")
            with m.State("END"):
                m.d.comb += [symbols.valid.eq(1), symbols.payload.kind.eq(Kind.END)]
                with m.If(symbols.ready):
                    m.next = "IDLE"
        return m

    def _flag(self, flag: Flags) -> Value:
        return self._flags[exact_log2(flag)]

    def _connect_buses(self, m: Module, starting: Value) -> tuple[Value, Value]:
        """When the access that `starting` begins is over, and the word that it read."""
        address, memory, write = self._address, self.memory, self._flag(Flags.WRITE)
        number = address[WINDOW_BITS:][:8]
        buses = [memory, *self.controls]
        chosen = Signal(len(buses), reset_less=True)
        for_kernel, for_shell = self._flag(Flags.KERNEL), self._flag(Flags.SHELL)
        kernels = (for_kernel & (number == each) for each in range(len(self.controls)))
        m.d.sync += chosen.eq(Cat(~for_kernel & ~for_shell, *kernels))

        addressing, writing = Signal(), Signal()
        with m.If(starting):
            m.d.sync += [addressing.eq(chosen.any()), writing.eq(chosen.any() & write)]
        for bus, selected in zip(buses, chosen, strict=True):
            m.d.comb += [
                bus.awvalid.eq(selected & addressing & write),
                bus.arvalid.eq(selected & addressing & ~write),
                bus.wvalid.eq(selected & writing),
                bus.wdata.eq(self._word.replicate(len(bus.wdata) // 32)),
                bus.bready.eq(1),
                bus.rready.eq(1),
            ]
            with m.If(bus.awvalid & bus.awready | bus.arvalid & bus.arready):
                m.d.sync += addressing.eq(0)
            with m.If(bus.wvalid & bus.wready):
                m.d.sync += writing.eq(0)
        for bus in self.controls:
            offset = address[:WINDOW_BITS] * WORD_BYTES
            m.d.comb += [bus.awaddr.eq(offset), bus.araddr.eq(offset), bus.wstrb.eq(-1)]
        lane = address[: exact_log2(len(memory.wdata) // 32)]
        place = Cat(Const(0, 2), address[: self._identity.memory_bits - 2], Const(1))
        m.d.comb += [memory.awaddr.eq(place), memory.araddr.eq(place)]
        m.d.comb += [memory.wstrb.word_select(lane, WORD_BYTES).eq(-1), memory.wlast.eq(1)]

        words = [memory.rdata.word_select(lane, 32), *(bus.rdata for bus in self.controls)]
        answer = Mux(for_shell, self._shell_word(m, number), 0)
        for word, selected in zip(words, chosen, strict=True):
            answer |= Mux(selected, word, 0)
        answers = Cat(bus.rvalid | bus.bvalid for bus in buses)
        return (answers & chosen).any() | starting & ~chosen.any(), answer

    def _shell_word(self, m: Module, number: Value) -> Value:
        # It must tell a configuration from the resets of its own making.
        claimed, awake, interrupt = Signal(), Signal(), Signal()
        m.d.sync += [awake.eq(1), claimed.eq(claimed | awake & self.reset)]
        pending = (bit & (number == each) for each, bit in enumerate(self.interrupts))
        m.d.sync += interrupt.eq(Cat(pending).any())
        words = {
            ShellWord.IDENTITY: int.from_bytes(bytes(self._identity), "little"),
            ShellWord.CLOCK_KHZ: self._clock_khz,
            ShellWord.STATUS: Cat(claimed, interrupt),
        }
        answer = Const(0, 32)
        for place, word in words.items():
            answer |= Mux(self._address[:2] == place, word, 0)
        return answer
