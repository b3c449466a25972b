"""Which loops are worth unrolling though the source does not ask for it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from functools import cached_property
from typing import NamedTuple

from clweave.hls.analysis.counting import most_trips, unknown_values
from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.analysis.ranges import Ranges, is_invariant
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import (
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
from clweave.hls.pipework import transfers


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


class Policy:
    """Up to `interval` copies of a body will share its operators."""

    def __init__(self, kernel: Kernel, interval: int, lean: bool) -> None:
        self._kernel, self._interval, self._price = kernel, interval, _LEAN_PRICE if lean else 1
        self._limits: dict[Loop, int] = {}
        # These are unrolled however long they are.
        self.clearing = _clearing_loops(kernel)

    def most_trips(self, loop: Loop) -> int:
        """The longest that `loop` may be, to be unrolled."""
        if loop not in self._limits:
            usual = _usual_trips(loop, self._interval, self._price)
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
        return Ranges(self._kernel)


def only_moves(loop: Loop) -> bool:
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
        if only_moves(loop)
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


def _usual_trips(loop: Loop, interval: int, price: int) -> int:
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
