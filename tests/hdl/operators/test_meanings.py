"""The meanings that NumPy lacks, and that the hardware is held to, against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest

from clweave.hls.ir import floats
from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.operations import evaluate
from clweave.hls.ir.types import Int, mask, to_signed
from tests.hdl.operators.bench import describe
from tests.hdl.operators.signatures import FORMATS, arithmetic, between_formats, conversions, joined
from tests.hdl.operators.stimulus import edge_cases, random_cases

TO_WHOLE = {
    Rounding.NEAREST_EVEN: round,
    Rounding.ZERO: math.trunc,
    Rounding.UP: math.ceil,
    Rounding.DOWN: math.floor,
}
FUSED = joined(arithmetic(type, ["fma"]) for type in FORMATS)
CONVERSIONS = joined([
    *(between_formats(rounding) for rounding in Rounding),
    *(conversions(t, width, r) for t in FORMATS for width in (1, 32, 64) for r in Rounding),
])  # fmt: skip


def round_to_float(number, type, rounding):
    """The bit pattern for a Fraction, or for a Python float that is zero, infinite or NaN."""
    if isinstance(number, float):
        sign = (math.copysign(1, number) < 0) << type.width - 1
        return type.nan if math.isnan(number) else sign | (type.infinity if number else 0)
    if number == 0:
        return 0
    power = number.numerator.bit_length() - number.denominator.bit_length()
    power = max(power - (abs(number) < Fraction(2) ** power), 1 - type.bias)
    units = abs(TO_WHOLE[rounding](number / Fraction(2) ** (power - type.mantissa)))
    inward = rounding in (Rounding.ZERO, Rounding.UP if number < 0 else Rounding.DOWN)
    magnitude = min((power + type.bias - 1 << type.mantissa) + units, type.infinity - inward)
    return (number < 0) << type.width - 1 | magnitude


def ordinary(number):
    return number != 0 and math.isfinite(number)


def exact_fma(a, b, c):
    if not (ordinary(a) and ordinary(b)):
        return Fraction(c) if ordinary(a * b + c) else a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c


def exact_integer(number, signature):
    width = signature.result.width
    low = -(1 << width - 1) if signature.opcode == "fptosi" else 0
    if math.isnan(number):
        return 0
    whole = number if math.isinf(number) else TO_WHOLE[signature.attr](Fraction(number))
    return max(low, min(whole, low + mask(width))) & mask(width)


def exact(signature, first, *rest):
    match signature.opcode:
        case "fptosi" | "fptoui":
            return exact_integer(first, signature)
        case "fma":
            number = exact_fma(first, *rest)
        case "fconvert":
            number = Fraction(first) if ordinary(first) else first
        case "sitofp":
            number = Fraction(to_signed(first, signature.operands[0].width))
        case "uitofp":
            number = Fraction(first)
    return round_to_float(number, signature.result, signature.attr or Rounding.NEAREST_EVEN)


def check(signature, cases):
    type = signature.operands[0]
    with np.errstate(all="ignore"):
        got = evaluate(signature, *cases).tolist()
    numbers = cases if isinstance(type, Int) else floats.decode(cases, type)
    for operands, result in zip(numbers.T.tolist(), got, strict=True):
        assert result == exact(signature, *operands), operands


@pytest.mark.parametrize("signature", FUSED + CONVERSIONS, ids=describe)
def test_meaning_is_exact(signature):
    check(signature, edge_cases(signature))
    count = 10_000 if signature in FUSED else 500
    check(signature, random_cases(signature, np.random.default_rng(1), count))


@pytest.mark.conformance
@pytest.mark.parametrize("signature", FUSED + CONVERSIONS, ids=describe)
def test_meaning_is_exact_at_length(signature):
    count = 300_000 if signature in FUSED else 10_000
    check(signature, random_cases(signature, np.random.default_rng(2), count))
