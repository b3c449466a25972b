"""Keeps memory at an invariant address in a register across a loop, as in `c[i] += ...`.

It is read before the loop and written after it, and only where the loop itself would have. Loads
that may never run stay in the loop, since their address may not be valid, but wait for no store.
One run lifts accesses out of one level of nesting.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.predicates import implies
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.ir.nodes import FALSE, Access, Const, Kernel, Loop, Op, Value, Var, payload
from clweave.hls.passes.rewriter import Rewriter


@dataclass
class _Cell:
    """`sure`, if not None, is an invariant predicate under which all of `ops` lie, and under
    which one of them runs in every iteration."""

    ops: list[Op]
    sure: Value | None
    value: Value = FALSE
    dirty: Value = FALSE

    @property
    def stores(self) -> list[Op]:
        return [op for op in self.ops if writes(op)]

    @property
    def access(self) -> Access:
        return min((op.attr for op in self.ops), key=lambda access: access.align)


def promote_loop_cells(kernel: Kernel, may_alias: bool) -> Kernel:
    return _Promoter(kernel, may_alias).run()


class _Promoter(Rewriter):
    def __init__(self, kernel: Kernel, may_alias: bool) -> None:
        super().__init__(kernel)
        self._overlap = Overlap(kernel, may_alias)
        self._cells: dict[Op, _Cell] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop):
            return self._loop(op)
        if (cell := self._cells.get(op)) is None:
            return self.copy(op)
        if op.opcode == "load":
            kept = self.b.cast(cell.value, op.result.type)
            if cell.sure is None:
                return [self.b.emit("select", cell.dirty, kept, *self.copy(op))]
            return [kept]
        predicate, _, value = self.all(op.args)
        value = self.b.cast(value, cell.value.type)
        if op.args[0] == cell.sure:
            cell.value, cell.dirty = value, predicate
        else:
            cell.value = self.b.emit("select", predicate, value, cell.value)
            cell.dirty = self.b.emit("or", cell.dirty, predicate)
        return ()

    def _loop(self, loop: Loop) -> Sequence[Value]:
        cells = self._find_cells(loop)
        for cell in cells:
            self._cells.update(dict.fromkeys(cell.ops, cell))
            cell.value = self._preload(loop, cell)
        written = [cell for cell in cells if cell.stores]
        draft = self.open_loop(loop)
        carried: list[Var] = []
        for cell in written:
            carried += draft.carry(cell.value, cell.ops[0].attr.buffers[0].name), draft.carry(FALSE)
            cell.value, cell.dirty = carried[-2:]
        self.rewrite_body(loop.body)
        finals = [value for cell in written for value in (cell.value, cell.dirty)]
        draft.nexts.update(zip(carried, finals, strict=True))
        results = self.close_loop(loop, draft, finals)
        after = results[len(loop.results) :]
        for cell, value, dirty in zip(written, after[::2], after[1::2], strict=True):
            store = cell.stores[-1]
            self.b.location = store.location
            args = [self.b.emit("and", draft.predicate, dirty), self[store.args[1]], value]
            self.effect("store", args, (), cell.access)
        return results[: len(loop.results)]

    def _preload(self, loop: Loop, cell: _Cell) -> Value:
        first = cell.ops[0]
        type = payload(first)[0].type
        if cell.sure is None or len(cell.stores) == len(cell.ops):
            return Const(type, 0)
        self.b.location = first.location
        predicate = self.b.emit("and", self[loop.predicate], self[cell.sure])
        return self.effect("load", [predicate, self[first.args[1]]], [type], cell.access)[0]

    def _find_cells(self, loop: Loop) -> list[_Cell]:
        places: dict[Hashable, list[Op]] = {}
        for op in loop.body:
            if is_plain(op) and is_invariant(loop, op.args[1]):
                places.setdefault(self._overlap.place(op), []).append(op)
        overlap, shared, cells = self._overlap, synchronises(loop), []
        everything: dict[Hashable, list[Op]] = {}
        for op in accesses(loop.body):
            everything.setdefault(overlap.place(op), []).append(op)
        for ops in places.values():
            predicates = [op.args[0] for op in ops]
            candidates = (p for p in predicates if is_invariant(loop, p))
            sure = next((p for p in candidates if all(implies(q, p) for q in predicates)), None)
            cell = _Cell(ops, sure)
            own, written = set(ops), bool(cell.stores)
            if (sure is None and not written) or (shared and overlap.is_shared(ops[0])):
                continue
            near = (o for place in overlap.places_near(ops[0]) for o in everything.get(place, ()))
            others = (o for o in near if o not in own and (written or writes(o)))
            if not any(overlap.within(ops[0], other) for other in others):
                cells.append(cell)
        return cells
