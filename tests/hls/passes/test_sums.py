"""Unsafe math reorders float sums. Small whole numbers make every order give the same result."""

import numpy as np
import pytest

from tests.launching import (
    assert_same,
    check_each_pass,
    compile_kernel,
    emulate,
    ndrange,
    network_of,
)

RNG = np.random.default_rng(8)
LOOP = "for (int i = 0; i < n; i++)"


def intervals(body):
    source = f"""kernel void k(global const float *a, global float *out, int n) {{
        float s = 5; double d = -2;
        {body}
        out[0] = s, out[1] = d; }}"""
    options = "-cl-unsafe-math-optimizations"
    strict, network = compile_kernel(source), network_of(source, options)
    for n in (0, 1, 31, 32, 33, 45):
        a = RNG.integers(-9, 9, 50 * 50).astype(np.float32)
        launch = ndrange(1), a, np.zeros(50, np.float32), np.int32(n)
        for relaxed in (compile_kernel(source, options), network.design.kernel)[n != 33 :]:
            assert_same(emulate(relaxed, *launch), emulate(strict, *launch))
    return [loop.ii for loop in network.manifest.loops]


@pytest.mark.parametrize(
    "body",
    [
        f"{LOOP} s += a[i] * a[i + 1];",
        f"{LOOP} {{ s -= a[i]; d = a[i] + d; }}",
        f"{LOOP} if (a[i] > 0) s = fma(a[i], 2, s); else if (i & 1) s += 1;",
        f"{LOOP} {{ s += a[i]; if (i == 40) break; s += 3; }}",
        f"#pragma unroll 4\n{LOOP} s += a[i];",
        f"float t[2] = {{1}}; {LOOP} for (int j = 0; j < 2; j++) t[j] += a[i]; s = t[0] * t[1];",
    ],
)
def test_a_sum_takes_one_cycle_for_each_term(body):
    assert intervals(body)[0] == 1


def test_the_rows_of_one_total_interleave():
    assert intervals(f"{LOOP} for (int j = 0; j < i; j++) s += a[i * n + j];")[1] == 1


@pytest.mark.parametrize(
    "body",
    [f"{LOOP} out[i + 2] = s += a[i];", f"{LOOP} s = a[i] - s;", f"{LOOP} s += s > 9 ? -7 : a[i];"],
)
def test_a_total_that_is_used_on_the_way_keeps_its_order(body):
    assert intervals(body)[0] > 1


@pytest.mark.parametrize("n", [0, 1])
def test_a_flag_that_ends_its_loop_is_no_sum(n):
    source = """kernel void k(global const int *a, global int *out, int n) {
        bool fine = n > 0;
        int i = 0;
        do {
            if (a[i] > 30) fine = false;
            if (a[i + 9] > 30) fine = false;
            i++;
        } while (fine);
        out[0] = i, out[1] = fine;
    }"""
    arguments = np.arange(64, dtype=np.int32), np.zeros(2, np.int32), np.int32(n)
    check_each_pass(compile_kernel(source), ndrange(1), *arguments)


@pytest.mark.parametrize("type", ["int", "float"])
@pytest.mark.parametrize("inner", ["", "for (int j = 0; j < i; j++)"])
def test_two_sums_may_end_in_one_total(type, inner):
    source = f"""kernel void k(global const {type} *a, global {type} *out, int n) {{
        {type} s = 1, t = 2, both = 0;
        {LOOP} {inner} {{ s += a[i]; t += 3 * a[i]; both = s + t; }}
        out[0] = both;
    }}"""
    a = np.arange(5, 11, dtype=f"{type}32")
    launch = ndrange(1), a, np.zeros(1, a.dtype), np.int32(6)
    kernel = network_of(source, "-cl-unsafe-math-optimizations").design.kernel
    assert emulate(kernel, *launch)[1] == 3 + 4 * a @ (np.arange(6) if inner else np.ones(6))
