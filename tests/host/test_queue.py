"""What PoCL cannot show: failures, interruption and the end of the program."""

import gc
import os
import random
import signal
import subprocess
import sys
import threading
import weakref
from queue import SimpleQueue

import numpy as np
import pytest

import clweave.host as cl

SOURCE = """
kernel void poke(global int *values, int at) { values[at] += 1; }
kernel void spin(volatile global int *flags) { for (flags[0] = 1; !flags[1]; flags[2]++); }
kernel void greet(int n) { printf("hello %d\\n", n); }
kernel void trace(global int *log, int mark) { log[++log[0]] = mark; }
"""
FAULT = r"k\.cl:2:\d+: error: .*out of bounds"
COMPLETE = cl.command_execution_status.COMPLETE
UNORDERED = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


@pytest.fixture
def program(emu):
    return emu.build(SOURCE, filename="k.cl")


@pytest.fixture
def poke(emu, program):
    """Enqueues an increment of one of `poke.buffer`'s four numbers, or a fault beyond them."""

    def poke(at, queue=emu.queue, **keywords):
        return program.poke(queue, (1,), None, poke.buffer, at, **keywords)

    poke.buffer = emu.buffer(np.zeros(4, np.int32))
    return poke


def test_host_runs_beside_a_kernel(emu, program):
    flags, started = np.zeros(3, np.int32), threading.Event()
    buffer = cl.Buffer(emu.context, cl.mem_flags.USE_HOST_PTR, hostbuf=flags)
    event = program.spin(emu.queue, (1,), None, buffer, timeout=60)
    event.set_callback(cl.command_execution_status.RUNNING, lambda status: started.set())
    assert started.wait(60)
    assert event.command_execution_status == cl.command_execution_status.RUNNING
    flags[1] = 1
    assert event.wait().command_execution_status == COMPLETE


@pytest.mark.parametrize("unordered", [False, True])
def test_commands_pass_a_running_kernel_unless_they_use_its_bytes(emu, program, poke, unordered):
    first = cl.CommandQueue(emu.context, properties=UNORDERED * unordered)
    second, flags = first if unordered else emu.queue, np.zeros(64, np.int32)
    whole = cl.Buffer(emu.context, cl.mem_flags.USE_HOST_PTR, hostbuf=flags)
    spin = program.spin(first, (1,), None, whole[:128], timeout=60)
    poke(0, second).wait()
    cl.enqueue_fill_buffer(second, whole, np.int32(7), 128, 128).wait()
    behind = cl.enqueue_fill_buffer(second, whole, np.int32(0), 0, 256)
    assert spin.command_execution_status == cl.command_execution_status.RUNNING
    assert behind.command_execution_status == cl.command_execution_status.SUBMITTED
    flags[1] = 1
    assert behind.profile.start >= spin.profile.end > spin.profile.start
    assert not flags.any()


def test_many_ready_commands_lose_no_update(emu, poke):
    queue, gate = cl.CommandQueue(emu.context, properties=UNORDERED), cl.UserEvent(emu.context)
    seen = np.zeros((100, 4), np.int32)
    for row in seen:
        poke(0, queue, wait_for=[gate])
        for part in np.split(row, 4):
            cl.enqueue_copy(queue, part, poke.buffer, wait_for=[gate], is_blocking=False)
    gate.set_status(COMPLETE)
    queue.finish()
    assert (np.arange(1, 101) == seen.T).all()


@pytest.mark.parametrize(
    "ask",
    [
        "fault.wait()",
        "fault.cycles",
        "fault.counters",
        "later.wait()",
        "cl.wait_for_events([later])",
        "emu.queue.finish()",
        "emu.read(poke.buffer)",
        "cl.enqueue_map_buffer(emu.queue, poke.buffer, cl.map_flags.READ, 0, 1, np.int32)",
        "cl.enqueue_marker(cl.CommandQueue(emu.context), [fault]).wait()",
    ],
)
def test_fault_is_raised_once_by_what_follows_and_the_queue_goes_on(emu, poke, ask):
    poke(0)
    fault, later = poke(9), poke(1)
    with pytest.raises(cl.RuntimeError, match=FAULT):
        eval(ask, globals(), locals())
    poke(2)
    emu.queue.finish()
    assert emu.read(poke.buffer).tolist() == [1, 0, 1, 0]
    assert fault.command_execution_status == cl.status_code.OUT_OF_RESOURCES
    assert (
        later.command_execution_status == cl.status_code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    )


def test_fault_that_ended_long_before_is_still_raised(emu, poke):
    ended = SimpleQueue()
    poke(9).set_callback(COMPLETE, ended.put)
    assert ended.get(timeout=60) == cl.status_code.OUT_OF_RESOURCES
    with pytest.raises(cl.RuntimeError, match=FAULT):
        emu.read(poke.buffer)


def test_command_that_waits_for_a_known_fault_is_lost_aloud(emu, poke):
    fault = poke(9)
    with pytest.raises(cl.RuntimeError, match=FAULT):
        fault.wait()
    poke(0, wait_for=[fault])
    with pytest.raises(cl.RuntimeError, match=FAULT):
        emu.queue.finish()
    assert not emu.read(poke.buffer).any()


def test_out_of_order_queue_raises_each_fault_and_runs_the_rest(emu, poke):
    queue = cl.CommandQueue(emu.context, properties=UNORDERED)
    for at in 9, 1, 10:
        poke(at, queue)
    raised = ""
    for _ in range(2):
        with pytest.raises(cl.RuntimeError, match=FAULT) as fault:
            queue.finish()
        raised += str(fault.value)
    assert "values[9]" in raised and "values[10]" in raised
    queue.finish()
    assert emu.read(poke.buffer).tolist() == [0, 1, 0, 0]


def test_failed_user_event_drops_what_waits_for_it(emu, poke):
    gate = cl.UserEvent(emu.context)
    dropped = poke(0, wait_for=[gate])
    gate.set_status(-77)
    emu.queue.finish()
    with pytest.raises(cl.RuntimeError, match="status -77"):
        dropped.wait()
    assert gate.command_execution_status == -77
    assert not emu.read(poke.buffer).any()


@pytest.mark.parametrize("seed", range(5))
def test_random_commands_run_in_an_order_that_their_queues_allow(emu, program, seed):
    rng, log, trace = random.Random(seed), emu.buffer(np.zeros(64, np.int32)), program.trace
    queues = [cl.CommandQueue(emu.context, properties=each) for each in (0, UNORDERED, UNORDERED)]
    gates = [cl.UserEvent(emu.context) for _ in range(4)]
    # For each event, the launches that must have run when it ends.
    after, marks = {gate: set() for gate in gates}, {}
    history, barrier = {queue: set() for queue in queues}, {queue: set() for queue in queues}
    for mark in range(60):
        queue, waits = rng.choice(queues), rng.sample(list(after), rng.randrange(3))
        before = barrier[queue].union(*(after[each] for each in waits))
        enqueue = rng.choice([cl.enqueue_marker, cl.enqueue_barrier, *[None] * 4])
        if enqueue:
            after[enqueue(queue, waits)] = done = before | (set() if waits else history[queue])
        else:
            marks[mark] = before
            after[trace(queue, (1,), None, log, mark, wait_for=waits)] = done = before | {mark}
        history[queue] |= done
        if enqueue is cl.enqueue_barrier or not queue.properties:
            barrier[queue] = done
    for gate in rng.sample(gates, len(gates)):
        gate.set_status(COMPLETE)
    cl.wait_for_events(after)
    count, *ran = emu.read(log).tolist()
    assert sorted(ran[:count]) == sorted(marks)
    assert all(marks[mark] <= set(ran[:place]) for place, mark in enumerate(ran[:count]))


def test_callback_may_enqueue_and_wait(emu, poke):
    done = SimpleQueue()
    poke(0).set_callback(COMPLETE, lambda status: done.put(poke(1).wait()))
    done.get(timeout=60)
    assert emu.read(poke.buffer).tolist() == [1, 1, 0, 0]


def test_printed_text_is_out_when_its_command_has_ended(emu, program, capsys):
    for n in range(2):
        print("host", n)
        program.greet(emu.queue, (1,), None, n).wait()
    assert capsys.readouterr().out == "host 0\nhello 0\nhost 1\nhello 1\n"


def test_command_keeps_its_buffer_and_its_event_does_not(emu, program):
    array, gate = np.zeros(4, np.int32), cl.UserEvent(emu.context)
    buffer = cl.Buffer(emu.context, cl.mem_flags.USE_HOST_PTR, hostbuf=array)
    events = [program.poke(emu.queue, (1,), None, buffer, at, wait_for=[gate]) for at in (3, 9)]
    buffer.release()
    gate.set_status(COMPLETE)
    with pytest.raises(cl.RuntimeError, match=FAULT):
        cl.wait_for_events(events)
    assert array.tolist() == [0, 0, 0, 1]
    kept = weakref.ref(array)
    del array
    gc.collect()
    assert kept() is None


def start_script(tail):
    head = f"""
import signal, sys, time, numpy as np, clweave.host as cl
signal.signal(signal.SIGINT, signal.default_int_handler)
context = cl.Context([cl.Device("emu")])
queue, program = cl.CommandQueue(context), cl.Program(context, {SOURCE!r}, filename="k.cl").build()
flags = np.zeros(3, np.int32)
buffer = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=flags)
"""
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", head + tail], text=True, **pipes)


def test_fault_that_nobody_asks_for_fails_the_program_and_loses_no_file(tmp_path):
    tail = f"""
log = open({str(tmp_path / "log")!r}, "w")
log.write("kept")
program.greet(queue, (1,), None, 4)
program.poke(queue, (1,), None, buffer, 9)
"""
    with start_script(tail) as script:
        output, errors = script.communicate(timeout=120)
    assert (script.returncode, output, (tmp_path / "log").read_text()) == (1, "hello 4\n", "kept")
    assert "k.cl:2:" in errors and "Traceback" not in errors


def test_commands_left_at_the_end_run_before_python_refuses_threads():
    tail = """
import atexit, threading
atexit.register(setattr, threading.Thread, "start", None)
for number in range(3):
    program.greet(queue, (1,), None, number)
"""
    with start_script(tail) as script:
        assert script.communicate(timeout=120) == ("hello 0\nhello 1\nhello 2\n", "")


def test_command_that_gets_no_thread_fails_and_the_queue_goes_on(emu, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch, pytest.raises(cl.RuntimeError, match="new thread"):
        patch.setattr(threading.Thread, "start", refuse)
        cl.enqueue_marker(emu.queue).wait()
    cl.enqueue_marker(emu.queue).wait()


def test_end_of_the_program_stops_an_endless_kernel():
    tail = """
cl.shutdown.GRACE_SECONDS = 0.1
program.spin(queue, (1,), None, buffer)
cl.enqueue_marker(queue, [cl.UserEvent(context)])
"""
    with start_script(tail) as script:
        _, errors = script.communicate(timeout=120)
    assert script.returncode == 0
    assert errors.startswith("clweave: warning: the program ended with 2 commands unfinished")


def test_interrupt_stops_the_kernel_and_leaves_the_queue_usable():
    tail = """
spin = program.spin(queue, (1,), None, buffer)
held = program.poke(queue, (1,), None, buffer, 0, wait_for=[cl.UserEvent(context)])
def announce(status):
    while not (flags[0] and context.scheduler.waiters):
        time.sleep(0.01)
    print("waiting", flush=True)
spin.set_callback(cl.command_execution_status.RUNNING, announce)
try:
    queue.finish()
except KeyboardInterrupt:
    program.poke(queue, (1,), None, buffer, 1).wait()
    print(flags[:2], spin.command_execution_status < 0, held.command_execution_status < 0)
"""
    with start_script(tail) as script:
        assert script.stdout.readline() == "waiting\n"
        os.kill(script.pid, signal.SIGINT)
        assert script.communicate(timeout=120) == ("[1 1] True True\n", "")
    assert script.returncode == 0
