"""Every backend under the one driver, on a datapath that misbehaves on request."""

import functools
import os
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

from clweave.hls.launch import KernelFault, Launch, Unfinished
from clweave.sim import cocotb_device, fallback, verilator
from clweave.sim.errors import DeviceError, ProtocolError
from clweave.sim.settings import Settings
from clweave.sim.tools import find_tool
from tests.sim.toy import SOURCE, TARGET, Mode, Toy, assert_copied, toy_design, toy_launch

REFERENCE = ["verilator", "amaranth"]
ALL = [*REFERENCE, "cocotb", "icarus"]


def load(backend, design=None, **keywords):
    design, settings = design or toy_design(), Settings(**keywords)
    if backend == "verilator":
        return verilator.load(design, find_tool("verilator"), settings, print)
    if backend == "amaranth":
        return fallback.load(design.manifest, (), functools.partial(Toy, design.manifest), settings)
    settings = replace(settings, simulator="icarus" if backend == "icarus" else None)
    return cocotb_device.load(design, cocotb_device.choose_simulator(settings), settings, print)


def copy(kernel, beats, *arguments, wave=None, **keywords):
    geometry, values, memory = toy_launch(beats, *arguments, **keywords)
    cycles = kernel.launch(Launch(geometry, values, memory, wave=wave)).cycles
    assert_copied(memory, keywords.get("addend", 7))
    return cycles


@pytest.mark.parametrize("backend", ALL)
def test_launches_follow_one_another_under_stalls(backend):
    kernel = load(backend, stalls=0.4, seed=5)
    assert copy(kernel, 70) > copy(kernel, 1, addend=0xFFFF_FFFF) > 0


@pytest.mark.parametrize("backend", REFERENCE)
@pytest.mark.parametrize("latency", [1, 40, 77])
def test_latency_is_exact(backend, latency):
    # One cycle each for the address, the FIFO and `finished`.
    assert copy(load(backend, memory_latency=latency), 1) == 2 * latency + 3


def test_a_beat_moves_each_cycle_until_too_many_bursts_are_open():
    kernel = load("verilator")
    assert copy(kernel, 16) == copy(kernel, 1) + 15
    assert copy(kernel, 17) == copy(kernel, 1) + 41
    assert copy(load("verilator", outstanding=64), 17) == copy(kernel, 1) + 16


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1])
def test_both_reference_memories_take_the_same_cycles(seed):
    settings = {"stalls": 0.5, "seed": seed, "outstanding": 5, "memory_latency": 6}
    kernels = [load(backend, **settings) for backend in REFERENCE]
    assert len({copy(kernel, 40) for kernel in kernels * 2}) == 1


@pytest.mark.parametrize("backend", REFERENCE)
def test_reads_and_writes_can_share_a_slow_data_path(backend):
    kernel = load(backend, beat_cycles=4, memory_latency=6)
    assert copy(kernel, 60) - copy(kernel, 40) == 2 * 20 * 4


def test_the_seed_changes_the_stalls():
    assert len({copy(load("verilator", stalls=0.5, seed=seed), 200) for seed in range(4)}) > 1


@pytest.mark.parametrize(("name", "width"), [("this", 32), ("bench", 512)])
@pytest.mark.parametrize("backend", ["verilator", "icarus"])
@pytest.mark.sampled
def test_other_widths_and_names(backend, name, width):
    assert copy(load(backend, toy_design(name, width)), 33, width=width) > 33


@pytest.mark.parametrize("backend", REFERENCE)
def test_done_waits_for_a_read_ahead(backend):
    geometry, values, memory = toy_launch(0, Mode.READ_AHEAD)
    memory[SOURCE] = np.zeros(1, np.uint8)
    assert load(backend).launch(Launch(geometry, values, memory)).cycles == 42


@pytest.mark.parametrize("backend", ALL)
def test_faults_are_named_and_leave_the_kernel_usable(backend):
    kernel = load(backend)
    with pytest.raises(KernelFault, match=r"toy.cl:7:9: error: the toy broke"):
        kernel.launch(Launch(*toy_launch(1, Mode.FAULT)))

    geometry, values, memory = toy_launch(5)
    guarded = np.zeros(5 * 32, np.uint8)
    with pytest.raises(KernelFault, match=r"wrote to .* byte 150 .* 'target', which has 150 bytes"):
        kernel.launch(Launch(geometry, values, memory | {TARGET: guarded[:150]}))
    assert not guarded[150:].any()
    assert copy(kernel, 3) > 0


@pytest.mark.parametrize("backend", [*REFERENCE, "cocotb"])
def test_reads_may_run_to_the_end_of_a_line_and_no_further(backend):
    kernel = load(backend)
    geometry, values, memory = toy_launch(4, addend=0)
    kernel.launch(Launch(geometry, values, memory | {SOURCE: np.full(3, 9, np.uint8)}))
    assert memory[TARGET].tolist() == [9] * 3 + [0] * 125

    geometry, values, memory = toy_launch(5)
    with pytest.raises(KernelFault, match=r"read from address 0x1080, outside every buffer"):
        kernel.launch(Launch(geometry, values, memory | {SOURCE: np.zeros(128, np.uint8)}))
    with pytest.raises(KernelFault, match=r"read from address 0x0,"):
        kernel.launch(Launch(*toy_launch(1, source=0)))


@pytest.mark.parametrize("backend", [*REFERENCE, "cocotb"])
def test_a_read_only_array_is_not_written(backend):
    geometry, values, memory = toy_launch(1)
    frozen = bytes(32)
    with pytest.raises(KernelFault, match="'target', which is read-only"):
        load(backend).launch(
            Launch(geometry, values, memory | {TARGET: np.frombuffer(frozen, np.uint8)})
        )
    assert not any(frozen)


@pytest.mark.parametrize("backend", REFERENCE)
@pytest.mark.parametrize(
    ("mode", "complaint"),
    [
        (Mode.UNSTEADY, "a read address changed before it was accepted"),
        (Mode.WRONG_LAST, "WLAST"),
        (Mode.HASTY, "done was raised with bursts open"),
        (Mode.LONG_BURST, "4 KiB"),
    ],
)
def test_broken_rules_are_caught(backend, mode, complaint):
    with pytest.raises(ProtocolError, match=complaint):
        load(backend).launch(Launch(*toy_launch(20, mode)))


@pytest.mark.parametrize("stalls", [0, 0.5])
def test_a_deadlock_is_told_from_a_long_silence(stalls):
    kernel = load("verilator", stalls=stalls)
    with pytest.raises(KernelFault, match="will never finish"):
        kernel.launch(Launch(*toy_launch(2, Mode.HANG), timeout=60))
    assert copy(kernel, 1, Mode.DAWDLE, addend=100_000) == 100_000 + copy(kernel, 1)


def test_a_slow_memory_is_no_deadlock():
    assert copy(load("verilator", memory_latency=50_000), 1) == 100_003


@pytest.mark.parametrize("backend", [*REFERENCE, "cocotb"])
def test_a_timeout_and_ctrl_c_stop_a_launch(backend):
    kernel = load(backend)
    with pytest.raises(Unfinished, match=r"'toy' was still running after 0.05 s"):
        kernel.launch(Launch(*toy_launch(1, Mode.SPIN), timeout=0.05))
    assert copy(kernel, 2) > 0
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        kernel.launch(Launch(*toy_launch(1, Mode.SPIN), timeout=60))
    assert copy(kernel, 2) > 0


@pytest.mark.parametrize(
    "backend", [*REFERENCE, "icarus", pytest.param("cocotb", marks=pytest.mark.conformance)]
)
def test_waveforms_are_written_even_for_a_fault(backend, tmp_path):
    kernel, wave = load(backend), tmp_path / 'a "wave".vcd'
    with pytest.raises(KernelFault):
        kernel.launch(Launch(*toy_launch(2, Mode.FAULT), wave=wave))
    header, changes = wave.read_text().split("$enddefinitions")
    assert "m_axi_gmem" in header
    assert changes.count("\n#") > 100
    assert list(tmp_path.iterdir()) == [wave]


@pytest.mark.parametrize("name", ["missing/w.vcd", ".", "w.fst"])
def test_a_bad_waveform_path_is_refused(name, tmp_path):
    with pytest.raises(DeviceError, match="cannot write the waveform"):
        copy(load("verilator"), 1, wave=tmp_path / name)


def test_the_wrong_hardware_is_not_launched():
    design = toy_design()
    stranger = replace(design, manifest=replace(design.manifest, build_id="0" * 16))
    with pytest.raises(DeviceError, match=f"holds build {design.manifest.build_id}"):
        copy(load("verilator", stranger), 1)


def test_bad_values_are_refused_by_name():
    kernel, (geometry, values, memory) = load("verilator"), toy_launch(2)
    with pytest.raises(ValueError, match="takes 5 arguments, not 4"):
        kernel.launch(Launch(geometry, values[1:], memory))
    with pytest.raises(ValueError, match="'mode' takes 1 bytes, not 4"):
        kernel.launch(Launch(geometry, [*values[:-1], bytes(4)], memory))
    with pytest.raises(ValueError, match="'source' must be a multiple of 128"):
        kernel.launch(Launch(*toy_launch(1, source=SOURCE + 4)))
    with pytest.raises(ValueError, match="not a contiguous row"):
        kernel.launch(Launch(geometry, values, memory | {TARGET: memory[TARGET][::-1]}))
