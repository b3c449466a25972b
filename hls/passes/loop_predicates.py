"""Moves each loop's predicate into its body, since every token passes through every loop.

A thread that is switched off makes one pass without effects. A loop that holds a barrier keeps a
group together: it runs until no work-item is left in it, and the others ride along switched off.
"""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.uniformity import static_ops, varying_in_group
from clweave.hls.ir.nodes import TRUE, Const, Fence, Kernel, Loop, Op, Value, holds_barrier
from clweave.hls.ir.types import BOOL, ORDER
from clweave.hls.passes.rewriter import LoopDraft, Rewriter


def push_loop_predicates(kernel: Kernel, may_alias: bool) -> Kernel:
    return _Pusher(kernel, may_alias).run()


class _Pusher(Rewriter):
    def __init__(self, kernel: Kernel, may_alias: bool) -> None:
        super().__init__(kernel)
        self._static: set[Value] = {TRUE, *(op.result for op in static_ops(kernel))}
        self._varying = varying_in_group(kernel, may_alias)
        # Whether the guard is the same for the whole launch, and for a whole group.
        self._guard_is_static = self._guard_is_uniform = True

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Loop):
            return self.copy(op)
        outer = self._guard_is_static, self._guard_is_uniform
        self._guard_is_uniform &= self._varying.isdisjoint((op.predicate, op.again))
        votes = holds_barrier(op) and not self._guard_is_uniform
        self._guard_is_static &= op.predicate in self._static and not votes

        draft = self.open_loop(op)
        active, draft.predicate = draft.predicate, TRUE
        flag = None if self._guard_is_static else draft.carry(active, "active")
        self.guard = active = flag or active
        self.rewrite_body(op.body)
        self.b.location = op.location
        again, exits = self.b.emit("and", active, self[op.again]), self.all(op.exits)
        if flag:
            draft.nexts[flag] = again if votes else TRUE
        if votes:
            (again,) = self.b.effect("vote", [TRUE, again], [BOOL], Fence.NONE)
            # Leaving early is a fault if the others then reach a barrier.
            if not any(inner.opcode == "barrier" and inner.args[0] == TRUE for inner in op.body):
                exits = [hold(draft, active, value) for value in exits]
        self._guard_is_static, self._guard_is_uniform = outer
        return self.end_loop(op, draft, again, exits)


def hold(draft: LoopDraft, active: Value, value: Value) -> Value:
    """`value` as it was in the last iteration in which `active` held."""
    if value.type == ORDER or draft.builder.is_invariant(value):
        return value
    saved = draft.carry(Const(value.type, 0))
    draft.nexts[saved] = draft.builder.emit("select", active, value, saved)
    return draft.nexts[saved]
