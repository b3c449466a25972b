"""A single work-item's float minimum or maximum takes a cycle, and gives the same bits."""

import itertools

import numpy as np
import pytest

from tests.launching import check_each_pass, compile_kernel, ndrange

SPECIAL = (np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 2.5, -2.5)
STEPS = [
    "m = fmax(m, x);",
    "m = fmax(x, m);",
    "m = fmin(m, x);",
    "m = fmin(x, m);",
    *(f"if (x {test} m) m = x;" for test in ("<", "<=", ">", ">=")),
]


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
@pytest.mark.sampled
@pytest.mark.sampled
def test_every_pair_of_special_values(step, name, dtype):
    kernel = compile_kernel(f"""kernel void k(global const {name} *a, global {name} *out, int n) {{
        for (int row = 0; row < n; row++) {{
            {name} m = a[3 * row];
            for (int i = 1; i < n / 333; i++) {{
                {name} x = a[3 * row + i];
                {step}
            }}
            out[row] = m;
        }}
    }}""")
    rows = np.array(list(itertools.product(SPECIAL, repeat=3)), dtype)
    check_each_pass(kernel, ndrange(1), rows, np.zeros(1000, dtype), np.int32(1000))


@pytest.mark.parametrize("step", [*STEPS[:4], "if (x < m) { m = x; at = i; }"])
@pytest.mark.parametrize(("name", "start"), [("float", "*a"), ("double", "INFINITY")])
def test_it_takes_one_cycle(step, name, start):
    kernel = compile_kernel(f"""kernel void k(global const {name} *a, global {name} *out, int n) {{
        {name} m = {start};
        int at = 0;
        for (int i = 0; i < n; i++) {{
            {name} x = a[i];
            {step}
        }}
        *out = m + at;
    }}""")
    values = np.array([3, 1, 4, 1, 5], name.replace("float", "single"))
    network = check_each_pass(kernel, ndrange(1), values, values[:1].copy(), np.int32(5))
    assert network.manifest.loops[0].ii == 1
