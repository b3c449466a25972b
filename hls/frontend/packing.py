"""Views the bytes of some values as other values: for unions, `as_type` and memory."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from clweave.hls.frontend.c_types import Leaf
from clweave.hls.ir.builder import Builder, constant
from clweave.hls.ir.nodes import Const, Value
from clweave.hls.ir.types import BOOL, I8, Int, Type, mask


def stored_type(type: Type) -> Type:
    """A `bool` has one bit as a value, and a byte in memory."""
    return I8 if type == BOOL else type


def to_stored(builder: Builder, value: Value) -> Value:
    return builder.resize(value, 8) if value.type == BOOL else value


def from_stored(builder: Builder, value: Value, type: Type) -> Value:
    return builder.emit("ne", value, Const(I8, 0)) if type == BOOL else builder.cast(value, type)


def extract(
    builder: Builder, leaves: Sequence[Leaf], values: Sequence[Value], wanted: Sequence[Leaf]
) -> tuple[Value, ...]:
    """The `wanted` leaves of the bytes that `values` fill. Bytes between them read as 0."""
    if wanted is leaves:
        return tuple(values)
    return tuple(_overlay(builder, leaf, Const(leaf.type, 0), leaves, values) for leaf in wanted)


def insert(
    builder: Builder,
    leaves: Sequence[Leaf],
    values: Sequence[Value],
    new_leaves: Sequence[Leaf],
    new_values: Sequence[Value],
) -> dict[int, Value]:
    """The values that change, by index, when new ones are written over their bytes."""
    if new_leaves is leaves:
        return dict(enumerate(new_values))
    touched = sorted({index for leaf in new_leaves for index in _overlapping(leaves, leaf)})
    return {i: _overlay(builder, leaves[i], values[i], new_leaves, new_values) for i in touched}


def with_padding(leaves: Sequence[Leaf]) -> list[Leaf]:
    """The leaves as memory holds them, with aligned integers in the gaps between them."""
    cells: list[Leaf] = []
    for leaf in leaves:
        while cells and (start := cells[-1].end) < leaf.offset:
            size = next(n for n in (8, 4, 2, 1) if start % n == 0 and start + n <= leaf.offset)
            cells.append(Leaf(start, Int(8 * size)))
        cells.append(Leaf(leaf.offset, stored_type(leaf.type)))
    return cells


def _overlapping(leaves: Sequence[Leaf], leaf: Leaf) -> range:
    first = last = bisect_right(leaves, leaf.offset, key=lambda other: other.end)
    while last < len(leaves) and leaves[last].offset < leaf.end:
        last += 1
    return range(first, last)


def _overlay(
    builder: Builder, leaf: Leaf, old: Value, leaves: Sequence[Leaf], values: Sequence[Value]
) -> Value:
    """`old`, which lies at `leaf`, with the bytes that `values` cover replaced."""
    indices = _overlapping(leaves, leaf)
    if len(indices) == 1 and leaves[indices[0]] == leaf:
        return values[indices[0]]
    word = Int(stored_type(leaf.type).width)
    fresh: Value = Const(word, 0)
    kept = mask(word.width)
    for index in indices:
        source = to_stored(builder, values[index])
        bits = builder.cast(source, Int(source.type.width))
        distance = 8 * (leaves[index].offset - leaf.offset)
        down, up = max(-distance, 0), max(distance, 0)
        bits = builder.resize(builder.emit("lshr", bits, constant(bits.type, down)), word.width)
        fresh = builder.emit("or", fresh, builder.emit("shl", bits, constant(word, up)))
        kept &= ~(mask(source.type.width) >> down << up)
    if kept:
        rest = builder.emit("and", builder.cast(to_stored(builder, old), word), Const(word, kept))
        fresh = builder.emit("or", fresh, rest)
    return from_stored(builder, fresh, leaf.type)
