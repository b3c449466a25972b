"""The formulas for single numbers agree with the table of operations wherever they answer."""

import itertools

import numpy as np
import pytest

from clweave.hls.interpreter.formulas import DECLINED, expression, helper
from clweave.hls.ir import floats
from clweave.hls.ir.nodes import Rounding, Table
from clweave.hls.ir.operations import PURE, Signature, evaluate
from clweave.hls.ir.relaxed import RELAXABLE, Relaxed
from clweave.hls.ir.types import BOOL, F16, F32, F64, I8, I32, I64, Float, Int, Pointer, Space, mask

COUNT = 400
TYPES = (BOOL, I8, Int(19), I32, I64, F16, F32, F64, Pointer(Space.GLOBAL))
CONVERSIONS = ("fconvert", "uitofp", "sitofp", "fptoui", "fptosi")


def attributes(opcode, operands, result):
    if opcode == "lookup":
        return [Table("", tuple(k * 7 & mask(result.width) for k in range(256)))] * (
            operands[0] == I8
        )
    found = list(Rounding) if opcode in CONVERSIONS else [None]
    if opcode in RELAXABLE and F16 not in (operands[0], result):
        found += [Relaxed.FLUSH, Relaxed.FINITE, Relaxed.FLUSH | Relaxed.FINITE]
        found += [Relaxed.FLUSH | Relaxed.ROUGH] * (opcode == "fmul")
    return found


def signatures(opcode):
    for count in (1, 2, 3):
        for *operands, result in itertools.product(TYPES, repeat=count + 1):
            if PURE[opcode].rule(operands, result):
                for attr in attributes(opcode, operands, result):
                    yield Signature(opcode, tuple(operands), result, attr)


def samples(rng, type):
    top = np.uint64(mask(type.width))
    bits = rng.integers(0, 2**64, COUNT, np.uint64) & top
    edges = np.array([0, 1, 2, top, top >> 1, (top >> 1) + 1], np.uint64) & top
    kinds = [bits, rng.choice(edges, COUNT), bits >> rng.integers(0, 64, COUNT, np.uint64)]
    if isinstance(type, Float):
        # Few digits make ties, and the least normal number is where relaxed results differ.
        halves = rng.integers(-40, 40, COUNT) / 2 * 2.0 ** rng.integers(-12, 12, COUNT)
        near = (bits & np.uint64(3)) + np.uint64((1 << type.mantissa) - 2)
        special = rng.choice([np.inf, -np.inf, 1, 0.5], COUNT)
        kinds += [
            near,
            *(floats.encode(x, type) for x in (halves, special, rng.normal(size=COUNT))),
        ]
    return np.choose(rng.integers(len(kinds), size=COUNT), kinds)


@pytest.mark.parametrize("opcode", sorted(PURE.keys() - {"join"}))
def test_formula(opcode):
    rng, answered, asked = np.random.default_rng(1), 0, 0
    for signature in signatures(opcode):
        names = "abc"[: len(signature.operands)]
        text = expression(signature, *names)
        formula = eval(f"lambda {', '.join(names)}: {text}") if text else helper(signature)
        with np.errstate(all="ignore"):
            operands = [samples(rng, type) for type in signature.operands]
            expected = evaluate(signature, *operands)
        for *args, wanted in zip(*(x.tolist() for x in (*operands, expected)), strict=True):
            asked += 1
            try:
                found = formula(*args)
            except DECLINED:
                continue
            assert found == wanted, (signature, args)
            answered += 1
    assert answered > asked / 8


def test_a_fused_sum_is_not_rounded_twice():
    operands = [np.float32([x]).view(np.uint32).item() for x in (1 + 2**-12, 1 + 2**-12, 2**-80)]
    with pytest.raises(DECLINED):
        helper(Signature("fma", (F32,) * 3, F32))(*operands)
