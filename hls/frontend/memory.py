"""Pointer arithmetic, loads and stores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clweave.hls.frontend import packing
from clweave.hls.frontend.c_types import Leaf, Operand, Scalar
from clweave.hls.frontend.context import Context
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Access, Const, Storage, Value, producer
from clweave.hls.ir.types import I64, Pointer

MAX_ACCESS_BYTES = 128


def address_of(cx: Context, storage: Storage) -> Value:
    return cx.builder.source("address", Pointer(storage.space), storage, storage.name)


def in_own_space(pointer: Value) -> Value:
    """A pointer without its casts to other spaces, such as the generic one."""
    while (cast := producer(pointer, "bitcast")) and isinstance(cast.args[0].type, Pointer):
        pointer = cast.args[0]
    return pointer


def move(cx: Context, pointer: Value, distance: Value | int) -> Value:
    """The pointer that lies a number of bytes further."""
    if isinstance(distance, int):
        distance = constant(I64, distance)
    moved = cx.builder.emit("offset", in_own_space(pointer), distance)
    return cx.builder.cast(moved, pointer.type)


def advance(cx: Context, pointer: Value, index: Operand, stride: int) -> Value:
    """The pointer `index` strides further."""
    assert isinstance(index.type, Scalar)
    count = cx.builder.resize(index.value, 64, signed=index.type.signed)
    return move(cx, pointer, cx.builder.emit("mul", count, constant(I64, stride)))


def alignment_at(align: int, offset: int) -> int:
    """The alignment that is left `offset` bytes after an aligned address."""
    return min(align, offset & -offset) if offset else align


def place_in_table(pointer: Value) -> tuple[bytes, int] | None:
    """The contents of a constant table and an offset, if `pointer` is known to be just there."""
    offset = 0
    while op := producer(pointer, "offset", "bitcast"):
        if op.opcode == "offset":
            if not isinstance(op.args[1], Const):
                return None
            offset += op.args[1].signed
        pointer = op.args[0]
    source = producer(pointer, "address")
    return (source.attr.contents, offset) if source and source.attr.contents else None


def read(cx: Context, pointer: Value, leaves: Sequence[Leaf], access: Access) -> list[Value] | None:
    """The leaves at `pointer`, or None on an unreachable path unless they are constants."""
    cells = packing.with_padding(leaves)
    values = _constants_at(pointer, cells)
    if values is None:
        if not cx.reachable:
            return None
        values = []
        for address, part, attr in _accesses(cx, pointer, cells, access):
            values += cx.builder.load(cx.paths.predicate, address, [c.type for c in part], attr)
    return list(packing.extract(cx.builder, cells, values, leaves))


def write(
    cx: Context,
    pointer: Value,
    leaves: Sequence[Leaf],
    values: Sequence[Value],
    access: Access,
    is_union: bool = False,
) -> None:
    """Store the leaves at `pointer`, and zeros in the padding between them."""
    if not cx.reachable:
        return
    cells, members = packing.with_padding(leaves), {leaf.offset for leaf in leaves}
    for address, part, attr in _accesses(cx, pointer, cells, access):
        elements = packing.extract(cx.builder, leaves, values, part)
        # The part of the object that has a value may be in another store, or smaller than a leaf.
        loose = is_union or len(part) < len(cells)
        padding = tuple(i for i, cell in enumerate(part) if loose or cell.offset not in members)
        cx.builder.store(cx.paths.predicate, address, elements, replace(attr, padding=padding))


def _accesses(
    cx: Context, pointer: Value, cells: Sequence[Leaf], access: Access
) -> Iterator[tuple[Value, list[Leaf], Access]]:
    """Cut consecutive cells into accesses that are not too wide."""
    parts: list[list[Leaf]] = []
    for cell in cells:
        if not parts or cell.end - parts[-1][0].offset > MAX_ACCESS_BYTES:
            parts.append([])
        parts[-1].append(cell)
    asynchronous = cx.builtin_name.startswith("async_work_group_")
    for part in parts:
        start = part[0].offset
        attr = Access(alignment_at(access.align, start), access.volatile, asynchronous=asynchronous)
        yield move(cx, in_own_space(pointer), start), part, attr


def _constants_at(pointer: Value, cells: Sequence[Leaf]) -> list[Value] | None:
    contents, start = place_in_table(pointer) or (b"", 0)
    if not cells or not 0 <= start <= len(contents) - cells[-1].end:
        return None
    return [
        Const(c.type, int.from_bytes(contents[start + c.offset : start + c.end], "little"))
        for c in cells
    ]
