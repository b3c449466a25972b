"""A shift register hides an operator's latency from a lone thread, as vendors' guides advise."""

import numpy as np
import pytest

from tests.launching import check_hardware, compile_kernel, ndrange, network_of

RNG = np.random.default_rng(7)
N = 1500
slow = pytest.mark.conformance


def source(depth, start="0", step="r[0] + a[i]", type="float"):
    return f"""kernel void k(global const {type} *a, global {type} *b, int n) {{
        {type} r[{depth} + 1];
        #pragma unroll
        for (int j = 0; j < {depth}; j++) r[j] = {start};
        for (int i = 0; i < n; i++) {{
            r[{depth}] = {step};
            #pragma unroll
            for (int j = 0; j < {depth}; j++) r[j] = r[j + 1];
        }}
        #pragma unroll
        for (int j = 0; j < {depth}; j++) b[j] = r[j];
    }}"""


@pytest.mark.parametrize(
    ("text", "options", "ii"),
    [
        (source(8), "", 1),
        (source(12, type="double"), "", 1),
        (source(16, step="r[0] * 0.5f + a[i]"), "", 1),
        (source(4), "", 2),
        (source(8), "--ii=3", 3),
        (source(8, step="r[0] + r[7]"), "", 6),
    ],
)
def test_interval(text, options, ii):
    assert network_of(text, options).manifest.loops[0].ii == ii


@pytest.mark.parametrize(
    ("text", "options", "ii"),
    [
        (source(9, "j < 2 ? a[j] : j / 4"), "", 1),
        pytest.param(source(8), "", 1, marks=slow),
        pytest.param(source(4, "a[0]"), "", 2, marks=slow),
        pytest.param(source(16, "j", "r[0] * a[i] + r[8] * 0.5f"), "--ii=3", 3, marks=slow),
    ],
    ids=["varied", "plain", "short", "shared"],
)
def test_hardware(text, options, ii):
    """The launches of several work-items find the back edge as the one before left it."""
    kernel, (a, b) = compile_kernel(text), RNG.uniform(-1, 1, (2, N)).astype(np.float32)
    for count, items in (0, 1), (3, 2), (21, 3), (N, 1):
        cycles = check_hardware(kernel, ndrange(items), a, b, np.int32(count), options=options)
    assert cycles < ii * N + 300
