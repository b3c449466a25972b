import os
import pty
import subprocess
import sys

import numpy as np
import pytest

import clweave.host as cl
from clweave.host import designs

RELAY = """
kernel void relay(global int *a, global int *b, global int *out, int n) {
    for (int i = 1; i < n; i++)
        out[i] = a[i - 1] + b[i];
}"""


@pytest.fixture
def builds(monkeypatch):
    """For each build that is loaded, whether it lets pointers overlap."""
    seen, load_on = [], designs.load_on

    def spy(device, program, name, options, *rest):
        seen.append(options.may_alias)
        return load_on(device, program, name, options, *rest)

    monkeypatch.setattr(designs, "load_on", spy)
    return seen


def test_only_a_written_buffer_passed_twice_takes_the_aliasing_build(sim, builds):
    values, kernel = np.arange(1, 33, dtype=np.int32), sim.build(RELAY).relay
    source, out = sim.buffer(values), sim.buffer(values)
    kernel(sim.queue, (1,), None, out, source, out, values.size).wait()
    assert builds == [True]
    np.testing.assert_array_equal(sim.read(out), values.cumsum())
    kernel(sim.queue, (1,), None, source, source, out, values.size).wait()
    assert builds == [True, False]
    np.testing.assert_array_equal(sim.read(out)[1:], values[:-1] + values[1:])


def test_two_buffers_over_one_written_array_are_refused(emu):
    array = np.zeros(8, np.int32)
    a, out = (cl.Buffer(emu.context, cl.mem_flags.USE_HOST_PTR, hostbuf=array) for _ in range(2))
    with pytest.raises(
        cl.LogicError, match=r"a\) and .* out\) are different buffers over the same"
    ):
        emu.build(RELAY).relay(emu.queue, (1,), None, a, emu.buffer(array), out, 8)


def test_profile_is_cycles_times_the_period(sim):
    buffers, kernel = (
        [sim.buffer(np.zeros(200, np.int32)) for _ in range(3)],
        sim.build(RELAY).relay,
    )
    short, long = (kernel(sim.queue, (1,), None, *buffers, n) for n in (100, 200))
    assert 100 <= short.cycles < long.cycles
    assert long.profile.end - long.profile.start == 10 * long.cycles
    assert long.profile.start == short.profile.end


def test_fault_is_an_error_with_a_place_and_the_kernel_runs_again(emu):
    buffers, kernel = [emu.buffer(np.ones(4, np.int32)) for _ in range(3)], emu.build(RELAY).relay
    with pytest.raises(cl.RuntimeError, match=r"\n<source>:4:\d+: error: "):
        kernel(emu.queue, (1,), None, *buffers, 100).wait()
    assert kernel(emu.queue, (1,), None, *buffers, 4).cycles is None
    assert emu.read(buffers[2]).tolist() == [1, 2, 2, 2]


def test_timeout_ends_an_endless_kernel(emu):
    program = emu.build("kernel void spin(volatile global int *flag) { while (!*flag); }")
    with pytest.raises(cl.RuntimeError, match="still running"):
        program.spin(emu.queue, (1,), None, emu.buffer(bytes(4)), timeout=0.05).wait()


def test_import_loads_no_compiler():
    code = "import sys, clweave.host; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"amaranth", "networkx", "pycparser", "rich", "cocotb"} & set(loaded)


def test_progress_shows_on_a_terminal_only():
    code = """
from clweave.host.progress import Spinner
with Spinner("k") as spinner:
    spinner.show("[bold]building")
"""
    command, environment = [sys.executable, "-c", code], os.environ | {"TERM": "xterm"}
    assert subprocess.run(command, capture_output=True, env=environment, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, env=environment, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"k: [bold]building" in shown.read(4096)


def test_sub_buffers_take_the_aliasing_build_only_if_they_overlap(sim, builds):
    values, kernel = np.arange(1, 129, dtype=np.int32), sim.build(RELAY).relay
    whole, zeros = sim.buffer(values), sim.buffer(np.zeros(96, np.int32))
    kernel(sim.queue, (1,), None, whole[:128], zeros, whole[128:256], 32).wait()
    assert builds == [False]
    values[33:64] = values[:31]
    kernel(sim.queue, (1,), None, whole[:384], zeros, whole[128:], 96).wait()
    assert builds == [False, True]
    for i in range(1, 96):
        values[32 + i] = values[i - 1]
    np.testing.assert_array_equal(sim.read(whole), values)


def test_sub_buffer_ends_where_it_was_cut(emu):
    whole = emu.buffer(np.zeros(64, np.int32))
    with pytest.raises(cl.RuntimeError, match="out of bounds: 'out' has 4 elements"):
        emu.build(RELAY).relay(emu.queue, (1,), None, whole, whole, whole[128:144], 5).wait()


@pytest.mark.conformance
def test_counters_come_with_a_profile_build(sim):
    buffers = [sim.buffer(np.zeros(50, np.int32)) for _ in range(3)]
    plain, counted = (
        sim.build(RELAY, options).relay(sim.queue, (1,), None, *buffers, 50)
        for options in ("", "--profile")
    )
    assert plain.counters is None
    assert counted.counters.cycles == counted.cycles
    assert "--profile" in counted.counters.options
