"""What each atomic operation leaves in memory."""

from __future__ import annotations

import operator
from collections.abc import Callable

from amaranth.hdl import Cat, Const, Mux, Value

from clweave.hls.ir.nodes import AtomicKind

_COMBINED: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def atomic_update(
    kind: AtomicKind, old: Value, operand: Value, expected: Value
) -> tuple[Value | None, Value]:
    """The new value, or None if that is the operand, and whether it is stored.

    A comparison decides only the strobe, which keeps it out of the data's path.
    """
    if kind in _COMBINED:
        return _COMBINED[kind](old, operand)[: len(old)], Const(1)
    if kind == "xchg":
        return None, Const(1)
    if kind == "cmpxchg":
        return None, old == expected
    if kind in ("smin", "smax"):
        old, operand = (Cat(value[:-1], ~value[-1]) for value in (old, operand))
    return None, _below(operand, old) if kind in ("smin", "umin") else _below(old, operand)


def _below(a: Value, b: Value) -> Value:
    """Unsigned `a < b` from the borrows of its halves, since one long carry chain is too slow."""
    half = len(a) // 2
    return Mux((a[:half] - b[:half])[-1], ~(b[half:] - a[half:])[-1], (a[half:] - b[half:])[-1])
