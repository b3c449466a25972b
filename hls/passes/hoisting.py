"""A rewriter that can compute a value before the place where the body does."""

from __future__ import annotations

from clweave.hls.ir.nodes import Value, Var
from clweave.hls.passes.rewriter import Rewriter


class HoistingRewriter(Rewriter):
    def early(self, value: Value) -> Value:
        """`value`, which only pure operations separate from what has been rewritten so far."""
        pending = [value]
        while pending:
            top = pending[-1]
            if not isinstance(top, Var) or top.op is None or top in self._new:
                pending.pop()
            elif missing := [v for v in top.op.args if isinstance(v, Var) and v not in self._new]:
                pending += missing
            else:
                self.bind([top], self.copy(top.op))
        return self[value]
