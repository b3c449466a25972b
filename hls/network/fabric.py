"""What memories and operations become on each family of FPGA."""

from __future__ import annotations

import math
from collections.abc import Iterator

from clweave.hls.ir.nodes import Const, Op, Value
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.types import Float, mask
from clweave.hls.network.costs import MUX_LUTS, SMALL_TABLE, Cost, cost
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.units import UNIT_OPCODES, Limb, product_tiles
from clweave.hls.target import Fabric

# What is left of an arithmetic unit once synthesis has folded a constant operand into it.
_WITH_CONSTANT = 0.75


def block_count(fabric: Fabric, depth: int, width: int) -> int:
    """The block RAMs of a memory. A block trades width for depth in powers of two, and loses
    any parity bits below nine columns."""
    halvings = range(fabric.ram_halvings + 1)
    shapes = [(fabric.ram_rows << n, fabric.ram_width >> n) for n in halvings]
    return min(-(-depth // rows) * -(-width // bits) for rows, bits in shapes)


def storage(fabric: Fabric, depth: int, width: int, *, clocked: bool) -> Cost:
    """A memory with one port to write and one to read, which may need a clock."""
    if not width:
        return Cost(0)
    blocks, banks = block_count(fabric, depth, width), -(-depth // fabric.cell_rows)
    cells = banks * math.ceil(width / fabric.cell_width)
    # Yosys counts eight inputs of the multiplexer between the banks as one cell.
    if clocked and cells + width * (banks - 1) / 8 >= fabric.cells_per_block * blocks:
        return Cost(0, brams=blocks)
    luts = cells * fabric.cell_luts + MUX_LUTS * width * (banks - 1)
    return Cost(0, luts, ffs=width * (clocked + depth * (not fabric.cell_luts)))


def operation(fabric: Fabric, op: Op) -> Cost:
    usual = cost(op)
    if op.opcode == "lookup" and len(op.attr.entries) > SMALL_TABLE:
        depth = power_of_two(len(op.attr.entries))
        return usual._replace(brams=block_count(fabric, depth, op.result.type.width))
    if op.opcode not in UNIT_OPCODES:
        return usual
    share = _WITH_CONSTANT if any(isinstance(arg, Const) for arg in op.args) else 1
    products = list(_products(fabric, op))
    small = [a * b for a, b in products if min(a, b) < 2 or a + b < fabric.least_product]
    luts = usual.luts * share + sum(small)
    return usual._replace(luts=luts, ffs=round(usual.ffs * share), dsps=len(products) - len(small))


def _products(fabric: Fabric, op: Op) -> Iterator[tuple[int, int]]:
    """The widths of the factors of each multiplication that synthesis is left with."""
    for tile in product_tiles(Signature.of(op), fabric.multiplier):
        x, y = op.args[:2]
        # A square has each mixed product twice, which synthesis does not see in a float unit.
        if x is not y or isinstance(x.type, Float) or tile.a.start <= tile.b.start:
            a, b = (_pieces(fabric, _live_bits(*pair)) for pair in ((x, tile.a), (y, tile.b)))
            yield from ((one, other) for one in a for other in b)


def _live_bits(factor: Value, limb: Limb) -> int:
    """Multiplying by a power of two, or by zero, takes none."""
    if not isinstance(factor, Const):
        return limb.width
    bits = factor.bits
    if isinstance(factor.type, Float):
        bits = bits & mask(factor.type.mantissa) | 1 << factor.type.mantissa
    bits = bits >> limb.start & mask(limb.width)
    return bits.bit_length() if bits.bit_count() > 1 else 0


def _pieces(fabric: Fabric, width: int) -> list[int]:
    return [min(fabric.multiplier, width - low) for low in range(0, width, fabric.multiplier)]
