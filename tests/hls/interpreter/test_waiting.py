"""Locks and flags, deadlocks, and launches that are ended from outside."""

import itertools
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from clweave.hls.launch import KernelFault, Unfinished
from tests.hls.interpreter.checking import FIRST_LINE, run_body

FENCE = "mem_fence(CLK_GLOBAL_MEM_FENCE);"
HEAD = "volatile global int *w = b; global atomic_int *c11 = (global atomic_int *)b;"
UPDATE = "a[1 + a[0]++] = i;"
LOCKS = {
    "swap": f"while (atomic_cmpxchg(w, 0, 1)); {UPDATE} atomic_xchg(w, 0);",
    "volatile release": f"while (*w || atomic_xchg(w, 1)); {UPDATE} *w = 0;",
    "counting tries": f"int t = 0; while (atomic_xchg(w, 1)) t++; {UPDATE} atomic_xchg(w, t < 0);",
    "within the loop": f"""
        for (bool done = false; !done;)
            if (!atomic_xchg(w, 1)) {{ {UPDATE} atomic_xchg(w, 0); done = true; }}""",
    "ticket": f"int t = atomic_inc(w); while (atomic_or(w + 1, 0) < t); {UPDATE} w[1]++;",
    "semaphore": f"while (atomic_inc(w)) atomic_dec(w); {FENCE} {UPDATE} {FENCE} atomic_dec(w);",
    "c11": f"""
        for (int e = 0; !atomic_compare_exchange_strong(c11, &e, 1); e = 0);
        {UPDATE} atomic_store(c11, 0);""",
    "two at once": f"""
        for (;;) {{
            if (atomic_xchg(w + (i & 1), 1)) continue;
            if (!atomic_xchg(w + (~i & 1), 1)) break;
            atomic_xchg(w + (i & 1), 0);
        }}
        {UPDATE} atomic_xchg(w, 0); atomic_xchg(w + 1, 0);""",
    "chain of flags": f"while (i && !w[i - 1]); {UPDATE} w[i] = 1;",
    "between barriers": f"""
        l[me] = i; barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_xchg(w, 1)); {UPDATE} l[me]++; atomic_xchg(w, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l[7 - me] != (i ^ 7) + 1) a[0] = -1;""",
    "held by a group": """
        if (me == 0) while (atomic_xchg(w, 1));
        barrier(CLK_GLOBAL_MEM_FENCE);
        a[1 + a[0] + me] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (me == 0) { a[0] += 8; atomic_xchg(w, 0); }""",
}


def run(body, size=24, **keywords):
    return run_body(f"{HEAD} {body}", size, 8, size + 1, "-cl-std=CL2.0", **keywords)


def fault_of(body, **keywords):
    with pytest.raises(KernelFault) as caught:
        run(body, **keywords)
    return caught.value


@pytest.mark.parametrize("name", LOCKS)
def test_a_lock_finishes_and_guards_plain_memory(name):
    a, _ = run(LOCKS[name])
    assert a[0] == 24 and sorted(a[1:]) == list(range(24))


@pytest.mark.parametrize("name", ["swap", "chain of flags", "held by a group"])
def test_a_lock_across_batches(name):
    a, _ = run(LOCKS[name], 272)
    assert a[0] == 272 and sorted(a[1:]) == list(range(272))


def test_what_a_flag_orders_is_passed_on():
    a, _ = run("if (i) while (!w[i - 1]); else a[0] = 7; a[i + 1] = a[0]; w[i] = 1;")
    assert (a == 7).all()


@pytest.mark.parametrize("waits", ["while (!*w);", "while (!*w) l[me] = t++;"])
def test_the_first_work_item_may_wait_for_the_last(waits):
    body = (
        f"int t = 0; if (i == 0) {{ {waits} a[0] = a[1]; }} if (i == 599) {{ a[1] = 5; *w = 1; }}"
    )
    assert run(body, 600)[0][0] == 5


def test_a_group_waits_for_an_earlier_one_in_a_loop_with_barriers():
    a, _ = run("""
        int group = get_group_id(0);
        do {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me == 0) l[0] = atomic_add(w, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
        } while (l[0] != group);
        if (group) a[i] += a[i - 8];
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (me == 0) atomic_inc(w);""")
    np.testing.assert_array_equal(a[:24], np.arange(24).reshape(3, 8).cumsum(axis=0).ravel())


@pytest.mark.parametrize(
    "body",
    [
        f"while (atomic_xchg(w, 1)); atomic_xchg(w, 0); {UPDATE}",
        f"while (atomic_xchg(w + (i & 1), 1)); {UPDATE} atomic_xchg(w + (i & 1), 0);",
        f"if (i != 9) while (atomic_xchg(w, 1)); {UPDATE} if (i != 9) atomic_xchg(w, 0);",
        "if (i == 0) { *w = 1; a[0] = 7; } else { while (!*w); a[i] = a[0]; }",
        "if (i == 0) while (!a[0]); if (i == 1) a[0] = 1;",
    ],
    ids=["after the release", "two locks", "one skips it", "flag too early", "plain flag"],
)
def test_a_lock_hides_no_race(body):
    assert "a[0] in a data race" in fault_of(body).message


def test_a_barrier_that_a_lock_holder_skips():
    fault = fault_of("while (atomic_xchg(w, 1)); atomic_xchg(w, 0);\nif (i != 3) barrier(1);")
    assert fault.message.endswith("work-item (0) did, but work-item (3) did not")
    assert fault.location.line == FIRST_LINE + 1


@pytest.mark.parametrize(
    ("body", "item", "line", "notes"),
    [
        ("\nfor (;;);", 0, 1, []),
        ("\nwhile (atomic_cmpxchg(w, 0, 1));", 1, 1, []),
        ("\nif (i == 5) for (int k = 300; n; k -= k > 0) a[0] = 1;", 5, 1, []),
        ("\nif (i == 2) for (int k = 0; n; k = (k + 1) % 7) a[0] = 1;", 2, 1, []),
        ("\nif (i == 3) while (!w[0]);\nif (i == 9) while (!w[1]);\nw[i & 1] = 0;", 3, 1, [2]),
        ("\nwhile (atomic_xchg(w, 1));\nbarrier(1); atomic_xchg(w, 0);", 1, 1, [2]),
    ],
    ids=["endless", "never released", "settles late", "cycles", "two loops", "held over a barrier"],
)
def test_a_deadlock_is_proven(body, item, line, notes):
    fault = fault_of(body, timeout=None)
    assert fault.message.startswith("deadlock") and not isinstance(fault, Unfinished)
    assert (fault.work_item, fault.location.line - FIRST_LINE) == ((item,), line)
    assert [note.location.line - FIRST_LINE for note in fault.notes] == notes


def test_a_deadlock_of_a_huge_launch_is_proven_without_starting_all_of_it():
    with pytest.raises(KernelFault, match="deadlock"):
        run_body("while (a[0] == 0);", 1 << 30, timeout=None)


@pytest.mark.parametrize("size", [8, 64], ids=["one by one", "in lock step"])
@pytest.mark.parametrize(("test", "line"), [("k < 20", 1), ("k < 2 || t < 9", 2)])
def test_a_timeout_names_the_loop_that_does_not_end(size, test, line, steady_clock):
    body = f"if (i < 3) return;\nfor (int t = 20; n; t--)\nfor (int k = 0; {test}; k++) a[i]++;"
    fault = fault_of(body, size=size, timeout=0.3)
    assert isinstance(fault, Unfinished) and "still running after 0.3 s" in fault.message
    assert (fault.work_item, fault.location.line) == ((3,), FIRST_LINE + line)


@pytest.mark.parametrize("looks", range(300, 304))
def test_a_pause_of_the_process_does_not_move_the_blame(monkeypatch, looks):
    readings = itertools.chain([0] * looks, itertools.repeat(1e12))
    clock = SimpleNamespace(monotonic=readings.__next__)
    monkeypatch.setattr("clweave.hls.interpreter.state.time", clock)
    body = "for (int t = 20; n; t--)\nfor (int k = 0; k < 20; k++) a[i]++;"
    fault = fault_of(body, size=64, timeout=1)
    assert isinstance(fault, Unfinished) and fault.location.line == FIRST_LINE


def test_another_thread_stops_a_launch():
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    fault = fault_of("for (;;) a[i]++;", stop=stop)
    assert isinstance(fault, Unfinished) and "was stopped" in fault.message
