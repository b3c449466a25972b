"""What the float operations mean, on arrays of bit patterns."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.types import Float, mask

Bits = NDArray[np.uint64]


def decode(bits: Bits, type: Float) -> NDArray[Any]:
    return bits.astype(f"u{type.width // 8}").view(f"f{type.width // 8}")


def encode(numbers: NDArray[Any], type: Float) -> Bits:
    """Round to nearest even into `type`; every NaN becomes the canonical one."""
    rounded = numbers.astype(f"f{type.width // 8}", copy=False)
    bits = rounded.view(f"u{type.width // 8}").astype(np.uint64)
    return np.where(np.isnan(rounded), np.uint64(type.nan), bits)


def convert(bits: Bits, source: Float, target: Float, rounding: Rounding) -> Bits:
    assert rounding is Rounding.NEAREST_EVEN
    return encode(decode(bits, source), target)


def from_integer(integers: NDArray[Any], target: Float, rounding: Rounding) -> Bits:
    """Convert an array of int64 or uint64."""
    assert rounding is Rounding.NEAREST_EVEN
    return encode(integers, target)


def to_integer(bits: Bits, source: Float, width: int, signed: bool, rounding: Rounding) -> Bits:
    """Round to an integer. Values out of range saturate, and NaN gives 0."""
    assert rounding is Rounding.ZERO
    whole = np.trunc(decode(bits, source).astype(np.float64))
    low, high = (-(1 << width - 1), 1 << width - 1) if signed else (0, 1 << width)
    inside = np.where((whole >= float(low)) & (whole < float(high)), whole, 0)
    result = inside.astype(np.int64).view(np.uint64) if signed else inside.astype(np.uint64)
    result = np.where(whole >= float(high), np.uint64(high - 1), result)
    result = np.where(whole < float(low), np.uint64(low & mask(64)), result)
    return result & np.uint64(mask(width))
