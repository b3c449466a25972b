"""The delay and area of each pure operation on ECP5 speed grade 6, with typical routing."""

from __future__ import annotations

import math
from typing import NamedTuple

from clweave.hls.ir.nodes import Const, Op, Var
from clweave.hls.ir.operations import Signature
from clweave.hls.network.units import UNIT_OPCODES, unit_cost
from clweave.hls.target import Target

LUT = 1.2
# From the clock's edge to a FIFO's or a unit's output, and from a FIFO's input to the edge.
FIFO_READ, UNIT_OUTPUT, FIFO_WRITE = 2.6, 0.5, 1.5
# The longest table that is read from LUTs instead of block RAM.
SMALL_TABLE = 64
# Values that wait at least this many stages do so in RAM.
LONG_DELAY = 10
# For each bit of each input of a multiplexer.
MUX_LUTS = 0.67

_WIRES = frozenset(("zext", "sext", "trunc", "bitcast", "join", "fneg", "fabs"))
_WIRES_WITH_CONSTANT = frozenset(("shl", "lshr", "ashr", "and", "or", "xor"))
_BRAM_BITS, _BRAM_WIDTH = 18432, 36


class Register(NamedTuple):
    """The attribute of a `receive` in a loop of one thread, unless it has a distance.

    With a `preset`, the register holds that between threads, and needs no multiplexer behind it.
    """

    preset: Const | None = None


class Cost(NamedTuple):
    """`delay` is in nanoseconds: to the result, or with a `latency`, to the first register."""

    delay: float
    luts: float = 0
    latency: int = 0
    ffs: int = 0
    dsps: int = 0
    brams: int = 0


def weight(part: Cost) -> float:
    """An area as one number, in LUTs. Each other part counts for a half or less of its share of
    the chip, since LUTs usually run out first."""
    return part.luts + 0.3 * part.ffs + 250 * part.dsps + 200 * part.brams


def multiplexer_delay(inputs: int) -> float:
    """A LUT chooses between two inputs, and each further one joins four such."""
    return 0.5 + LUT * (1 + ((inputs - 1).bit_length() // 2))


def logic_budget(target: Target) -> float:
    """The part of a cycle that is left after clock-to-output, set-up and skew, in
    nanoseconds of ECP5."""
    period = target.period / target.fabric.slowness
    return period - min(1.8, period / 2)


def is_wiring(op: Op) -> bool:
    """Whether `op` is at most an inverter, which the next LUT absorbs."""
    return op.opcode in _WIRES or (
        op.opcode in _WIRES_WITH_CONSTANT and isinstance(op.args[1], Const)
    )


def cost(op: Op) -> Cost:
    if op.opcode in UNIT_OPCODES:
        unit = unit_cost(Signature.of(op))
        return Cost(unit.setup, unit.luts, unit.latency, unit.ffs, unit.dsps)
    if op.opcode in ("request", "response"):
        return Cost(FIFO_WRITE if op.args else FIFO_READ)
    if op.opcode == "trap":
        bits = sum(arg.type.width for arg in op.args)
        return Cost(LUT, bits / 2, ffs=bits)
    if op.opcode in ("receive", "send", "decide"):
        # A back edge's data goes straight into RAM. Its counters hang on `decide`.
        read = UNIT_OUTPUT if isinstance(op.attr, Register) else FIFO_READ
        return Cost({"receive": read, "send": 0, "decide": 2 * LUT}[op.opcode])
    width = op.args[-1 if op.opcode == "select" else 0].type.width
    if is_wiring(op) or width == 0:
        return Cost(0)
    carry = 2.0 + 0.04 * width
    variables = sum(isinstance(arg, Var) for arg in op.args)
    match op.opcode:
        case "and" | "or" | "xor":
            return Cost(LUT * (0.7 if width == 1 else 1), width * 0.7)
        case "select":
            return Cost(LUT + 0.02 * width, width)
        case "add" | "sub":
            return Cost(carry if width > 2 else LUT, width)
        case "eq":
            inputs = width * variables
            return Cost(LUT * math.ceil(math.log(inputs + 1, 4)), inputs / 3)
        case "ult" | "slt":
            return Cost(carry + 0.2 if width > 2 else LUT, width + 1)
        case "umin" | "umax" | "smin" | "smax":
            return Cost(carry + 0.4 + LUT + 0.02 * width, 2 * width)
        case "shl" | "lshr" | "ashr":
            levels = min(op.args[1].type.width, width.bit_length())
            return Cost(0.5 + 0.8 * levels, 0.8 * levels * width)
        case "feq" | "flt" | "fle":
            return Cost(carry + 2 * LUT, 2.2 * width)
        case "clz":
            return Cost(0.9 * width.bit_length(), 2 * width)
        case "popcount":
            return Cost(1.15 * width.bit_length(), 2.5 * width)
    assert op.opcode == "lookup", f"{op.opcode} has no hardware"
    entries, bits = len(op.attr.entries), op.result.type.width
    if entries <= SMALL_TABLE:
        return Cost(LUT + 0.3 * width, bits * max(entries / 16, 1))
    return Cost(1.5, 0, 2, bits, 0, block_rams(entries, bits))


def block_rams(depth: int, width: int) -> int:
    return max(math.ceil(width / _BRAM_WIDTH), math.ceil(depth * width / _BRAM_BITS))
