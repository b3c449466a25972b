"""What float arithmetic means when build options relax it. Each input has one exact result."""

from __future__ import annotations

from collections.abc import Callable
from enum import Flag
from typing import Any

import numpy as np

from clweave.hls.ir import floats
from clweave.hls.ir.floats import Bits, Doubles
from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.types import Float, mask

# A rough product leaves out the product of what lies below whole limbs of this width.
LIMB_BITS = 18


class Relaxed(Flag):
    """The attribute of an `fadd`, `fsub`, `fmul`, `fdiv`, `fsqrt` or `fconvert` that is not strict.

    Rounding is to nearest even.

    - `FLUSH`: a subnormal operand, and a result that is below the least normal number before it
      is rounded, become zeros of the same sign.
    - `FINITE`: there is no NaN. One counts as the infinity of its sign, and an operation that
      would give one gives an infinity. The square root of -x is minus that of x.
    - `ROUGH`, on an `fmul` that flushes: the significands' lowest partial product is left out,
      and the rest is rounded toward zero.
    - `ONCE`, on an `fdiv` that flushes: changes no result, but promises that the operands are
      fixed for a launch, so that the hardware need not be a pipeline.
    """

    STRICT = 0
    FLUSH = 1
    FINITE = 2
    ROUGH = 4
    ONCE = 8

    def __str__(self) -> str:
        return " ".join(str(flag.name).lower() for flag in self)

    @classmethod
    def of(cls, attr: object) -> Relaxed:
        return attr if isinstance(attr, cls) else cls.STRICT


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "fadd": np.add,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "fsqrt": np.sqrt,
    "fconvert": lambda x: x,
}
RELAXABLE = frozenset((*_FUNCTIONS, "fsub"))


def rounding_of(attr: object) -> Rounding:
    return attr if isinstance(attr, Rounding) else Rounding.NEAREST_EVEN


def compute(opcode: str, mode: Relaxed, source: Float, target: Float, *operands: Bits) -> Bits:
    sign_bit = np.uint64(1 << source.width - 1)
    operands = tuple(np.broadcast_arrays(*operands))
    if opcode == "fsub":
        opcode, operands = "fadd", (operands[0], operands[1] ^ sign_bit)
    if Relaxed.FLUSH in mode:
        least = np.uint64(1 << source.mantissa)
        operands = tuple(np.where(x & ~sign_bit < least, x & sign_bit, x) for x in operands)
    numbers = [floats.decode(bits, source).astype(np.float64) for bits in operands]
    if Relaxed.FINITE in mode and opcode == "fsqrt":
        numbers = [np.abs(numbers[0])]

    # Rounding to double first is harmless, since that has more than twice a float's precision.
    result = floats.encode(_FUNCTIONS[opcode](*numbers), target)
    magnitude = result & np.uint64(mask(target.width - 1))
    negative: Bits = result >> np.uint64(target.width - 1)
    if Relaxed.ROUGH in mode:
        ordinary = np.logical_and.reduce([np.isfinite(x) & (x != 0) for x in numbers])
        magnitude = np.where(ordinary, _rough_product(target, *numbers), magnitude)
    elif Relaxed.FLUSH in mode:
        tiny = _is_tiny(opcode, target, numbers) | (magnitude < 1 << target.mantissa)
        magnitude = np.where(tiny, np.uint64(0), magnitude)
    if Relaxed.FINITE in mode:
        invalid = magnitude > target.infinity
        if opcode == "fdiv":
            # Only the divisor may be the NaN of a quotient that is zero.
            magnitude = np.where(np.isfinite(numbers[0]) & np.isnan(numbers[1]), 0, magnitude)
        magnitude = np.minimum(magnitude, np.uint64(target.infinity))
        negative = _sign(opcode, source, operands, invalid, negative)
    return magnitude | negative << np.uint64(target.width - 1)


def _sign(
    opcode: str, type: Float, operands: tuple[Bits, ...], invalid: Any, negative: Bits
) -> Bits:
    """The sign of a result that is never NaN. Of a sum it is that of the larger encoding."""
    signs = [bits >> np.uint64(type.width - 1) for bits in operands]
    if opcode != "fadd":
        return signs[0] ^ signs[1] if len(signs) == 2 else signs[0]
    x, y = (bits & np.uint64(mask(type.width - 1)) for bits in operands)
    larger = np.where(x == y, signs[0] & signs[1], np.where(x > y, signs[0], signs[1]))
    return np.where(invalid, larger, negative)


def _is_tiny(opcode: str, type: Float, numbers: list[Doubles]) -> Any:
    """Whether the exact result is below the least normal number, though it may round to that."""
    if opcode == "fconvert":
        return np.abs(numbers[0]) < 2.0 ** (1 - type.bias)
    if opcode not in ("fmul", "fdiv"):
        return False
    (x, x_power), (y, y_power) = (np.frexp(np.abs(number)) for number in numbers)
    if opcode == "fdiv":
        power = x_power - y_power + (x >= y)
    else:
        product, lost = floats.exact_product(x, y)
        power = x_power + y_power - ((product < 0.5) | (product == 0.5) & (lost < 0))
    return np.isfinite(x * y) & (x * y != 0) & (power < 2 - type.bias)


def _rough_product(type: Float, a: Doubles, b: Doubles) -> Bits:
    """The magnitude's encoding, for normal factors."""
    places = type.mantissa
    (x, x_power), (y, y_power) = (np.frexp(np.abs(number)) for number in (a, b))
    x, y = np.ldexp(x, places + 1), np.ldexp(y, places + 1)
    low = mask((places + 1) % LIMB_BITS)
    product, lost = floats.exact_product(x, y)
    head = np.floor(np.ldexp(product, -places))
    rest = (product - np.ldexp(head, places) + lost).astype(np.int64)
    rest -= (x.astype(np.int64) & low) * (y.astype(np.int64) & low)
    digits = head.astype(np.int64) + (rest >> places)
    carry = digits >> places + 1
    exponent = x_power + y_power + carry + (type.bias - 2)
    normal = (exponent << places | digits >> carry & mask(places)).astype(np.uint64)
    return np.where(exponent < 1, 0, np.where(exponent > 2 * type.bias, type.infinity, normal))
