"""Joined kernels that cannot go on end with an error, and leave the design usable."""

import numpy as np
import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.launch import KernelFault
from tests.hdl.joint.together import DEVICES, DEVICES_IF_TIME, ONE, Group

STUBBORN = """\
channel int ping, pong, loud, quiet;
kernel void left(int first, int value) {
    if (first) write_channel_intel(loud, value);
    int answer = first ? 0 : read_channel_intel(pong);
    write_channel_intel(ping, answer);
}
kernel void right(global int *out, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(pong, read_channel_intel(ping));
    bool valid = false;
    while (!valid) *out = read_channel_nb_intel(quiet, &valid);
}
__attribute__((max_global_work_dim(0), autorun)) kernel void relay() {
    int value = read_channel_intel(loud);
    assert(value != 13);
    write_channel_intel(quiet, value + 1);
}
channel int never, counts, steps;
__attribute__((max_global_work_dim(0), autorun)) kernel void polls_once() {
    bool valid;
    int n = read_channel_nb_intel(never, &valid);
    if (valid) for (int i = 0; i < n; i++) write_channel_intel(counts, i);
}
__attribute__((max_global_work_dim(0), autorun)) kernel void polls_for_ever() {
    for (int total = 0;;) {
        bool valid;
        int n = read_channel_nb_intel(counts, &valid);
        if (valid) for (int i = 0; i < n; i++) write_channel_intel(steps, total++);
    }
}
"""


def fault_of(future):
    with pytest.raises(KernelFault) as caught:
        future.result()
    return str(caught.value)


def check_usable(group):
    out = np.zeros(1, np.int32)
    for value in (4, 6):
        group.run(left=(ONE, 1, value), right=(ONE, out, 1))
        assert out[0] == value + 1


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.conformance
def test_kernels_that_block_each_other_are_all_named(device):
    group = Group(STUBBORN, device)
    ended = group.start(left=(ONE, 0, 0), right=(ONE, np.zeros(1, np.int32), 1))
    for future in ended.values():
        text = fault_of(future)
        assert "deadlock" in text
        for line, kernel, channel in ((4, "left", "pong"), (8, "right", "ping")):
            (said,) = (each for each in text.splitlines() if each.startswith(f"test.cl:{line}:"))
            assert f"kernel '{kernel}' waits to read from the empty channel '{channel}'" in said
    check_usable(group)


@pytest.mark.parametrize("device", DEVICES_IF_TIME)
def test_polling_for_a_kernel_that_was_never_launched_ends(device):
    text = fault_of(Group(STUBBORN, device).start(right=(ONE, np.zeros(1, np.int32), 0))["right"])
    assert text.startswith("test.cl:10:")
    assert "channel 'quiet', and 'left' is not running" in text


@pytest.mark.parametrize("device", DEVICES)
def test_an_autorun_kernel_reports_its_fault(device):
    group = Group(STUBBORN, device)
    ended = group.start(left=(ONE, 1, 13), right=(ONE, np.zeros(1, np.int32), 1))
    texts = [str(future.exception()) for future in ended.values()]
    assert any(text.startswith("test.cl:14:") and "'relay'" in text for text in texts)
    check_usable(group)


def test_two_writers_of_an_element_are_found_after_unrolling():
    source = """channel int c[2];
    kernel void a() { for (int i = 0; i < 2; i++) write_channel_intel(c[i], i); }
    kernel void b() { write_channel_intel(c[1], 1); }"""
    with pytest.raises(CompileError, match=r"'a' and 'b' both write to the channel 'c\[1\]'"):
        Group(source)


@pytest.mark.parametrize("device", DEVICES)
def test_a_port_has_nothing_connected_to_it(device):
    source = """channel int c __attribute__((io("eth")));
    kernel void a() { write_channel_intel(c, 1); }"""
    with pytest.raises(CompileError, match=r"test.cl:2:.*the port 'eth'"):
        Group(source, device)
