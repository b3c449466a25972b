"""Chooses between operands instead of results, so that both arms of a branch use one operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from clweave.hls.analysis.uniformity import is_single_work_item, static_ops
from clweave.hls.ir.nodes import Kernel, Loop, Op, Value, Var, producer, walk
from clweave.hls.ir.operations import PURE, Signature
from clweave.hls.passes.rewriter import Rewriter

_COSTLY = ("fadd", "fsub", "fmul", "fdiv", "fsqrt", "fma", "fconvert", "udiv", "urem")
# How far into the operands two arms are compared.
_MOST_LEVELS = 32


def share_operators(kernel: Kernel) -> Kernel:
    def costly(value: Value) -> bool:
        return producer(value, *_COSTLY) is not None

    choices = (op.args[1:] for op in walk(kernel.body) if op.opcode == "select")
    return _Sharer(kernel).run() if any(all(map(costly, arms)) for arms in choices) else kernel


class _Sharer(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._uses = Counter(arg for op in walk(kernel.body) for arg in op.args)
        self._uses.update(v for op in walk(kernel.body) if isinstance(op, Loop) for v in op.yields)
        # What is computed once for a launch is better left out of the pipeline.
        self._uses.update(op.result for op in static_ops(kernel))
        # New values whose operators stay in any case.
        self._needed: set[Value] = set()
        # The operator would come after the condition, which lengthens a lone thread's recurrence.
        self._within_loops = not is_single_work_item(kernel)

    def bind(self, old: Sequence[Var], new: Sequence[Value]) -> None:
        super().bind(old, new)
        self._needed.update(v for var, v in zip(old, new, strict=True) if self._uses[var] > 1)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode != "select":
            return self.copy(op)
        condition, chosen, other = self.all(op.args)
        if self.b.depth(condition) and not self._within_loops:
            return self.copy(op)
        return [self._choose(condition, chosen, other, _MOST_LEVELS)]

    def _choose(self, condition: Value, chosen: Value, other: Value, levels: int) -> Value:
        b = self.b
        first, second = (producer(value, *_COSTLY) for value in (chosen, other))
        if (
            not (first and second and levels)
            or first is second
            or not self._needed.isdisjoint((chosen, other))
            or not b.depth(chosen) == b.depth(other) >= b.depth(condition)
            or not (matched := self._match(first, second))
        ):
            return b.emit("select", condition, chosen, other)
        opcode, pairs = matched
        args = [self._choose(condition, x, y, levels - 1) for x, y in pairs]
        return b.emit(opcode, *args, type=chosen.type, attr=first.attr)

    def _match(self, first: Op, second: Op) -> tuple[str, list[tuple[Value, Value]]] | None:
        """An opcode that does for both, and their operands in pairs."""
        ops = (first, second)
        if Signature.of(first)[1:] != Signature.of(second)[1:]:
            return None
        opcode, (left, right) = first.opcode, (op.args for op in ops)
        if {op.opcode for op in ops} == {"fadd", "fsub"}:
            opcode, (left, right) = "fadd", map(self._addends, ops)
        elif first.opcode != second.opcode:
            return None
        ways = [right, right[::-1]] if PURE[opcode].commutative else [right]
        pairings = (list(zip(left, way, strict=True)) for way in ways)
        return opcode, max(pairings, key=lambda pairs: sum(_likeness(*pair) for pair in pairs))

    def _addends(self, op: Op) -> tuple[Value, ...]:
        return op.args if op.opcode == "fadd" else (op.args[0], self.b.emit("fneg", op.args[1]))


def _likeness(x: Value, y: Value) -> int:
    first = producer(x, *_COSTLY)
    return 1 if x == y else 2 if first and producer(y, first.opcode) else 0
