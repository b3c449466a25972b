"""What each atomic operation leaves in memory."""

from __future__ import annotations

import operator
from collections.abc import Callable

from amaranth.hdl import Const, Value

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
        old, operand = old.as_signed(), operand.as_signed()
    return None, operand < old if kind in ("smin", "umin") else old < operand
