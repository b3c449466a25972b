"""Whole kernels as RTL."""

import numpy as np
import pytest

from clweave.hls.launch import KernelFault
from clweave.hls.target import BUS_WIDTHS
from tests.fuzz.generator.kernels import plain_kernel
from tests.launching import Local, check_hardware, compile_kernel, emulate, ndrange, simulate

RNG = np.random.default_rng(3)
slow = pytest.mark.conformance


def cases(values, quick):
    return [pytest.param(value, marks=() if value in quick else slow) for value in values]


@pytest.mark.parametrize("seed", cases(range(300), quick=[1]))
def test_random_loop_nest_with_barriers(seed):
    kernel = plain_kernel(seed, barriers=True, budget=3)
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), seed=seed)


@pytest.mark.parametrize("seed", cases(range(60), quick=[1]))
def test_random_loop_nest_with_early_exits(seed):
    kernel = plain_kernel(seed, barriers=False, budget=3)
    options = ("--may-alias", "", "--clock=250", "--clock=40", "--bus-width=64")[seed % 5]
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)


@slow
@pytest.mark.parametrize("width", BUS_WIDTHS)
def test_bus_width(width):
    kernel = compile_kernel("""
        kernel void k(global const long *a, global const uchar *picks, global short *out, int n) {
            int i = get_global_id(0);
            long total = 0;
            for (int k = 0; k < picks[i] % 4; k++) total += a[(picks[i] + k) % n];
            for (int k = 0; k < 3; k++) out[3 * i + k] = total >> 20 * k;
            out[3 * i + picks[i] % 3] += 1;
        }""")
    arrays = RNG.integers(-(2**62), 2**62, 64), RNG.integers(0, 256, 700, np.uint8)
    arguments = *arrays, np.zeros(2100, np.int16), np.int32(64)
    check_hardware(kernel, ndrange(700), *arguments, options=f"--bus-width={width}")


DIVERGING = """\
kernel void k(global int *out, int limit, int trips) {
    local int t[256];
    int me = get_local_id(0), x = me;
    if (get_global_id(0) < limit)
        barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 2 + (me == trips); k++) {
        t[me] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        x += t[get_local_size(0) - 1 - me];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] += x;
    out[get_global_id(0) + (x & 0)] *= 3;
}"""


@pytest.mark.parametrize(("limit", "trips", "line"), [(70, -1, 5), (1, -1, 5), (999, 3, 8)])
def test_a_barrier_that_only_some_reach_ends_the_launch_with_its_line(limit, trips, line):
    kernel, out = compile_kernel(DIVERGING), np.zeros(640, np.int32)
    for run in (emulate, simulate):
        with pytest.raises(KernelFault, match=rf"test.cl:{line}:\d+: error: only some work-items"):
            run(kernel, ndrange(640, 32), out, np.int32(limit), np.int32(trips))


@pytest.mark.parametrize("group", [(1, 1, 1), (2, 1, 1), (255, 1, 1), (256, 1, 1), (3, 5, 7)])
@pytest.mark.conformance
def test_one_build_serves_every_group_and_local_size(group):
    kernel = compile_kernel("""
        kernel void k(global int *out, local int *t, int spread) {
            int size = get_local_size(0) * get_local_size(1) * get_local_size(2);
            int me = get_local_id(0)
                + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
            int at = get_global_id(0) + get_global_size(0) * get_global_id(1);
            at = at * get_global_size(2) + get_global_id(2);
            int mine[3] = {at, 1, 2};
            for (int k = 0; k < spread % 3 + 1; k++) {
                t[me * spread] = mine[k];
                barrier(CLK_LOCAL_MEM_FENCE);
                mine[(k + 1) % 3] += t[(size - 1 - me) * spread];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            out[at] = mine[at % 3];
        }""")
    size = (5 * group[0], 2 * group[1], group[2])
    for spread in (1, 5, 16):
        local, out = Local(4 * spread * np.prod(group).item()), np.zeros(np.prod(size), np.int32)
        check_hardware(kernel, ndrange(size, group), out, local, np.int32(spread))


@pytest.mark.conformance
def test_a_float_sum_by_compare_and_swap_finishes():
    kernel = compile_kernel("""
        void add(volatile global float *cell, float x) {
            uint old, seen = as_uint(*cell);
            do {
                old = seen;
                uint sum = as_uint(as_float(old) + x);
                seen = atomic_cmpxchg((volatile global uint *)cell, old, sum);
            } while (seen != old);
        }
        kernel void k(global float *sums) {
            add(sums + get_global_id(0) % 2, get_global_id(0));
        }""")
    check_hardware(kernel, ndrange(300), np.zeros(2, np.float32))


@slow
def test_a_spin_lock_is_passed_on():
    kernel = compile_kernel("""
        kernel void k(volatile global int *lock, volatile global int *total) {
            while (atomic_xchg(lock, 1));
            *total += get_global_id(0);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
        }""")
    (lock, total), _ = simulate(kernel, ndrange(50), *np.zeros((2, 1), np.int32), stalls=0.2)
    assert (lock[0], total[0]) == (0, sum(range(50)))


@slow
def test_the_last_group_sees_what_the_others_wrote_before_a_fence():
    kernel = compile_kernel("""
        kernel void k(global int *parts, global int *count, global int *total) {
            int i = get_global_id(0), n = get_global_size(0), sum = 0;
            parts[i] = i * i;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            if (atomic_inc(count) != n - 1) return;
            for (int k = 0; k < n; k++) sum += parts[k];
            *total = sum;
        }""")
    check_hardware(kernel, ndrange(200), np.zeros(200, np.int32), *np.zeros((2, 1), np.int32))


@slow
@pytest.mark.parametrize("body", ["", "barrier(CLK_LOCAL_MEM_FENCE);", "if (n < 0) a[0] = 1;"])
def test_a_kernel_that_does_nothing_finishes(body):
    kernel = compile_kernel(f"kernel void k(global int *a, int n) {{ {body} }}")
    assert check_hardware(kernel, ndrange(100, 4), np.zeros(1, np.int32), np.int32(1)) < 150
