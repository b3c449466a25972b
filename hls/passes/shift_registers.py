"""Moves the long stretches of a shift register into RAM, as circular buffers.

A stretch is a run of an array's cells that are only ever shifted: each is written from the one
before, read only for the next, and perhaps first set to a constant. Its last cell stays a
register. The others become a ring, with one exchange for each shift. A single access keeps its
own order, so no iteration waits for an earlier one. An exchange cannot answer before it has the
new word, so a ring that feeds itself has a load and a store instead.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from clweave.hls.ir.nodes import (
    Access,
    ArrayHints,
    Const,
    Kernel,
    Loop,
    Op,
    Storage,
    Value,
    Var,
    payload,
    walk,
)
from clweave.hls.ir.types import I8, I32, I64, Int, Pointer, Space
from clweave.hls.network.queues import power_of_two
from clweave.hls.passes.pieces import concatenate, cut
from clweave.hls.passes.private_arrays import Cell, Layout, lay_out
from clweave.hls.passes.rewriter import Rewriter

# Shorter ones take less logic as registers than a RAM's port does.
LEAST_STRETCH = 32


class _Touch(NamedTuple):
    """An access to one cell. `value` is None if the access takes the cell along with others."""

    op: Op
    value: Value | None


@dataclass
class _Stretch:
    """`fills` are the stores that give all the cells the value `blank`, if there are any."""

    cells: list[Cell]
    first: _Touch
    last: Op
    fills: list[Op]
    blank: Const
    feeds_itself: bool


class _Ring:
    """The stretches of a vector's or struct's parts, which share a word."""

    def __init__(self, stretches: list[_Stretch]) -> None:
        self.stretches, self.lead = stretches, stretches[0]
        self.types = [stretch.cells[0].type for stretch in self.stretches]
        self.word = Int(power_of_two(sum(type.width for type in self.types)))
        self.depth = len(self.lead.cells) - 1
        array, size = self.lead.cells[0].storage, self.word.width // 8
        self.storage = Storage(
            array.name, Space.PRIVATE, self.depth * size, size, None, array.location
        )
        # Where the oldest word is, and whether the ring has gone round since it was filled.
        self.state = Storage(array.name, Space.PRIVATE, 8, 4, None, array.location)


def make_circular_buffers(kernel: Kernel) -> Kernel:
    layout = lay_out(kernel, despite_hints=True)
    if len(layout) < 2 * LEAST_STRETCH:
        return kernel
    finder = _Finder(kernel, layout)
    rings = list(_gather(finder.stretches()))
    return _Ringer(kernel, layout, rings, finder.position).run() if rings else kernel


class _Finder:
    def __init__(self, kernel: Kernel, layout: Layout) -> None:
        ops = list(walk(kernel.body))
        self.position = {op: index for index, op in enumerate(ops)}
        loops = [op for op in ops if isinstance(op, Loop)]
        self._loop = {op: loop for loop in loops for op in loop.body}
        self._uses: Counter[Value | None] = Counter(arg for op in ops for arg in op.args)
        self._uses.update(value for loop in loops for value in loop.yields)
        self._loads: dict[Cell, list[_Touch]] = defaultdict(list)
        self._stores: dict[Cell, list[_Touch]] = defaultdict(list)
        for op, elements in layout.items():
            for value, cells in zip(payload(op), elements, strict=True):
                whole = len(cells) == 1 and cells[0].type == value.type
                known = whole or value == Const(value.type, 0)
                for cell in cells:
                    part = value if whole else Const(cell.type, 0) if known else None
                    if op.opcode == "store":
                        self._stores[cell].append(_Touch(op, part))
                    elif self._uses[value]:
                        self._loads[cell].append(_Touch(op, part))
        # For each value that is not computed from its operands alone, where else it comes from.
        self._origins: dict[Value | None, list[Cell | Value]] = defaultdict(list)
        for cell, touches in self._loads.items():
            for result in (
                r for touch in touches for r in ([touch.value] if touch.value else touch.op.results)
            ):
                self._origins[result].append(cell)
        for loop in loops:
            for var, value in zip(
                (*loop.carried, *loop.results), (*loop.nexts, *loop.exits), strict=True
            ):
                self._origins[var].append(value)
        self._shifts = {cell: store for cell in list(self._stores) if (store := self._shift(cell))}

    def stretches(self) -> Iterator[_Stretch]:
        read_from = {self._loads[cell][0].value: cell for cell in self._shifts}
        following = {
            source: cell
            for cell, store in self._shifts.items()
            if (source := read_from.get(store.value)) and self._kind(source) == self._kind(cell)
        }
        continued = set(following.values())
        for head in (cell for cell in following if cell not in continued):
            cells = [head]
            while cells[-1] in following:
                cells.append(following[cells[-1]])
            if len(cells) >= LEAST_STRETCH and (stretch := self._check(cells)):
                yield stretch

    def _when(self, op: Op) -> Hashable:
        return self._loop.get(op), op.args[0]

    def _shift(self, cell: Cell) -> _Touch | None:
        """The store that refills a cell after its one use, if it has at most a fill besides."""
        loads, stores = self._loads[cell], self._stores[cell]
        if len(loads) != 1 or self._uses[loads[0].value] != 1 or loads[0].op not in self._loop:
            return None
        load = loads[0].op
        shifts = [store for store in stores if self._when(store.op) == self._when(load)]
        if len(shifts) != 1 or len(stores) > 2 or shifts[0].value is None:
            return None
        fills_constant = all(s is shifts[0] or isinstance(s.value, Const) for s in stores)
        read_first = self.position[load] < self.position[shifts[0].op]
        return shifts[0] if fills_constant and read_first else None

    def _fill(self, cell: Cell) -> _Touch | None:
        return next((s for s in self._stores[cell] if s is not self._shifts[cell]), None)

    def _kind(self, cell: Cell) -> Hashable:
        """Equal for cells that are shifted together and filled together."""
        fill = self._fill(cell)
        return (
            cell.storage,
            self._when(self._shifts[cell].op),
            fill and (self._when(fill.op), fill.value),
        )

    def _check(self, cells: list[Cell]) -> _Stretch | None:
        """A fill must lie wholly before or after the shift."""
        fills = [fill for cell in cells if (fill := self._fill(cell))]
        steps = [self.position[t.op] for c in cells for t in (self._loads[c][0], self._shifts[c])]
        filled = [self.position[fill.op] for fill in fills]
        if fills and min(filled) < max(steps) and max(filled) > min(steps):
            return None
        # What was never written reads as zero, as it does from registers.
        blank = fills[0].value if fills else Const(cells[0].type, 0)
        assert isinstance(blank, Const)
        first, last = self._shifts[cells[0]], self._shifts[cells[-1]].op
        return _Stretch(
            cells, first, last, [fill.op for fill in fills], blank, self._feeds(cells[-1], cells[0])
        )

    def _feeds(self, source: Cell, sink: Cell) -> bool:
        """Whether what is stored in `sink` can depend on what was in `source`."""
        seen: set[Cell | Value] = set()
        pending: list[Cell | Value] = [sink]
        while pending and source not in seen:
            if (item := pending.pop()) in seen:
                continue
            seen.add(item)
            if isinstance(item, Cell):
                pending += (touch.value or touch.op.args[2] for touch in self._stores[item])
            elif isinstance(item, Var):
                pending += [*self._origins[item], *(item.op.args if item.op else ())]
        return source in seen


def _gather(stretches: Iterator[_Stretch]) -> Iterator[_Ring]:
    alike: dict[Hashable, list[_Stretch]] = defaultdict(list)
    for s in stretches:
        alike[s.first.op, s.last, len(s.cells), *s.fills[-1:]].append(s)
    for group in alike.values():
        while group:
            count = 1
            while (
                count < len(group) and sum(s.cells[0].type.width for s in group[: count + 1]) <= 64
            ):
                count += 1
            yield _Ring(group[:count])
            group = group[count:]


class _Ringer(Rewriter):
    def __init__(
        self, kernel: Kernel, layout: Layout, rings: list[_Ring], position: dict[Op, int]
    ) -> None:
        super().__init__(kernel)
        self._layout = layout
        self._gone = {cell for ring in rings for s in ring.stretches for cell in s.cells[:-1]}
        # What is left of each array is to be registers, whatever the array asked for.
        arrays = {ring.lead.cells[0].storage for ring in rings}
        self._rest = {array: replace(array, hints=ArrayHints()) for array in arrays}
        self._turns: dict[Op, list[_Ring]] = defaultdict(list)
        self._resets: dict[Op, list[_Ring]] = defaultdict(list)
        for ring in rings:
            lead = ring.lead
            self._turns[max(lead.first.op, lead.last, key=position.__getitem__)].append(ring)
            if lead.fills:
                self._resets[lead.fills[-1]].append(ring)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode == "address" and op.attr in self._rest:
            return [self._address(self._rest[op.attr], 0)]
        results: Sequence[Value]
        if op in self._layout and self._gone.issuperset(c for e in self._layout[op] for c in e):
            results = [Const(result.type, 0) for result in op.results]
        else:
            results = self.copy(op)
        for ring in self._turns.get(op, ()):
            self._turn(ring, self[op.args[0]])
        for ring in self._resets.get(op, ()):
            self._store(self[op.args[0]], ring.state, 0, Const(I32, 0), Const(I8, 0))
        return results

    def _turn(self, ring: _Ring, predicate: Value) -> None:
        b, size = self.b, ring.word.width // 8
        at, full = b.load(predicate, self._address(ring.state, 0), [I32, I8], Access(1))
        entering = [self[s.first.value] for s in ring.stretches if s.first.value]
        # The mask tells later passes how few bits the position has.
        index = b.emit("and", at, Const(I32, power_of_two(ring.depth) - 1))
        place = b.emit("mul", b.resize(index, 64), Const(I64, size))
        args = [predicate, b.emit("offset", self._address(ring.storage, 0), place)]
        word = concatenate(b, entering, ring.word)
        if any(stretch.feeds_itself for stretch in ring.stretches):
            (old,) = self.effect("load", args, [ring.word], Access(size))
            self.effect("store", [*args, word], (), Access(size))
        else:
            (old,) = self.effect("atomic", [*args, word], [ring.word], Access(size, atomic="xchg"))

        is_full = b.resize(full, 1)
        for stretch, leaving in zip(ring.stretches, cut(b, old, ring.types), strict=True):
            cell = stretch.cells[-1]
            value = b.emit("select", is_full, leaving, stretch.blank)
            self._store(predicate, self._rest[cell.storage], cell.offset, value)
        wraps = b.emit("eq", index, Const(I32, ring.depth - 1))
        following = b.emit("select", wraps, Const(I32, 0), b.emit("add", index, Const(I32, 1)))
        self._store(predicate, ring.state, 0, following, b.resize(b.emit("or", is_full, wraps), 8))

    def _address(self, storage: Storage, offset: int) -> Value:
        base = self.b.source("address", Pointer(Space.PRIVATE), storage, storage.name)
        return self.b.emit("offset", base, Const(I64, offset))

    def _store(self, predicate: Value, storage: Storage, offset: int, *values: Value) -> None:
        self.effect("store", [predicate, self._address(storage, offset), *values], (), Access(1))
