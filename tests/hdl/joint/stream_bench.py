"""Runs under cocotb: drives the module of test_ports.py through cocotbext-axi's models."""

import json
import random
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamSink, AxiStreamSource


def pauses(seed):
    rng = random.Random(seed)
    while True:
        yield rng.random() < 0.4


@cocotb.test(timeout_time=200, timeout_unit="us")
async def streams(dut):
    manifest = json.loads(Path("scale.json").read_text())
    offsets = {
        each["name"]: each["offset"] for each in manifest["registers"] + manifest["arguments"]
    }
    dut.ap_rst_n.value = 0
    for name in ("arready", "awready", "wready", "rvalid", "bvalid"):
        getattr(dut, f"m_axi_gmem_{name}").value = 0
    Clock(dut.ap_clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.ap_clk, 4)
    control = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), dut.ap_clk)
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis_samples_in"), dut.ap_clk)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis_sums_out"), dut.ap_clk)
    source.set_pause_generator(pauses(1))
    sink.set_pause_generator(pauses(2))
    await ClockCycles(dut.ap_clk, 2)
    dut.ap_rst_n.value = 1

    samples = np.random.default_rng(0).integers(-999, 999, 300, np.int16)
    await source.send(samples.tobytes())
    sizes = {
        f"{size}_{axis}": 1
        for size in ("global_size", "local_size", "num_groups")
        for axis in "xyz"
    }
    for name, value in (sizes | {"gain": 3, "n": len(samples), "control": 1}).items():
        await control.write_dword(offsets[name], value)
    sums = b"".join([bytes((await sink.recv()).tdata) for _ in samples])
    np.testing.assert_array_equal(np.frombuffer(sums, np.int32), 3 * np.cumsum(samples))
    await ClockCycles(dut.ap_clk, 50)
    assert sink.empty()
    assert await control.read_dword(offsets["control"]) & 2
