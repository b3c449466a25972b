"""Relaxed operations against exact arithmetic, and against NumPy wherever the two must agree."""

import math
from fractions import Fraction

import numpy as np
import pytest

from clweave.hls.ir import floats
from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.operations import evaluate
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.ir.types import mask
from tests.hdl.operators.bench import describe
from tests.hdl.operators.signatures import RELAXED_DOUBLE, RELAXED_SINGLE
from tests.hdl.operators.stimulus import edge_cases, random_cases
from tests.hdl.operators.test_meanings import round_to_float

ALL = RELAXED_SINGLE + RELAXED_DOUBLE
ROUGH = [s for s in ALL if Relaxed.ROUGH in s.attr]
NUMPY = {"fadd": np.add, "fsub": np.subtract, "fmul": np.multiply, "fdiv": np.divide}
NUMPY |= {"fsqrt": np.sqrt, "fconvert": np.positive}


def sample(signature, count=20_000):
    """Operands as numbers, our results and NumPy's."""
    drawn = random_cases(signature, np.random.default_rng(3), count)
    cases = np.concatenate([edge_cases(signature), drawn], axis=1)
    numbers = floats.decode(cases, signature.operands[0])
    with np.errstate(all="ignore"):
        got = floats.decode(evaluate(signature, *cases), signature.result)
        return numbers, got, NUMPY[signature.opcode](*numbers).astype(got.dtype)


def subnormal(numbers):
    return (numbers != 0) & (np.abs(numbers) < np.finfo(numbers.dtype).tiny)


@pytest.mark.parametrize("signature", [s for s in ALL if s not in ROUGH], ids=describe)
def test_only_what_the_mode_names_differs_from_numpy(signature):
    numbers, got, want = sample(signature)
    promised = ~np.isnan(want)
    if Relaxed.FLUSH in signature.attr:
        assert not subnormal(got).any()
        promised &= ~subnormal(numbers).any(axis=0)
        assert (got[promised & subnormal(want)] == 0).all()
        promised &= (want == 0) | (np.abs(want) > np.finfo(want.dtype).tiny)
    if Relaxed.FINITE in signature.attr:
        assert not np.isnan(got).any()
    else:
        assert np.isnan(got[np.isnan(numbers).any(axis=0)]).all()
    assert promised.mean() > 0.3
    assert got[promised].tobytes() == want[promised].tobytes()


@pytest.mark.parametrize(
    "signature",
    [s for s in ALL if s.attr is Relaxed.FLUSH and s.opcode in ("fmul", "fdiv")],
    ids=describe,
)
def test_a_result_is_flushed_before_it_is_rounded(signature):
    numbers, got, want = sample(signature)
    least = np.finfo(want.dtype).tiny
    close = (np.abs(want) == least) & ~subnormal(numbers).any(axis=0)
    assert {0, least} == set(np.abs(got[close]))
    for pair, result in zip(numbers.T[close].tolist(), got[close], strict=True):
        exact = NUMPY[signature.opcode](*map(Fraction, pair))
        assert (result == 0) == (abs(exact) < Fraction(float(least)))


@pytest.mark.parametrize("signature", ROUGH, ids=describe)
def test_a_rough_product_is_truncated_without_its_lowest_part(signature):
    numbers, got, want = sample(signature, 3000)
    type, least = signature.result, Fraction(float(np.finfo(got.dtype).tiny))
    precision = type.mantissa + 1
    normal = (np.isfinite(numbers) & (numbers != 0) & ~subnormal(numbers)).all(axis=0)

    def tail(x):
        fraction, power = math.frexp(abs(x))
        bits = int(fraction * 2**precision) & mask(precision % 18)
        return bits * Fraction(2) ** (power - precision)

    for (x, y), result in zip(numbers.T[normal].tolist(), got[normal], strict=True):
        kept = abs(Fraction(x) * Fraction(y)) - tail(x) * tail(y)
        bits = round_to_float(kept, type, Rounding.ZERO) if kept >= least else 0
        bits = type.infinity if kept >= 2 ** (type.bias + 1) else bits
        assert abs(result).tobytes() == bits.to_bytes(type.width // 8, "little"), (x, y)
    moderate = normal & (np.abs(want) > 1e-30) & (np.abs(want) < 1e30)
    error = np.abs(got[moderate] - want[moderate]) / np.spacing(np.abs(want[moderate]))
    assert error.max() == 1
