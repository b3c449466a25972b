"""Puts fences round the accesses to a lock or a flag that some loop waits on.

OpenCL asks the kernel to do so, but other devices keep a work-item's accesses in order anyway, and
many kernels rely on it. Here the guarded accesses would otherwise start beside the waiting loop.
"""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.overlap import accesses, is_plain
from clweave.hls.analysis.polling import polls
from clweave.hls.ir.nodes import Buffer, Fence, Kernel, Op, Value
from clweave.hls.passes.rewriter import Rewriter


def fence_locks(kernel: Kernel) -> Kernel:
    locks = {buffer for op in polls(kernel) for buffer in op.attr.buffers}
    return _Fencer(kernel, locks).run() if locks else kernel


class _Fencer(Rewriter):
    def __init__(self, kernel: Kernel, locks: set[Buffer]) -> None:
        super().__init__(kernel)
        live = (op for op in accesses(kernel.body) if not is_plain(op))
        self._fenced = {op for op in live if not locks.isdisjoint(op.attr.buffers)}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op not in self._fenced:
            return self.copy(op)
        self._fence(op)
        results = self.copy(op)
        self._fence(op)
        return results

    def _fence(self, op: Op) -> None:
        self.effect("fence", [self[op.args[0]]], (), Fence.LOCAL | Fence.GLOBAL)
