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


@pytest.mark.parametrize(
    ("head", "interval"),
    [
        ("int k = 0; k < n; k++", 1),
        ("size_t k = 1; k <= (uint)n; k += 3", 1),
        ("int k = n; k > 0; k -= 2", 1),
        ("uchar k = 250; k != (uchar)n; k++", 1),
        ("int k = 0, j = 9; k < n && j > 0; k++, j--", 1),
        ("uchar k = 250, go = 1; go; go = k++ + 1 != (n & 127) + 1", 1),
        ("int k = 1; k < n; k *= 3", 2),
    ],
)
@pytest.mark.parametrize("n", [0, 1, 2, 20])
@pytest.mark.sampled
def test_a_lone_counted_loop_runs_every_cycle(head, interval, n):
    kernel = compile_kernel(f"""
        kernel void k(global int *out, int n) {{
            int total = 0;
            #pragma unroll 1
            for ({head}) total += k;
            *out = total;
        }}""")
    network = check_each_pass(kernel, ndrange(1), np.zeros(1, np.int32), np.int32(n))
    assert network.manifest.loops[0].ii == interval


@pytest.mark.parametrize(
    ("loop", "accesses"),
    [
        ("for (int k = 0; k < n; k++) total += a[k] * a[k + 99];", 3),
        ("for (size_t k = 0; k < n; k++) out[k + 1] = a[k] + 1;", 3),
        ("for (int k = n - 1; k >= 0; k--) if (a[k] & 1) total++;", 2),
        ("for (int k = 0; k < n; k += 2) total = max(total, a[k]);", 2),
        ("for (int k = 0; k < n; k++) { total ^= a[k]; if (k == 9) break; }", 2),
    ],
)
@pytest.mark.parametrize("factor", [2, 8])
def test_an_unrolled_loop_runs_every_cycle_on_wide_accesses(loop, accesses, factor):
    source = f"""
        kernel void k(global const int *a, global int *out, int n) {{
            int total = -5;
            #pragma unroll {factor}
            {loop}
            *out = total;
        }}"""
    kernel, network = compile_kernel(source), network_of(source)
    for n in (0, 1, 7, 8, 21):
        a = np.random.default_rng(n).integers(-99, 99, n + 99 * ("99" in loop) + 1, np.int32)
        launch = ndrange(1), a, np.zeros(n + 1, np.int32), np.int32(n)
        assert_same(emulate(network.design.kernel, *launch), emulate(kernel, *launch))
    assert [loop.ii for loop in network.manifest.loops] == [1]
    assert len(network.design.memory.ports) == accesses
