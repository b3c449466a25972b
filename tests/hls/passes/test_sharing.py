"""What is computed or loaded once, though the source asks for it several times."""

from collections import Counter

import numpy as np
import pytest

from clweave.hls.ir.nodes import walk
from tests.launching import check_each_pass, compile_kernel, ndrange


def count(body, *opcodes):
    kernel = compile_kernel(f"""
        kernel void k(global float *a, global float *out, int w, float s) {{
            int x = get_global_id(0), y = get_global_id(1), i = 8 * y + x;
            {body}
        }}""")
    a = np.random.default_rng(0).choice(np.float32([0, -0.0, 1.5, -3, 7, np.inf, np.nan]), 256)
    arguments = a, np.zeros(256, np.float32), np.int32(8), np.float32(3)
    network = check_each_pass(kernel, ndrange((8, 4), (1, 1)), *arguments)
    found = Counter(op.opcode for op in walk(network.design.kernel.body))
    return tuple(found[opcode] for opcode in opcodes)


@pytest.mark.parametrize(
    ("body", "loads"),
    [
        ("out[i] = x == 0 ? a[i + w] - a[i] : x == 7 ? a[i] : a[i + w] * a[i];", 2),
        ("if (x & 1) out[i] = a[i]; if (y & 1) out[i + 64] = a[i];", 1),
        ("float t = x ? a[i] : 0; if (t > 1 || y) out[i] = a[i];", 2),
        ("float t = x ? a[i] : 0; a[i + 32 * (y & w)] = 5; if (y) out[i] = a[i] + t;", 2),
        ("float t = x ? a[i] : 0; barrier(CLK_GLOBAL_MEM_FENCE); if (y) a[i] += t;", 2),
    ],
)
def test_loads_of_one_place(body, loads):
    assert count(body, "load") == (loads,)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x & 1 ? p / q : q / r", (1, 0, 0, 0)),
        ("x == 1 ? (p + q) / r : x == 2 ? (r - p) / q : (q - r) / p", (1, 1, 0, 0)),
        ("x & 1 ? p * q + r : p + r * r", (0, 1, 0, 1)),
        ("(x & 1 ? p / q : q / r) + p / q", (2, 1, 0, 0)),
        ("x & 1 ? p / q : p * q", (1, 0, 0, 1)),
        ("x & 1 ? 1 / s : 5 / s", (2, 0, 0, 0)),
    ],
)
def test_operators_of_exclusive_branches(expression, expected):
    body = f"float p = a[i], q = a[i + 32], r = a[i + 64]; out[i] = {expression};"
    assert count(body, "fdiv", "fadd", "fsub", "fmul") == expected


def test_rows_of_a_stencil_share_a_multiplier():
    body = "if (y) out[y * w + x] = a[(y - 1) * w + x] + a[w * (y + 1) + x] + a[(y + 2) * w];"
    assert sum(count(body, "umul", "smul")) == 1
