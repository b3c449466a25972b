"""Finds where a work-item waits for another, on a lock or a flag.

`may_wait` must miss no such loop, or hardware could hang. `polls` picks those that look like one,
since its users add fences. `stuck_loops` asks the opposite: which loops cannot be doing work.
"""

from __future__ import annotations

from clweave.hls.analysis.overlap import is_plain
from clweave.hls.analysis.uniformity import dependents
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, walk
from clweave.hls.ir.operations import PURE


def may_wait(loop: Loop) -> bool:
    """Whether the loop's exit depends on any atomic or volatile read."""
    live = filter(_is_live_read, walk(loop.body))
    return loop.again in dependents([loop], (op.result for op in live))


def polls(kernel: Kernel) -> list[Op]:
    """The atomic or volatile reads of one shared word that decide whether a loop goes on."""
    return [op for loop in walk(kernel.body) if isinstance(loop, Loop) for op in _polls(loop)]


def _is_live_read(op: Op) -> bool:
    return op.opcode in ("load", "atomic") and not is_plain(op)


def _polls(loop: Loop) -> list[Op]:
    live = [op for op in loop.body if _is_live_read(op) and not is_private(op)]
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
