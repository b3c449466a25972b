"""Makes each transfer name one FIFO, by giving a varying element a transfer for each it can be."""

from __future__ import annotations

import math
from collections.abc import Sequence

from clweave.hls.analysis.ranges import Ranges
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.nodes import Const, Kernel, Op, Value, holds_barrier, walk
from clweave.hls.ir.operations import TRANSFERS
from clweave.hls.ir.types import I32
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.pipework import find_ends, find_feedback, is_joined, split_by_body


def select_pipe_elements(kernel: Kernel) -> Kernel:
    if not is_joined(kernel):
        return kernel
    kernel = _Selector(kernel).run()
    if any(map(holds_barrier, kernel.body)):
        _check_beside_barriers(kernel)
    return kernel


def _check_beside_barriers(kernel: Kernel) -> None:
    """A work-item keeps an end to itself until its last transfer, while a barrier awaits all."""
    everything, ends = list(walk(kernel.body)), find_ends(kernel.body)
    feedback = find_feedback(ends, ends)
    for end, ops in ends.items():
        between = everything[everything.index(ops[0]) : everything.index(ops[-1])]
        if any(op.opcode == "barrier" for op in between):
            how = "on both sides of one"
        elif len(split_by_body(kernel.body, ops)) > 1:
            how = "in two loops, or inside and outside one"
        elif end in feedback:
            how = "at both ends, unless all the calls block"
        else:
            continue
        raise CompileError.at(
            ops[-1].location,
            f"a kernel with barriers cannot use the {end.pipe.noun} '{end.name}' {how}",
        )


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
