"""The build options that trade exactness for area, and the warning about double constants."""

import numpy as np
import pytest

from clweave.hls.ir.nodes import walk
from clweave.hls.ir.relaxed import RELAXABLE
from tests.launching import (
    check_each_pass,
    check_hardware,
    compile_kernel,
    emulate,
    ndrange,
    network_of,
)

FAST = "-cl-fast-relaxed-math"
MIXED = "x * y - sqrt(fabs(y)) / x + x / s + (float)(x * 0.1 + y) + y / 3.0f * x"


def source(expression):
    return f"""kernel void k(global float *a, global const float *b, float s) {{
        int i = get_global_id(0);
        float x = a[i], y = b[i];
        a[i] = {expression};
    }}"""


def arguments(count=2000):
    """Moderate numbers, then any bit patterns."""
    rng = np.random.default_rng(0)
    moderate = rng.uniform(1, 2, (2, count)).astype(np.float32)
    wild = rng.integers(0, 1 << 32, (2, count), np.uint32).view(np.float32)
    return *np.concatenate([moderate, wild], axis=1), np.float32(1.7)


@pytest.mark.parametrize(
    ("expression", "options", "expected"),
    [
        ("x * y + s", "", "fmul, fadd"),
        ("x * y + s", "-cl-denorms-are-zero", "fmul flush, fadd flush"),
        ("x * y + s", "-cl-finite-math-only", "fmul finite, fadd finite"),
        ("s - -(x * y)", "-cl-mad-enable", "fmul flush rough, fsub"),
        ("x * y > s ? x * y + s : 0", "-cl-mad-enable", "fmul, fadd"),
        ("(half)x * (half)y", FAST, "fconvert, fconvert, fmul, fconvert"),
        ("x * 0.5", FAST, "fmul flush finite"),
        ("x / 3", "-cl-denorms-are-zero -cl-finite-math-only", "fdiv flush finite"),
        ("x / 3", "-cl-unsafe-math-optimizations", "fmul flush"),
        ("x / 3", f"{FAST} -cl-fp32-correctly-rounded-divide-sqrt", "fdiv flush finite"),
        ("x / 3e38f", FAST, "fdiv flush finite"),
        ("x / y", FAST, "fdiv flush finite"),
        ("x / s", FAST, "fdiv flush finite once, fmul flush finite"),
        ("max(x / y, s / y)", "-cl-unsafe-math-optimizations", "fdiv flush" + ", fmul flush" * 2),
    ],
)
def test_which_operations_are_relaxed(expression, options, expected):
    ops = walk(compile_kernel(source(expression), options).body)
    modes = [(op.opcode, str(op.attr)) for op in ops if op.opcode in RELAXABLE]
    found = [f"{opcode} {mode}" if mode.islower() else opcode for opcode, mode in modes]
    assert ", ".join(found) == expected


@pytest.mark.parametrize(
    "options",
    [
        "-cl-denorms-are-zero",
        "-cl-finite-math-only",
        "-cl-mad-enable",
        "-cl-single-precision-constant",
        FAST,
    ],
)
def test_each_option_keeps_results_close_and_saves_area(options):
    x, y, s = given = arguments()
    kernel = compile_kernel(source(MIXED), options)
    network = check_each_pass(kernel, ndrange(len(x)), *given, options=options)
    assert network.manifest.area.luts < network_of(source(MIXED)).manifest.area.luts
    got = emulate(kernel, ndrange(len(x)), *given)[0][:2000]
    x, y = x[:2000].astype(float), y[:2000].astype(float)
    np.testing.assert_allclose(got, x * y - y**0.5 / x + x / s + x * 0.1 + y + y / 3 * x, 1e-6)


@pytest.mark.conformance
def test_relaxed_hardware_agrees_with_the_emulator():
    given = arguments()
    check_hardware(compile_kernel(source(MIXED), FAST), ndrange(4000), *given, options=FAST)


def test_infinity_still_serves_as_a_bound_with_finite_math():
    kernel = compile_kernel(source("fmin(INFINITY + s, x) + 1 / (1 + exp(1000 * y))"), FAST)
    x, y, s = arguments(50)
    np.testing.assert_array_equal(emulate(kernel, ndrange(50), x, y, s)[0], x)


def test_the_limits_of_double_survive_single_precision_constants():
    text = "kernel void k(global double *a) { a[0] = DBL_MAX; a[1] = DBL_MIN; a[2] = 0.1; }"
    kernel = compile_kernel(text, "-cl-single-precision-constant -Werror")
    want = [np.finfo(float).max, np.finfo(float).tiny, float(np.float32(0.1))]
    assert emulate(kernel, ndrange(1), np.zeros(3))[0].tolist() == want
