"""Lanes compute what single work-items do, and share and merge what they can."""

from functools import cache

import numpy as np
import pytest

from clweave.hls.ir.nodes import access_size, walk
from clweave.hls.launch import KernelFault
from tests.fuzz.generator.kernels import plain_kernel
from tests.launching import assert_same, compile_kernel, emulate, ndrange, network_of

RNG = np.random.default_rng(5)


@cache
def packed(source, lanes=4):
    return network_of(source, f"--lanes={lanes}").design.kernel


def check(source, geometry, *arguments, lanes=4):
    want = emulate(compile_kernel(source), geometry, *arguments)
    kernel = packed(source, lanes)
    assert kernel.packing.lanes == lanes
    assert_same(emulate(kernel, geometry, *arguments), want)
    return kernel


def sizes(kernel, opcode):
    return sorted(access_size(op) for op in walk(kernel.body) if op.opcode == opcode)


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=pytest.mark.conformance if n > 5 else ()) for n in range(300)]
)
@pytest.mark.sampled
def test_random_kernel(seed):
    kernel = plain_kernel(seed, barriers=seed % 2 == 0, atomic=0)
    check(kernel.source, *kernel.launch(), lanes=(4, 2, 8)[seed % 3])


@pytest.mark.parametrize(
    ("body", "loads", "stores"),
    [
        ("b[i] = a[i] + a[n];", [4, 16], [16]),
        ("b[99 - i] = a[2 * i + 1];", [28], [16]),
        ("if (i % 3) b[3 * i] = a[i];", [16], [40]),
        ("if (i == 6) b[0] = a[i];", [16], [4]),
        ("b[i] = a[i * n];", [4] * 4, [16]),
        ("vstore3(vload3(i, a), i, b);", [48], [48]),
        ("((global char *)b)[i] = ((global short *)a)[i];", [8], [4]),
        ("for (int k = i; k < 90; k += 40) b[k] = a[k] + a[n];", [4, 16], [16]),
        ("int k = 0; while (a[i + k] & 3) k++; b[i] = k;", [16, 16], [16]),
        ("int t[3] = {n, i, 7}; t[a[i] % 3] += i; b[i] = t[i % 3];", None, None),
    ],
)
@pytest.mark.parametrize(("size", "offset"), [(1, 0), (2, 5), (3, 3), (21, 0), (24, 6)])
def test_any_size_and_offset(body, loads, stores, size, offset):
    source = (
        f"kernel void k(global int *a, global int *b, int n) {{ int i = get_global_id(0); {body} }}"
    )
    a = np.append(RNG.integers(0, 99, 99), 0).astype(np.int32)
    geometry = ndrange(size, offset=(offset,))
    kernel = check(source, geometry, a, np.zeros(100, np.int32), np.int32(2))
    assert loads is None or (sizes(kernel, "load"), sizes(kernel, "store")) == (loads, stores)


def test_what_all_lanes_share_is_computed_once():
    kernel = packed("""kernel void k(global float *a) {
        a[get_global_id(0)] *= sqrt((float)get_global_id(1)); }""")
    opcodes = [op.opcode for op in kernel.body]
    assert (opcodes.count("fsqrt"), opcodes.count("fmul")) == (1, 4)


def test_a_word_of_local_memory_serves_all_lanes():
    kernel = packed("""kernel __attribute__((reqd_work_group_size(16, 1, 1)))
        void k(global int *a, int n) {
            local int t[32];
            int me = get_local_id(0);
            t[me + 16 * (n & 1)] = a[me];
            barrier(CLK_LOCAL_MEM_FENCE);
            a[me] = t[me] + t[n];
        }""")
    assert (sizes(kernel, "load"), sizes(kernel, "store")) == ([4, 16, 16], [16, 16])


@pytest.mark.parametrize("test", ["me & 1", "me < 4", "me != 6"])
def test_lanes_that_disagree_about_a_barrier_are_a_fault(test):
    kernel = packed(f"""kernel void k(global int *a) {{
        int me = get_local_id(0);
        if ({test}) barrier(CLK_LOCAL_MEM_FENCE);
        a[me] = 1; }}""")
    with pytest.raises(KernelFault, match="only some work-items"):
        emulate(kernel, ndrange(7, 7), np.zeros(7, np.int32))


@pytest.mark.parametrize(
    ("attribute", "body", "options", "built", "line", "reason"),
    [
        ("reqd_work_group_size(6, 2, 1)", "a[I] = 1;", "--lanes=4", (2, 1), 1, "must divide"),
        ("", "while (atomic_xchg(a, I));", "--lanes=4", (1, 1), 2, "wait for another"),
        ("", "a[get_global_id(1)] = 1;", "--lanes=2", (1, 1), 1, "dimension 0"),
        ("", "a[0] = 1;", "--compute-units=2", (1, 1), 1, "no work-item's id"),
    ],
)
def test_a_request_that_cannot_be_met_is_relaxed(attribute, body, options, built, line, reason):
    source = f"kernel __attribute__(({attribute})) void k(global int *a) {{\n{body} }}"
    network = network_of(source, f"{options} -DI=get_global_id(0)")
    (warning,) = network.warnings
    assert (network.design.kernel.packing.lanes, network.design.compute_units) == built
    assert warning.location.line == line and reason in warning.message
