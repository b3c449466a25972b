"""How joined kernels end on the emulator when they block each other, or one fails."""

import _thread
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.launch import KernelFault, Unfinished
from clweave.sim import stalls
from tests.sim.emulated import AUTORUN, ENDS, PIPES, Design, numbers, pipe, zeros


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(stalls, "GRACE_SECONDS", 0.02)


def places(fault):
    return [(each.location.line, each.message) for each in (fault, *fault.notes)]


def test_kernels_that_block_each_other_are_all_named():
    design = Design(f"""channel int ab, ba, rows[3], never;
    kernel void a() {{ write_channel_intel(ab, read_channel_intel(ba)); }}
    kernel void b() {{ for (;;) write_channel_intel(never, 1);
                      write_channel_intel(ba, read_channel_intel(ab)); }}
    {AUTORUN} kernel void poll() {{
        bool found;
        for (int k = 0;; k = (k + 1) % 3) read_channel_nb_intel(rows[k], &found);
        read_channel_intel(never);
    }}
    kernel void c() {{ write_channel_intel(rows[0], 1); for (;;); }}""")
    a, b, c = design.together(("a",), ("b",), ("c",))
    reads = 2, "kernel 'a' waits to read from the empty channel 'ba'"
    writes = 3, "kernel 'b' waits to write to the full channel 'never'"
    polls = [(7, f"kernel 'poll' waits to read from the empty channel 'rows[{k}]'") for k in "012"]
    rest = [*polls, (10, "kernel 'c' repeats this loop without end")]
    for fault, (line, own), other in ((a, reads, writes), (b, writes, reads)):
        assert places(fault)[0] == (line, f"deadlock: {own}")
        assert sorted(places(fault)[1:]) == [other, *rest]
    assert c.location.line == 10 and "still running this loop and always will be" in c.message


@pytest.mark.parametrize(
    ("source", "call", "message"),
    [
        (ENDS, ("feed", zeros(17), 17), "write to the full channel 'in', and 'drain' is not"),
        (PIPES, ("get", zeros(1), pipe(1, 4), 1), "read from the empty pipe 'p', and 'put' is not"),
    ],
)
def test_a_partner_that_is_never_launched(source, call, message):
    with pytest.raises(KernelFault, match=message):
        Design(source).run(*call)


def test_a_pause_of_the_process_does_not_use_up_the_grace(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(stalls, "time", clock)
    patience = stalls.Patience(SimpleNamespace(forsaken=lambda: True))
    clock.now += 3600
    asked = 0
    while not patience.is_over():
        clock.now, asked = clock.now + stalls.GRACE_SECONDS / 100, asked + 1
    assert 80 < asked <= 100


def test_a_partner_may_come_late_while_the_host_is_busy():
    design, a, b = Design(PIPES), numbers(9), zeros(9)
    late = threading.Timer(0.1, design.run, ("put", a, pipe(1, 9), 1), {"size": 9})
    late.start()
    design.run("get", b, pipe(1, 9), 1, size=9, forsaken=lambda: False)
    late.join()
    np.testing.assert_array_equal(b, a)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("write_channel_intel(out, 1 / read_channel_intel(in));", "(0) divides by zero"),
        ("int x; write_channel_intel(out, x);", "(0) reads 'x', which is uninitialised"),
        ("read_channel_intel(more[3 * i]);", "(1) reads from element 3 of 'more', out of bounds"),
        (
            "a[1] = read_channel_intel(in) + i; write_channel_intel(out, 0);",
            "writes a[1] in a data",
        ),
        ("a[i] = read_channel_intel(in); write_channel_intel(out, a[0]);", "a[0] in a data race"),
        ("write_channel_intel(more[i], 1);", "'k' both write to the channel 'more[0]'"),
    ],
)
def test_a_finding_ends_the_partners_too(body, message):
    design = Design(f"""{ENDS} channel int more[2];
    kernel void k(global int *a) {{ int i = get_global_id(0); {body} }}
    kernel void first(int n) {{ write_channel_intel(more[n], 0); }}""")
    design.run("first", 0)
    design.run("feed", zeros(2), 2)
    waiting, faults = threading.Event(), []

    def drain():
        with pytest.raises(KernelFault) as caught:
            design.run("drain", zeros(9), 9, forsaken=waiting.set)
        faults.append(caught.value)

    (partner := threading.Thread(target=drain)).start()
    assert waiting.wait(60)
    with pytest.raises(KernelFault) as caught:
        design.run("k", zeros(2), size=2)
    partner.join()
    assert message in caught.value.message and caught.value.location.line == 5
    assert faults[0].message == "kernel 'drain' was ended, since its partner 'k' failed"


def test_an_autorun_kernel_prints_and_faults():
    design = Design(f"""{ENDS}{AUTORUN} kernel void show() {{
        printf("%d;", 12 / read_channel_intel(in)); }}""")
    printed = []
    design.run("feed", np.array([3, 4], np.int32), 2, output=printed.append)
    assert b"".join(printed) == b"4;3;"
    with pytest.raises(KernelFault, match=r"test.cl:5.*autorun kernel 'show'.* divides by zero"):
        design.run("feed", zeros(1), 1)


def test_a_timeout_names_the_channel_while_an_autorun_kernel_counts(steady_clock):
    design = Design(f"""{ENDS}{AUTORUN} kernel void clock() {{
        for (int t = 0;; t++) write_channel_nb_intel(out, t); }}""")
    with pytest.raises(Unfinished, match=r"test.cl:2.*0.1 s, waiting to write to the full channel"):
        design.run("feed", zeros(20), 20, timeout=0.1)


@pytest.mark.parametrize("is_first", [True, False])
def test_ctrl_c_ends_a_launch_whichever_thread_runs_it(is_first):
    design = Design(f"{ENDS} kernel void absent() {{ read_channel_intel(in); }}")
    a, b, waiting, faults, asked = numbers(20), zeros(20), threading.Event(), [], []

    def partner():
        time.sleep(0.05 * is_first)
        with pytest.raises(KernelFault) as caught:
            design.run("feed", a, 20, forsaken=waiting.set)
        faults.append(caught.value)

    def interrupt():
        if waiting.is_set() and not asked:
            asked.append(_thread.interrupt_main())

    (thread := threading.Thread(target=partner)).start()
    assert is_first or waiting.wait(60)
    with pytest.raises(KeyboardInterrupt):
        design.run("drain", b, 1, forsaken=interrupt)
    thread.join()
    assert "since its partner 'drain' failed" in faults[0].message
    design.run("feed", a, 16)


def test_loops_that_nest_too_deep_are_refused():
    loops = "".join(f"for (int k{n} = 0; k{n} < n; k{n}++)" for n in range(16))
    with pytest.raises(CompileError, match="nest over 15 deep"):
        Design(f"channel int c; kernel void k(int n) {{ {loops} write_channel_intel(c, 1); }}")
