"""Keeps a private variable in registers if every access to it is at a constant offset."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.analysis.predicates import implies
from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.ir.nodes import (
    Const,
    Kernel,
    Loop,
    Op,
    Storage,
    Value,
    payload,
    producer,
    walk,
)
from clweave.hls.ir.types import Int, Space, Type
from clweave.hls.passes.pieces import concatenate, cut
from clweave.hls.passes.rewriter import Rewriter


class Cell(NamedTuple):
    """Bytes of a variable that are always read and written together."""

    storage: Storage
    offset: int
    type: Type


# The cells of each element of an access.
Layout = dict[Op, list[list[Cell]]]


def promote_private_arrays(kernel: Kernel) -> Kernel:
    layout = lay_out(kernel)
    return _Promoter(kernel, layout).run() if layout else kernel


def constant_offset(pointer: Value) -> int | None:
    offset = 0
    while step := producer(pointer, "offset", "bitcast"):
        if step.opcode == "offset":
            if not isinstance(step.args[1], Const):
                return None
            offset += step.args[1].signed
        pointer = step.args[0]
    return offset if producer(pointer, "address") else None


def lay_out(kernel: Kernel, *, despite_hints: bool = False) -> Layout:
    """The cells behind each access to a variable that can be in registers."""
    if not any(op.opcode == "address" and op.attr.space is Space.PRIVATE for op in kernel.body):
        return {}
    users: dict[Storage, list[Op]] = defaultdict(list)
    for op, buffers in find_buffers(kernel).items():
        for buffer in buffers:
            if isinstance(buffer, Storage) and buffer.space is Space.PRIVATE:
                users[buffer].append(op)
    layout: Layout = {}
    for storage, ops in users.items():
        if storage.hints.in_registers is False and not despite_hints:
            continue
        starts = {op: at for op in ops if (at := constant_offset(op.args[1])) is not None}
        if len(starts) == len(ops) and all(op.opcode != "atomic" for op in ops):
            layout |= _lay_out_cells(storage, starts)
    return layout


def _lay_out_cells(storage: Storage, starts: dict[Op, int]) -> Layout:
    edges: dict[Op, list[int]] = {}
    types: dict[tuple[int, int], Type] = {}
    for op, start in starts.items():
        sizes = (value.type.width // 8 for value in payload(op))
        edges[op] = list(itertools.accumulate(sizes, initial=start))
        for span, value in zip(itertools.pairwise(edges[op]), payload(op), strict=True):
            types.setdefault(span, value.type)
    cuts = set().union(*edges.values())

    def cells(start: int, stop: int) -> list[Cell]:
        spans = itertools.pairwise(at for at in range(start, stop + 1) if at in cuts)
        return [Cell(storage, a, types.get((a, b), Int(8 * (b - a)))) for a, b in spans]

    return {op: [cells(*span) for span in itertools.pairwise(edges[op])] for op in starts}


class _Promoter(Rewriter):
    def __init__(self, kernel: Kernel, layout: Layout) -> None:
        super().__init__(kernel)
        self._layout = layout
        self._contents: dict[Cell, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop):
            return self._loop(op)
        if op not in self._layout:
            return self.copy(op)
        predicate, elements = self[op.args[0]], zip(payload(op), self._layout[op], strict=True)
        if op.opcode == "load":
            return [
                concatenate(self.b, [self._read(cell, predicate) for cell in cells], var.type)
                for var, cells in elements
            ]
        for value, cells in elements:
            pieces = cut(self.b, self[value], [cell.type for cell in cells])
            for cell, piece in zip(cells, pieces, strict=True):
                self._write(cell, predicate, piece)
        return ()

    def _current(self, cell: Cell) -> Value:
        if cell in self._contents:
            return self._contents[cell]
        initial = (cell.storage.contents or b"")[cell.offset : cell.offset + cell.type.width // 8]
        return Const(cell.type, int.from_bytes(initial, "little"))

    def _read(self, cell: Cell, predicate: Value) -> Value:
        value = self._current(cell)
        while (choice := producer(value, "select")) and implies(predicate, choice.args[0]):
            value = choice.args[1]
        return value

    def _write(self, cell: Cell, predicate: Value, value: Value) -> None:
        self._contents[cell] = self.b.emit("select", predicate, value, self._current(cell))

    def _loop(self, loop: Loop) -> Sequence[Value]:
        stores = (op for op in walk(loop.body) if op.opcode == "store" and op in self._layout)
        cells = dict.fromkeys(c for op in stores for element in self._layout[op] for c in element)
        before = dict(self._contents)
        inits = [self._read(cell, self[loop.predicate]) for cell in cells]
        draft = self.open_loop(loop)
        carried = [draft.carry(v, cell.storage.name) for cell, v in zip(cells, inits, strict=True)]
        self._contents.update(zip(cells, carried, strict=True))
        self.rewrite_body(loop.body)
        for cell, var in zip(cells, carried, strict=True):
            draft.nexts[var] = self._read(cell, self[loop.again])
        results = self.close_loop(loop, draft, [self._contents[cell] for cell in cells])
        self._contents = before
        for cell, value in zip(cells, results[len(loop.results) :], strict=True):
            self._write(cell, draft.predicate, value)
        return results[: len(loop.results)]
