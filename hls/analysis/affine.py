"""Each address as a sum of multiples of other values, modulo the size of the address space."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from clweave.hls.analysis.known_bits import KnownBits
from clweave.hls.ir.nodes import Const, Kernel, Op, Value, Var, walk
from clweave.hls.ir.types import Int, mask, to_signed
from clweave.hls.target import ADDRESS_BITS

_MOST_TERMS = 12


def wrap(number: int) -> int:
    return to_signed(number & mask(ADDRESS_BITS), ADDRESS_BITS)


@dataclass(frozen=True, eq=False)
class Sum:
    """`constant` plus each value of `terms` times its coefficient, which is never 0."""

    terms: dict[Var, int]
    constant: int = 0

    @cached_property
    def base(self) -> frozenset[tuple[Var, int]]:
        """Equal for two sums that differ by a constant."""
        return frozenset(self.terms.items())

    def plus(self, other: Sum, factor: int = 1) -> Sum:
        terms = dict(self.terms)
        for var, coefficient in other.terms.items():
            terms[var] = wrap(terms.get(var, 0) + factor * coefficient)
        constant = wrap(self.constant + factor * other.constant)
        return Sum({var: c for var, c in terms.items() if c}, constant)


ZERO = Sum({})


class Sums:
    def __init__(self, kernel: Kernel, known: KnownBits) -> None:
        self._known = known
        self._sums: dict[Value, Sum] = {}
        for op in walk(kernel.body):
            if op.args and len(op.results) == 1 and _is_wide(op.result):
                found = self._operation(op)
                if found and len(found.terms) <= _MOST_TERMS:
                    self._sums[op.result] = found

    def __getitem__(self, value: Value) -> Sum:
        """The low bits of a value that has at least as many as an address."""
        if isinstance(value, Const):
            return Sum({}, wrap(value.bits))
        return self._sums.get(value) or self._sums.setdefault(value, Sum({value: 1}))

    def _operation(self, op: Op) -> Sum | None:
        first, last = op.args[0], op.args[-1]
        match op.opcode:
            case "add" | "sub":
                return self[first].plus(self[last], 1 if op.opcode == "add" else -1)
            case "or" if not sum(self._known[first]) & sum(self._known[last]):
                return self[first].plus(self[last])
            case "mul" if isinstance(last, Const):
                return ZERO.plus(self[first], last.bits)
            case "shl" if isinstance(last, Const):
                return ZERO.plus(self[first], 1 << min(last.bits, ADDRESS_BITS))
            case "zext" | "sext" | "trunc" if _is_wide(first):
                return self[first]
        return None


def _is_wide(value: Value) -> bool:
    return isinstance(value.type, Int) and value.type.width >= ADDRESS_BITS
