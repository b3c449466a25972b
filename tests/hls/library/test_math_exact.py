"""The math functions with one right answer, bit for bit against NumPy and exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.hls.library.math_kernels import apply
from tests.hls.library.math_reference import from_bits, special_arguments, spread

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def operands(dtype, count=6000):
    """Pairs that include special values, ties, near multiples and the widest ratios."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    x, y = spread(rng, dtype, count), spread(rng, dtype, count)
    x[::7] = rng.integers(-600, 600, len(x[::7])) / 4
    y[::14] = rng.integers(-9, 9, len(y[::14])) / 2
    x[1::5] = (y * np.rint(2 ** rng.uniform(0, 11, len(y))) / 2)[1::5]
    x[2::25] = info.max * rng.random(len(x[2::25]))
    return [np.r_[a, b] for a, b in zip(special_arguments("xx", dtype), (x, y), strict=True)]


def same_bits(got, want, *args):
    want = np.asarray(want).astype(got.dtype)
    met = ((got == want) & (np.signbit(got) == np.signbit(want))) | (np.isnan(got) & np.isnan(want))
    assert met.all(), [array[~met][:4] for array in (*args, got, want)]


def round_away(x):
    return np.copysign(np.trunc(abs(x)) + (abs(x - np.trunc(x)) >= 0.5), x)


def logb(x):
    return np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x)))


def fmax_as_specified(x, y):
    return np.where(np.isnan(x) | (x < y), y, x)


def fmin_as_specified(x, y):
    return np.where(np.isnan(x) | (y < x), y, x)


def by_magnitude(first, otherwise):
    return lambda x, y: np.select(
        [first(abs(x), abs(y)), first(abs(y), abs(x))], [x, y], otherwise(x, y)
    )


UNARY = {
    "ceil": np.ceil,
    "floor": np.floor,
    "logb": logb,
    "rint": np.rint,
    "round": round_away,
    "trunc": np.trunc,
}
BINARY = {
    "copysign": np.copysign,
    "fdim": lambda x, y: np.where((x > y) | np.isnan(x) | np.isnan(y), x - y, 0),
    "fmax": fmax_as_specified,
    "fmin": fmin_as_specified,
    "fmod": np.fmod,
    "maxmag": by_magnitude(np.greater, fmax_as_specified),
    "minmag": by_magnitude(np.less, fmin_as_specified),
    "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x, y)),
}


@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    x, _ = operands(dtype)
    same_bits(apply(name, x), UNARY[name](x), x)


@pytest.mark.parametrize("name", BINARY)
def test_binary(name, dtype):
    x, y = operands(dtype)
    same_bits(apply(name, x, y), BINARY[name](x, y), x, y)


def remquo(x, y):
    if not math.isfinite(x) or math.isnan(y) or y == 0:
        return math.nan, 0
    quotient = round(Fraction(x) / Fraction(y)) if math.isfinite(y) else 0
    return math.remainder(x, y), abs(quotient) % 128 * (-1 if quotient < 0 else 1)


def test_remainder_and_remquo(dtype):
    x, y = operands(dtype)
    rest, quotient = zip(*map(remquo, x.tolist(), y.tolist()), strict=True)
    same_bits(apply("remainder", x, y), rest, x, y)
    got = apply("remquo", x, y, outputs=[dtype, np.int32])
    same_bits(got[0], rest, x, y)
    same_bits(got[1], quotient, x, y)


@pytest.mark.conformance
def test_fmod_densely(dtype):
    x, y = operands(dtype, 600000)
    same_bits(apply("fmod", x, y), np.fmod(x, y), x, y)


def test_fract(dtype):
    x, _ = operands(dtype)
    got, whole = apply("fract", x, outputs=[dtype] * 2)
    want = np.minimum(x - np.floor(x), np.nextafter(dtype(1), dtype(0)))
    same_bits(got, np.where(np.isinf(x) | (x == 0), np.copysign(0, x), want), x)
    same_bits(whole, np.floor(x), x)


def test_modf(dtype):
    x, _ = operands(dtype)
    for got, want in zip(apply("modf", x, outputs=[dtype] * 2), np.modf(x), strict=True):
        same_bits(got, want, x)


def test_frexp(dtype):
    x, _ = operands(dtype)
    got, exponent = apply("frexp", x, outputs=[dtype, np.int32])
    same_bits(got, np.frexp(x)[0], x)
    same_bits(exponent, np.where(np.isfinite(x), np.frexp(x)[1], 0), x)


def test_ilogb(dtype):
    x, _ = operands(dtype)
    want = np.select([x == 0, ~np.isfinite(x)], [-(2**31), 2**31 - 1], np.frexp(x)[1] - 1)
    same_bits(apply("ilogb", x, outputs=[np.int32])[0], want, x)


def test_ldexp(dtype):
    rng, info, (x, _) = np.random.default_rng(1), np.finfo(dtype), operands(dtype)
    n = rng.integers(-3 * info.maxexp, 3 * info.maxexp, len(x))
    n[::2] = (info.minexp - rng.integers(0, info.nmant + 3, len(x)) - np.frexp(x)[1])[::2]
    for args in ([x, np.int32(n)], special_arguments("xn", dtype)):
        same_bits(apply("ldexp", *args), np.ldexp(*args), *args)


def test_mad(dtype):
    x, y = operands(dtype)
    same_bits(apply("mad", x, y, x[::-1]), x * y + x[::-1], x, y)


def test_nan_is_quiet(dtype):
    codes = from_bits(np.int64([0, 1, 12345, -1]), dtype).view(f"u{np.dtype(dtype).itemsize}")
    (got,) = apply("nan", codes, outputs=[dtype])
    assert np.isnan(got).all()
    assert (got.view(codes.dtype) >> np.finfo(dtype).nmant - 1 & 1).all()
