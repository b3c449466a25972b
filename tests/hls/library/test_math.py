"""The inexact math functions, against mpmath."""

import math

import numpy as np
import pytest

from tests.hls.library.math_kernels import apply
from tests.hls.library.math_reference import (
    FUNCTIONS,
    HALF_FUNCTIONS,
    arguments,
    edges,
    special_arguments,
    spread,
    worst_error,
)

TYPES = [np.float32, np.float64]
ALL = FUNCTIONS | HALF_FUNCTIONS
CASES = [(name, dtype) for name in FUNCTIONS for dtype in TYPES]
CASES += [(name, np.float32) for name in HALF_FUNCTIONS]


def check_bound(name, args):
    error, where = worst_error(name, ALL[name], args, apply(name, *args))
    assert error <= ALL[name].bound, where


@pytest.mark.parametrize(("name", "dtype"), CASES)
@pytest.mark.sampled
def test_special_values_and_bound(name, dtype):
    check_bound(name, special_arguments(ALL[name].parameters, dtype))
    check_bound(name, arguments(name, ALL[name], dtype, 480))


@pytest.mark.conformance
@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_dense_sweep(name, dtype):
    check_bound(name, arguments(name, ALL[name], dtype, 12000))


def exact_cases(dtype):
    info = np.finfo(dtype)
    n, tens = np.arange(1, 200), np.arange(11)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    factorials = [math.factorial(k) for k in tens]
    return {
        "exp2": ([exponents], np.ldexp(1.0, exponents)),
        "log2": ([np.ldexp(1.0, exponents)], exponents),
        "exp10": ([tens], 10**tens),
        "log10": ([10**tens], tens),
        "pow": ([np.r_[n, -n, n * n], np.repeat([2, 3, 0.5], len(n))], np.r_[n**2, -(n**3), n]),
        "rsqrt": ([4.0**tens], 0.5**tens),
        "cbrt": ([n**3], n),
        "hypot": ([3 * n, 4 * n], 5 * n),
        "sinpi": ([n + 0.5], (-1) ** n),
        "cospi": ([n], (-1) ** n),
        "atan": ([np.array([1, -1])], dtype([np.pi / 4, -np.pi / 4])),
        "asin": ([np.array([1, -1])], dtype([np.pi / 2, -np.pi / 2])),
        "acos": ([np.array([0, -1])], dtype([np.pi / 2, np.pi])),
        "tgamma": ([tens + 1], factorials),
    }


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", exact_cases(np.float32))
@pytest.mark.sampled
def test_familiar_results_are_exact(name, dtype):
    args, want = exact_cases(dtype)[name]
    np.testing.assert_array_equal(apply(name, *(a.astype(dtype) for a in args)), want)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf"])
def test_results_never_exceed_one(name, dtype):
    rng = np.random.default_rng(0)
    peaks = np.pi / 2 * rng.integers(0, 9, 4000) + 2 ** rng.uniform(-30, -8, 4000)
    assert abs(apply(name, np.r_[peaks, rng.uniform(3, 40, 4000)].astype(dtype))).max() == 1


@pytest.mark.parametrize("dtype", TYPES)
def test_sincos(dtype):
    x = np.r_[edges(dtype), spread(np.random.default_rng(0), dtype, 240)]
    for name, got in zip(["sin", "cos"], apply("sincos", x, outputs=[dtype] * 2), strict=True):
        assert worst_error(name, ALL[name], [x], got)[0] <= 4


@pytest.mark.parametrize("dtype", TYPES)
def test_lgamma_r(dtype):
    x = np.r_[np.arange(-9, 9, 0.25), -0.0].astype(dtype)
    got, sign = apply("lgamma_r", x, outputs=[dtype, np.int32])
    assert worst_error("lgamma", ALL["lgamma"], [x], got)[0] <= ALL["lgamma"].bound
    want = [0 if v <= 0 and v % 1 == 0 else np.sign(math.gamma(v)) for v in x.tolist()]
    assert sign.tolist() == want


@pytest.mark.parametrize("name", [n.removeprefix("half_") for n in HALF_FUNCTIONS])
def test_native_forms(name):
    function = HALF_FUNCTIONS[f"half_{name}"]
    args = special_arguments(function.parameters, np.float32)
    if name in ("sin", "cos"):
        args = [args[0][~np.isfinite(args[0]) | (abs(args[0]) < 4)]]
    assert worst_error(name, function, args, apply(f"native_{name}", *args))[0] <= 2


@pytest.mark.parametrize(("prefix", "options"), [("native_", ""), ("", "-cl-fast-relaxed-math")])
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_short_range_reduction(name, prefix, options):
    x = np.random.default_rng(0).uniform(-1000, 1000, 4000).astype(np.float32)
    got = apply(prefix + name, x, options=options)
    assert abs(got - getattr(np, name)(x.astype(float))).max() < 2**-22
