"""Integer and float multiplication, on DSP blocks."""

from __future__ import annotations

from amaranth.hdl import Cat, Mux, Value

from clweave.hdl.operators.bits import align_left, highest_bit, resize, shift_right_jam, zeros
from clweave.hdl.operators.formats import Fields
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hdl.operators.rounding import limit_underflow, round_float
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.network.units import (
    ROWS_PER_STAGE,
    Limb,
    Tile,
    is_wide,
    product_rows,
    significand_rows,
)


def multiply(s: Pipeline, a: Value, b: Value, width: int, rows: list[list[Tile]]) -> None:
    """Define `product`, the low `width` bits of the sum of `rows` of a * b. Pass values that come
    from registers: the DSP blocks and the routes to and from them fill the first stage."""
    # Row n is the signal `row{n}`, whose lowest bit has the place `starts[n]`.
    starts = [row[0].start for row in rows]
    for n, row in enumerate(rows):
        s.define(f"row{n}", _partial_products(row, a, b))
    pending = list(range(len(rows)))

    def total(group: list[int]) -> Value:
        if len(group) == 1:
            return s.read(f"row{group[0]}")
        half = len(group) // 2
        low, high = total(group[:half]), total(group[half:])
        gap = starts[group[half]] - starts[group[0]]
        both = Cat(resize(low, gap), low[gap:] + high)
        return s.define(f"row{group[0]}", both[: width - starts[group[0]]])

    while len(pending) > 1:
        s.advance()
        for first in range(0, len(pending), ROWS_PER_STAGE):
            total(pending[first : first + ROWS_PER_STAGE])
        pending = pending[::ROWS_PER_STAGE]
    s.product = Cat(zeros(starts[0]), resize(s.row0, width - starts[0]))


def _partial_products(row: list[Tile], a: Value, b: Value) -> Value:
    def factor(value: Value, limb: Limb) -> Value:
        bits = value[limb.start : limb.stop]
        return bits.as_signed() if limb.signed else bits

    parts, place = [], row[0].start
    for tile in row:
        product = factor(a, tile.a) * factor(b, tile.b)
        parts += [zeros(tile.start - place), resize(product, tile.stop - tile.start)]
        place = tile.stop
    return Cat(parts)


def multiply_integers(s: Pipeline, signature: Signature, a: Value, b: Value) -> Value:
    width = signature.result.width
    dropped = width if signature.opcode in ("umulh", "smulh") else 0
    s.a, s.b = a, b
    s.advance()
    signed = signature.opcode in ("smul", "smulh")
    rows = product_rows(len(a), len(b), dropped + width, signed, s.multiplier)
    multiply(s, s.a, s.b, dropped + width, rows)
    return s.product[dropped:]


def multiply_significands(s: Pipeline, x: Fields, y: Fields) -> Pipeline:
    """Advance once; define each factor's exponent and significand, and the product's `sign`,
    `nan`, `infinite` and `zero`. The branch that is returned ends with the `product`."""
    s.x_significand, s.x_exponent, s.x_special = x.significand, x.exponent, x.special
    s.y_significand, s.y_exponent, s.y_special = y.significand, y.exponent, y.special
    s.sign = x.sign ^ y.sign
    s.zero = x.zero | y.zero
    s.advance()

    s.x_fraction, s.y_fraction = s.x_significand[:-1].any(), s.y_significand[:-1].any()
    if not x.flushes:
        s.zero = ~(s.x_fraction | s.x_significand[-1]) | ~(s.y_fraction | s.y_significand[-1])
    s.infinite = s.x_special | s.y_special
    s.nan = s.x_special & s.x_fraction | s.y_special & s.y_fraction | s.infinite & s.zero
    branch = s.fork()
    rows = significand_rows(x.type, x.mode, s.multiplier)
    multiply(branch, s.x_significand, s.y_significand, 2 * len(s.x_significand), rows)
    return branch


def multiply_floats(s: Pipeline, signature: Signature, a: Value, b: Value) -> Value:
    """One shift of the product makes up for a subnormal factor, or makes a subnormal result."""
    type, mode = signature.result, Relaxed.of(signature.attr)
    product = multiply_significands(s, Fields(type, a, mode), Fields(type, b, mode))
    if Relaxed.FLUSH in mode:
        s.exponent = s.x_exponent + s.y_exponent - (type.bias + 1)
        s.join(product)
        return round_float(s, type, align_left(s.product, type.mantissa + 4), mode)

    # If both factors are subnormal, `least` decides the shift.
    s.lesser = Mux(s.x_significand[-1], s.y_significand, s.x_significand)
    s.position = highest_bit(s.lesser)
    s.least = (type.mantissa + type.bias + 1) - (s.x_exponent + s.y_exponent)
    s.advance()

    limit_underflow(s, s.position, s.least, 2 * type.mantissa + 3)
    s.join(product)
    s.advance()

    cut = 4 if is_wide(type) else None
    digits = shift_right_jam(
        s, Cat(zeros(2), s.product), s.amount, type.mantissa + 4, cut_after=cut
    )
    return round_float(s, type, digits, mode)
