"""Unrolls loops that ask for it, and short ones of a constant length that are cheap to copy."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from clweave.hls.analysis.counting import most_trips, unknown_values
from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.analysis.ranges import Ranges, is_invariant
from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import (
    FALSE,
    TRUE,
    Buffer,
    Const,
    Kernel,
    Loop,
    Op,
    Storage,
    Value,
    access_size,
    holds_barrier,
    payload,
    producer,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, PURE, TRANSFERS, Signature
from clweave.hls.ir.types import Float, Pointer, Space
from clweave.hls.network.costs import is_wiring
from clweave.hls.network.units import UNIT_OPCODES, unit_cost
from clweave.hls.passes.private_arrays import constant_offset
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.pipework import transfers

MAX_UNROLLED_OPERATIONS = 50_000
MAX_UNROLLED_ACCESSES = 1024
MAX_UNROLLED_TRIPS = 16_384
# Of all loops together, and of the whole kernel once they are unrolled.
MAX_COPIED_OPERATIONS = 100_000
MAX_ACCESSES = 4096
# Shifting or clearing a private array leaves no logic behind, and so counts for less.
_MOVES_PER_OPERATION = 5


class _Allowance(NamedTuple):
    trips: int
    luts: int


_UNASKED = _Allowance(16, 12_000)
# Constant indices let a private array live in registers, which is worth more logic.
_UNASKED_WITH_ARRAY = _Allowance(64, 32_000)
# Copies that share operators still take time to compile.
_MOST_SHARED_LUTS = 400_000
# The rows of a stencil. Neighbouring loads share a memory unit, so they weigh less than it seems.
_UNASKED_ROWS = _Allowance(5, 60_000)
# How many times dearer logic is to a lean design.
_LEAN_PRICE = 16


def unroll_loops(kernel: Kernel, interval: int = 1, lean: bool = False) -> Kernel:
    """Up to `interval` copies of a body will share its operators."""
    return _Unroller(kernel, interval, _LEAN_PRICE if lean else 1).run()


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


def refuse_many_accesses(kernel: Kernel) -> None:
    """Each needs a port, and passes compare those of one buffer with each other."""
    ports = [op for op in walk(kernel.body) if op.opcode in ACCESSES and _needs_port(op)]
    if len(ports) > MAX_ACCESSES:
        raise CompileError.at(
            ports[MAX_ACCESSES].location,
            f"with its calls inlined and its loops unrolled, '{kernel.name}' has {len(ports):,} "
            f"accesses to global and local memory, more than the limit of {MAX_ACCESSES:,}",
        )


def refuse_crowded_arrays(kernel: Kernel) -> None:
    """An array that unrolling has not brought into registers needs a port for each load."""
    loads = [op for op in walk(kernel.body) if op.opcode == "load" and is_private(op)]
    if len(loads) <= MAX_UNROLLED_ACCESSES:
        return
    reached = find_buffers(kernel)
    for array, count in Counter(b for op in loads for b in reached[op]).items():
        if count > MAX_UNROLLED_ACCESSES:
            users = (op for op, buffers in reached.items() if array in buffers)
            cause = next((op for op in users if constant_offset(op.args[1]) is None), None)
            why = "this index is not a constant" if cause else "its attributes ask for that"
            raise CompileError.at(
                (cause or array).location,
                f"'{array.name}' stays in RAM because {why}, but unrolling gives it {count:,} "
                f"loads, more than the limit of {MAX_UNROLLED_ACCESSES:,}",
            )


class _Unroller(Rewriter):
    def __init__(self, kernel: Kernel, interval: int, price: int) -> None:
        super().__init__(kernel)
        self._interval, self._price = interval, price
        self._clearing = _clearing_loops(kernel)
        self._limits: dict[Loop, int] = {}
        self._uncounted: set[Hashable] = set()
        # Operations and accesses to shared memory that have been copied so far.
        self._operations, self._accesses = 0.0, 0

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Loop) or self.guarded(self[op.predicate]) == FALSE:
            return self.copy(op)
        asked = op.attr.unroll is not None and op.attr.unroll != 1
        if not asked and self._operations > MAX_COPIED_OPERATIONS / 2:
            return self.copy(op)
        unlimited = asked or op in self._clearing
        limit = MAX_UNROLLED_TRIPS if unlimited else self._most_trips(op)
        trips, exact = self._count_trips(op, limit)
        if trips and (op.attr.unroll == 0 or trips <= (op.attr.unroll or 1) or not asked):
            return self._flatten(op, trips)
        if not op.attr.unroll or op.attr.unroll == 1:
            return self.copy(op)
        return self._widen(op, op.attr.unroll, whole=exact and trips % op.attr.unroll == 0)

    def _most_trips(self, loop: Loop) -> int:
        if loop not in self._limits:
            usual = _most_trips(loop, self._interval, self._price)
            self._limits[loop] = max(usual, self._for_registers(loop))
        return self._limits[loop]

    def _for_registers(self, loop: Loop) -> int:
        """The trips that are worth unrolling, inner loops and all, if that frees an array."""
        private = [op.args[1] for op in walk(loop.body) if is_private(op)]
        if set(private) <= set(loop.captures) or holds_barrier(loop) or _alternates(loop):
            return 1
        unknown = unknown_values(loop)
        if not unknown.isdisjoint(private):
            return 1
        trips = (
            _UNASKED_WITH_ARRAY.luts // self._price // (1 + self._unrolled_weight(loop, unknown))
        )
        return int(min(_UNASKED_WITH_ARRAY.trips, trips))

    def _unrolled_weight(self, loop: Loop, unknown: set[Value]) -> float:
        """The weight of one iteration, less what folds; infinite if it cannot be made flat."""
        if loop.attr.unroll not in (None, 0) or (loop.attr.ii or 1) > 1:
            return math.inf
        total = 0.0
        for op in loop.body:
            if isinstance(op, Loop):
                trips = most_trips(op, unknown, self._ranges)
                if trips is None or trips > _UNASKED_WITH_ARRAY.trips:
                    return math.inf
                total += trips * (1 + self._unrolled_weight(op, unknown))
            elif not op.results or not (unknown.isdisjoint(op.results) or is_wiring(op)):
                total += _weight(op)
        return total

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self.kernel)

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
        size = len(ops) / (_MOVES_PER_OPERATION if _only_moves(loop) else 1)
        accesses = sum(op.opcode in ACCESSES and _needs_port(op) for op in ops)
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


def _only_moves(loop: Loop) -> bool:
    """Whether all that a loop does is to copy or clear private memory."""
    effects = [op for op in walk(loop.body) if op.opcode not in PURE and not isinstance(op, Loop)]
    stored = (value for op in effects if op.opcode == "store" for value in payload(op))
    return (
        any(op.opcode == "store" for op in effects)
        and all(map(is_private, effects))
        and all(isinstance(value, Const) or producer(value, "load") for value in stored)
    )


def _clearing_loops(kernel: Kernel) -> set[Op]:
    """The loops that alone keep a long array, such as a shift register, out of registers."""
    loops = [op for op in walk(kernel.body) if isinstance(op, Loop) and op.attr.unroll is None]
    movers = {
        loop: stores
        for loop in loops
        if _only_moves(loop)
        for stores in [[op for op in walk(loop.body) if op.opcode in ACCESSES]]
        if all(op.opcode == "store" for op in stores)
    }
    if not movers:
        return set()
    reached, clearing = find_buffers(kernel), {op for ops in movers.values() for op in ops}
    others: dict[Buffer, list[int | None]] = defaultdict(list)
    for op in (op for op in reached if op not in clearing):
        for buffer in reached[op]:
            others[buffer].append(constant_offset(op.args[1]))

    def is_spelt_out(buffer: Buffer, size: int) -> bool:
        offsets = set(others[buffer])
        return (
            isinstance(buffer, Storage)
            and None not in offsets
            and 2 * len(offsets) * size > buffer.size
        )

    return {
        loop
        for loop, stores in movers.items()
        if all(is_spelt_out(b, access_size(op)) for op in stores for b in reached[op])
    }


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


def _most_trips(loop: Loop, interval: int, price: int) -> int:
    """The longest loop of this body that is unrolled without being asked."""
    if (
        loop.attr.unroll == 1
        or (loop.attr.ii or 1) > 1
        or holds_barrier(loop)
        or _alternates(loop)
        or any(isinstance(op, Loop) for op in loop.body)
    ):
        return 1
    indexes_array = any(is_private(op) and op.args[1] not in loop.captures for op in loop.body)
    allowance = _UNASKED_WITH_ARRAY if indexes_array else _UNASKED
    size = price * (1 + sum(map(_weight, loop.body)))
    shared = min(allowance.luts * interval, _MOST_SHARED_LUTS) // size
    # Only an array that leaves RAM pays for more operators than one copy of the body has.
    most = shared if indexes_array else max(allowance.luts // size, min(shared, interval))
    rows = min(_UNASKED_ROWS.trips, _UNASKED_ROWS.luts // size) * _reads_a_row(loop)
    return max(1, min(allowance.trips, most), rows)


def _alternates(loop: Loop) -> bool:
    """Whether copies of the body would go back and forth between the same pipes, which is slow."""
    ops = transfers(loop.body)
    return len(ops) > 1 and any(is_invariant(loop, op.args[1]) for op in ops)


def _reads_a_row(loop: Loop) -> bool:
    """Whether one line of source has become three or more loads of global memory."""
    loads = (op for op in loop.body if op.opcode == "load")
    places = Counter(op.location for op in loads if op.args[1].type == Pointer(Space.GLOBAL))
    return max(places.values(), default=0) >= 3


def _needs_port(op: Op) -> bool:
    return op.args[1].type not in (Pointer(Space.PRIVATE), Pointer(Space.CONSTANT))


def _weight(op: Op) -> int:
    """Roughly the LUTs that one more copy of `op` takes, before anything is narrowed."""
    if op.opcode in ACCESSES:
        local = op.args[1].type == Pointer(Space.LOCAL)
        return 0 if is_private(op) else 200 if local else 800
    if op.opcode not in PURE:
        return 200 * (op.opcode in TRANSFERS)
    if op.opcode in UNIT_OPCODES and any(isinstance(v.type, Float) for v in (*op.args, op.result)):
        return unit_cost(Signature.of(op)).luts
    if op.opcode in ("mul", "udiv", "urem", "sdiv", "srem"):
        return 30 if isinstance(op.args[1], Const) else 150 if op.opcode == "mul" else 1500
    return 0 if op.opcode in ("zext", "sext", "trunc", "bitcast") else 15
