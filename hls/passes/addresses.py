"""Sums each address anew, steadiest terms first, so that most of it leaves the loops."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from clweave.hls.analysis.affine import Sum, Sums
from clweave.hls.analysis.known_bits import KnownBits
from clweave.hls.analysis.ranges import Ranges
from clweave.hls.analysis.uniformity import static_ops
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Kernel, Op, Value, Var
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.passes.pointers import ADDRESS
from clweave.hls.passes.rewriter import Rewriter


def reassociate_addresses(kernel: Kernel) -> Kernel:
    return _Reassociation(kernel).run()


class _Reassociation(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._sums = Sums(kernel, KnownBits(kernel, Ranges(kernel)))
        self._static = {op.result for op in static_ops(kernel)}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in ACCESSES:
            return self.copy(op)
        predicate, _, *rest = self.all(op.args)
        args = [predicate, self._rebuild(self._sums[op.args[1]]), *rest]
        return self.effect(op.opcode, args, [result.type for result in op.results], op.attr)

    def _rebuild(self, address: Sum) -> Value:
        def rank(var: Var) -> tuple[int, int]:
            return -1 if var in self._static else self.b.depth(self[var]), -address.terms[var]

        b = self.b
        total: Value = constant(ADDRESS, 0)
        for (_, negated), group in itertools.groupby(sorted(address.terms, key=rank), rank):
            index: Value = constant(ADDRESS, 0)
            for var in group:
                index = b.emit("add", index, b.resize(self[var], ADDRESS.width))
            scaled = b.emit("mul", index, constant(ADDRESS, abs(negated)))
            total = b.emit("add" if negated < 0 else "sub", total, scaled)
        # The constant comes last, so that neighbouring accesses share everything before it.
        return b.emit("add", total, constant(ADDRESS, address.constant))
