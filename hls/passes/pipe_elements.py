"""Makes each transfer name one FIFO, by giving a varying element a transfer for each it can be."""

from __future__ import annotations

import math
from collections.abc import Sequence

from clweave.hls.analysis.ranges import Ranges
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.nodes import Const, Kernel, Op, Value, holds_barrier
from clweave.hls.ir.operations import TRANSFERS
from clweave.hls.ir.types import I32
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.pipework import find_ends, find_feedback, is_joined


def select_pipe_elements(kernel: Kernel) -> Kernel:
    if not is_joined(kernel):
        return kernel
    kernel = _Selector(kernel).run()
    ends = find_ends(kernel.body) if any(map(holds_barrier, kernel.body)) else {}
    feedback = find_feedback(ends, ends)
    for end, ops in ends.items():
        if len(ops) > 1 or end in feedback:
            raise CompileError.at(
                ops[:2][-1].location,
                f"a kernel with barriers can use the {end.pipe.noun} '{end.name}' only once",
            )
    return kernel


class _Selector(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._ranges = Ranges(kernel)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in TRANSFERS:
            return self.copy(op)
        b, pipe, (predicate, element, *values) = self.b, op.attr.pipe, self.all(op.args)
        low, high = self._ranges.tightest(op.args[1])
        reached = range(max(low, 0), min(high + 1, math.prod(pipe.shape)))
        if not reached:
            raise CompileError.at(op.location, f"this index lies outside the array '{pipe.name}'")
        types = [result.type for result in op.results]
        results: list[Value] = [Const(type, 0) for type in types]
        for number in reached:
            chosen = b.emit("eq", element, Const(I32, number))
            args = [b.emit("and", predicate, chosen), Const(I32, number), *values]
            pairs = zip(self.effect(op.opcode, args, types, op.attr), results, strict=True)
            results = [b.emit("select", chosen, *pair) for pair in pairs]
        return results
