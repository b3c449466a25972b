"""Makes the order that memory needs explicit, and says what each global access needs of its unit.

Accesses that no `order` value joins may happen in any order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.analysis.dependences import Dependences
from clweave.hls.analysis.overlap import writes
from clweave.hls.analysis.rivals import Node
from clweave.hls.analysis.strides import Strides
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import UNORDERED, Kernel, Loop, Op, Route, Value, Var, access_size
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import ORDER
from clweave.hls.passes.rewriter import Rewriter

# A step of more than this between tokens leaves a line after one access.
_SEQUENTIAL_BYTES = 64


def order_memory(kernel: Kernel, may_alias: bool, interlocks: bool = True) -> Kernel:
    return _Orderer(kernel, Dependences(kernel, may_alias, interlocks)).run()


class _Orderer(Rewriter):
    def __init__(self, kernel: Kernel, dependences: Dependences) -> None:
        super().__init__(kernel)
        self._nodes, self._coherent = dependences.nodes, dependences.coherent
        self._watches, self._strides = dependences.watches, Strides(kernel)
        self._turns = dependences.turns
        self._done: dict[Node, Value] = {}
        self._previous: dict[Node, Var] = {}
        # What the whole of the current body comes after.
        self._entry: Value = UNORDERED
        self._depth = 0

    def rewrite(self, op: Op) -> Sequence[Value]:
        if (node := self._nodes.get(op)) is None:
            return self.copy(op)
        waits = [self._done[other] for other in node.after] or [self._entry]
        before = self._join([*waits, self._previous.get(node, UNORDERED)])
        if isinstance(op, Loop):
            *results, self._done[node] = self._loop(op, before)
        elif op.opcode in ("fence", "trap"):
            if op.opcode == "trap":
                self.effect("trap", [*self.all(op.args), before], (), op.attr)
            results, self._done[node] = [], before
        else:
            attr = op.attr
            if op.opcode in ACCESSES:
                watch, turn = self._watches.get(op, ()), self._turns.get(op, 0)
                attr = replace(attr, route=self._route(op), watch=watch, apart=0, turn=turn)
            types = [*(result.type for result in op.results), ORDER]
            args = [*self.all(op.args), before]
            *results, self._done[node] = self.effect(op.opcode, args, types, attr)
        return results

    def _loop(self, loop: Loop, before: Value) -> list[Value]:
        """A thread enters only after `before`, and leaves only when its accesses are done."""
        nodes = [self._nodes[op] for op in loop.body if op in self._nodes]
        draft = self.open_loop(loop)
        outer, self._entry = self._entry, before
        self._previous.update((node, draft.carry(UNORDERED)) for node in nodes if node.carried)
        self._depth += 1
        self.rewrite_body(loop.body)
        self._depth -= 1
        self._entry = outer
        for node in nodes:
            if node.carried:
                sources = [self._done[source] for source in node.carried]
                draft.nexts[self._previous[node]] = self._join(sources)
        finished = self._join([before, *(self._done[node] for node in nodes)])
        return self.close_loop(loop, draft, [finished])

    def _join(self, orders: Sequence[Value]) -> Value:
        return self.b.emit("join", *orders)

    def _route(self, op: Op) -> Route | None:
        if is_on_chip(op.attr.buffers[0]):
            return None
        if op in self._coherent:
            return "coherent"
        stride = self._strides[op.args[1]]
        if stride is None or abs(stride) > max(_SEQUENTIAL_BYTES, access_size(op)):
            return "scattered"
        if self._depth == 0:
            return "sequential"
        if self._strides.has_ids:
            # Threads drift apart, so each may be on a line of its own; stores find their
            # neighbours often enough.
            return "sequential" if writes(op) and stride else "scattered"
        return "sequential" if self._depth == 1 else "scattered"
