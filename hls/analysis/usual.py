"""Guesses each address away from the edges of an array. Only speed and area depend on it."""

from __future__ import annotations

from collections.abc import Hashable

from clweave.hls.analysis.affine import ZERO, Sum
from clweave.hls.analysis.strides import Strides
from clweave.hls.analysis.uniformity import static_ops
from clweave.hls.ir.nodes import Const, Kernel, Op, Value, Var, walk
from clweave.hls.ir.types import Int
from clweave.hls.target import ADDRESS_BITS

_MOST_TERMS = 16


class UsualSums:
    """Each integer as a sum, as if no index were ever clamped, mirrored or wrapped round."""

    def __init__(self, kernel: Kernel) -> None:
        self._static = {op.result for op in static_ops(kernel)}
        self._strides, self._lanes = Strides(kernel), kernel.lanes
        self._sums: dict[Value, Sum] = {}
        self._quotients: dict[Hashable, Sum] = {}
        for op in walk(kernel.body):
            if op.args and len(op.results) == 1 and isinstance(op.result.type, Int):
                found = self._operation(op)
                if found and len(found.terms) <= _MOST_TERMS:
                    self._sums[op.result] = found

    def __getitem__(self, value: Value) -> Sum:
        if isinstance(value, Const):
            return Sum({}, value.signed)
        return self._sums.get(value) or Sum({value: 1})

    def step(self, value: Value) -> int | None:
        """How far `value` moves from one token to the next."""
        total = 0
        for term, factor in self[value].terms.items():
            if (stride := self._strides[term]) is None:
                return None
            total += factor * stride
        return total * self._lanes

    def is_static(self, value: Value) -> bool:
        return isinstance(value, Const) or value in self._static

    def _moving(self, value: Value) -> dict[Var, int]:
        return {term: f for term, f in self[value].terms.items() if term not in self._static}

    def _operation(self, op: Op) -> Sum | None:
        first, last = op.args[0], op.args[-1]
        match op.opcode:
            case "add" | "sub":
                return self[first].plus(self[last], 1 if op.opcode == "add" else -1)
            case "or" if isinstance(last, Const):
                return self[first].plus(self[last])
            case "mul" | "umul" | "smul" if isinstance(last, Const):
                return ZERO.plus(self[first], last.bits if op.opcode == "umul" else last.signed)
            case "shl" if isinstance(last, Const):
                return ZERO.plus(self[first], 1 << min(last.bits, ADDRESS_BITS))
            case "lshr" if isinstance(last, Const) and self._strides[op.result] is not None:
                return self._quotient(op.result, self[first], 1 << last.bits % 64)
            case "zext" | "sext" | "trunc":
                return self[first]
            case "umin" | "umax" | "smin" | "smax" | "select":
                return self._inner(*op.args[-2:])
            case "urem" | "srem" if not self._moving(last):
                return self._unwrapped(self[first], self[last])
            case "and" if isinstance(last, Const) and not last.bits & last.bits + 1:
                return self._unwrapped(self[first], Sum({}, last.bits + 1))
        return None

    def _inner(self, a: Value, b: Value) -> Sum | None:
        """Of two choices, the one that holds inside the array: the other is a bound, a mirror
        image or the same index a period away. Two unrelated indices give None."""
        if not self._moving(a) or not self._moving(b):
            return self[a if self._moving(a) else b] if self._moving(a) != self._moving(b) else None
        if self._moving(a).keys() != self._moving(b).keys():
            return None

        def oddness(value: Value) -> tuple[bool, int, int, int]:
            falling = sum(factor < 0 for factor in self._moving(value).values())
            return (
                (self.step(value) or 0) < 0,
                falling,
                len(self[value].terms),
                abs(self[value].constant),
            )

        return self[min(a, b, key=oddness)]

    def _quotient(self, result: Var, index: Sum, divisor: int) -> Sum | None:
        """Near indices have the same quotient by a large constant, or one a whole number apart."""
        whole = (index.constant + divisor // 2) // divisor
        if 8 * abs(index.constant - whole * divisor) > divisor:
            return None
        origin = self._quotients.setdefault((index.base, divisor), Sum({result: 1}, -whole))
        return Sum(origin.terms, origin.constant + whole)

    def _unwrapped(self, index: Sum, period: Sum) -> Sum:
        """`index` without the period that was added to keep it positive."""
        if period.terms:
            return index.plus(period, -1) if period.base <= index.base else index
        size = period.constant
        return Sum(index.terms, (index.constant + size // 2) % size - size // 2) if size else index
