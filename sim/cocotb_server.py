"""Runs inside the Verilog simulator, and does what `clweave.sim.cocotb_device` asks of it.

Simulated time stands still between requests.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Timer
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiResp, AxiSlave

from clweave.hls.launch import Memory
from clweave.sim.address_space import AddressSpace
from clweave.sim.backend import StrayAccess
from clweave.sim.errors import ProtocolError
from clweave.sim.reference_memory import stalls
from clweave.sim.settings import Settings

_PERIOD_NS = 10
_POLLING_CYCLES = 16


class _Target:
    """What the AXI slave reads and writes. The model answers an exception with SLVERR."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.space = memory, AddressSpace(memory)

    async def read(self, address: int, size: int) -> bytes:
        return self.space.read(address, size)

    async def write(self, address: int, data: bytes) -> None:
        self.space.write(address, data)


class _Server:
    """The methods of a `Backend`, as coroutines."""

    def __init__(self, dut: Any) -> None:
        self._dut = dut
        self._target = _Target({})

    async def open(self, settings: Settings) -> None:
        dut = self._dut
        dut.ap_rst_n.value = 0
        Clock(dut.ap_clk, _PERIOD_NS, "ns").start(start_high=False)
        await ClockCycles(dut.ap_clk, 4)
        self._control = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), dut.ap_clk)
        self._slave = AxiSlave(AxiBus.from_prefix(dut, "m_axi_gmem"), dut.ap_clk)
        sides = {self._slave.read_if: ("ar", "r"), self._slave.write_if: ("aw", "w", "b")}
        for side, channels in sides.items():
            for channel in channels if settings.stalls else ():
                getattr(side, f"{channel}_channel").set_pause_generator(_pauses(settings, channel))
        await ClockCycles(dut.ap_clk, 2)
        dut.ap_rst_n.value = 1

    async def write_register(self, offset: int, value: int) -> None:
        answer = await self._control.write(offset, value.to_bytes(4, "little"))
        if answer.resp != AxiResp.OKAY:
            raise ProtocolError("a register refused a write")

    async def read_register(self, offset: int) -> int:
        return int(await self._control.read_dword(offset))

    async def attach(self, memory: Memory, read_only: list[int]) -> None:
        for base in read_only:
            memory[base].flags.writeable = False
        self._target = self._slave.read_if.target = self._slave.write_if.target = _Target(memory)

    async def detach(self) -> tuple[Memory, StrayAccess | None]:
        target = self._target
        await self.attach({}, [])
        return target.memory, target.space.stray

    async def wait(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not (done := self._dut.interrupt.value == 1) and time.monotonic() < end:
            await Timer(_POLLING_CYCLES * _PERIOD_NS, "ns")
        return bool(done)


def _pauses(settings: Settings, channel: str) -> Iterator[bool]:
    return (stalls(settings, cycle, channel) for cycle in itertools.count())


@cocotb.test()
async def serve(dut: Any) -> None:
    server = _Server(dut)
    with Connection(int(os.environ["CLWEAVE_CONNECTION"])) as host:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                method, arguments = host.recv()
                try:
                    host.send(await getattr(server, method)(*arguments))
                except ProtocolError as error:
                    host.send(error)
