"""Joins the accesses of lanes whose addresses lie a constant apart into one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clweave.hls.analysis.lanes import Neighbours
from clweave.hls.ir.builder import Builder, constant
from clweave.hls.ir.layout import capacity, is_on_chip, is_private
from clweave.hls.ir.nodes import FALSE, TRUE, Access, Const, Op, Value, access_size, payload
from clweave.hls.ir.types import ORDER, Int
from clweave.hls.limits import POINTER_ALIGNMENT
from clweave.hls.network.ports import MAX_PARTS, MAX_PORT_BYTES
from clweave.hls.network.ram import MAX_ACCESS
from clweave.hls.passes.pieces import concatenate, cut
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.passes.trees import combine, mask_of

# A scattered access with gaps that is wider than this would slow down the hits of a cache.
_WIDEST_SPARSE = 32


@dataclass(frozen=True)
class Span:
    """One access for `lanes`, each of which has `size` bytes, `step` after the one before."""

    lanes: range
    step: int
    size: int
    align: int

    @property
    def extent(self) -> int:
        return abs(self.step) * (len(self.lanes) - 1) + self.size

    @property
    def part(self) -> int:
        """The most bytes that are always enabled together."""
        return math.gcd(self.step, self.size)

    @property
    def offsets(self) -> list[int]:
        """Where in the access each lane's bytes start."""
        lowest = min(self.step * (len(self.lanes) - 1), 0)
        return [self.step * index - lowest for index in range(len(self.lanes))]


def find_spans(op: Op, neighbours: Neighbours, count: int, together: bool) -> Iterator[Span]:
    """The accesses that stand for all lanes of `op`. `together` says that they have one enable."""
    apart = op.opcode == "atomic" or is_private(op)
    # A mask of its own lets an access be shared, but not widened.
    apart |= op.attr.parts > 1 and not neighbours.varying.isdisjoint(op.args[1:])
    step = None if apart else neighbours.step(op.args[1])

    def divide(lanes: range) -> Iterator[Span]:
        span = Span(lanes, step or 0, access_size(op), op.attr.align)
        if len(lanes) == 1:
            yield span
            return
        lowest = min(span.step * lanes[0], span.step * lanes[-1])
        proven = 1 << neighbours.zeros(op.args[1], lowest)
        align = math.gcd(max(math.gcd(span.align, span.step), proven), POINTER_ALIGNMENT)
        if step is not None and _fits(op, span := replace(span, align=align), together):
            yield span
        else:
            yield from divide(lanes[: len(lanes) // 2])
            yield from divide(lanes[len(lanes) // 2 :])

    return divide(range(count))


def _fits(op: Op, span: Span, together: bool) -> bool:
    if span.step == 0:
        return True
    gaps = abs(span.step) > span.size
    if is_on_chip(buffer := op.attr.buffers[0]):
        # A RAM serves aligned words, and has no mask. Stores get a bank each instead.
        word = span.extent.bit_count() == 1 and span.extent <= span.align
        unmasked = op.opcode == "load" or (together and not gaps)
        return word and unmasked and span.extent <= min(MAX_ACCESS, capacity(buffer))
    widest = _WIDEST_SPARSE if gaps and op.attr.route != "sequential" else MAX_PORT_BYTES
    return span.extent <= widest and span.extent // span.part <= MAX_PARTS


def load_span(
    into: Rewriter,
    op: Op,
    span: Span,
    predicate: Value,
    flags: Sequence[Value],
    rows: Sequence[Sequence[Value]],
) -> list[Sequence[Value]]:
    """Each lane's results, then the order value. A row has a lane's other operands."""
    grain = _grain(op, span)
    args, access = _head(into.b, op, span, predicate, flags, rows)
    types = [Int(8 * grain)] * (span.extent // grain)
    *pieces, order = into.effect("load", [*args, rows[0][-1]], [*types, ORDER], access)
    found: list[Sequence[Value]] = []
    for offset in span.offsets:
        remaining = iter(pieces[offset // grain :])
        found.append(
            [
                concatenate(into.b, [next(remaining) for _ in range(_count(v, grain))], v.type)
                for v in payload(op)
            ]
        )
    return [*found, [order]]


def store_span(
    into: Rewriter,
    op: Op,
    span: Span,
    predicate: Value,
    flags: Sequence[Value],
    rows: Sequence[Sequence[Value]],
) -> list[Sequence[Value]]:
    """Like `load_span`. Where enabled lanes overlap, the last one's bytes are stored."""
    b, grain = into.b, _grain(op, span)
    piece = Int(8 * grain)
    data: dict[int, Value] = {}
    for offset, flag, row in zip(span.offsets, flags, rows, strict=True):
        pieces = (p for value in row[1:-1] for p in cut(b, value, [piece] * _count(value, grain)))
        for index, value in enumerate(pieces, start=offset // grain):
            data[index] = b.emit("select", flag, value, data.get(index, value))
    args, access = _head(b, op, span, predicate, flags, rows)
    args += (data.get(index, Const(piece, 0)) for index in range(span.extent // grain))
    return [*([] for _ in rows), into.effect("store", [*args, rows[0][-1]], [ORDER], access)]


def _grain(op: Op, span: Span) -> int:
    return math.gcd(span.step, *(value.type.width // 8 for value in payload(op)))


def _count(value: Value, grain: int) -> int:
    return value.type.width // 8 // grain


def _head(
    b: Builder,
    op: Op,
    span: Span,
    predicate: Value,
    flags: Sequence[Value],
    rows: Sequence[Sequence[Value]],
) -> tuple[list[Value], Access]:
    """The operands before the data, and the attribute."""
    first = rows[0][0]
    args = [predicate, b.emit("add", first, constant(first.type, -span.offsets[0]))]
    access = replace(op.attr, align=span.align)
    if span.step == 0 or is_on_chip(access.buffers[0]):
        return args, access
    users: list[list[Value]] = [[] for _ in range(span.extent // span.part)]
    for offset, flag in zip(span.offsets, flags, strict=True):
        for part in users[offset // span.part : (offset + span.size) // span.part]:
            part.append(TRUE if len(set(flags)) == 1 else flag)
    bits = [combine(b, "or", part or [FALSE]) for part in users]
    if set(bits) == {TRUE}:
        return args, access
    return [*args, mask_of(b, bits)], replace(access, parts=len(bits))
