"""Decides which traps become hardware."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.nodes import Kernel, Op, Value
from clweave.hls.passes.rewriter import Rewriter


class _Dropper(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        return () if op.opcode == "trap" and not op.attr.always else self.copy(op)


def drop_traps(kernel: Kernel) -> Kernel:
    """Keep only those that the source asks for."""
    return _Dropper(kernel).run()
