"""Unrolls loops that ask for it, and short ones of a constant length that are cheap to copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import FALSE, TRUE, Const, Kernel, Loop, Op, Value, holds_barrier, walk
from clweave.hls.ir.operations import ACCESSES, PURE, Signature
from clweave.hls.ir.types import Float, Pointer, Space
from clweave.hls.network.units import UNIT_OPCODES, unit_cost
from clweave.hls.passes.rewriter import Rewriter

MAX_UNROLLED_OPERATIONS = 50_000
MAX_UNROLLED_TRIPS = 4096


class _Allowance(NamedTuple):
    trips: int
    luts: int


_UNASKED = _Allowance(16, 12_000)
# Constant indices let a private array live in registers, which is worth more logic.
_UNASKED_WITH_ARRAY = _Allowance(64, 32_000)


def unroll_loops(kernel: Kernel) -> Kernel:
    return _Unroller(kernel).run()


def unmet_requests(kernel: Kernel) -> list[Diagnostic]:
    """A warning for each loop that was to be unrolled completely and is still there."""
    message = (
        "this loop is not unrolled, because its trip count is not a constant "
        f"of at most {MAX_UNROLLED_TRIPS}"
    )
    places = (
        op.location for op in walk(kernel.body) if isinstance(op, Loop) and op.attr.unroll == 0
    )
    return [Diagnostic("warning", place, message) for place in dict.fromkeys(places)]


class _Unroller(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Loop) or self.guarded(self[op.predicate]) == FALSE:
            return self.copy(op)
        asked = op.attr.unroll is not None and op.attr.unroll != 1
        trips, exact = self._count_trips(op, MAX_UNROLLED_TRIPS if asked else _most_trips(op))
        if trips and (op.attr.unroll == 0 or trips <= (op.attr.unroll or 1) or not asked):
            return self._flatten(op, trips)
        if not op.attr.unroll or op.attr.unroll == 1:
            return self.copy(op)
        return self._widen(op, op.attr.unroll, whole=exact and trips % op.attr.unroll == 0)

    def _count_trips(self, loop: Loop, limit: int) -> tuple[int, bool]:
        """The most iterations that `loop` makes, or 0 if that may be more than `limit`; and
        whether it always makes them all."""
        control, values, exact = _control_slice(loop), self.all(loop.inits), True
        known = set(loop.captures).union(loop.carried, *(op.results for op in control))
        for trips in range(1, limit + 1):
            self.bind(loop.carried, values)
            for op in control:
                unknown = [self.b.variable(result.type) for result in op.results]
                self.bind(op.results, self.copy(op) if op.opcode in PURE else unknown)
            if self[loop.again] == FALSE:
                return trips, exact
            exact &= self[loop.again] == TRUE
            values = [
                self[value] if isinstance(value, Const) or value in known else old
                for value, old in zip(loop.nexts, values, strict=True)
            ]
        return 0, False

    def _flatten(self, loop: Loop, trips: int) -> list[Value]:
        guard = self.guard
        self.guard = self.guarded(self[loop.predicate])
        _, _, exits = self._repeat(loop, self.all(loop.inits), trips, whole=False)
        self.guard = guard
        return exits

    def _widen(self, loop: Loop, factor: int, whole: bool) -> list[Value]:
        draft = self.begin_loop(loop)
        draft.hints = replace(loop.attr, unroll=1)
        carried = [draft.carry(self[init]) for init in loop.inits]
        again, nexts, exits = self._repeat(loop, list(carried), factor, whole)
        draft.nexts.update(zip(carried, nexts, strict=True))
        return self.end_loop(loop, draft, again, exits)

    def _repeat(
        self, loop: Loop, values: list[Value], count: int, whole: bool
    ) -> tuple[Value, list[Value], list[Value]]:
        """Copy the body `count` times. With `whole`, only the last copy can be the last to run."""
        size = count * sum(1 for _ in walk(loop.body))
        if size > MAX_UNROLLED_OPERATIONS:
            raise CompileError.at(
                loop.location,
                f"unrolling this loop {count} times gives {size:,} operations, more than the "
                f"limit of {MAX_UNROLLED_OPERATIONS:,}; ask for a smaller factor",
            )
        guard = self.guard
        running: Value = TRUE
        exits: list[Value] = []
        for index in range(count):
            self.guard = self.b.emit("and", guard, running)
            self.bind(loop.carried, values)
            self.rewrite_body(loop.body)
            self.b.location = loop.location
            now = self.all(loop.exits)
            pairs = zip(now, exits or now, strict=True)
            exits = [self.b.emit("select", running, new, old) for new, old in pairs]
            if not whole or index == count - 1:
                running = self.b.emit("and", running, self[loop.again])
            values = self.all(loop.nexts)
        return running, values, exits


def _control_slice(loop: Loop) -> list[Op]:
    """The operations of the body that decide whether it runs again."""
    nexts = dict(zip(loop.carried, loop.nexts, strict=True))
    body, needed, pending = set(loop.body), set(), [loop.again]
    while pending:
        value = pending.pop()
        if isinstance(value, Const):
            continue
        if value in nexts:
            pending.append(nexts.pop(value))
        elif value.op in body and value.op not in needed:
            needed.add(value.op)
            pending += value.op.args if value.op.opcode in PURE else ()
    return [op for op in loop.body if op in needed]


def _most_trips(loop: Loop) -> int:
    """The longest loop of this body that is unrolled without being asked."""
    if (
        loop.attr.unroll == 1
        or holds_barrier(loop)
        or any(isinstance(op, Loop) for op in loop.body)
    ):
        return 1
    indexes_array = any(_is_private(op) and op.args[1] not in loop.captures for op in loop.body)
    allowance = _UNASKED_WITH_ARRAY if indexes_array else _UNASKED
    return max(1, min(allowance.trips, allowance.luts // (1 + sum(map(_weight, loop.body)))))


def _is_private(op: Op) -> bool:
    return op.opcode in ACCESSES and op.args[1].type == Pointer(Space.PRIVATE)


def _weight(op: Op) -> int:
    """Roughly the LUTs that one more copy of `op` takes, before anything is narrowed."""
    if op.opcode in ACCESSES:
        local = op.args[1].type == Pointer(Space.LOCAL)
        return 0 if _is_private(op) else 200 if local else 800
    if op.opcode not in PURE:
        return 0
    if op.opcode in UNIT_OPCODES and any(isinstance(v.type, Float) for v in (*op.args, op.result)):
        return unit_cost(Signature.of(op)).luts
    if op.opcode in ("mul", "udiv", "urem", "sdiv", "srem"):
        return 30 if isinstance(op.args[1], Const) else 150 if op.opcode == "mul" else 1500
    return 0 if op.opcode in ("zext", "sext", "trunc", "bitcast") else 15
