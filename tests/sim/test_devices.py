"""Real kernels through `load_kernel`, on every device."""

import os
import subprocess
import sys

import numpy as np
import pytest

from clweave.hls.frontend import translate
from clweave.hls.launch import Geometry, KernelFault, Launch, Unfinished
from clweave.hls.options import BuildOptions
from clweave.sim import devices
from clweave.sim.devices import load_kernel
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

SOURCE = """
kernel void module(global const float *wire, global float *reg, float this, char interrupt) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0) - get_global_offset(0);
    float sum = 0;
    for (int k = 0; k < interrupt; k++)
        sum += wire[i + k] * this;
    reg[i] = sum;
}

kernel void endless(global volatile int *flag) {
    while (flag[0] >= 0) flag[0] ^= 1;
}
"""
GEOMETRY = Geometry((10, 3, 1), (5, 1, 1), (7, 0, 0), 2)
IN, OUT = 0x1000, 0x2000


def load(device, name="module", progress=None, **settings):
    options = BuildOptions()
    return load_kernel(
        device,
        lambda: translate(SOURCE, "k.cl", options).kernels[name],
        options,
        SOURCE + name,
        Settings(**settings),
        progress,
    )


def launch(kernel, room=30):
    """Check the results against NumPy's, and return the cycles."""
    numbers = np.random.default_rng(1).standard_normal(32).astype(np.float32)
    results, scale = np.zeros(room, np.float32), np.float32(0.3)
    values = [each.tobytes() for each in (np.uint64(IN), np.uint64(OUT), scale, np.int8(3))]
    memory = {IN: numbers.view(np.uint8), OUT: results.view(np.uint8)}
    cycles = kernel.launch(Launch(GEOMETRY, values, memory, timeout=100)).cycles
    expected = sum(numbers[k : k + 30] * scale for k in range(3))
    assert results.tobytes() == expected.tobytes()
    return cycles


# The default is Verilator, unless it is too old for cocotb, as Debian 12's is.
@pytest.mark.parametrize("simulator", [None, "icarus"])
def test_cocotb_is_right(simulator):
    assert launch(load("cocotb", simulator=simulator, stalls=0.3)) > 90


def test_emu_is_right_and_counts_no_cycles():
    assert launch(load("emu")) is None


def test_without_verilator_sim_says_so_once_and_takes_the_same_cycles(monkeypatch, capsys):
    cycles = launch(load("sim", stalls=0.2))
    monkeypatch.setattr(devices, "find_tool", lambda name: None)
    devices._announce_fallback.cache_clear()
    load("sim")
    kernel = load("sim", stalls=0.2)
    assert [launch(kernel), launch(kernel)] == [cycles, cycles]
    assert capsys.readouterr().err.count("using Amaranth's simulator") == 1
    with pytest.raises(DeviceError, match="Verilator is not installed"):
        load("sim", simulator="verilator")


@pytest.mark.parametrize("device", ["sim", "emu"])
def test_a_short_buffer_is_a_fault(device):
    with pytest.raises(KernelFault, match="reg"):
        launch(load(device), room=29)


def test_emu_times_out_and_has_no_waveform():
    kernel = load("emu", "endless")
    arguments = Geometry((1, 1, 1)), [np.uint64(IN).tobytes()], {IN: np.zeros(4, np.uint8)}
    with pytest.raises(Unfinished, match="'endless' was still running"):
        kernel.launch(Launch(*arguments, timeout=0.05))
    with pytest.raises(DeviceError, match="use sim or cocotb"):
        kernel.launch(Launch(*arguments, wave="w.vcd"))


def test_a_second_process_builds_nothing_and_imports_no_compiler():
    cycles = launch(load("sim"))
    script = (
        "import sys; from tests.sim.test_devices import launch, load\n"
        "print(launch(load('sim', progress=print)), *{'amaranth', 'networkx'} & set(sys.modules))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output == f"{cycles}\n"


def test_an_unknown_device_is_refused_with_the_choices():
    with pytest.raises(DeviceError, match="sim, cocotb, emu"):
        load("fpga")
