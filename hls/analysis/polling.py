"""Finds where a work-item waits for another, on a lock or a flag."""

from __future__ import annotations

from clweave.hls.analysis.uniformity import dependents
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, walk
from clweave.hls.ir.operations import PURE


def polls(kernel: Kernel) -> list[Op]:
    """The atomic or volatile reads of one shared word that decide whether a loop goes on."""
    return [op for loop in walk(kernel.body) if isinstance(loop, Loop) for op in _polls(loop)]


def _polls(loop: Loop) -> list[Op]:
    reads = (op for op in loop.body if op.opcode in ("load", "atomic"))
    live = [op for op in reads if (op.attr.atomic or op.attr.volatile) and not is_private(op)]
    if not live:
        return []
    fresh = (result for op in loop.body if op.opcode not in PURE for result in op.results)
    changed = (
        var for var, following in zip(loop.carried, loop.nexts, strict=True) if var != following
    )
    varying = dependents([loop], [*changed, *fresh])
    # A compare-and-swap with what was last read is an update, and waits for nobody.
    if any(op.attr.atomic == "cmpxchg" and op.args[3] in varying for op in live):
        return []
    return [
        op
        for op in live
        if op.args[1] not in varying
        and not _counts(op)
        and loop.again in dependents([loop], op.results)
    ]


def _counts(op: Op) -> bool:
    """Whether `op` draws a new number each time, as from a queue of work."""
    return op.attr.atomic in ("add", "sub") and op.args[2] != Const(op.result.type, 0)
