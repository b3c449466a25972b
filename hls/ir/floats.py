"""What the float operations mean, on arrays of bit patterns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.types import F64, Float, mask

Bits = NDArray[np.uint64]
Doubles = NDArray[np.float64]

_TO_WHOLE: dict[Rounding, np.ufunc] = {
    Rounding.NEAREST_EVEN: np.rint,
    Rounding.ZERO: np.trunc,
    Rounding.UP: np.ceil,
    Rounding.DOWN: np.floor,
}
_LEAST_POWER = -1074
# More binary places than the exact product of two doubles has.
_FAR = 200


def decode(bits: Bits, type: Float) -> NDArray[Any]:
    return bits.astype(f"u{type.width // 8}").view(f"f{type.width // 8}")


def encode(numbers: NDArray[Any], type: Float) -> Bits:
    """Round to nearest even into `type`; every NaN becomes the canonical one."""
    rounded = numbers.astype(f"f{type.width // 8}", copy=False)
    bits = rounded.view(f"u{type.width // 8}").astype(np.uint64)
    return np.where(np.isnan(rounded), np.uint64(type.nan), bits)


def convert(bits: Bits, source: Float, target: Float, rounding: Rounding) -> Bits:
    nearest = encode(decode(bits, source), target)
    if rounding is Rounding.NEAREST_EVEN:
        return nearest
    return _redirect(nearest, _widen(bits, source) - _widen(nearest, target), target, rounding)


def from_integer(integers: NDArray[Any], target: Float, rounding: Rounding) -> Bits:
    """Convert an array of int64 or uint64."""
    nearest = encode(integers, target)
    if rounding is Rounding.NEAREST_EVEN:
        return nearest
    # A double holds either half exactly, and also the upper half's distance from `nearest`.
    high, low = (integers >> 32) * 2.0**32, (integers & mask(32)).astype(np.float64)
    return _redirect(nearest, high - _widen(nearest, target) + low, target, rounding)


def to_integer(bits: Bits, source: Float, width: int, signed: bool, rounding: Rounding) -> Bits:
    """Round to an integer. Values out of range saturate, and NaN gives 0."""
    whole = _TO_WHOLE[rounding](_widen(bits, source))
    low, high = (-(1 << width - 1), 1 << width - 1) if signed else (0, 1 << width)
    inside = np.where((whole >= float(low)) & (whole < float(high)), whole, 0)
    result = inside.astype(np.int64).view(np.uint64) if signed else inside.astype(np.uint64)
    result = np.where(whole >= float(high), np.uint64(high - 1), result)
    result = np.where(whole < float(low), np.uint64(low & mask(64)), result)
    return result & np.uint64(mask(width))


def fused_multiply_add(a: Bits, b: Bits, c: Bits, type: Float) -> Bits:
    """a * b + c with one rounding, to nearest even."""
    x, y, z = (_widen(bits, type) for bits in (a, b, c))
    if type == F64:
        return encode(_fuse_doubles(x, y, z), type)
    # The product is exact, and a sum rounded to odd can be rounded again without harm.
    return encode(_sum_to_odd(x * y, z), type)


def _widen(bits: Bits, type: Float) -> Doubles:
    return decode(bits, type).astype(np.float64, copy=False)


def _redirect(nearest: Bits, error: Doubles, type: Float, rounding: Rounding) -> Bits:
    """Turn a rounding to nearest into a directed one. `error` has the sign of the exact value
    less `nearest`, and is NaN if the exact value is not finite."""
    negative = nearest >> np.uint64(type.width - 1) != 0
    outward = np.where(negative, -error, error)
    away = negative if rounding is Rounding.DOWN else ~negative & (rounding is Rounding.UP)
    return nearest + (away & (outward > 0)) - (~away & (outward < 0))


def _exact_sum(x: Doubles, y: Doubles) -> tuple[Doubles, Doubles]:
    """The rounded sum and what rounding lost (Knuth's two-sum)."""
    total = x + y
    share = total - x
    return total, (x - (total - share)) + (y - share)


def exact_product(x: Doubles, y: Doubles) -> tuple[Doubles, Doubles]:
    """The rounded product and what rounding lost (Dekker), for operands of moderate size."""

    def split(value: Doubles) -> tuple[Doubles, Doubles]:
        scaled = value * (2.0**27 + 1)
        high = scaled - (scaled - value)
        return high, value - high

    (x_high, x_low), (y_high, y_low), product = split(x), split(y), x * y
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def _sum_to_odd(x: Doubles, y: Doubles) -> Doubles:
    """The sum if it is exact, else that neighbour of it whose last bit is 1."""
    total, lost = _exact_sum(x, y)
    step = (np.abs(lost) > 0) & (total.view(np.uint64) & np.uint64(1) == 0)
    return np.where(step, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _fuse_doubles(x: Doubles, y: Doubles, z: Doubles) -> Doubles:
    """Boldo and Melquiond's emulation, scaled so that no step overflows or underflows."""
    (x_part, x_power), (y_part, y_power), (z_part, z_power) = map(np.frexp, (x, y, z))
    power = x_power + y_power
    gap = z_power - power
    product, product_lost = exact_product(x_part, y_part)
    # Far below the product, only the addend's sign matters. Far above, it is the result.
    head, head_lost = _exact_sum(np.ldexp(z_part, np.clip(gap, -_FAR, _FAR)), product)
    total, lost = _exact_sum(head, _sum_to_odd(head_lost, product_lost))
    result = np.ldexp(total, power)

    # A subnormal was rounded twice, which is wrong if the first rounding made a tie.
    dropped = total - np.ldexp(result, -power)
    tie = np.abs(dropped) == np.ldexp(0.5, _LEAST_POWER - power)
    wrong = tie & (np.sign(dropped) * np.sign(lost) > 0)
    result = np.where(wrong, np.nextafter(result, np.copysign(np.inf, lost)), result)

    result = np.where(~np.isfinite(z) | (gap > _FAR) & (z != 0), z, result)
    is_exact = (x == 0) | (y == 0) | ~np.isfinite(x) | ~np.isfinite(y)
    return np.where(is_exact, x * y + z, result)
