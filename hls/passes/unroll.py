"""Unrolls the loops that ask for it, and those that `unroll_policy` finds worth it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import (
    FALSE,
    TRUE,
    Const,
    Kernel,
    Loop,
    Op,
    Value,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, PURE
from clweave.hls.passes.crowding import MAX_UNROLLED_ACCESSES, needs_port
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.passes.unroll_policy import Policy, only_moves

MAX_UNROLLED_OPERATIONS = 50_000
MAX_UNROLLED_TRIPS = 16_384
# Of all loops together.
MAX_COPIED_OPERATIONS = 100_000
# Shifting or clearing a private array leaves no logic behind, and so counts for less.
_MOVES_PER_OPERATION = 5
# While no test in a loop is constant, only luck ends the count, as in `i < base + 8`.
_MOST_BLIND_TRIPS = 1024


def unroll_loops(kernel: Kernel, interval: int = 1, lean: bool = False) -> Kernel:
    return _Unroller(kernel, Policy(kernel, interval, lean)).run()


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
    def __init__(self, kernel: Kernel, policy: Policy) -> None:
        super().__init__(kernel)
        self._policy = policy
        self._uncounted: set[Hashable] = set()
        # Operations and accesses to shared memory that have been copied so far.
        self._operations, self._accesses = 0.0, 0

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Loop) or self.guarded(self[op.predicate]) == FALSE:
            return self.copy(op)
        asked = op.attr.unroll is not None and op.attr.unroll != 1
        if not asked and self._operations > MAX_COPIED_OPERATIONS / 2:
            return self.copy(op)
        unlimited = asked or op in self._policy.clearing
        limit = MAX_UNROLLED_TRIPS if unlimited else self._policy.most_trips(op)
        trips, exact = self._count_trips(op, limit)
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
        # Each copy of an inner loop would otherwise be counted to the limit anew.
        given = (*values, *self.all(loop.captures))
        pattern = loop, *(isinstance(value, Const) for value in given)
        if limit == MAX_UNROLLED_TRIPS and pattern in self._uncounted:
            return 0, False
        tests = [value for op in control for value in op.results if value.type == TRUE.type]
        for trips in range(1, limit + 1):
            self.bind(loop.carried, values)
            for op in control:
                unknown = [self.b.variable(result.type) for result in op.results]
                self.bind(op.results, self.copy(op) if op.opcode in PURE else unknown)
            if self[loop.again] == FALSE:
                return trips, exact
            exact &= self[loop.again] == TRUE
            # Beyond its factor, a partly unrolled loop has use only for an exact count.
            if not exact and 1 < (loop.attr.unroll or 0) <= trips:
                return 0, False
            if trips > _MOST_BLIND_TRIPS and {TRUE, FALSE}.isdisjoint(self.all(tests)):
                break
            values = [
                self[value] if isinstance(value, Const) or value in known else old
                for value, old in zip(loop.nexts, values, strict=True)
            ]
        self._uncounted.add(pattern)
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
        ops, start = list(walk(loop.body)), (self._operations, self._accesses)
        size = len(ops) / (_MOVES_PER_OPERATION if only_moves(loop) else 1)
        accesses = sum(op.opcode in ACCESSES and needs_port(op) for op in ops)
        guard = self.guard
        running: Value = TRUE
        exits: list[Value] = []
        for index in range(count):
            self.guard = self.b.emit("and", guard, running)
            self.bind(loop.carried, values)
            self.rewrite_body(loop.body)
            self._operations, self._accesses = self._operations + size, self._accesses + accesses
            self._check_size(loop, count, start, count / (index + 1))
            self.b.location = loop.location
            now = self.all(loop.exits)
            pairs = zip(now, exits or now, strict=True)
            exits = [self.b.emit("select", running, new, old) for new, old in pairs]
            if not whole or index == count - 1:
                running = self.b.emit("and", running, self[loop.again])
            values = self.all(loop.nexts)
        return running, values, exits

    def _check_size(self, loop: Loop, count: int, start: tuple[float, int], scale: float) -> None:
        """Judge the whole from the copies so far, which hold their unrolled inner loops."""
        for what, made, limit in (
            ("operations", self._operations - start[0], MAX_UNROLLED_OPERATIONS),
            ("memory accesses", self._accesses - start[1], MAX_UNROLLED_ACCESSES),
        ):
            if made * scale > limit:
                raise CompileError.at(
                    loop.location,
                    f"unrolling this loop {count} times gives about {made * scale:,.0f} {what}, "
                    f"more than the limit of {limit:,}; ask for a smaller factor",
                )
        if self._operations > MAX_COPIED_OPERATIONS:
            raise CompileError.at(
                loop.location,
                f"unrolling this loop and those before it gives more than the limit of "
                f"{MAX_COPIED_OPERATIONS:,} operations; unroll fewer loops",
            )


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
