"""Loops give the same in lock step, one lane at a time, in sections, and as a shuffle."""

import re

import numpy as np
import pytest

from clweave.hls.interpreter import scalar
from clweave.hls.interpreter.program import Program, ShuffleStep
from clweave.hls.launch import KernelFault
from tests.fuzz.generator.kernels import plain_kernel
from tests.hls.interpreter.checking import CASES, HEAD, check, run_body
from tests.launching import assert_same, compile_kernel, emulate, ndrange


def at_once_and_never(monkeypatch, run):
    """What `run` gives if every loop is compiled after its first iteration, and if none is."""
    monkeypatch.setattr(scalar, "_LEAST_ITERATIONS", 1)
    for lanes in (1 << 20, 0):
        monkeypatch.setattr(scalar, "_MOST_LANES", lanes)
        yield run()


def test_a_launch_of_several_batches_with_very_uneven_loops():
    kernel = compile_kernel("""
        kernel void k(global uint *steps) {
            uint n = get_global_id(0) + 1, count = 0;
            for (ulong x = n; x != 1; x = x & 1 ? 3 * x + 1 : x / 2) count++;
            steps[n - 1] = count;
        }""")
    (steps,) = emulate(kernel, ndrange(20000, 100), np.zeros(20000, np.uint32))
    x, want = np.arange(1, 20001), np.zeros(20000, int)
    while (x != 1).any():
        want += x != 1
        x = np.where(x == 1, 1, np.where(x & 1, 3 * x + 1, x // 2))
    np.testing.assert_array_equal(steps, want)


@pytest.mark.parametrize("seed", range(100, 112))
def test_random_kernels_lane_by_lane(seed, monkeypatch):
    random = plain_kernel(seed, barriers=seed % 3 == 0)
    kernel = compile_kernel(random.source)

    def run():
        geometry, *arguments = random.launch()
        check(kernel, geometry, *arguments)
        return [each for each in arguments if isinstance(each, np.ndarray)]

    assert_same(*at_once_and_never(monkeypatch, run))


@pytest.mark.parametrize("seed", range(200, 208))
@pytest.mark.sampled
def test_random_kernels_in_sections(seed):
    """Transfers at both ends and beside each barrier put nearly all of a kernel into sections."""
    random, tap = plain_kernel(seed, barriers=seed % 2 == 0), "write_channel_nb_intel(tap, 1);"
    source = re.sub(r"barrier\(.*?\);", rf"{{ {tap} \g<0> {tap} }}", random.source)
    source = source.replace("{", "{" + tap, 1).rstrip().removesuffix("}")
    geometry, *arguments = random.launch()
    expected = emulate(compile_kernel(random.source), geometry, *arguments)
    check(compile_kernel(f"channel int tap; {source} {tap} }}"), geometry, *arguments)
    assert_same([each for each in arguments if isinstance(each, np.ndarray)], expected)


@pytest.mark.parametrize("case", [c for c in CASES if "for (" in c.body], ids=lambda c: c.name)
def test_findings_lane_by_lane(case, monkeypatch):
    def run():
        try:
            return np.concatenate(run_body(case.body)).tolist()
        except KernelFault as fault:
            return {fault.location.line, *(note.location.line for note in fault.notes)}

    compiled, in_lock_step = at_once_and_never(monkeypatch, run)
    assert compiled == in_lock_step


@pytest.mark.parametrize(
    ("loop", "is_shuffle"),
    [
        ("for (k = 47; k > 0; k--) p[k] = p[k - 1];", True),
        ("for (k = 0; k < 45; k++) p[k] = p[k + 3];", True),
        ("for (k = 1; k < 48; k++) p[k] = p[k - 1];", True),
        ("for (k = 0; k < 24; k++) { int t = p[k]; p[k] = p[47 - k]; p[47 - k] = t; }", True),
        ("for (int r = 0; r < 48; r += 12) for (k = 11; k; k--) p[r + k] = p[r + k - 1];", True),
        ("for (k = 0; k < 47; k++) if (k % 3) ((char *)p)[k] = ((char *)p)[2 * k + 1];", True),
        ("for (k = 0; k < 47; k++) p[k] = p[k + 1] + 1;", False),
        ("for (k = 0; k < 40; k++) p[k] = p[k + n];", False),
        ("for (k = 0; k < 47; k++) if (p[k] & 1) p[k] = p[k + 1];", False),
    ],
)
@pytest.mark.parametrize("size", [1, 5])
def test_shuffles(loop, is_shuffle, size, monkeypatch):
    body = f"""int p[48], k;
        for (k = 0; k < 48; k++) p[k] = a[k] * 1001 + i;
        if (i != 2) {{ {loop} }}
        b[300 + i] = k;
        for (k = 0; k < 48; k++) b[48 * i + k] = p[k];"""
    steps = Program(compile_kernel(f"{HEAD}{body}}}")).body
    assert any(isinstance(step, ShuffleStep) for step in steps) == is_shuffle
    found = run_body(body, size, 1, 400)
    monkeypatch.setattr("clweave.hls.interpreter.program.find_shuffle", lambda *_: None)
    assert_same(found, run_body(body, size, 1, 400))
