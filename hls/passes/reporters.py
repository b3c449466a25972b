"""Prepares traps and `printf` for hardware, which must say who set them off."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.overlap import accesses, is_plain
from clweave.hls.ir.nodes import Kernel, Op, Value, walk
from clweave.hls.ir.operations import ITEM_IDS
from clweave.hls.ir.types import I32
from clweave.hls.passes.rewriter import Rewriter


def name_reporters(kernel: Kernel, checked: bool) -> Kernel:
    """Give the work-item's id to each trap and `printf`, and to each barrier if `checked`.

    The hardware takes some cycles to halt, so what follows a failed assertion is switched off.
    """
    opcodes = {op.opcode for op in walk(kernel.body)} & {"trap", "printf", *["barrier"] * checked}
    return _Namer(kernel, opcodes).run() if opcodes else kernel


class _Namer(Rewriter):
    def __init__(self, kernel: Kernel, opcodes: set[str]) -> None:
        super().__init__(kernel)
        self._opcodes, self._axes = opcodes, kernel.max_global_work_dim
        if "printf" not in opcodes and all(map(is_plain, accesses(kernel.body))):
            # Work-items that differ only in the other dimensions do the same, so the first stands
            # for all. That lets a single work-item stay one.
            self._axes = max(
                (op.attr + 1 for op in kernel.body if op.opcode in ITEM_IDS), default=0
            )

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in self._opcodes:
            return self.copy(op)
        ids = [self.b.source("global_id", I32, axis) for axis in range(self._axes)]
        args, types = [*self.all(op.args), *ids], [result.type for result in op.results]
        results = self.effect(op.opcode, args, types, op.attr)
        if op.opcode == "trap" and op.attr.always:
            self.guard = self.guarded(self.b.invert(args[0]))
        return results
