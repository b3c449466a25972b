"""Which bits of each integer value are the same whenever it is computed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.analysis.ranges import Ranges, induction_step
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value
from clweave.hls.ir.types import Int, Space, mask
from clweave.hls.limits import POINTER_ALIGNMENT


class Pattern(NamedTuple):
    """A value has all of `ones`, and of the other bits only some of `unknown`."""

    ones: int
    unknown: int

    @property
    def low_zeros(self) -> int:
        return trailing_zeros(self.ones | self.unknown)


def trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1 if number else 64


class KnownBits:
    def __init__(self, kernel: Kernel, ranges: Ranges) -> None:
        self._kernel, self._ranges = kernel, ranges
        self._known: dict[Value, Pattern] = {}
        self._visit(kernel.body)

    def __getitem__(self, value: Value) -> Pattern:
        if isinstance(value, Const):
            return Pattern(value.bits, 0)
        return self._known.get(value) or Pattern(0, mask(value.type.width))

    def _visit(self, body: Sequence[Op]) -> None:
        for op in body:
            if isinstance(op, Loop):
                for var, init in zip(op.carried, op.inits, strict=True):
                    if step := induction_step(op, var):
                        moving = -1 << self[step].low_zeros
                        self._record(var, Pattern(self[init].ones, self[init].unknown | moving))
                self._visit(op.body)
            elif len(op.results) == 1 and isinstance(op.result.type, Int):
                self._record(op.result, self._operation(op))

    def _record(self, value: Value, pattern: Pattern) -> None:
        possible = mask(self._ranges.unsigned(value)[1].bit_length())
        unknown = pattern.unknown & possible
        self._known[value] = Pattern(pattern.ones & possible & ~unknown, unknown)

    def _operation(self, op: Op) -> Pattern:
        a, b, c = [*(self[arg] for arg in op.args[:3]), *[Pattern(0, -1)] * 3][:3]
        match op.opcode:
            case "argument":
                space = self._kernel.arguments[op.attr[0]].space
                if space in (Space.GLOBAL, Space.CONSTANT):
                    return Pattern(0, -POINTER_ALIGNMENT)
            case "add":
                least = a.ones + b.ones
                carries = least ^ least + a.unknown + b.unknown
                return Pattern(least, a.unknown | b.unknown | carries)
            case "sub":
                return Pattern(a.ones - b.ones, -1 << trailing_zeros(a.unknown | b.unknown))
            case "mul" | "umul" | "smul":
                if a.unknown and not b.unknown and b.ones.bit_count() == 1 and op.opcode == "mul":
                    return Pattern(a.ones * b.ones, a.unknown * b.ones)
                return Pattern(0, -1 << a.low_zeros + b.low_zeros)
            case "and":
                ones = a.ones & b.ones
                return Pattern(ones, (a.ones | a.unknown) & (b.ones | b.unknown) & ~ones)
            case "or":
                return Pattern(a.ones | b.ones, (a.unknown | b.unknown) & ~(a.ones | b.ones))
            case "xor":
                return Pattern(a.ones ^ b.ones, a.unknown | b.unknown)
            case "shl":
                least = min(self._ranges.unsigned(op.args[1])[0], 64)
                if b.unknown:
                    return Pattern(0, -1 << a.low_zeros + least)
                return Pattern(a.ones << min(b.ones, 64), a.unknown << min(b.ones, 64))
            case "lshr" if not b.unknown:
                return Pattern(a.ones >> b.ones, a.unknown >> b.ones)
            case "zext" | "trunc":
                return a
            case "sext":
                sign = op.args[0].type.width - 1
                return Pattern(a.ones, a.unknown | -((a.ones | a.unknown) >> sign) << sign)
            case "select":
                return Pattern(b.ones, b.unknown | c.unknown | b.ones ^ c.ones)
        return Pattern(0, -1)
