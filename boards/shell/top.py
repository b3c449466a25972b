# amaranth: UnusedElaboratable=no
# A platform that lacks a pin leaves the design half built, which deserves no further warning.
"""The whole design of a board, out to its pins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    Elaboratable,
    Instance,
    Module,
    ResetInserter,
    Value,
)
from amaranth.lib import io, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.utils import exact_log2

from clweave.boards.clocks import Clock
from clweave.boards.description import Board, BoardError
from clweave.boards.memories import Sdram, Spram
from clweave.boards.protocol import VERSION, Identity
from clweave.boards.shell.bridge import Bridge
from clweave.boards.shell.chip_memory import BlockMemory, SpramMemory
from clweave.boards.shell.framing import Deframer, Framer
from clweave.boards.shell.interconnect import BeatPort, Interconnect
from clweave.boards.shell.pll import Pll
from clweave.boards.shell.sdram import SdramController
from clweave.boards.shell.uart import Receiver, Transmitter
from clweave.hls.manifest import Manifest

_RESET_CYCLES = 4


class BoardTop(Elaboratable):
    """Instantiates the module that each manifest names. Everything runs from one clock."""

    def __init__(self, board: Board, kernels: Sequence[Manifest], clock: Clock) -> None:
        self._board, self._kernels, self._clock = board, kernels, clock

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        board, kernels, mhz = self._board, self._kernels, self._clock.mhz
        m.domains.sync = sync = ClockDomain()
        m.submodules.pll = pll = Pll(board.target.family, self._clock)
        m.submodules.power_on = FFSynchronizer(~pll.locked, sync.rst, init=1, stages=_RESET_CYCLES)

        width, size = kernels[0].ports.memory_data, board.memory.size
        m.submodules.bridge = bridge = Bridge(
            control_widths=[manifest.ports.control_address for manifest in kernels],
            bus_width=width,
            identity=Identity(
                VERSION, len(kernels), exact_log2(size), exact_log2(board.request_bytes)
            ),
            clock_khz=round(1000 * mhz),
        )
        self._add_link(m, platform, bridge)

        interconnect = Interconnect(masters=len(kernels) + 1, size=size, width=width)
        m.submodules.interconnect = ResetInserter(bridge.reset)(interconnect)
        m.submodules.memory = memory = self._memory(m, platform, interconnect.port, pll.early)
        wiring.connect(m, interconnect.memory, memory.port)
        wiring.connect(m, bridge.memory, interconnect.masters[-1])
        for index, manifest in enumerate(kernels):
            m.submodules[f"kernel{index}"] = Instance(
                manifest.module,
                ("i", "ap_clk", ClockSignal()),
                ("i", "ap_rst_n", ~bridge.reset),
                ("o", "interrupt", bridge.interrupts[index]),
                *_facing("s_axi_control", bridge.controls[index]),
                *_facing("m_axi_gmem", interconnect.masters[index]),
            )
        self._drive_high_pins(m, platform)
        return m

    def _add_link(self, m: Module, platform: Any, bridge: Bridge) -> None:
        cycles_per_bit = self._clock.mhz * 1e6 / self._board.baud
        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.receiver = receiver = Receiver(cycles_per_bit)
        m.submodules.transmitter = transmitter = Transmitter(cycles_per_bit)
        m.submodules.deframer = deframer = Deframer(self._board.request_bytes)
        m.submodules.framer = framer = Framer()
        m.d.comb += [receiver.line.eq(rx.i), tx.o.eq(transmitter.line)]
        m.d.comb += bridge.empty.eq(deframer.empty)
        wiring.connect(m, receiver.bytes, deframer.bytes)
        wiring.connect(m, deframer.frames, bridge.frames)
        wiring.connect(m, bridge.symbols, framer.symbols)
        wiring.connect(m, framer.bytes, transmitter.bytes)

    def _memory(self, m: Module, platform: Any, port: BeatPort, early: Value) -> Any:
        chip = self._board.memory
        if not isinstance(chip, Sdram):
            return SpramMemory(port) if isinstance(chip, Spram) else BlockMemory(port)
        controller, pins = (
            SdramController(port, chip, self._clock.mhz),
            platform.request("sdram", dir="-"),
        )
        outputs = dict(zip(("ras", "cas", "we"), controller.command, strict=True))
        outputs |= {"ba": controller.bank, "a": controller.address, "dqm": controller.mask}
        for name, value in {"dq": controller.write_data, **outputs}.items():
            if len(getattr(pins, name, ())) < len(value):
                raise BoardError(f"the SDRAM needs {len(value)} pins for {name}")
        # Some boards tie these two.
        outputs |= {name: Const(1) for name in ("cs", "clk_en") if hasattr(pins, name)}
        for name, value in outputs.items():
            m.submodules[f"sdram_{name}"] = buffer = io.FFBuffer("o", getattr(pins, name))
            m.d.comb += buffer.o.eq(value)
        m.submodules.sdram_dq = dq = io.FFBuffer("io", pins.dq)
        m.d.comb += [dq.o.eq(controller.write_data), dq.oe.eq(controller.driving)]
        m.d.comb += controller.read_data.eq(dq.i)

        # The clock leaves through an output register too, and so is delayed like the rest.
        m.domains.early = domain = ClockDomain(reset_less=True)
        m.submodules.sdram_clk = clock = io.DDRBuffer("o", pins.clk, o_domain="early")
        m.d.comb += [domain.clk.eq(early), Cat(*clock.o).eq(0b01)]
        return controller

    def _drive_high_pins(self, m: Module, platform: Any) -> None:
        resources: dict[str, Any] = {}
        for index, path in enumerate(self._board.high_pins):
            name, _, signal = path.partition(".")
            if name not in resources:
                resources[name] = platform.request(name, dir="-")
            pin = getattr(resources[name], signal, None) if signal else resources[name]
            if not isinstance(pin, io.PortLike) or pin.direction is io.Direction.Input:
                raise BoardError(f"it has no output {path}")
            m.submodules[f"high{index}"] = buffer = io.Buffer("o", pin)
            m.d.comb += buffer.o.eq(-1)


def _facing(prefix: str, bus: Any) -> list[tuple[str, str, Value]]:
    """The ports of an instance that is the other end of `bus`."""
    return [
        ("i" if member.flow == wiring.Out else "o", f"{prefix}_{name}", value)
        for (name,), member, value in bus.signature.flatten(bus)
    ]
