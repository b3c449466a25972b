"""The `sim` device on Amaranth's simulator, for machines without Verilator."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from amaranth.sim import Simulator

from clweave.hdl.joint.top import DOMAIN, JointTop
from clweave.hdl.library import Library
from clweave.hdl.top import Top
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.joint import Joint
from clweave.hls.launch import Memory
from clweave.hls.manifest import Manifest
from clweave.hls.network.model import Network
from clweave.sim.address_space import AddressSpace
from clweave.sim.errors import ProtocolError
from clweave.sim.hardware import SimulatedKernel
from clweave.sim.reference_memory import Burst, ReferenceMemory, Requests, WriteBeat
from clweave.sim.settings import Settings

_CLOCK_SECONDS = 1e-8
_CONTROL_CYCLES = 100


def load(
    manifest: Manifest,
    warnings: tuple[Diagnostic, ...],
    create_datapath: Callable[[Library], Any],
    settings: Settings,
) -> SimulatedKernel:
    def open_backend(wave: Path | None) -> AmaranthBackend:
        top = Top(manifest, create_datapath(Library(shared=False)))
        return AmaranthBackend(top, settings, wave)

    return SimulatedKernel(manifest, warnings, open_backend)


def open_joint(joint: Joint, networks: Sequence[Network], settings: Settings) -> AmaranthBackend:
    return AmaranthBackend(JointTop(joint, networks, Library(shared=False)), settings, None, DOMAIN)


class AmaranthBackend:
    def __init__(
        self, top: Any, settings: Settings, wave: Path | None, domain: str = "sync"
    ) -> None:
        self._top, self._settings, self._domain = top, settings, domain
        self._cycle = 0
        self._control = {"wstrb": 0b1111, "bready": 1, "rready": 1}
        self._answers: dict[str, int] = {}
        self._interrupt = False
        self._space = AddressSpace({})
        self._memory = self._fresh_memory(self._space)
        self._simulator = Simulator(top)
        self._simulator.add_clock(_CLOCK_SECONDS, domain=domain)
        self._simulator.add_testbench(self._clock_cycles)
        self._recording = contextlib.ExitStack()
        if wave:
            self._recording.enter_context(self._simulator.write_vcd(str(wave)))

    def write_register(self, offset: int, value: int) -> None:
        self._control.update(awaddr=offset, wdata=int(value), awvalid=1, wvalid=1)
        self._await_control("bvalid")
        if self._answers["bresp"]:
            raise ProtocolError("a register refused a write")

    def read_register(self, offset: int) -> int:
        self._control.update(araddr=offset, arvalid=1)
        self._await_control("rvalid")
        return self._answers["rdata"]

    def attach(self, memory: Memory) -> dict[int, int]:
        self._space = self._memory.space = AddressSpace(memory)
        # Another kernel of the design may be using the bus.
        if not self._memory.in_use:
            self._memory = self._fresh_memory(self._space)
        return {}

    def detach(self) -> None:
        stray = self._space.stray
        self.attach({})
        if stray:
            raise stray

    def wait(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not self._interrupt and time.monotonic() < end:
            self._step()
        if self._interrupt and not self._memory.drained:
            raise ProtocolError("done was raised with bursts open")
        return self._interrupt

    def close(self) -> None:
        self._recording.close()

    def _fresh_memory(self, space: AddressSpace) -> ReferenceMemory:
        return ReferenceMemory(space, len(self._top.m_axi_gmem.wstrb), self._settings)

    def _step(self) -> None:
        cycle = self._cycle
        while self._cycle == cycle:
            self._simulator.advance()

    def _await_control(self, answer: str) -> None:
        for _ in range(_CONTROL_CYCLES):
            self._step()
            for channel in ("aw", "w", "ar"):
                if self._answers[f"{channel}ready"]:
                    self._control[f"{channel}valid"] = 0
            if self._answers[answer]:
                return
        raise ProtocolError("the control port did not answer")

    async def _clock_cycles(self, context: Any) -> None:
        """Hands control back between sampling a cycle's outputs and the edge that ends it."""
        control, axi = self._top.s_axi_control, self._top.m_axi_gmem
        answers = ("awready", "wready", "bvalid", "bresp", "arready", "rvalid", "rdata")

        def drive(port: Any, pins: dict[str, int]) -> None:
            for name, value in pins.items():
                if context.get(signal := getattr(port, name)) != value:
                    context.set(signal, value)

        def offered(channel: str, payload: Any) -> Any:
            if context.get(getattr(axi, f"{channel}valid")):
                return payload(*(context.get(getattr(axi, channel + n)) for n in payload._fields))
            return None

        while True:
            drive(control, self._control)
            drive(axi, self._memory.drive())
            channels = offered("ar", Burst), offered("aw", Burst), offered("w", WriteBeat)
            self._memory.observe(Requests(*channels, *map(context.get, (axi.rready, axi.bready))))
            self._answers = {name: context.get(getattr(control, name)) for name in answers}
            self._interrupt = bool(context.get(self._top.interrupt))
            self._cycle += 1
            await context.tick(self._domain)
