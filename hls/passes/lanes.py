"""Makes each token do the work of several neighbouring work-items, in lock step.

What is the same for all lanes is computed, or loaded, once. Memory is already ordered for one
work-item, so the lanes of an access all wait for the same things and never for each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from clweave.hls.analysis.lanes import Neighbours, is_lane_id
from clweave.hls.analysis.uniformity import needs_groups
from clweave.hls.ir.builder import constant
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import (
    FALSE,
    TRUE,
    Buffer,
    Const,
    Kernel,
    Loop,
    Op,
    Packing,
    Value,
    Var,
    holds_barrier,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, PURE
from clweave.hls.ir.types import I8, I32, ORDER, Int
from clweave.hls.passes.lane_accesses import Span, find_spans, load_span, store_span
from clweave.hls.passes.loop_predicates import hold
from clweave.hls.passes.rewriter import LoopDraft, Rewriter
from clweave.hls.passes.trees import combine

Lanes = Sequence[Value]


def pack_lanes(kernel: Kernel) -> Kernel:
    if kernel.lanes == 1:
        return kernel
    packing = Packing(kernel.lanes, needs_groups(kernel))
    return replace(_Packer(kernel, packing).run(), packing=packing)


class _Packer(Rewriter):
    def __init__(self, kernel: Kernel, packing: Packing) -> None:
        super().__init__(kernel)
        self._packing, self._neighbours = packing, Neighbours(kernel, packing)
        self._varying = self._neighbours.varying
        # The stores that run again after a barrier.
        loops = (op for op in kernel.body if isinstance(op, Loop) and holds_barrier(op))
        self._resumed = {op for op in walk(list(loops)) if op.opcode == "store"}
        self._lanes: dict[Value, Lanes] = {}
        self._own_array = cache(lambda buffer, lane: replace(buffer))
        self._live: Lanes = [TRUE] * packing.lanes
        if not (packing.by_group and kernel.reqd_work_group_size):
            bits = self.b.source("live_lanes", Int(packing.lanes), name="live")
            shifted = (self.b.emit("lshr", bits, Const(I8, k)) for k in range(packing.lanes))
            self._live = [self.b.resize(value, 1) for value in shifted]
        # The lanes that are in the current loop's iteration. At least one is.
        self._on: Lanes = self._live

    def rewrite_body(self, body: Sequence[Op]) -> None:
        for op in body:
            self.b.location = op.location
            for result, lanes in zip(op.results, self._pack(op), strict=True):
                self._set(result, lanes)

    def _of(self, value: Value) -> Lanes:
        return self._lanes.get(value) or [self[value]] * self._packing.lanes

    def _set(self, old: Var, lanes: Lanes) -> None:
        """`lanes` may be one value that all share."""
        for value in reversed(lanes):
            self.bind([old], [value])
        if len(lanes) > 1:
            self._lanes[old] = lanes

    def _enabled(self, predicate: Value) -> Lanes:
        pairs = zip(self._on, self._of(predicate), strict=True)
        return [self.b.emit("and", on, own) for on, own in pairs]

    def _anywhere(self, predicate: Value) -> Value:
        return (
            combine(self.b, "or", self._enabled(predicate))
            if predicate in self._lanes
            else self[predicate]
        )

    def _pack(self, op: Op) -> Sequence[Lanes]:
        b, count = self.b, self._packing.lanes
        if isinstance(op, Loop):
            return self._loop(op)
        if op.opcode in ACCESSES:
            return self._access(op)
        if op.opcode == "barrier":
            return [self._barrier(op)]
        if op.opcode == "trap":
            return self._trap(op)
        if op.opcode == "printf":
            return self._printf(op)
        if is_lane_id(op):
            first, opcode = self.copy(op)[0], "add"
            if self._packing.by_group == (op.opcode == "local_id"):
                first, opcode = b.emit("and", first, constant(I32, -count)), "or"
            return [[b.emit(opcode, first, Const(I32, lane)) for lane in range(count)]]
        if op.opcode in PURE and op.result in self._varying:
            columns = zip(*map(self._of, op.args), strict=True)
            return [[b.emit(op.opcode, *a, type=op.result.type, attr=op.attr) for a in columns]]
        return [self.copy(op)]

    def _barrier(self, op: Op) -> Lanes:
        predicate, *rest = op.args
        there = self._enabled(predicate if predicate in self._lanes else TRUE)
        pairs = zip(self._live, there, strict=True)
        mixed = combine(
            self.b, "or", [self.b.emit("and", live, self.b.invert(here)) for live, here in pairs]
        )
        args = [self._anywhere(predicate), *([] if mixed == FALSE else [mixed]), *self.all(rest)]
        return self.effect("barrier", args, [ORDER], op.attr)

    def _trap(self, op: Op) -> Sequence[Lanes]:
        """One trap, with the operands of the first lane that sets it off."""
        fires, details = self._enabled(op.args[0]), []
        for *others, value in map(self._of, op.args[1:]):
            for fired, own in reversed(list(zip(fires, others, strict=False))):
                value = self.b.emit("select", fired, own, value)
            details.append(value)
        self.effect("trap", [combine(self.b, "or", fires), *details], (), op.attr)
        return ()

    def _printf(self, op: Op) -> Sequence[Lanes]:
        rows = zip(self._enabled(op.args[0]), *map(self._of, op.args[1:]), strict=True)
        printed = [self.effect("printf", row, [I32, ORDER], op.attr) for row in rows]
        statuses, orders = zip(*printed, strict=True)
        return [statuses, [self.b.emit("join", *orders)]]

    def _access(self, op: Op) -> Sequence[Lanes]:
        enabled = self._enabled(op.args[0])
        rows = list(zip(*map(self._of, op.args[1:]), strict=True))
        found: list[Sequence[Value]] = []
        orders: list[Value] = []
        spans = list(find_spans(op, self._neighbours, self._packing.lanes, len(set(enabled)) == 1))
        if len(spans) > 1 and op in self._resumed and op.attr.route:
            # Only one unit keeps the order in which two work-items store to the same place.
            op = replace(op, attr=replace(op.attr, route="coherent"))
        for span in spans:
            whole = len(span.lanes) == self._packing.lanes
            flags = [enabled[lane] for lane in span.lanes]
            predicate = self._anywhere(op.args[0]) if whole else combine(self.b, "or", flags)
            *values, order = self._span(op, span, predicate, flags, [rows[k] for k in span.lanes])
            found += values
            orders += order
        columns: list[Lanes] = list(zip(*found, strict=True))
        for index, result in enumerate(op.results[:-1]):
            if result not in self._varying:
                columns[index] = columns[index][:1]
        return [*columns, [self.b.emit("join", *orders)]]

    def _span(
        self, op: Op, span: Span, predicate: Value, flags: Lanes, rows: Sequence[Lanes]
    ) -> list[Lanes]:
        """Each lane's results, then the order value. A row has a lane's other operands."""
        if len(set(rows)) > 1:
            emit = load_span if op.opcode == "load" else store_span
            return emit(self, op, span, predicate, flags, rows)
        buffers: tuple[Buffer, ...] = op.attr.buffers
        if is_private(op):
            buffers = (self._own_array(buffers[0], span.lanes[0]),)
        types, access = [result.type for result in op.results], replace(op.attr, buffers=buffers)
        *values, order = self.effect(op.opcode, [predicate, *rows[0]], types, access)
        return [*[values] * len(rows), [order]]

    def _loop(self, loop: Loop) -> Sequence[Lanes]:
        """Lanes that have left ride along switched off, until the last has."""
        outer, diverges = self._on, loop.again in self._varying
        inner = self._enabled(loop.predicate) if loop.predicate in self._lanes else outer
        predicate = self._anywhere(loop.predicate)
        draft = self.begin_loop(loop)
        draft.predicate = predicate
        carried = []
        for var, init in zip(loop.carried, loop.inits, strict=True):
            inits = self._of(init) if var in self._varying else [self[init]]
            carried.append([draft.carry(value) for value in inits])
            self._set(var, carried[-1])
        flags = [draft.carry(on, "on") for on in inner] if diverges else []
        self._on = flags or inner
        self.rewrite_body(loop.body)

        self.b.location = loop.location
        for variables, following in zip(carried, loop.nexts, strict=True):
            draft.nexts.update(zip(variables, self._of(following), strict=False))
        if diverges:
            draft.nexts.update(zip(flags, self._enabled(loop.again), strict=True))
        again = self._anywhere(loop.again)
        exits = [
            self._held(draft, flags, value) if result in self._varying else [self[value]]
            for result, value in zip(loop.results, loop.exits, strict=True)
        ]
        self._on = outer
        results = iter(self.end_loop(loop, draft, again, [v for lanes in exits for v in lanes]))
        return [[next(results) for _ in lanes] for lanes in exits]

    def _held(self, draft: LoopDraft, flags: Lanes, value: Value) -> Lanes:
        if not flags:
            return self._of(value)
        return [hold(draft, on, own) for on, own in zip(flags, self._of(value), strict=True)]
