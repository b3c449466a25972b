"""The pipelined arithmetic units: how each is cut into stages, and what it costs.

The hardware is built from the same plans that give the latencies here. Times and areas are for
ECP5 speed grade 6, where a stage has room for about six LUTs in series or two carry chains.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import LIMB_BITS, Relaxed
from clweave.hls.ir.types import Float

DSP_WIDTH = 18
ROWS_PER_STAGE = 4
_INTEGER_PRODUCTS = ("umul", "smul", "umulh", "smulh")
# The widest subtractions with which a stage has time for a radix-2 step after another step.
_RADIX_4_THEN_2 = 12
_TWO_RADIX_2_STEPS = 26


class UnitCost(NamedTuple):
    """`latency` is exact. The others are estimates: `setup` is the nanoseconds from the inputs
    to the first register, and `luts` counts LUT4s, those in carry chains too."""

    latency: int
    setup: float
    luts: int
    ffs: int
    dsps: int = 0


class Limb(NamedTuple):
    """The bits of a factor that go into one DSP block."""

    start: int
    stop: int
    signed: bool

    @property
    def width(self) -> int:
        return self.stop - self.start


class Tile(NamedTuple):
    """A partial product, which covers bits `start` to `stop` of the whole."""

    a: Limb
    b: Limb
    start: int
    stop: int


# For each stage of a digit recurrence, the bits that each of its steps finds: 1 or 2.
DigitPlan = list[tuple[int, ...]]


def is_wide(type: Float) -> bool:
    """Whether the format's shifts and sums need more stages than single precision's."""
    return type.mantissa > 26


def product_rows(
    a_width: int, b_width: int, width: int, signed: bool, block: int = DSP_WIDTH
) -> list[list[Tile]]:
    """The partial products that reach the low `width` bits, in rows within which none overlap.

    Latencies are the same on every chip. Where DSP blocks of another width would change one,
    synthesis is left to divide the usual products.
    """
    usual, own = (_tile(a_width, b_width, width, signed, size) for size in (DSP_WIDTH, block))
    return own if _sum_stages(own) == _sum_stages(usual) else usual


def _sum_stages(rows: list[list[Tile]]) -> int:
    stages, count = 0, len(rows)
    while count > 1:
        stages, count = stages + 1, -(-count // ROWS_PER_STAGE)
    return stages


def _tile(a_width: int, b_width: int, width: int, signed: bool, block: int) -> list[list[Tile]]:
    a_signed, b_signed = signed and a_width < width, signed and b_width < width
    tiles = []
    for a in _limbs(min(a_width, width), a_signed, b_signed, block):
        for b in _limbs(min(b_width, width), b_signed, a_signed, block):
            start = a.start + b.start
            if start < width:
                # A signed product's sign extends to the top.
                stop = width if a.signed or b.signed else min(width, a.stop + b.stop)
                tiles.append(Tile(_clip(a, width - start), _clip(b, width - start), start, stop))
    return _in_rows(tiles)


def significand_rows(type: Float, mode: Relaxed, block: int = DSP_WIDTH) -> list[list[Tile]]:
    """A rough product's limbs start at the top, so that the one it leaves out matters least."""
    precision = type.mantissa + 1
    if Relaxed.ROUGH not in mode:
        return product_rows(precision, precision, 2 * precision, False, block)
    usual = _rough_rows(precision, LIMB_BITS)
    own = _rough_rows(precision, block) if precision % block >= precision % LIMB_BITS else usual
    return own if _sum_stages(own) == _sum_stages(usual) else usual


def _rough_rows(precision: int, block: int) -> list[list[Tile]]:
    """Of the lowest product, only what lies outside the corner that is left out."""
    edges = [0, *range(precision % block, precision + 1, block)]
    limbs = [Limb(start, stop, False) for start, stop in pairwise(edges)]
    corner = Limb(0, precision % LIMB_BITS, False)
    rim = Limb(corner.stop, limbs[0].stop, False)
    whole = [(a, b) for a in limbs for b in limbs]
    pairs = [(rim, limbs[0]), (corner, rim)] * bool(rim.width) + whole[1:]
    return _in_rows([Tile(a, b, a.start + b.start, a.stop + b.stop) for a, b in pairs])


def product_tiles(signature: Signature, block: int) -> list[Tile]:
    """The partial products of any unit, on DSP blocks whose factors have `block` bits."""
    rows = []
    if signature.opcode in ("fmul", "fma"):
        rows = significand_rows(signature.result, Relaxed.of(signature.attr), block)
    elif signature.opcode in _INTEGER_PRODUCTS:
        rows = _integer_rows(signature, block)
    return list(chain.from_iterable(rows))


def _integer_rows(s: Signature, block: int) -> list[list[Tile]]:
    a, b = s.operands
    return product_rows(a.width, b.width, _product_width(s), s.opcode in ("smul", "smulh"), block)


def _product_width(s: Signature) -> int:
    return s.result.width * (2 if s.opcode in ("umulh", "smulh") else 1)


def _in_rows(tiles: list[Tile]) -> list[list[Tile]]:
    rows: list[list[Tile]] = []
    for tile in sorted(tiles, key=lambda tile: tile.start):
        row = next((row for row in rows if row[-1].stop <= tile.start), None)
        if row is None:
            rows.append([tile])
        else:
            row.append(tile)
    return rows


def _limbs(width: int, signed: bool, other_signed: bool, block: int) -> list[Limb]:
    # Synthesis makes both factors of a block signed or neither, so an unsigned one loses a bit.
    size = block - other_signed
    limbs, start = [], 0
    while width - start > (block if signed else size):
        limbs.append(Limb(start, start + size, False))
        start += size
    return [*limbs, Limb(start, width, signed)]


def _clip(limb: Limb, width: int) -> Limb:
    return limb if limb.width <= width else limb._replace(stop=limb.start + width)


def division_plan(steps: int, remainder_width: int, divisor_width: int) -> DigitPlan:
    """Stages that find `steps` quotient bits. The remainder gains a bit with each, from
    `remainder_width` until it is as wide as the divisor."""
    plan: DigitPlan = []
    while steps:
        stage: tuple[int, ...]
        if steps >= 3 and min(remainder_width + 3, divisor_width + 2) <= _RADIX_4_THEN_2:
            stage = (2, 1)
        else:
            stage = _two_bits(steps, min(remainder_width + 2, divisor_width + 1))
        plan.append(stage)
        steps -= sum(stage)
        remainder_width += sum(stage)
    return plan


def quotient_plan(type: Float) -> DigitPlan:
    """The stages of a float division. The first has no time to triple the divisor."""
    steps, precision = type.mantissa + 3, type.mantissa + 1
    first = (1, 1) if precision < _TWO_RADIX_2_STEPS else (1,)
    return [first, *division_plan(steps - len(first), precision, precision)]


def root_plan(type: Float) -> DigitPlan:
    """The stages that find a square root's fraction and one bit more."""
    steps = type.mantissa + 1
    return [_two_bits(steps - done, done + 4) for done in range(0, steps, 2)]


def _two_bits(steps: int, width: int) -> tuple[int, ...]:
    if steps == 1:
        return (1,)
    return (1, 1) if width <= _TWO_RADIX_2_STEPS else (2,)


@cache
def unit_cost(signature: Signature) -> UnitCost:
    return _COSTS[signature.opcode](signature)


def _product(a_width: int, b_width: int, width: int, rows: list[list[Tile]]) -> UnitCost:
    sum_stages = _sum_stages(rows)
    tiles = [tile for row in rows for tile in row]
    bits = sum(min(tile.a.width + tile.b.width, width - tile.start) for tile in tiles)
    result = min(width, a_width + b_width)
    return UnitCost(
        latency=2 + sum_stages,
        setup=1.0,
        luts=max(0, bits - result) * 3 // 2,
        ffs=min(a_width, width) + min(b_width, width) + bits + sum_stages * result,
        dsps=sum(min(tile.a.width, tile.b.width) > 1 for tile in tiles),
    )


def _recurrence_luts(plan: DigitPlan, first_width: int, last_width: int) -> int:
    luts, width = 0, first_width
    for bits in chain.from_iterable(plan):
        width = min(width + bits, last_width)
        luts += 2 * (width + 2) if bits == 1 else 6 * (width + 3)
    return luts


def _word_setup(width: int) -> float:
    """The time to compare, negate or count the leading zeros of a word."""
    return round(3.6 + 0.04 * width, 1)


def _multiply(s: Signature) -> UnitCost:
    a, b = s.operands
    return _product(a.width, b.width, _product_width(s), _integer_rows(s, DSP_WIDTH))


def _divide(s: Signature) -> UnitCost:
    dividend, divisor = (type.width for type in s.operands)
    plan = division_plan(dividend, 0, divisor)
    latency = 1 + len(plan)
    carried = 2 * divisor + 4 + (dividend if s.opcode == "udiv" else dividend // 2)
    luts = _recurrence_luts(plan, 0, divisor)
    return UnitCost(latency, _word_setup(divisor), luts, latency * carried)


def _significand_product(s: Signature) -> UnitCost:
    precision = s.result.mantissa + 1
    rows = significand_rows(s.result, Relaxed.of(s.attr))
    return _product(precision, precision, 2 * precision, rows)


def _flushes(s: Signature) -> bool:
    return Relaxed.FLUSH in Relaxed.of(s.attr)


def _logic(s: Signature, strict: float, flushing: float, nans: float) -> int:
    """LUTs, from those for each bit of the format: with and without subnormals, and for NaN."""
    finite = Relaxed.FINITE in Relaxed.of(s.attr)
    width = min(s.operands[0].width, s.result.width)
    return round(((flushing if _flushes(s) else strict) - finite * nans) * width)


def _float_add(s: Signature) -> UnitCost:
    latency, width = 7 if is_wide(s.result) else 5, s.result.width
    return UnitCost(latency, _word_setup(width), _logic(s, 19, 18, 0.5), latency * width * 3 // 2)


def _float_multiply(s: Signature) -> UnitCost:
    product, width = _significand_product(s), s.result.width
    luts = product.luts + _logic(s, 15, 4 if Relaxed.ROUGH in Relaxed.of(s.attr) else 5, 0.8)
    if _flushes(s):
        return UnitCost(product.latency + 1, 3.2, luts, product.ffs + 2 * width, product.dsps)
    latency = max(product.latency, 3) + 2 + is_wide(s.result)
    return UnitCost(latency, 3.2, luts, product.ffs + 5 * width, product.dsps)


def _fused_multiply_add(s: Signature) -> UnitCost:
    product, width = _significand_product(s), s.result.width
    latency = max(product.latency, 4) + 5 + 2 * is_wide(s.result)
    ffs = product.ffs + latency * width * 5 // 2
    return UnitCost(latency, 3.8, product.luts + 41 * width, ffs, product.dsps)


def _float_divide(s: Signature) -> UnitCost:
    plan, width, precision = quotient_plan(s.result), s.result.width, s.result.mantissa + 1
    luts = _logic(s, 18, 5, 0.8)
    if Relaxed.ONCE in Relaxed.of(s.attr):
        return UnitCost(2 * (precision + 3) + 2, 4.0, luts + 3 * precision, 5 * width)
    latency = 4 + len(plan) - _flushes(s)
    luts += _recurrence_luts(plan, precision, precision)
    carried = width * 3 if is_wide(s.result) else width * 7 // 3
    return UnitCost(latency, _word_setup(width) + 0.4, luts, latency * carried)


def _square_root(s: Signature) -> UnitCost:
    plan, width = root_plan(s.result), s.result.width
    latency = 3 + len(plan) - _flushes(s)
    luts = _recurrence_luts(plan, 1, width) + _logic(s, 7, 2, 0.3)
    return UnitCost(latency, _word_setup(width), luts, latency * width * 4 // 3)


def _convert(s: Signature) -> UnitCost:
    source, target = s.operands[0].width, s.result.width
    if target > source:
        ffs = source + 3 if _flushes(s) else source * 5 // 2
        return UnitCost(2 - _flushes(s), _word_setup(source), _logic(s, 7, 1, 0.3), ffs)
    ffs = 5 * target // 2 if _flushes(s) else 4 * target
    return UnitCost(3 - _flushes(s), 4.0, _logic(s, 9, 2, 0.5) + source, ffs)


def _from_integer(s: Signature) -> UnitCost:
    width, signed = s.operands[0].width, s.opcode == "sitofp"
    ffs = (1 + signed) * width + 2 * min(width, s.result.mantissa) + 24
    return UnitCost(3 + signed, _word_setup(width), (8 + 2 * signed) * width, ffs)


def _to_integer(s: Signature) -> UnitCost:
    width = s.result.width
    ffs = 2 * width + min(width, s.operands[0].mantissa) + 16
    return UnitCost(3, 4.0, 8 * width + width * width // 8 + 10, ffs)


_COSTS: dict[str, Callable[[Signature], UnitCost]] = {
    **dict.fromkeys(_INTEGER_PRODUCTS, _multiply),
    **dict.fromkeys(("udiv", "urem"), _divide),
    **dict.fromkeys(("fadd", "fsub"), _float_add),
    "fmul": _float_multiply,
    "fma": _fused_multiply_add,
    "fdiv": _float_divide,
    "fsqrt": _square_root,
    "fconvert": _convert,
    **dict.fromkeys(("uitofp", "sitofp"), _from_integer),
    **dict.fromkeys(("fptoui", "fptosi"), _to_integer),
}
UNIT_OPCODES = frozenset(_COSTS)
