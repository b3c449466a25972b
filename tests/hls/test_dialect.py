"""Pointers whose space is not their object's, and OpenCL C 2.0, through the passes and as RTL."""

import numpy as np
import pytest

from tests.launching import (
    Local,
    check_each_pass,
    check_hardware,
    compile_kernel,
    emulate,
    ndrange,
)

CL2 = "-cl-std=CL2.0"


def result(body, before="", options=""):
    source = f"""{before}
        kernel void k(global int *a, local int *given) {{ int i = get_global_id(0); {body} }}"""
    launch = compile_kernel(source, options), ndrange(8, 8), np.zeros(8, np.int32), Local(32)
    check_each_pass(*launch, options=options)
    return emulate(*launch)[0].tolist()


TABLE = "const int t[4] = {5, 6, 7, 8};"
WALK = "for (const int *p = t; p < t + i % 4; p++) a[i] += *p;"


@pytest.mark.parametrize(
    ("body", "before", "options", "want"),
    [
        (TABLE + WALK, "", "", [0, 5, 11, 18]),
        (WALK.replace("const", "const global"), TABLE, CL2, [0, 5, 11, 18]),
        (TABLE + "int u[2] = {i, 2}; a[i] = (i & 1 ? t : u)[1];", "", "", [2, 6, 2, 6]),
        (
            TABLE + "int u = 1, *w[2] = {&u, &u}; const int *r[2] = {t, &u};"
            "*w[i & 1] = 3; a[i] = *r[i & 1];",
            "",
            "",
            [5, 3, 5, 3],
        ),
        (
            "for (constant int *constant *p = rows; p < rows + i % 2 + 1; p++) a[i] += **p;",
            "constant int x = 1, y = 2; constant int *constant rows[] = {&x, &y};",
            "",
            [1, 3, 1, 3],
        ),
    ],
)
def test_a_variable_pointer_into_constant_data(body, before, options, want):
    assert result(body, before, options) == want * 2


def test_the_space_of_a_pointer_that_is_chosen_at_run_time():
    body = """local int shared[2]; int own;
        const int *choices[5] = {a + i, shared + 1, given + i, &own, t + 1}, *p = choices[i % 5];
        a[i] = !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p)
            + 8 * (get_fence(p) == CLK_LOCAL_MEM_FENCE);"""
    assert result(body, TABLE, CL2) == [1, 10, 10, 4, 1, 1, 10, 10]


def test_predefined_names():
    body = """a[i] = __builtin_expect(__func__[i & 1], 0) + ATOMIC_VAR_INIT(1) + ATOMIC_FLAG_INIT
        + __opencl_c_generic_address_space;"""
    assert result(body, options="-cl-std=CL3.0") == [ord("k") + 2, 2] * 4


COLLECTIVES = """kernel void k(global int *a, global float *x) {
    int i = get_global_id(0), v = a[i];
    a[i] = work_group_scan_exclusive_add(v) + 3 * work_group_broadcast(v, 2)
        + 1000 * work_group_any(v == 7) + 2000 * work_group_all(v > 0);
    x[i] = work_group_reduce_max(x[i]) - work_group_scan_inclusive_min(x[i]);
}"""
ATOMICS = """kernel void k(global atomic_int *a, global atomic_float *x) {
    local atomic_int sum;
    int i = get_global_id(0);
    if (get_local_id(0) == 0)
        atomic_init(&sum, 0);
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&sum, i, memory_order_relaxed, memory_scope_work_group);
    float seen = atomic_load(x);
    while (!atomic_compare_exchange_weak(x, &seen, seen + 1))
        ;
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_max(a, atomic_load(&sum));
    atomic_fetch_add(a + 1, !atomic_flag_test_and_set((global atomic_flag *)a + 2));
}"""
COPIES = """kernel void k(global const int4 *a, global int4 *b) {
    local int4 tile[20];
    event_t e = async_work_group_strided_copy(tile, a + get_group_id(0), 20, 4, 0);
    wait_group_events(1, &e);
    e = async_work_group_copy(b + 20 * get_group_id(0), tile, 20, 0);
    wait_group_events(1, &e);
}"""


def on_hardware(source, *arguments):
    launch = compile_kernel(source, CL2), ndrange(48, 12), *arguments
    check_hardware(*launch, options=CL2)
    return emulate(*launch)


@pytest.mark.conformance
def test_work_group_functions_in_hardware():
    rng = np.random.default_rng(0)
    a, x = rng.integers(0, 20, (4, 12), np.int32), rng.random((4, 12), np.float32)
    sums, spreads = on_hardware(COLLECTIVES, a, x)
    votes = 1000 * (a == 7).any(1) + 2000 * (a > 0).all(1)
    np.testing.assert_array_equal(sums, a.cumsum(1) - a + (3 * a[:, 2] + votes)[:, None])
    np.testing.assert_array_equal(spreads, x.max(1)[:, None] - np.minimum.accumulate(x, 1))


@pytest.mark.conformance
def test_c11_atomics_in_hardware():
    a, x = on_hardware(ATOMICS, np.zeros(3, np.int32), np.zeros(1, np.float32))
    assert (a.tolist(), x.tolist()) == ([sum(range(36, 48)), 1, 1], [48])


@pytest.mark.conformance
def test_asynchronous_copies_in_hardware():
    a = np.arange(320, dtype=np.int32).reshape(20, 4, 4)
    np.testing.assert_array_equal(
        on_hardware(COPIES, a, a * 0)[1].ravel(), a.swapaxes(0, 1).ravel()
    )
