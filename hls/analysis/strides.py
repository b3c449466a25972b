"""Guesses how far an address moves from one token to the next. Only speed depends on it."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.ranges import induction_step
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, access_size
from clweave.hls.ir.operations import ACCESSES

Stride = int | None


class Strides:
    """Each value's change between neighbouring work-items, or None if it follows no small step.

    In a kernel that asks for no id, the tokens are the iterations of its outermost loops.
    With `axis`, the neighbours are those in that dimension.
    """

    def __init__(self, kernel: Kernel, axis: int | None = None) -> None:
        moving = [op for op in kernel.body if op.opcode in ("global_id", "local_id")]
        moving = moving or [op for op in kernel.body if op.opcode == "group_id"]
        self.has_ids = bool(moving)
        # The lowest dimension in use: the one before it most likely has a size of 1.
        fastest = min((op.attr for op in moving), default=0) if axis is None else axis
        self._strides: dict[Value, Stride] = {op.result: 1 for op in moving if op.attr == fastest}
        self._visit(kernel.body, iterations=not moving)

    def __getitem__(self, value: Value) -> Stride:
        return self._strides.get(value, 0)

    def _visit(self, body: Sequence[Op], iterations: bool) -> None:
        for op in body:
            if isinstance(op, Loop):
                for var, init in zip(op.carried, op.inits, strict=True):
                    step = induction_step(op, var)
                    if iterations:
                        self._strides[var] = step.signed if isinstance(step, Const) else None
                    else:
                        self._strides[var] = self[init] if step and self[step] == 0 else None
                self._visit(op.body, iterations=False)
                self._strides.update((result, None) for result in op.results)
            elif any(self[arg] != 0 for arg in op.args[op.opcode in ("select", "load") :]):
                self._strides.update((result, self._operation(op)) for result in op.results)

    def _operation(self, op: Op) -> Stride:
        args = op.args[op.opcode == "select" :]
        strides = [stride for arg in args if (stride := self[arg]) is not None]
        if len(strides) < len(args):
            return None
        first, last = strides[0], args[-1]
        match op.opcode:
            case "add" | "or" | "xor":
                return sum(strides)
            case "sub":
                return first - strides[1]
            case "zext" | "sext" | "trunc":
                return first
            case "select" | "umin" | "umax" | "smin" | "smax" | "and":
                return max(strides, key=abs)
            case "mul" | "smul" | "umul" if isinstance(last, Const):
                return first * (last.bits if op.opcode == "umul" else last.signed)
            case "shl" if isinstance(last, Const):
                return first << min(last.bits, 64)
            case "urem" | "srem" if strides[1] == 0:
                return first
            case "lshr" | "ashr" if (
                isinstance(last, Const) and 1 < abs(first) < 1 << last.bits % 64
            ):
                # Division by a constant has become a product and a shift.
                return (1 if first > 0 else -1) * (abs(first) << 4 > 1 << last.bits % 64)
            case "lshr" | "ashr" | "udiv" | "sdiv" if strides[1] == 0 and abs(first) == 1:
                # A quotient by a row's length seldom moves; one by a small constant creeps.
                return first if isinstance(last, Const) and last.bits < 4 else 0
        return None


def walks_columns(kernel: Kernel) -> bool:
    """Whether an access jumps along dimension 0 but creeps along 1, as in a transpose.

    Each work-item of a row then keeps a line of memory open, and only so many can be.
    """
    down = Strides(kernel, axis=1)
    scattered = (op for op in kernel.body if op.opcode in ACCESSES and op.attr.route == "scattered")
    return any(0 < abs(down[op.args[1]] or 0) <= 2 * access_size(op) for op in scattered)
