import numpy as np
import pytest

from clweave.hls.interpreter import interpret
from clweave.hls.launch import KernelFault
from tests.launching import compile_kernel, emulate, ndrange


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("a[i + 1] = 1;", r"test.cl:3:\d+: error: work-item \(7\) writes byte 32 of 'a', out of"),
        ("a[i] = a[i - 1];", r"work-item \(0\) reads byte -4 of 'a', out of bounds"),
        ("a[i] = *(global int *)0;", None),
        ("*(global int *)((global char *)a + 2) = 1;", "byte 2 of 'a', which is not aligned"),
        ("local int t[4]; t[i] = 1; a[i] = t[0];", "byte 28 of 't', out of bounds: it has 16"),
        ("if (i) barrier(CLK_LOCAL_MEM_FENCE);", r"test.cl:3:\d+: error: only some work-items"),
    ],
)
def test_faults_name_line_work_item_and_buffer(statement, message):
    source = f"kernel void k(global int *a) {{\n int i = get_global_id(0);\n {statement}\n}}"
    with pytest.raises(KernelFault, match=message or "null pointer"):
        emulate(compile_kernel(source), ndrange(8, 8), np.zeros(8, np.int32))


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


def test_an_endless_loop_times_out():
    kernel = compile_kernel("kernel void k() { for (;;); }")
    with pytest.raises(TimeoutError):
        interpret(kernel, ndrange(1), [], {}, timeout=0.01)
