"""Lean designs as RTL, against the emulator."""

import numpy as np
import pytest

from clweave.hls.launch import KernelFault
from clweave.hls.network.model import LoopUnit
from tests.fuzz.generator.kernels import plain_kernel
from tests.fuzz.generator.nests import RandomNest
from tests.hdl.test_datapath import DIVERGING, cases, slow
from tests.launching import (
    Local,
    check_hardware,
    compile_kernel,
    launch_on,
    load,
    ndrange,
    network_of,
    simulate,
)

RNG = np.random.default_rng(7)
ICE40 = "--lean --family=ice40 --clock=24"
VARIANTS = (ICE40, "--lean", f"{ICE40} --ii=4", f"{ICE40} --compute-units=2", f"{ICE40} --lanes=2")


@pytest.mark.parametrize("seed", cases(range(20), quick=[]))
def test_random_loop_nest_with_barriers(seed):
    kernel = plain_kernel(seed, barriers=True, budget=3)
    options = VARIANTS[seed % len(VARIANTS)]
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)


@pytest.mark.parametrize("seed", cases(range(10), quick=[]))
def test_random_loop_nest_with_early_exits(seed):
    kernel = plain_kernel(seed, barriers=False, budget=3)
    options = VARIANTS[seed % len(VARIANTS)] + " --may-alias" * (seed % 3 == 0)
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)


@pytest.mark.parametrize("seed", cases(range(5), quick=[]))
def test_random_single_work_item(seed):
    nest = RandomNest(seed)
    kernel = compile_kernel(nest.source)
    for arguments in nest.launches():
        check_hardware(kernel, ndrange(1), *arguments, options=ICE40, seed=seed)


@pytest.mark.parametrize("width", cases([32, 128], quick=[32]))
def test_accesses_of_every_size_and_atomics(width):
    kernel = compile_kernel("""
        kernel void k(global const uchar *in, global uchar *bytes, global short *shorts,
                      global long *wide, global int *cells, int n) {
            int i = get_global_id(0);
            local char tile[64];
            local int best;
            if (get_local_id(0) == 0) best = 0;
            uchar3 odd = vload3(i, in);
            tile[get_local_id(0)] = odd.x;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_max(&best, tile[7 - get_local_id(0)]);
            barrier(CLK_LOCAL_MEM_FENCE);
            vstore3(odd.zxy, i, bytes);
            #pragma unroll 4
            for (int k = 0; k < n; k++) shorts[8 * i + k] = best + k;
            atom_add(wide, (long)odd.y << 29);
            atomic_min(cells, best - odd.z);
            atomic_cmpxchg(cells + 1 + i, i & 1, ((local int *)tile)[1]);
        }""")
    arrays = RNG.integers(0, 256, 120, np.uint8), np.zeros(120, np.uint8), np.zeros(320, np.int16)
    arguments = *arrays, np.zeros(1, np.int64), np.zeros(41, np.int32), np.int32(6)
    check_hardware(kernel, ndrange(40, 8), *arguments, options=f"{ICE40} --bus-width={width}")


@pytest.mark.parametrize("family", cases(["ice40", "xc7"], quick=[]))
def test_products_are_the_same_on_narrower_multipliers(family):
    source = """
        kernel void k(global int *a, global float *x) {
            int i = get_global_id(0), p = a[2 * i], q = a[2 * i + 1];
            a[2 * i] = p * q + (p & 0x3ffff) * (q & 0x1ffff);
            a[2 * i + 1] = mul_hi(p, q) ^ (short)p * (q >> 12);
            x[i] = mad(x[i] * (float)p, (float)q, 1.0f);
        }"""
    kernel = compile_kernel(source, "-cl-fast-relaxed-math")
    arrays = RNG.integers(-(2**31), 2**31, 400, np.int32), RNG.normal(size=200).astype(np.float32)
    check_hardware(kernel, ndrange(200), *arrays, options=f"--lean --family={family}")


@slow
@pytest.mark.parametrize("group", [1, 3, 255, 256])
def test_the_largest_group_passes_nested_loops_with_barriers(group):
    kernel = compile_kernel("""
        kernel void k(global int *out, local int *t, int n) {
            int me = get_local_id(0), size = get_local_size(0), x = out[get_global_id(0)];
            int mine[3] = {me, 1, 2};
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int j = 0; j < n; j++)
                for (int k = 0; k < 3 - j; k++) {
                    t[me] = mine[k] + x;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    mine[j] += t[size - 1 - me];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
            out[get_global_id(0)] = mine[x & 1] + x;
        }""")
    arguments = RNG.integers(0, 99, 3 * group, np.int32), Local(4 * group), np.int32(3)
    check_hardware(kernel, ndrange(3 * group, group), *arguments, options=ICE40)


@slow
def test_a_barrier_that_only_some_reach_ends_the_launch():
    arguments = np.zeros(640, np.int32), np.int32(70), np.int32(-1)
    with pytest.raises(KernelFault, match=r"test.cl:5:\d+: error: only some work-items"):
        simulate(compile_kernel(DIVERGING), ndrange(640, 32), *arguments, options=ICE40, stalls=0.3)


@slow
def test_a_spin_lock_is_passed_on():
    kernel = compile_kernel("""
        kernel void k(volatile global int *lock, volatile global int *total) {
            while (atomic_xchg(lock, 1));
            *total += get_global_id(0);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
        }""")
    cells = np.zeros((2, 1), np.int32)
    (lock, total), _ = simulate(kernel, ndrange(50), *cells, options=ICE40, stalls=0.2)
    assert (lock[0], total[0]) == (0, sum(range(50)))


@pytest.mark.conformance
def test_printf_shares_the_memory_with_the_kernel():
    kernel = compile_kernel("""
        kernel void k(global int *a) {
            int i = get_global_id(0);
            if (a[i]++ % 2) printf("%d:%d ", i, a[i]);
        }""")
    printed = []
    loaded, values = load(kernel, f"{ICE40} --profile", stalls=0.3), np.arange(6, dtype=np.int32)
    (got,), _ = launch_on(loaded, ndrange(6), values, output=printed.append)
    assert b"".join(printed) == b"1:2 3:4 5:6 " and (got == values + 1).all()


@slow
def test_another_model_of_axi_agrees():
    kernel = compile_kernel("""
        kernel void k(global uchar *bytes, global int *sum) {
            atomic_add(sum, bytes[get_global_id(0)]++);
        }""")
    values = RNG.integers(0, 255, 50, np.uint8)
    loaded = load(kernel, ICE40, device="cocotb", stalls=0.4)
    (got, total), _ = launch_on(loaded, ndrange(50), values, np.zeros(1, np.int32))
    assert (got == values + 1).all() and total[0] == values.sum()


def test_a_lean_design_has_one_of_everything():
    source = """
        kernel void k(global int *a, global const int *b, local int *t) {
            int sum = 0, me = get_local_id(0);
            for (int k = 0; k < b[me]; k++) sum += b[k * me];
            t[me] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            a[get_global_id(0)] = t[me ^ 1] + me;
        }"""
    design = network_of(source, ICE40).design
    (loop,) = (unit for unit in design.region.units() if isinstance(unit, LoopUnit))
    assert (loop.threads, loop.slots, design.copies.groups) == (1, 0, 1)
    assert [unit.kind for unit in design.memory.units] == ["serial"]
    assert [ram.size for ram in design.memory.rams.values()] == [2048]
    assert {bypass.depth for bypass in design.region.bypasses} == {1, 256}
