"""Under a relaxing option, the library departs from its strict results only where allowed."""

import itertools

import numpy as np
import pytest

from benchmarks.math_table import EXACT
from tests.hls.library.math_kernels import apply, kernel_source
from tests.hls.library.math_reference import (
    FUNCTIONS,
    HALF_FUNCTIONS,
    edges,
    special_arguments,
    spread,
    worst_error,
)
from tests.launching import compile_kernel, emulate, ndrange, network_of

SHAPES = {name: (f.parameters, "x") for name, f in (FUNCTIONS | HALF_FUNCTIONS).items()} | EXACT
QUICK = ("exp", "log", "rsqrt", "hypot", "frexp", "fmax")
CASES = [
    pytest.param(name, dtype, marks=() if quick else pytest.mark.conformance)
    for name, dtype in itertools.product(SHAPES, (np.float32, np.float64))
    for quick in [name in QUICK and dtype is np.float32]
    if dtype is np.float32 or not name.startswith("half_")
]


def flushed(x):
    if x.dtype.kind != "f":
        return x
    return np.where(np.abs(x) < np.finfo(x.dtype).tiny, np.copysign(0, x), x).astype(x.dtype)


def same(a, b):
    return (a == b) | (a != a) & (b != b)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_options_change_only_what_they_name(name, dtype):
    rng, (inputs, outputs) = np.random.default_rng(0), SHAPES[name]
    numbers = np.r_[edges(dtype), spread(rng, dtype, 300), dtype([0, 1, -1, 2, np.inf, np.nan])]
    integers = np.arange(-4, 5, dtype=np.int32)
    args = [rng.choice(numbers if letter == "x" else integers, 4000) for letter in inputs]
    types = [dtype if letter == "x" else np.int32 for letter in outputs]
    strict = apply(name, *args, outputs=types)

    # Section 7.5.3 of the specification: any operand, and the result, may be flushed or not.
    got = apply(name, *args, outputs=types, options="-cl-denorms-are-zero")
    allowed = np.zeros(len(args[0]), bool)
    for chosen in itertools.product(*((x, flushed(x)) for x in args)):
        pairs = zip(got, apply(name, *chosen, outputs=types), strict=True)
        allowed |= np.all([same(a, b) | (a == 0) & is_least(b) for a, b in pairs], axis=0)
    assert allowed.all(), [x[~allowed][:3] for x in (*args, *got, *strict)]

    got = apply(name, *args, outputs=types, options="-cl-finite-math-only")
    finite = np.isfinite([*args, *strict]).all(axis=0)
    assert finite.sum() > 100
    for a, b in zip(got, strict, strict=True):
        assert a[finite].tobytes() == b[finite].tobytes()


def is_least(x):
    """Subnormal, or perhaps rounded up from there."""
    return x.dtype.kind == "f" and np.abs(x) <= np.finfo(x.dtype).tiny


@pytest.mark.parametrize(("name", "type"), [("pow", "float"), ("pown", "double")])
@pytest.mark.parametrize("power", [1, 2, 3, 4])
@pytest.mark.sampled
def test_a_small_constant_power_is_a_product(name, type, power):
    dtype = np.dtype({"float": "f4", "double": "f8"}[type]).type
    source = f"""kernel void k(global {type} *x) {{
        x[get_global_id(0)] = {name}(x[get_global_id(0)], {power}); }}"""
    x = np.r_[special_arguments("x", dtype)[0], spread(np.random.default_rng(0), dtype, 120)]
    (got,) = emulate(compile_kernel(source), ndrange(len(x)), x)
    assert worst_error("pow", FUNCTIONS["pow"], [x, np.full_like(x, power)], got)[0] <= 3
    if power == 2:
        general = network_of(kernel_source(name, [dtype, np.int32], [dtype])).manifest.area
        assert network_of(source).manifest.area.dsps < general.dsps / 3
