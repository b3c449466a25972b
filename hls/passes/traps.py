"""Removes what only the emulator's checks need, and decides which traps become hardware."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, walk
from clweave.hls.ir.operations import PURE
from clweave.hls.passes.rewriter import Rewriter


def drop_traps(kernel: Kernel, checked: bool = False) -> Kernel:
    """Keep only those that the source asks for, or all if `checked`. `undefined` becomes 0."""
    return _Dropper(kernel, set() if checked else _optional(kernel)).run()


def _optional(kernel: Kernel) -> set[Op]:
    """The traps and their own logic, which if it were copied would move equal logic forward."""
    ops, found = list(walk(kernel.body)), set[Op]()
    needed = {value for op in ops if isinstance(op, Loop) for value in op.yields}
    tested: set[Value] = set()
    for op in reversed(ops):
        serves = op.opcode in PURE and op.result in tested and op.result not in needed
        if serves or (op.opcode == "trap" and not op.attr.always):
            found.add(op)
        (tested if op in found else needed).update(op.args)
    return found


class _Dropper(Rewriter):
    def __init__(self, kernel: Kernel, dropped: set[Op]) -> None:
        super().__init__(kernel)
        self._dropped = dropped

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self._dropped or op.opcode == "undefined":
            return [Const(result.type, 0) for result in op.results]
        return self.copy(op)
