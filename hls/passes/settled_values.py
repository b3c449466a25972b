"""Replaces each integer that can have only one value, such as a required group size, by it."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.ranges import Ranges
from clweave.hls.ir.nodes import Const, Kernel, Op, Value
from clweave.hls.ir.operations import PURE, SOURCES
from clweave.hls.ir.types import Int
from clweave.hls.passes.rewriter import Rewriter


def fold_settled_values(kernel: Kernel) -> Kernel:
    return RangeRewriter(kernel).run()


class RangeRewriter(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.ranges = Ranges(kernel)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if (op.opcode in PURE or op.opcode in SOURCES) and isinstance(op.result.type, Int):
            low, high = self.ranges.unsigned(op.result)
            return [Const(op.result.type, low) if low == high else self.integer(op)]
        return self.copy(op)

    def integer(self, op: Op) -> Value:
        """What replaces an operation without effects that gives an integer of several values."""
        return self.copy(op)[0]
