"""Kernels that do not end: the watchdog, timeouts and the abort register."""

import functools
import threading

import numpy as np
import pytest

from clweave.hls.launch import KernelFault, Unfinished
from tests.launching import compile_kernel, launch_on, load, ndrange, network_of

SOURCE = """\
kernel void slow(global volatile int *flags, global const int *in, global int *out, uint step) {
    int id = get_global_id(0), sum = 0, rounds = 0;
    while (flags[id] == 0) {}
    for (ulong i = 0; i < 64; i += step) {
        #pragma unroll 1
        for (int k = 0; k < 3; k++)
            sum += in[(sum + k * 640 + id * 80) & 4095];
        out[(id * 64 + i + sum) & 4095] = ++rounds > 0;
    }
    flags[id + 1] = 1;
}
"""


@functools.cache
def slow(device="sim", **settings):
    return load(compile_kernel(SOURCE), "", device, **settings)


def launch(loaded, first=1, step=1, size=3, **keywords):
    flags, zeros = np.zeros(8, np.int32), np.zeros(4096, np.int32)
    flags[0] = first
    arguments = flags, zeros, zeros.copy(), np.uint32(step)
    return launch_on(loaded, ndrange(size), *arguments, **keywords)[0][2]


def assert_usable(loaded):
    np.testing.assert_array_equal(launch(loaded), np.arange(4096) < 3 * 64)


DEVICES = ["sim", "emu", pytest.param("cocotb", marks=pytest.mark.conformance)]


@pytest.mark.parametrize("device", DEVICES)
def test_a_deadlock_is_named_without_a_timeout(device):
    with pytest.raises(KernelFault, match=r"test.cl:3:5: error: .*deadlock") as caught:
        launch(slow(device), first=0, timeout=None)
    assert not isinstance(caught.value, Unfinished)
    assert_usable(slow(device))


def test_a_long_wait_for_a_busy_work_item_is_no_deadlock():
    """The second work-item spins for as long as the first one's loads take."""
    assert_usable(slow(memory_latency=30_000))


@pytest.mark.parametrize("device", DEVICES)
def test_a_timeout_names_the_loop_that_does_not_end(device, steady_clock):
    with pytest.raises(Unfinished, match=r"test.cl:4:5: error: .* still running after 0.05 s"):
        launch(slow(device), step=0, size=1, timeout=0.05)
    assert_usable(slow(device))


@pytest.mark.parametrize("seed", range(3))
def test_a_stop_lets_open_bursts_finish(seed):
    """The memory model fails the launch if done comes with a burst open."""
    loaded, stop = slow(stalls=0.6, seed=seed, memory_latency=90), threading.Event()
    stop.set()
    with pytest.raises(Unfinished, match="was stopped"):
        launch(loaded, step=0, stop=stop)
    assert_usable(loaded)


TIMED = [
    ("for (;;) p[1]++;", "never finish"),
    ("int i = 0; while (i < n) p[1] += i;", "never finish"),
    ("while (p[0] == 0) {}", "deadlock"),
    ("while (atomic_cmpxchg(p, 0, 1)) {} p[1]++; atomic_xchg(p, 0);", "deadlock"),
    ("while (atomic_add(p, 0) != n) q[0]++;", "deadlock"),
    ("bool done = 0; while (!done) if (!atomic_xchg(p, 1)) { done = 1; p[0] = 0; }", "deadlock"),
    ("for (int i = 0; i < n && p[0] == 0; i++) {} q[0] = 1;", None),
    ("while (atomic_inc(p) < n) q[0]++;", None),
    ("while (p[0] < n) p[0]++;", None),
    ("int old; do old = p[0]; while (atomic_cmpxchg(p, old, old * 3) != old);", None),
    ("do { p[0] = 0; barrier(2); if (q[n]-- > 0) p[0] = 1; barrier(2); } while (p[0]);", None),
]


@pytest.mark.parametrize(("body", "verdict"), TIMED)
def test_only_loops_that_make_no_headway_are_timed(body, verdict):
    source = f"kernel void k(global volatile int *p, global int *q, int n) {{ {body} }}"
    messages = [s.message for s in network_of(source).manifest.faults if "barrier" not in s.message]
    assert [verdict in message for message in messages] == [True] * bool(verdict)
