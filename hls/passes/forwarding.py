"""Within straight code, reuses what was loaded or stored, and joins stores to one place.

A store is held back until something may need it, so most reads after writes never reach memory.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from clweave.hls.analysis.overlap import Overlap, Place, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.places import PlaceMap
from clweave.hls.analysis.predicates import disjoint, implies
from clweave.hls.ir.nodes import FALSE, TRUE, Kernel, Loop, Op, Value
from clweave.hls.ir.operations import EFFECTS
from clweave.hls.ir.types import Space
from clweave.hls.passes.rewriter import Rewriter


@dataclass(frozen=True)
class _Cell:
    """Memory at the place of `op` holds `value` where `valid`.

    Where `pending`, it does so only once `stored` has been written, at a multiple of `align`.
    """

    op: Op
    value: Value
    valid: Value
    stored: Value
    pending: Value = FALSE
    align: int = 1


def forward_memory(kernel: Kernel, may_alias: bool) -> Kernel:
    return _Forwarder(kernel, may_alias).run()


class _Forwarder(Rewriter):
    def __init__(self, kernel: Kernel, may_alias: bool) -> None:
        super().__init__(kernel)
        self._overlap = Overlap(kernel, may_alias)
        self._cells: PlaceMap[_Cell] = PlaceMap(self._overlap)
        # What is known to hold in the current body.
        self._context: Value = TRUE

    def rewrite_body(self, body: Sequence[Op]) -> None:
        super().rewrite_body(body)
        for place in self._cells:
            self._flush(place)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if is_plain(op):
            return self._load(op) if op.opcode == "load" else self._store(op)
        if op.opcode not in EFFECTS and not isinstance(op, Loop):
            return self.copy(op)
        predicate = self[op.args[0]]
        if synchronises(op):
            self._share()
        for access in accesses([op]):
            self._make_way(access, predicate)
        if not isinstance(op, Loop):
            return self.copy(op)
        outer = self._cells, self._context
        settled = ((k, replace(cell, pending=FALSE)) for k, cell in self._cells.items())
        self._cells = PlaceMap(self._overlap, settled)
        self._context = self.b.emit("and", self._context, predicate)
        results = self.copy(op)
        self._cells, self._context = outer
        return results

    def _load(self, op: Op) -> Sequence[Value]:
        predicate, place, b = self[op.args[0]], self._overlap.place(op), self.b
        cell = self._cells.get(place)
        if cell and implies(b.emit("and", self._context, predicate), cell.valid):
            return [b.cast(cell.value, op.result.type)]
        self._make_way(op, predicate, but=place)
        (value,) = self.copy(op)
        if cell and cell.pending != FALSE:
            value = b.emit("select", cell.pending, b.cast(cell.stored, value.type), value)
            valid = b.emit("or", cell.pending, predicate)
            self._cells[place] = replace(cell, value=value, valid=valid)
        else:
            self._cells[place] = _Cell(op, value, predicate, value)
        return [value]

    def _store(self, op: Op) -> Sequence[Value]:
        predicate, _, new = self.all(op.args)
        place, b = self._overlap.place(op), self.b
        self._make_way(op, predicate, but=place)
        old = self._cells.get(place) or _Cell(op, new, FALSE, new)

        def overlay(value: Value, holds: Value) -> tuple[Value, Value]:
            if implies(holds, predicate):
                return new, predicate
            chosen = b.emit("select", predicate, new, b.cast(value, new.type))
            return chosen, b.emit("or", holds, predicate)

        value, valid = overlay(old.value, old.valid)
        # Each store vouches for the alignment only where it runs itself.
        align = op.attr.align if old.pending == FALSE else min(op.attr.align, old.align)
        self._cells[place] = _Cell(op, value, valid, *overlay(old.stored, old.pending), align)
        return ()

    def _make_way(self, access: Op, predicate: Value, but: Hashable = None) -> None:
        """Write out what `access` may see or overwrite, and forget what it may change."""
        for place in self._cells.near(access):
            cell = self._cells[place]
            if place == but or (cell.pending == FALSE and not writes(access)):
                continue
            if self._overlap.within(cell.op, access) and not disjoint(cell.valid, predicate):
                self._flush(place)
                if writes(access):
                    del self._cells[place]

    def _share(self) -> None:
        for place, cell in list(self._cells.items()):
            if cell.op.attr.buffers[0].space is not Space.PRIVATE:
                self._flush(place)
            if self._overlap.is_shared(cell.op):
                del self._cells[place]

    def _flush(self, place: Place) -> None:
        cell = self._cells[place]
        if cell.pending != FALSE:
            here, self.b.location = self.b.location, cell.op.location
            args = [cell.pending, self[cell.op.args[1]], cell.stored]
            self.effect("store", args, (), replace(cell.op.attr, align=cell.align))
            self.b.location = here
            self._cells[place] = replace(cell, pending=FALSE)
