"""A cocotb bench that launches the wrapped kernel as XRT does, knowing only kernel.xml."""

import json
import logging
import os
import warnings
from pathlib import Path
from xml.etree import ElementTree

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam, AxiResp

from tests.boards.export.exported import expected

warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")

BANK = 0x40_0000_0000
ITEMS, GROUP = 8, 4
BIAS = np.arange(ITEMS, dtype=np.int32) * 100
SCALARS = {"step": -3, "ctrl": (5, 20), "work_dim": 1000, "group": GROUP}
TIMEOUT = {"timeout_time": 1, "timeout_unit": "ms"}


class Card:
    def __init__(self, dut):
        folder = Path(os.environ["EXPORTED"])
        self.arguments = list(ElementTree.parse(folder / "kernel.xml").iter("arg"))
        registers = json.loads((folder / "mix.json").read_bytes())["registers"]
        self.fault = next(each["offset"] for each in registers if each["name"] == "fault")
        self.dut, dut.ap_rst_n.value = dut, 0
        Clock(dut.ap_clk, 10, unit="ns").start(start_high=False)
        for port in "m_axi_gmem", "s_axi_control":
            logging.getLogger(f"cocotb.{dut._name}.{port}").setLevel(logging.WARNING)
        timing = {"clock": dut.ap_clk, "reset": dut.ap_rst_n, "reset_active_level": False}
        self.memory = AxiRam(AxiBus.from_prefix(dut, "m_axi_gmem"), size=1 << 48, **timing)
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), **timing)

    async def reset(self):
        await ClockCycles(self.dut.ap_clk, 4)
        self.dut.ap_rst_n.value = 1
        await ClockCycles(self.dut.ap_clk, 2)
        return self

    async def set_arguments(self, out, bias):
        """XRT lays the values out in an image, and writes all its words from 0x10 on."""
        self.memory.write(bias, BIAS.tobytes())
        own = [np.uint64(out), np.uint64(bias), np.int8(-3), np.uint64(4 * GROUP)]
        own += [np.int16(SCALARS["ctrl"]), np.int32(SCALARS["work_dim"])]
        geometry = np.uint32([1, ITEMS, 1, 1, GROUP, 1, 1, ITEMS // GROUP, 1, 1, 0, 0, 0])
        image = bytearray()
        for argument, value in zip(self.arguments, [*own, *geometry], strict=True):
            offset, size, host_size = (
                int(argument.get(name), 16) for name in ("offset", "size", "hostSize")
            )
            assert value.nbytes == host_size
            image = image.ljust(offset + size, b"\0")
            image[offset : offset + host_size] = value.tobytes()
        await self.host.write(0x10, image[0x10 : len(image) // 4 * 4])

    async def start(self):
        await self.host.write_dword(0, 1)

    async def finish(self, out):
        while not await self.host.read_dword(0) & 2:
            pass
        result = np.frombuffer(self.memory.read(out, 4 * ITEMS), np.int32)
        return await self.host.read_dword(self.fault), result.tolist()

    async def launch(self, out, bias):
        await self.set_arguments(out, bias)
        await self.start()
        return await self.finish(out)


RIGHT = 0, expected(BIAS, **SCALARS).tolist()


@cocotb.test(**TIMEOUT)
async def buffers_may_lie_in_any_window(dut):
    card = await Card(dut).reset()
    assert await card.launch(BANK + 0x2000, BANK) == RIGHT
    assert await card.launch(0x1000, 0xFFFF_EF80) == RIGHT


@cocotb.test(**TIMEOUT)
async def a_null_pointer_stays_null(dut):
    card = await Card(dut).reset()
    assert await card.launch(BANK, 0) == (0, expected(0 * BIAS - 1, **SCALARS).tolist())


@cocotb.test(**TIMEOUT)
async def buffers_out_of_reach_give_a_fault_and_no_write(dut):
    card = await Card(dut).reset()
    for bias in 2 * BANK + 0x1000, BANK + 0xFFFF_F000:
        assert await card.launch(BANK, bias) == (0xFFFF, [0] * ITEMS)
        assert not any(card.memory.read(2 * BANK, 4 * ITEMS))
    assert await card.launch(BANK, BANK + 0x1000) == RIGHT


@cocotb.test(**TIMEOUT)
async def pointers_take_single_bytes_and_no_write_while_running(dut):
    card = await Card(dut).reset()
    await card.set_arguments(BANK + 0x1000, BANK)
    await card.host.write(0x12, b"\x07")
    await card.start()
    assert (await card.host.write(0x14, bytes(4))).resp == AxiResp.SLVERR
    assert await card.finish(BANK + 0x7_1000) == RIGHT
