"""The integer meanings against Python's own integers."""

import random

import numpy as np
import pytest

from clweave.hls.ir.operations import Signature, evaluate
from clweave.hls.ir.types import BOOL, Int, mask, to_signed


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0


UNSIGNED = {
    "add": lambda a, b, w: a + b,
    "sub": lambda a, b, w: a - b,
    "mul": lambda a, b, w: a * b,
    "umulh": lambda a, b, w: a * b >> w,
    "udiv": lambda a, b, w: quotient(a, b),
    "urem": lambda a, b, w: a % b if b else 0,
    "umin": lambda a, b, w: min(a, b),
    "shl": lambda a, b, w: a << min(b, w),
    "lshr": lambda a, b, w: a >> b,
    "ashr": lambda a, b, w: to_signed(a, w) >> b,
    "ult": lambda a, b, w: a < b,
}
SIGNED = {
    "smulh": lambda a, b, w: a * b >> w,
    "sdiv": lambda a, b, w: quotient(a, b),
    "srem": lambda a, b, w: a - b * quotient(a, b) if b else 0,
    "smax": lambda a, b, w: max(a, b),
    "sle": lambda a, b, w: a <= b,
}


def samples(width):
    rng = random.Random(width)
    edges = [0, 1, 2, width - 1, width, mask(width), mask(width - 1), 1 << width - 1]
    return [number & mask(width) for number in edges + [rng.getrandbits(64) for _ in range(8)]]


@pytest.mark.parametrize("width", [1, 7, 32, 33, 47, 64])
@pytest.mark.parametrize("opcode", [*UNSIGNED, *SIGNED])
def test_binary(opcode, width):
    pairs = [(a, b) for a in samples(width) for b in samples(width)]
    result = BOOL if opcode in ("ult", "sle") else Int(width)
    with np.errstate(all="ignore"):
        got = evaluate(Signature(opcode, (Int(width),) * 2, result), *np.array(pairs, np.uint64).T)
    if opcode in SIGNED:
        pairs = [(to_signed(a, width), to_signed(b, width)) for a, b in pairs]
    model = (UNSIGNED | SIGNED)[opcode]
    assert got.tolist() == [model(a, b, width) & mask(result.width) for a, b in pairs]


@pytest.mark.parametrize("width", [1, 7, 32, 64])
def test_counts(width):
    numbers, type = samples(width), Int(width)
    for opcode, model in (("clz", lambda n: width - n.bit_length()), ("popcount", int.bit_count)):
        got = evaluate(Signature(opcode, (type,), type), np.array(numbers, np.uint64))
        assert got.tolist() == [model(number) for number in numbers]
