"""The operations of a body that a value is computed by."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from clweave.hls.ir.nodes import Op, Value, Var
from clweave.hls.ir.operations import PURE


def pure_slice(
    values: Iterable[Value], positions: Mapping[Op, int], start: int = 0
) -> list[Op] | None:
    """What `values` need of a body from position `start` on, in order; None if not all is pure."""
    needed: set[Op] = set()
    pending = list(values)
    while pending:
        op = value.op if isinstance(value := pending.pop(), Var) else None
        if op and positions.get(op, -1) >= start and op not in needed:
            if op.opcode not in PURE and op.args:
                return None
            needed.add(op)
            pending += op.args
    return sorted(needed, key=positions.__getitem__)
