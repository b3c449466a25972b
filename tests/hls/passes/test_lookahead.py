import numpy as np
import pytest

from tests.launching import check_each_pass, compile_kernel, ndrange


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
