"""Finds the loops that make no headway of their own, so that a watchdog may time them."""

from __future__ import annotations

from typing import NamedTuple

from clweave.hls.analysis.overlap import accesses, homes_of, is_plain, writes
from clweave.hls.analysis.predicates import disjoint
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.ir.nodes import (
    FALSE,
    Buffer,
    Const,
    Kernel,
    Loop,
    Op,
    Value,
    holds_barrier,
    operands,
    walk,
)
from clweave.hls.pipework import is_joined, transfers

# A loop may wait with a flag or two of its own, such as `done`.
_MOST_STATE_BITS = 4


class _Exit(NamedTuple):
    """What decides whether a loop goes on: `bits` that it carries, and what it `reads`."""

    bits: int
    reads: list[Op]

    @property
    def is_live(self) -> bool:
        """Whether it reads atomic or volatile memory."""
        return not all(map(is_plain, self.reads))


def find_stuck_loops(kernel: Kernel, may_alias: bool) -> dict[Loop, bool]:
    """The loops that end within a few iterations, or else only once something outside them has
    changed memory. Each has whether it does read atomic or volatile memory."""

    def homes(op: Op) -> frozenset[Buffer | None]:
        return homes_of(op.attr.buffers, may_alias)

    loops = (op for op in walk(kernel.body) if isinstance(op, Loop) and op.again != FALSE)
    joined = is_joined(kernel)
    exits = {
        loop: exit
        for loop in loops
        if (exit := _exit_of(loop)).bits <= _MOST_STATE_BITS * exit.is_live
        # The work-items of a group may take turns to change what they all wait for.
        if not (exit.reads and holds_barrier(loop))
        # A partner may change it too, and a loop that serves a pipe need not end.
        if not (joined and (exit.reads or transfers(loop.body)))
    }
    watched = {home for exit in exits.values() for op in exit.reads for home in homes(op)}
    return {
        loop: exit.is_live
        for loop, exit in exits.items()
        if all(
            disjoint(op.args[0], loop.again) or (op in exit.reads and _settles(loop, op))
            for op in filter(writes, accesses(loop.body))
            if homes(op) & watched
        )
    }


def _exit_of(loop: Loop) -> _Exit:
    definers = {result: op for op in loop.body for result in op.results}
    nexts: dict[Value, Value] = dict(zip(loop.carried, loop.nexts, strict=True))
    reads: list[Op] = []
    bits, seen, pending = 0, set(), [loop.again]
    while pending:
        value = pending.pop()
        if isinstance(value, Const) or value in seen or not value.type.width:
            continue
        seen.add(value)
        if value in nexts:
            bits += value.type.width * (not is_invariant(loop, nexts[value]))
            pending.append(nexts[value])
        elif op := definers.get(value):
            reads += (access for access in accesses([op]) if access.opcode != "store")
            pending += operands(op)
    return _Exit(bits, reads)


def _settles(loop: Loop, atomic: Op) -> bool:
    """Whether doing it once more changes nothing."""
    address, *data = (arg for arg in atomic.args[1:] if arg.type.width)
    if atomic.attr.atomic in ("add", "sub", "xor"):
        return data == [Const(data[0].type, 0)]
    return all(is_invariant(loop, value) for value in (address, *data))
