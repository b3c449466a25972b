"""Finds the loops that go round without getting anywhere while their pipes are not ready."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.ir.nodes import FALSE, Const, Kernel, Loop, Op, Value, walk
from clweave.hls.ir.operations import PURE, TRANSFERS
from clweave.hls.passes.rewriter import Rewriter


def find_idling_loops(kernel: Kernel) -> list[Loop]:
    """Those that change nothing in an iteration whose non-blocking transfers all fail."""
    loops = (op for op in walk(kernel.body) if isinstance(op, Loop))
    polling = (loop for loop in loops if any(map(_may_fail, walk(loop.body))))
    return [loop for loop in polling if _Failing(kernel).idles(loop)]


def _may_fail(op: Op) -> bool:
    return op.opcode in TRANSFERS and not op.attr.blocking


class _Failing(Rewriter):
    _acts = False

    def idles(self, loop: Loop) -> bool:
        given = [*loop.captures, *loop.carried]
        self.bind(given, given)
        self.rewrite_body(loop.body)
        nexts = zip(loop.carried, self.all(loop.nexts), strict=True)
        # A flag may be set once.
        return not self._acts and all(
            new is old or is_invariant(loop, new) or old.type.width <= 1 for old, new in nexts
        )

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode in PURE or op.opcode in ("load", "fence", "trap"):
            return self.copy(op)
        if isinstance(op, Loop):
            # Its predicate has become a mask, so even one that is switched off makes a pass.
            self.bind(op.carried, self.all(op.inits))
            self.rewrite_body(op.body)
            self._acts |= self[op.again] != FALSE
            return self.all(op.exits)
        self._acts |= not _may_fail(op) and self[op.args[0]] != FALSE
        return [Const(result.type, 0) for result in op.results]
