"""Lanes and compute units as RTL."""

import numpy as np
import pytest

from clweave.hls.launch import KernelFault
from tests.fuzz.generator.kernels import plain_kernel
from tests.launching import check_hardware, compile_kernel, ndrange, network_of, simulate

RNG = np.random.default_rng(4)
slow = pytest.mark.conformance
OPTIONS = ("--lanes=4", "--compute-units=2", "--lanes=2 --compute-units=3")

INDEX = """
    int x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    int w = get_global_size(0), h = get_global_size(1), z = get_global_id(2);"""
WALKS = {
    "rows": "b[(z * h + y) * w + x] += a[get_global_id(0)] + get_global_id(1);",
    "strips": "b[(z * w + x) * h + y] += a[get_global_id(0)] + get_global_id(1);",
    "loops": "for (int k = 0; k < x % 5; k++) b[(z * h + y) * w + x] += a[k + y];",
    "groups": "b[(z * h + y) * w + x] += a[get_local_id(0) + get_group_id(0)] + get_local_id(1);",
}
RANGES = [
    ((1, 1, 1), (1, 1, 1), (0, 0, 0)),
    ((2, 3, 1), (2, 1, 1), (1, 7, 0)),
    ((135, 4, 2), (15, 2, 1), (3, 0, 0)),
    ((256, 2, 1), (64, 2, 1), (0, 0, 0)),
    ((515, 3, 1), (5, 3, 1), (6, 1, 0)),
]


@pytest.mark.parametrize(
    ("walk", "options"),
    [
        pytest.param(w, o, marks=() if (w, o) == ("groups", OPTIONS[2]) else slow)
        for w in WALKS
        for o in ("", *OPTIONS)
    ],
)
def test_every_work_item_runs_once(walk, options):
    kernel = compile_kernel(f"kernel void k(global int *a, global int *b) {{{INDEX}{WALKS[walk]}}}")
    a, b = RNG.integers(1, 999, (2, 1600), np.int32)
    for size, group, offset in RANGES:
        check_hardware(kernel, ndrange(size, group, offset), a, b, options=options)


@slow
@pytest.mark.parametrize("seed", range(1000, 1030))
def test_random_loop_nest(seed):
    kernel = plain_kernel(seed, barriers=seed % 2 == 0, budget=3)
    options = OPTIONS[seed % 3]
    check_hardware(compile_kernel(kernel.source), *kernel.launch(), options=options, seed=seed)


@slow
@pytest.mark.parametrize("options", OPTIONS)
def test_atomics_and_fences_reach_across_units(options):
    kernel = compile_kernel("""
        kernel void k(global int *parts, global int *count, global int *total) {
            int i = get_global_id(0), n = get_global_size(0), sum = 0;
            parts[i] = i * i;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            if (atomic_inc(count) != n - 1) return;
            for (int k = 0; k < n; k++) sum += parts[k];
            *total = sum;
        }""")
    arrays = np.zeros(203, np.int32), *np.zeros((2, 1), np.int32)
    check_hardware(kernel, ndrange(203), *arrays, options=options)


def test_only_units_that_other_groups_can_see_are_shared():
    body = "int i = get_global_id(0); a[b[i]] = i; b[i] = *(global char *)(a + i);"
    for more, shared in ("", 0), ("atomic_inc(c);", 2):
        source = f"kernel void k(global int *a, global int *b, global int *c) {{ {body} {more} }}"
        assert len(network_of(source, "--compute-units=2").design.memory.shared) == shared


@slow
@pytest.mark.parametrize("options", OPTIONS)
def test_a_barrier_that_some_lanes_miss_ends_the_launch(options):
    kernel = compile_kernel("""kernel void k(global int *a, int odd) {
        if (get_global_id(0) != odd)
            barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = 1; }""")
    launch = kernel, ndrange(70, 7), np.zeros(70, np.int32)
    (ones,), _ = simulate(*launch, np.int32(70), options=options)
    assert ones.all()
    for odd in (1, 13, 69):
        with pytest.raises(KernelFault, match=r"test.cl:3:\d+: error: only some work-items"):
            simulate(*launch, np.int32(odd), options=options)


@slow
def test_groups_go_to_whichever_unit_is_free():
    """Every other group is long, so that dealing them in turn would leave one unit idle."""
    kernel = compile_kernel("""kernel void k(global int *out) {
        int total = get_local_id(0);
        for (int k = get_group_id(0) & 1 ? 0 : 99; k < 100; k++) total = total * 3 + k;
        out[get_global_id(0)] = total; }""")
    out = np.zeros(64 * 64, np.int32)
    cycles = check_hardware(kernel, ndrange(out.size, 64), out, options="--compute-units=2")
    assert cycles < 1.1 * 32 * 64 * 101 / 2
