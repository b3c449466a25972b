"""The operators that are tested, in groups that share a model."""

from itertools import permutations, product

from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.ir.types import BOOL, F16, F32, F64, I32, I64, Int

FORMATS = (F16, F32, F64)
ARITY = {"fadd": 2, "fsub": 2, "fmul": 2, "fdiv": 2, "fsqrt": 1, "fma": 3}


def arithmetic(type, opcodes=ARITY):
    return [Signature(opcode, (type,) * ARITY[opcode], type) for opcode in opcodes]


def comparisons(type):
    return [Signature(opcode, (type, type), BOOL) for opcode in ("feq", "flt", "fle")]


def to_integers(type, integer, rounding):
    return [Signature(opcode, (type,), integer, rounding) for opcode in ("fptosi", "fptoui")]


def from_integers(type, integer, rounding):
    return [Signature(opcode, (integer,), type, rounding) for opcode in ("sitofp", "uitofp")]


def conversions(type, width, rounding):
    return to_integers(type, Int(width), rounding) + from_integers(type, Int(width), rounding)


def between_formats(rounding):
    return [Signature("fconvert", (a,), b, rounding) for a, b in permutations(FORMATS, 2)]


def products(a, b, width):
    return [Signature(opcode, (Int(a), Int(b)), Int(width)) for opcode in ("umul", "smul")]


def high_products(width):
    return [Signature(opcode, (Int(width),) * 2, Int(width)) for opcode in ("umulh", "smulh")]


def divisions(a, b):
    return [Signature(opcode, (Int(a), Int(b)), Int(a)) for opcode in ("udiv", "urem")]


def counts(width):
    return [Signature(opcode, (Int(width),), Int(width)) for opcode in ("clz", "popcount")]


def joined(groups):
    return list(dict.fromkeys(signature for group in groups for signature in group))


def common(type, integer):
    return joined([
        arithmetic(type, ("fadd", "fmul", "fdiv", "fsqrt", "fma")),
        comparisons(type),
        to_integers(type, integer, Rounding.ZERO),
        from_integers(type, integer, Rounding.NEAREST_EVEN),
    ])  # fmt: skip


COMMON = joined([
    common(F32, I32),
    common(F64, I64),
    arithmetic(F16, ("fadd", "fmul", "fdiv", "fsqrt", "fma")),
    [s for s in between_formats(Rounding.NEAREST_EVEN) if F32 in (*s.operands, s.result)],
])  # fmt: skip

VARIED = joined([
    *(arithmetic(type, ["fsub"]) for type in FORMATS),
    comparisons(F16),
    [Signature("fconvert", (F64,), type, r) for type in (F16, F32) for r in Rounding],
    conversions(F16, 33, Rounding.UP),
    conversions(F32, 64, Rounding.DOWN),
    conversions(F64, 32, Rounding.NEAREST_EVEN),
    conversions(F32, 8, Rounding.UP),
    conversions(F16, 1, Rounding.DOWN),
    from_integers(F16, I32, Rounding.ZERO),
    *(products(*widths) for widths in [(32, 32, 32), (64, 64, 64), (19, 7, 40), (1, 40, 33)]),
    *(high_products(width) for width in (8, 64)),
    *(divisions(*widths) for widths in [(32, 32), (33, 5), (7, 20), (1, 1)]),
    *(counts(width) for width in (1, 13, 32, 64)),
])  # fmt: skip

FAST = Relaxed.FLUSH | Relaxed.FINITE


def relaxed(type, mode):
    """Every unit of a format that has this mode, and the variants that flushing allows."""
    other = F64 if type == F32 else F32
    units = arithmetic(type, ("fadd", "fsub", "fmul", "fdiv", "fsqrt"))
    units = [s._replace(attr=mode) for s in (*units, Signature("fconvert", (type,), other))]
    if Relaxed.FLUSH in mode:
        units.append(Signature("fmul", (type, type), type, mode | Relaxed.ROUGH))
    return units


MODES = (Relaxed.FLUSH, Relaxed.FINITE, FAST)
RELAXED_SINGLE = joined(relaxed(F32, mode) for mode in MODES)
RELAXED_DOUBLE = joined(relaxed(F64, mode) for mode in MODES)
SERIAL = [
    Signature("fdiv", (type, type), type, mode | Relaxed.ONCE)
    for type, mode in [(F32, FAST), (F32, Relaxed.FLUSH), (F64, FAST)]
]

WIDTHS = (1, 2, 3, 9, 17, 18, 19, 35, 36, 37, 53, 64)
SWEEP = joined([
    *(arithmetic(type) + comparisons(type) for type in FORMATS),
    *(between_formats(rounding) for rounding in Rounding),
    *(conversions(t, w, r) for t, r in product(FORMATS, Rounding) for w in (1, 2, 11, 25, 54, 64)),
    *(conversions(FORMATS[w % 3], w, list(Rounding)[w % 4]) + counts(w) for w in range(1, 65)),
    *(products(a, b, w) for a, b, w in product(WIDTHS, WIDTHS, (20, 64)) if a <= b or w == 64),
    *(products(a, 64, w) for a, w in product(WIDTHS, (1, 37))),
    *(high_products(width) for width in WIDTHS),
    *(divisions(a, b) for a, b in product((1, 2, 5, 16, 31, 64), (1, 2, 3, 8, 9, 25, 26, 64))),
])  # fmt: skip
