"""Kernels that share operators and ports, as RTL."""

import numpy as np
import pytest

from tests.fuzz.generator.kernels import plain_kernel
from tests.fuzz.generator.repetitive import RepetitiveKernel
from tests.hdl.test_datapath import cases
from tests.launching import check_hardware, compile_kernel, ndrange

INTERVALS = (2, 3, 4, 7)
RNG = np.random.default_rng(5)
REALS = RNG.uniform(-1, 1, 4096).astype(np.float32)
PARAMETERS = "global const float *a, global float *out, int n"

FILTER = """int i = get_global_id(0);
    float y = 0;
    #pragma unroll
    for (int k = 0; k < 7; k++) y = a[k * 300 + i] * (k + 0.1f) - y;
    out[i] = y;"""
# Two recurrences, a shared port each way, and groups that stay together.
EXCHANGE = """local float t[3][256];
    int i = get_global_id(0), me = get_local_id(0), size = get_local_size(0);
    float x = a[i], y = 1;
    for (int k = 0; k < n; k++) {
        for (int c = 0; c < 3; c++) t[c][me] = x * (c + 0.3f) - y;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = t[0][size - 1 - me] - t[1][me ^ 1], y += t[2][me ^ 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = x + y;"""
SUM = """float total = 0;
    for (int k = 0; k < n; k++) total += ((a[k] * 1.1f + 2) * a[k] + 3) * a[k] + {};
    out[{}] = total;"""


def cycles(body, geometry, n, options):
    kernel = compile_kernel(f"kernel void k({PARAMETERS}) {{ {body} }}")
    return check_hardware(kernel, geometry, REALS, REALS * 0, np.int32(n), options=options)


@pytest.mark.parametrize("interval", cases((*INTERVALS, 30), quick=[4]))
def test_a_work_item_takes_the_interval(interval):
    spent = cycles(FILTER, ndrange(2000), 0, f"--ii={interval}")
    assert 0 < spent - 2000 * interval < 400 + 8 * interval


@pytest.mark.conformance
@pytest.mark.parametrize("interval", INTERVALS)
def test_an_iteration_with_barriers_takes_the_interval(interval):
    assert 1 < cycles(EXCHANGE, ndrange(1024, 64), 6, f"--ii={interval}") / (6144 * interval) < 1.2


@pytest.mark.conformance
@pytest.mark.parametrize("interval", INTERVALS)
def test_threads_hide_a_recurrence_through_shared_operators(interval):
    body = SUM.format("get_global_id(0)", "get_global_id(0)")
    assert 1 < cycles(body, ndrange(64), 100, f"--ii={interval}") / (6400 * interval) < 1.05


@pytest.mark.conformance
@pytest.mark.parametrize(("options", "interval"), [("", 6), ("--ii=2", 6), ("--ii=9", 9)])
def test_a_lone_sum_takes_its_recurrence_or_the_interval(options, interval):
    assert 0 < cycles(SUM.format(1, 0), ndrange(1), 3000, options) - 3000 * interval < 250


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(120))
def test_repetitive_kernel(seed):
    kernel, options = RepetitiveKernel(seed), f"--ii={(*INTERVALS, 16)[seed % 5]}"
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(80))
def test_random_loop_nest(seed):
    kernel = plain_kernel(seed, barriers=seed % 3 > 0, budget=3)
    options = f"--ii={INTERVALS[seed % 4]} {('', '--may-alias', '--clock=200')[seed % 7 % 3]}"
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)
