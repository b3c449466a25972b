"""A lone loop's dependences through memory cost cycles only when they occur."""

import numpy as np
import pytest

from clweave.hls.ir.nodes import walk
from tests.launching import check_hardware, compile_kernel, ndrange, network_of

RNG = np.random.default_rng(6)
N = 2000
slow = pytest.mark.conformance


def source(loop, around="", pragma=""):
    return f"""kernel void k(global const int *keys, global int *a, int n, int d) {{
        {around}
        {pragma}
        for (int i = 0; i < n; i++) {{ {loop} }}
        {"for (int i = 0; i < 1024; i++) a[i] = t[i];" if around else ""}
    }}"""


def run(text, keys, distance=0):
    arrays = keys.astype(np.int32), RNG.integers(0, 99, 2 * N, np.int32)
    return check_hardware(compile_kernel(text), ndrange(1), *arrays, *np.int32([N, distance]))


@pytest.mark.conformance
def test_an_array_on_chip():
    text = source("t[keys[i]] = t[keys[i]] * 3 + i;", "int t[1024] = {0};")
    apart = run(text, np.arange(N) % 1024)
    assert apart < N + 2 * 1024 + 250
    for spread in (1, 2, 7, 40):
        assert run(text, RNG.integers(0, spread, N)) > apart


@slow
def test_a_buffer_in_global_memory():
    text = source("if (i % 7) a[keys[i]] = a[keys[i]] * 3 + i;")
    # The load and the store take turns at the coherent unit.
    assert run(text, np.arange(N) % 500) < 2.2 * N
    for spread in (1, 3, 50, 2 * N):
        run(text, RNG.integers(0, spread, N))


@slow
def test_a_distance_that_is_known_only_at_run_time():
    text = source("t[i + d & 1023] = t[i & 1023] * 5 + t[keys[i]] + i;", "int t[1024] = {0};")
    assert run(text, np.arange(N) + 500 & 1023, 100) < N + 2 * 1024 + 250
    for distance in (0, 1, 2, 15, 31, 32, 33):
        run(text, RNG.integers(0, 1024, N), distance)


@slow
@pytest.mark.parametrize(
    "loop",
    [
        "int j = keys[i], x = a[i]; a[i] = a[j]; a[j] = x;",
        "int j = keys[i] + d, x = a[i], y = a[j]; if (x > y) { a[i] = y; a[j] = x; }",
    ],
)
def test_two_updates_in_an_iteration(loop):
    assert run(source(loop), np.arange(N) + 500, 300) < 4.3 * N
    for spread in (1, 3, 50):
        run(source(loop), np.arange(N) + RNG.integers(0, spread, N), 1)


@slow
@pytest.mark.parametrize(
    "loop",
    [
        "a[i + d] = a[i] + a[i + 1] + a[i + 2];",
        "vstore3(vload3(0, a + i + 70) + i, 0, a + i + d);",
    ],
)
def test_accesses_that_are_not_aligned(loop):
    assert run(source(loop), np.arange(N), 1000) < 3.3 * N
    for distance in (0, 1, 2, 3, 4, 5, 6, 9, 67, 68, 69, 71, 72, 73, 74, 75):
        run(source(loop), np.arange(N), distance)


@pytest.mark.parametrize(
    ("loop", "turns"),
    [
        ("a[i] = i; a[i + d] = keys[i];", 2),
        pytest.param(
            "a[keys[i]] = keys[keys[i]]; if (i & 3) a[i] = 1; a[i + d] = 2;", 3, marks=slow
        ),
        pytest.param("if (keys[i] & 1) a[d++] = i; else a[3000 - i] = -i;", 2, marks=slow),
    ],
)
def test_stores_that_may_meet_take_turns(loop, turns):
    assert run(source(loop), np.arange(N), 3) < (turns + 0.3) * N
    for distance in (0, 1, 2):
        run(source(loop), RNG.integers(0, 9, N), distance)


@slow
def test_stores_to_an_array_on_chip_take_turns():
    text = source("t[keys[i] & 1023] = i; t[i + d & 1023] = -i;", "int t[1024] = {0};")
    assert run(text, np.arange(N), 1) < 2 * N + 2 * 1024 + 250
    run(text, np.arange(N) + RNG.integers(0, 4, N), 2)


@pytest.mark.parametrize(
    ("loop", "watches"),
    [
        ("a[keys[i]] += i;", 1),
        ("a[i + d] = a[i] + a[i + 50];", 2),
        ("a[i + d] = a[i] + a[i + 1] + a[i + 2];", 2),
        ("a[i + 1] = a[i] * 3;", 0),
        ("a[a[i]] = i;", 0),
        ("a[keys[i]]++; a[keys[i] + d]++;", 3),
        ("a[keys[i]]++; if (a[keys[i] + d] & 1) a[keys[i] + d]++;", 0),
        ("int x = a[i]; a[i] = a[d - i]; a[d - i] = x;", 2),
        ("int x = i & 1 ? a[i] : 0; a[i] = a[d - i]; a[d - i] = x;", 0),
        ("a[keys[i]]++; barrier(CLK_GLOBAL_MEM_FENCE);", 0),
        ("a[keys[i] + get_global_id(0)]++;", 0),
    ],
)
def test_which_loads_watch_a_store(loop, watches):
    kernel = network_of(source(loop)).design.kernel
    assert sum(len(op.attr.watch) for op in walk(kernel.body) if op.opcode == "load") == watches


@pytest.mark.parametrize(
    ("pragma", "free"),
    [("", False), ("ivdep", True), ("ivdep array(a)", True), ("ivdep array(keys)", False)],
)
def test_ivdep_removes_the_dependence(pragma, free):
    (loop,) = network_of(
        source("a[a[i]] = i;", pragma=f"#pragma {pragma}" * bool(pragma))
    ).manifest.loops
    assert (loop.ii == 1) == free
