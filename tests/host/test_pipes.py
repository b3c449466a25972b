"""Kernels that pipes and channels join, launched from a host."""

import threading
import time

import numpy as np
import pytest

import clweave.host as cl
from clweave.host import polling
from clweave.sim import stalls

SOURCE = """#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int asked, answered;
kernel void ask(global int *values, int n) {
    for (int i = 0; i < n; i++) {
        write_channel_intel(asked, values[i]);
        values[i] = read_channel_intel(answered);
    }
}
kernel void reply(int n) {
    while (n--) write_channel_intel(answered, 3 * read_channel_intel(asked));
}
kernel void produce(global const int *values, write_only pipe int out) {
    int value = values[get_global_id(0)];
    write_pipe(out, &value);
}
kernel void consume(global int *values, read_only pipe int in) {
    int value;
    values[get_global_id(0)] = read_pipe(in, &value) ? -1 : value;
}
channel int raw, doubled;
__attribute__((autorun, max_global_work_dim(0))) kernel void doubler() {
    write_channel_intel(doubled, 2 * read_channel_intel(raw));
}
kernel void through(global int *a, global int *b) {
    write_channel_intel(raw, *a);
    *b = read_channel_intel(doubled);
}
"""
VALUES = np.arange(40, dtype=np.int32)
UNORDERED = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


@pytest.fixture
def program(emu):
    return emu.build(SOURCE, filename="k.cl")


def pipe(rig, packets=32, size=4):
    return cl.Pipe(rig.context, 0, size, packets)


@pytest.mark.parametrize("unordered", [False, True])
def test_request_and_reply(emu, program, unordered):
    first = cl.CommandQueue(emu.context, properties=UNORDERED * unordered)
    second, values = first if unordered else emu.queue, emu.buffer(VALUES)
    asking = program.ask(first, (1,), None, values, VALUES.size)
    program.reply(second, (1,), None, VALUES.size)
    asking.wait()
    np.testing.assert_array_equal(emu.read(values), 3 * VALUES)


def test_partner_that_waits_for_a_user_event_is_no_deadlock(emu, program, monkeypatch):
    def open_gate():
        # The partner's thread needs time to start.
        monkeypatch.setattr(stalls, "GRACE_SECONDS", 60)
        gate.set_status(0)

    monkeypatch.setattr(stalls, "GRACE_SECONDS", 0.05)
    values, gate = emu.buffer(VALUES), cl.UserEvent(emu.context)
    program.reply(cl.CommandQueue(emu.context), (1,), None, VALUES.size, wait_for=[gate])
    threading.Timer(0.5, open_gate).start()
    program.ask(emu.queue, (1,), None, values, VALUES.size)
    np.testing.assert_array_equal(emu.read(values), 3 * VALUES)


def test_partner_behind_it_in_one_queue_is_a_deadlock_and_the_design_recovers(emu, program):
    values = emu.buffer(VALUES)
    program.ask(emu.queue, (1,), None, values, 1)
    program.reply(emu.queue, (1,), None, 1)
    message = r"k\.cl:6:\d+: error: deadlock: kernel 'ask' .* 'answered', and 'reply' is not"
    with pytest.raises(cl.RuntimeError, match=message):
        emu.queue.finish()
    program.reply(cl.CommandQueue(emu.context), (1,), None, VALUES.size)
    program.ask(emu.queue, (1,), None, values, VALUES.size)
    np.testing.assert_array_equal(emu.read(values), 3 * VALUES)


def test_stalled_designs_do_not_wait_for_each_other(emu, program):
    events = [
        each.reply(cl.CommandQueue(emu.context), (1,), None, 1, timeout=60)
        for each in (program, emu.build(SOURCE))
    ]
    for event in events:
        with pytest.raises(cl.RuntimeError, match="deadlock"):
            event.wait()


def test_a_host_that_only_polls_hears_of_a_deadlock(emu, program, monkeypatch):
    monkeypatch.setattr(polling, "SECONDS", 0.05)
    event = program.reply(emu.queue, (1,), None, 1, timeout=60)
    with pytest.warns(RuntimeWarning, match="(?s)a polled command failed: .*deadlock"):
        while event.command_execution_status > 0:
            time.sleep(0.01)


def test_each_pipe_keeps_its_own_packets_between_launches(emu, program):
    small, large, out = pipe(emu, 5), pipe(emu), emu.buffer(np.zeros(8, np.int32))
    program.produce(emu.queue, (8,), None, emu.buffer(VALUES), small)
    program.consume(emu.queue, (8,), None, out, large)
    assert emu.read(out).tolist() == [-1] * 8
    program.consume(emu.queue, (8,), None, out, small)
    assert emu.read(out).tolist() == [0, 1, 2, 3, 4, -1, -1, -1]


def test_autorun_kernel_starts_by_itself_and_cannot_be_launched(emu, program):
    a, b = emu.buffer(np.int32(21)), emu.buffer(np.int32(0))
    program.through(emu.queue, (1,), None, a, b)
    assert emu.read(b).tolist() == [42]
    with pytest.raises(cl.LogicError, match="doubler is an autorun kernel"):
        program.doubler(emu.queue, (1,), None)
    with pytest.raises(cl.LogicError, match="build the program with --may-alias"):
        program.through(emu.queue, (1,), None, a, a)


def test_pipe_stays_with_its_program(emu, program):
    fifo, values = pipe(emu), emu.buffer(VALUES)
    program.produce(emu.queue, (4,), None, values, fifo).wait()
    with pytest.raises(cl.LogicError, match="used with another program or device"):
        emu.build(SOURCE).consume(emu.queue, (4,), None, values, fifo)


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        ("pipe(emu, 0)", "INVALID_PIPE_SIZE"),
        ("pipe(emu, size=1 << 20)", "INVALID_PIPE_SIZE"),
        ("cl.Pipe(emu.context, cl.mem_flags.READ_ONLY, 4, 4)", "INVALID_VALUE"),
        ("program.produce.set_arg(1, pipe(emu, size=8))", "INVALID_ARG_VALUE"),
        ("program.produce.set_arg(1, emu.buffer(VALUES))", "INVALID_ARG_VALUE"),
        ("program.produce.set_arg(0, pipe(emu))", "INVALID_ARG_VALUE"),
        ("cl.enqueue_fill_buffer(emu.queue, pipe(emu), b'a', 0, 4)", "INVALID_MEM_OBJECT"),
        (
            "(p := pipe(emu)).release(), program.produce(emu.queue, (1,), None, None, p)",
            "INVALID_MEM_OBJECT",
        ),
    ],
)
def test_mistake(emu, program, mistake, code):
    with pytest.raises(cl.LogicError, match=code):
        eval(mistake, globals() | locals())
