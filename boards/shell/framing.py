"""Turns the UART's bytes into checked frames and back. `clweave.boards.protocol` has the rules."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, ResetInserter, Signal
from amaranth.lib import crc, data, enum, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from clweave.boards.protocol import ANSWER_SEED, ESCAPE, FLAG, FLIP, REQUEST_SEED


class Kind(enum.Enum, shape=2):  # type: ignore[call-arg]
    """A frame is its `DATA`, a `CHECK` for each byte of the CRC, and an `END`."""

    DATA, CHECK, END = range(3)


SYMBOL = data.StructLayout({"byte": 8, "kind": Kind})


def _crc(m: Module, seed: int, restart: Signal) -> Any:
    """What `zlib.crc32` computes from `seed`."""
    algorithm = crc.Algorithm(
        crc_width=32,
        polynomial=0x04C11DB7,
        initial_crc=int(f"{seed ^ 0xFFFFFFFF:032b}"[::-1], 2),
        reflect_input=True,
        reflect_output=True,
        xor_output=0xFFFFFFFF,
    )
    processor = algorithm(data_width=8).create()
    # A reset costs no logic, which its own `start` would.
    m.submodules.crc = ResetInserter(restart)(processor)
    return processor


class Deframer(wiring.Component):
    """Keeps frames in a ring of `size` bytes, and lets out those that are sound, with their CRC.

    Bytes come at least four cycles apart. `empty` says that no sound frame has a byte left.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        super().__init__(
            {
                "bytes": In(stream.Signature(8, always_ready=True)),
                "frames": Out(stream.Signature(8)),
                "empty": Out(1, init=1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = Memory(
            shape=8, depth=self._size, init=[], attrs={"no_rw_check": 1}
        )
        write, read = ring.write_port(), ring.read_port()
        back, sound, front = (Signal(range(self._size), name=n) for n in ("back", "sound", "front"))
        escaped, storing, ending, full = Signal(), Signal(), Signal(), Signal()
        byte, came = Signal(8, reset_less=True), self.bytes.payload
        check = _crc(m, REQUEST_SEED, ending)

        following = (back + 1)[: len(back)]
        m.d.sync += [storing.eq(0), ending.eq(0), full.eq(following == front)]
        m.d.sync += byte.eq(came ^ Mux(escaped, FLIP, 0))
        with m.If(self.bytes.valid):
            m.d.sync += [
                escaped.eq(came == ESCAPE),
                ending.eq(came == FLAG),
                # A byte without room is lost as if on the line, and the CRC fails.
                storing.eq((came != ESCAPE) & (came != FLAG) & ~full),
            ]
        m.d.comb += [check.data.eq(byte), check.valid.eq(storing)]
        m.d.comb += [write.addr.eq(back), write.data.eq(byte), write.en.eq(storing)]
        matches = Signal()
        m.d.sync += matches.eq(check.match_detected)
        with m.If(storing):
            m.d.sync += back.eq(following)
        with m.Elif(ending & matches):
            m.d.sync += sound.eq(back)
        with m.Elif(ending):
            m.d.sync += back.eq(sound)

        taken, settled = self.frames.valid & self.frames.ready, Signal(2)
        held = Signal(8, reset_less=True)
        m.d.sync += [held.eq(read.data), self.empty.eq(front == sound)]
        m.d.sync += settled.eq(Mux(taken, 0, settled << 1 | 1))
        with m.If(taken):
            m.d.sync += front.eq(front + 1)
        m.d.comb += [
            read.addr.eq(front),
            self.frames.payload.eq(held),
            self.frames.valid.eq(settled[1] & ~self.empty),
        ]
        return m


class Framer(wiring.Component):
    """Fills in the CRC and the flag, and escapes bytes."""

    def __init__(self) -> None:
        super().__init__(
            {"symbols": In(stream.Signature(SYMBOL)), "bytes": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        symbol, held = self.symbols.payload, self.bytes.valid
        byte = Signal(8, reset_less=True)
        fresh, checking, ending, escaped = Signal(), Signal(), Signal(), Signal()
        check = _crc(m, ANSWER_SEED, ending)

        m.d.comb += self.symbols.ready.eq(~held)
        m.d.sync += fresh.eq(self.symbols.valid & ~held)
        with m.If(~held):
            m.d.sync += [
                held.eq(self.symbols.valid),
                byte.eq(Mux(symbol.kind == Kind.CHECK, check.crc[:8], symbol.byte)),
                checking.eq(symbol.kind == Kind.CHECK),
                ending.eq(self.symbols.valid & (symbol.kind == Kind.END)),
            ]
        # Fed its own inverted low byte, the CRC merely shifts down.
        m.d.comb += [check.data.eq(byte ^ checking.replicate(8)), check.valid.eq(fresh)]

        escaping = ((byte == FLAG) | (byte == ESCAPE)) & ~escaped & ~ending
        plain = byte ^ Mux(escaped, FLIP, 0)
        m.d.comb += self.bytes.payload.eq(Mux(ending, FLAG, Mux(escaping, ESCAPE, plain)))
        with m.If(held & self.bytes.ready):
            m.d.sync += [escaped.eq(escaping), held.eq(escaping)]
        return m
