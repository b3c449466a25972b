"""What the specification asks of each inexact math function, and arguments that probe it."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from mpmath import mp

INF, NAN = math.inf, math.nan
SPECIAL = [NAN, *(s * x for x in (0.0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, INF) for s in (1, -1))]
SPECIAL_INTEGERS = [0, 1, -1, 2, -2, 3, -3, 2**31 - 1, -(2**31)]


class Function(NamedTuple):
    """`exact` is mpmath's. `edge` answers at zero, infinity and NaN, and wherever the exact
    result is not a real number other than zero. `span` is where the results are interesting."""

    bound: float
    exact: Callable
    edge: Callable
    span: tuple[float, float] = (-4, 4)
    parameters: str = "x"


def _sinpi(x):
    return math.copysign(0, x) if math.isfinite(x) else NAN


def _cospi(x):
    return float(x == 0) if math.isfinite(x) else NAN


def _tanpi(x):
    if not math.isfinite(x):
        return NAN
    if x % 1:
        return -INF if math.floor(x) % 2 else INF
    return math.copysign(0, -x if x % 2 else x)


def _powr(x, y):
    indeterminate = (y == 0 and x in (0, INF)) or (x == 1 and math.isinf(y))
    return NAN if indeterminate or x < 0 or np.isnan([x, y]).any() else np.power(abs(x), y)


def _rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return NAN
    size = np.power(abs(x), 1 / n)
    return math.copysign(size, x) if n % 2 else size


def _real_root(x, n):
    return mp.sign(x) * abs(x) ** (1 / mp.mpf(n)) if x > 0 or n % 2 else mp.nan


def _tgamma(x):
    return math.copysign(INF, x) if x in (0, INF) else NAN


def _lgamma(x):
    return NAN if math.isnan(x) else 0.0 if x in (1, 2) else INF


def _erfc(x):
    return mp.erfc(min(max(x, -40), 40))


def _over_pi(function, pi):
    return lambda *args: function(*args) / pi


FUNCTIONS = {
    "acos": Function(4, mp.acos, np.arccos, (-1, 1)),
    "acosh": Function(4, mp.acosh, np.arccosh, (1, 4)),
    "acospi": Function(5, _over_pi(mp.acos, mp.pi), _over_pi(np.arccos, np.pi), (-1, 1)),
    "asin": Function(4, mp.asin, np.arcsin, (-1, 1)),
    "asinh": Function(4, mp.asinh, np.arcsinh),
    "asinpi": Function(5, _over_pi(mp.asin, mp.pi), _over_pi(np.arcsin, np.pi), (-1, 1)),
    "atan": Function(5, mp.atan, np.arctan),
    "atan2": Function(6, mp.atan2, np.arctan2, parameters="xx"),
    "atan2pi": Function(6, _over_pi(mp.atan2, mp.pi), _over_pi(np.arctan2, np.pi), parameters="xx"),
    "atanh": Function(5, mp.atanh, np.arctanh, (-1, 1)),
    "atanpi": Function(5, _over_pi(mp.atan, mp.pi), _over_pi(np.arctan, np.pi)),
    "cbrt": Function(2, lambda x: _real_root(x, 3), np.cbrt, (-8, 8)),
    "cos": Function(4, mp.cos, np.cos, (-7, 7)),
    "cosh": Function(4, mp.cosh, np.cosh),
    "cospi": Function(4, mp.cospi, _cospi),
    "erf": Function(16, mp.erf, math.erf, (-6, 6)),
    "erfc": Function(16, _erfc, math.erfc, (-6, 28)),
    "exp": Function(3, mp.exp, np.exp),
    "exp10": Function(3, lambda x: 10**x, lambda x: np.power(10.0, x)),
    "exp2": Function(3, lambda x: 2**x, np.exp2),
    "expm1": Function(3, mp.expm1, np.expm1, (-2, 2)),
    "hypot": Function(4, mp.hypot, np.hypot, parameters="xx"),
    # The specification sets no bound. This one is the library's own.
    "lgamma": Function(16, lambda x: mp.re(mp.loggamma(x)), _lgamma, (-20, 20)),
    "log": Function(3, mp.log, np.log, (0, 4)),
    "log10": Function(3, mp.log10, np.log10, (0, 4)),
    "log1p": Function(2, mp.log1p, np.log1p, (-1, 2)),
    "log2": Function(3, lambda x: mp.log(x, 2), np.log2, (0, 4)),
    "pow": Function(16, mp.power, np.float_power, parameters="xx"),
    "pown": Function(16, mp.power, np.float_power, parameters="xn"),
    "powr": Function(16, lambda x, y: x**y if x > 0 else mp.nan, _powr, (0, 4), "xx"),
    "rootn": Function(16, _real_root, _rootn, parameters="xn"),
    "rsqrt": Function(2, lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x), (1, 4)),
    "sin": Function(4, mp.sin, np.sin, (-7, 7)),
    "sinh": Function(4, mp.sinh, np.sinh),
    "sinpi": Function(4, mp.sinpi, _sinpi),
    "tan": Function(5, mp.tan, np.tan, (-7, 7)),
    "tanh": Function(5, mp.tanh, np.tanh),
    "tanpi": Function(6, lambda x: mp.sinpi(x) / mp.cospi(x), _tanpi),
    "tgamma": Function(16, mp.gamma, _tgamma, (-42, 36)),
}
_ONLY_REDUCED = {
    "divide": Function(0, mp.fdiv, np.divide, parameters="xx"),
    "recip": Function(0, lambda x: 1 / x, lambda x: np.divide(1, x)),
    "sqrt": Function(0, mp.sqrt, np.sqrt, (0, 4)),
}
_ALSO_REDUCED = "cos exp exp10 exp2 log log10 log2 powr rsqrt sin tan"
HALF_FUNCTIONS = {
    f"half_{name}": (FUNCTIONS | _ONLY_REDUCED)[name]._replace(bound=8192)
    for name in sorted([*_ALSO_REDUCED.split(), *_ONLY_REDUCED])
}


def expected(function, args):
    """An mpf, or a float if the result is a special value."""
    if all(x != 0 and math.isfinite(x) for x in args):
        try:
            value = function.exact(*map(mp.mpf, args))
        except (ValueError, ZeroDivisionError):  # mpmath's poles
            value = mp.nan
        if isinstance(value, mp.mpf) and mp.isfinite(value) and value:
            return value
    with np.errstate(all="ignore"):
        return float(function.edge(*args))


def ulps(got, want, dtype, least=0):
    """The error in units of `want`'s last place, or that of `least` if it is larger. A special
    value is either met or infinitely wrong. Infinity stands for the first value out of range."""
    info = np.finfo(dtype)
    if isinstance(want, float):
        met = got == dtype(want) and math.copysign(1, got) == math.copysign(1, want)
        return 0.0 if met or (math.isnan(got) and math.isnan(want)) else INF
    if math.isnan(got) or math.copysign(1, got) != mp.sign(want):
        return INF
    limit = mp.ldexp(1, info.maxexp)
    if abs(want) >= 2 * limit:
        return 0.0 if math.isinf(got) else INF
    size = min(max(abs(want), least), float(info.max))
    unit = max(mp.frexp(size)[1] - 1, info.minexp) - info.nmant
    return float(mp.ldexp(abs(min(abs(mp.mpf(got)), limit) - min(abs(want), limit)), -unit))


def worst_error(name, function, args, results):
    """The largest error in ULPs, and the arguments at which it occurs."""
    errors = []
    with mp.workprec(100):
        for got, *point in zip(results.tolist(), *(a.tolist() for a in args), strict=True):
            # Between its poles lgamma has zeros where only the absolute error is small.
            least = int(name == "lgamma" and point[0] < 0)
            errors.append((ulps(got, expected(function, point), results.dtype.type, least), point))
    return max(errors, key=lambda error: error[0])


def from_bits(bits, dtype):
    return np.asarray(bits).astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


def edges(dtype):
    info = np.finfo(dtype)
    least, normal, whole = info.smallest_subnormal, info.smallest_normal, 1 / info.eps
    sizes = [least, normal - least, normal, 1 - info.epsneg, 1 + info.eps, whole + 1, info.max]
    return np.array([*SPECIAL, *sizes, *(-x for x in sizes)], dtype)


def special_arguments(parameters, dtype):
    """Every combination of special values and extremes."""
    axes = [edges(dtype) if p == "x" else np.int32(SPECIAL_INTEGERS) for p in parameters]
    return [np.array(column) for column in zip(*itertools.product(*axes), strict=True)]


def spread(rng, dtype, count, span=(-4, 4)):
    """Equal shares of: any encoding, subnormals, the span, moderate exponents, the range of exp2,
    numbers just beside a multiple of 1/4, and those beside the ends of a table's segments."""
    info, share = np.finfo(dtype), count // 7
    signs = rng.choice([-1, 1], share)
    parts = [
        from_bits(rng.integers(0, 2**64, share, np.uint64), dtype),
        signs * from_bits(2 ** rng.uniform(0, info.nmant + 2, share), dtype),
        rng.uniform(*span, share),
        signs * 2 ** rng.uniform(-info.nmant - 4, info.nmant + 4, share),
        rng.uniform(-1.2, 1.2, share) * info.maxexp * rng.choice([0.17, 0.3, 0.7, 1], share),
        rng.integers(-8, 9, share) / 4 + signs * 2 ** rng.uniform(-info.nmant - 2, -2, share),
        np.ldexp(signs * rng.integers(1, 1024, share), rng.integers(-12, -3, share))
        * (1 + info.eps * rng.integers(-2, 3, share)),
    ]
    return rng.permutation(np.concatenate([part.astype(dtype) for part in parts]))


def near_quarter_turns(dtype, step):
    """In every `step`th binade, the number closest to a multiple of pi/2 that the continued
    fraction finds. These need the most bits of the range reduction."""
    info, found = np.finfo(dtype), []
    with mp.workprec(info.maxexp + 300):
        for exponent in range(-info.nmant, info.maxexp - info.nmant, step):
            rest, before, last = int(mp.frac(mp.ldexp(2 / mp.pi, exponent)) * 2**256), 0, 1
            whole = 2**256
            while (following := whole // rest * last + before) < 2 << info.nmant:
                whole, rest, before, last = rest, whole % rest, last, following
            found.append(math.ldexp(last, exponent))
    return np.array(found, dtype)


def arguments(name, function, dtype, count):
    """About `count` seeded arguments over the whole range, and the hard ones for `name`."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    name = name.removeprefix("half_")
    x = spread(rng, dtype, count, function.span)
    if name in ("sin", "cos", "tan"):
        return [np.concatenate([x, near_quarter_turns(dtype, 1)])]
    if function.parameters == "x":
        return [x]
    other = spread(rng, dtype, count, function.span)
    if function.parameters == "xn":
        other = np.int32(rng.choice([-1, 1], len(x)) * 2 ** (31 * rng.random(len(x)) ** 3))
    with np.errstate(all="ignore"):
        if name.startswith("pow"):
            # Exponents that spread the results over the whole range, where errors grow most.
            x[::3] = abs(x[::3])
            reach = rng.uniform(-1.2, 1, len(x)) * info.maxexp / np.log2(abs(x.astype(float)))
            reach[::4] = np.rint(reach[::4])
            if name == "pown":
                reach = np.nan_to_num(reach).clip(-(2**31), 2**31 - 1)
            other[::2] = reach[::2]
        elif function.parameters == "xx":
            other[::2] = (x * rng.uniform(-3, 3, len(x)))[::2]
    return [x, other]
