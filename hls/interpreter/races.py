"""Finds data races in global and local memory.

Memory is cut into cells that no access splits. For each kind of access, a cell keeps the stamp of
the last one, and that of one by another work-item, of another group if there ever was one. Any
later access that races with one of that kind races with one of these two.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from enum import Enum
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from clweave.hls.interpreter.memory import Memory, Region, Span
from clweave.hls.interpreter.ordering import Ordering
from clweave.hls.interpreter.program import AccessStep, Program
from clweave.hls.interpreter.strands import Lanes
from clweave.hls.interpreter.waiting import only_reads
from clweave.hls.interpreter.work_items import WorkItems
from clweave.hls.ir.floats import Bits
from clweave.hls.ir.nodes import Fence, Op
from clweave.hls.ir.types import Space, mask

# From the top: when the access was made, by which group, and by which of its work-items.
# The place after a group's last work-item stands for its asynchronous copies. 0 is no stamp.
Stamps = NDArray[np.int64]


class _Kind(Enum):
    READ, WRITE, ATOMIC_READ, ATOMIC_WRITE = range(4)


_CONFLICTS = {
    _Kind.READ: (_Kind.WRITE, _Kind.ATOMIC_WRITE),
    _Kind.WRITE: (_Kind.WRITE, _Kind.ATOMIC_WRITE, _Kind.READ, _Kind.ATOMIC_READ),
    _Kind.ATOMIC_READ: (_Kind.WRITE,),
    _Kind.ATOMIC_WRITE: (_Kind.WRITE, _Kind.READ),
}


def element_bit(position: int) -> int:
    """The place of an element's bit in `changed`."""
    return min(position, 63)


class _History:
    """The two stamps of each cell and kind. The tables grow to hold what has been reached."""

    def __init__(self, most: int) -> None:
        self._most, self._size = most, 0
        self.last: dict[_Kind, Stamps] = defaultdict(self._blank)
        self.other: dict[_Kind, Stamps] = defaultdict(self._blank)

    def _blank(self) -> Stamps:
        return np.zeros(self._size, np.int64)

    def tables(self, kind: _Kind) -> list[Stamps]:
        return [tables[kind] for tables in (self.last, self.other) if kind in tables]

    def reach(self, cell: int) -> None:
        if cell >= self._size:
            self._size = min(8 * (cell + 1), self._most)
            for tables in (self.last, self.other):
                for kind, old in tables.items():
                    tables[kind] = self._blank()
                    tables[kind][: old.size] = old


class _Site:
    """An access to one buffer. `cells` are relative to its first, and `bits` their elements'."""

    def __init__(self, program: Program, step: AccessStep, span: Span, grain: int) -> None:
        self.step, self.span, self.grain = step, span, grain
        self.kind, self.is_copy = _kind(program, step), step.op.attr.asynchronous
        self.space = Fence.LOCAL if span.sharers else Fence.GLOBAL
        elements = np.repeat(np.arange(len(step.sizes)), [size // grain for size in step.sizes])
        # `v.xw` loads the elements between the two as well.
        used = [result in program.waiting.used for result in step.op.results]
        self.cells = np.flatnonzero(np.take(used, elements) if any(used) else elements >= 0)
        self.bits = np.array([element_bit(e) for e in elements[self.cells]], np.uint64)
        self.is_recorded = True

    def spread(self, flags: Bits) -> NDArray[np.bool_]:
        return (flags[:, None] >> self.bits & 1).ravel() != 0


def _kind(program: Program, step: AccessStep) -> _Kind:
    if step.op in program.waiting.signals:
        return _Kind.ATOMIC_READ if only_reads(step.op) else _Kind.ATOMIC_WRITE
    return _Kind.WRITE if step.writes else _Kind.READ


class Races:
    """`sites` has each step and buffer whose accesses must be given to `access`."""

    def __init__(self, program: Program, memory: Memory, items: WorkItems) -> None:
        self._program, self._items = program, items
        groups, waiting = math.prod(items.geometry.num_groups), program.waiting
        self._item_bits = items.group_size.bit_length()
        self._time_shift = self._item_bits + groups.bit_length()
        # What happened at each time, and when each group last passed a barrier with each flag.
        self._events: list[Any] = [None]
        self._passed = {flag: np.zeros(groups, np.int64) for flag in (*Fence, Fence.NONE)}
        self._awaited = {
            memory.spans[number].block
            for step in program.accesses
            for number in step.buffers
            if step.op in waiting.listeners
        }
        has_fence = any(step.op.opcode == "fence" for step in program.steps.values())
        self._ordering = Ordering(items.group_size) if self._awaited or has_fence else None
        self.sites: dict[tuple[AccessStep, int], _Site] = {}
        self._choose_sites(memory, groups)

    def _choose_sites(self, memory: Memory, groups: int) -> None:
        blocks: dict[int, list[tuple[AccessStep, int]]] = defaultdict(list)
        for step in self._program.accesses:
            for number in step.buffers:
                if memory.spans[number].buffer.space is not Space.PRIVATE:
                    blocks[memory.spans[number].block].append((step, number))
        for block, pairs in blocks.items():
            kinds = {_kind(self._program, step) for step, _ in pairs}
            grain = math.gcd(block, *(step.grain for step, _ in pairs))
            sharers = memory.spans[pairs[0][1]].sharers or groups * self._items.group_size
            is_shared = sharers > 1 or any(step.op.attr.asynchronous for step, _ in pairs)
            for step, number in pairs if is_shared else ():
                site = _Site(self._program, step, memory.spans[number], grain)
                site.is_recorded = not kinds.isdisjoint(_CONFLICTS[site.kind])
                if site.is_recorded or self._is_signal(site):
                    self.sites[step, number] = site

    def _is_signal(self, site: _Site) -> bool:
        return site.step.op in self._program.waiting.signals and site.span.block in self._awaited

    def _tick(self, event: object) -> int:
        self._events.append(event)
        return len(self._events) - 1

    def barrier(self, op: Op, groups: Lanes) -> None:
        time = self._tick(op)
        for flag in (*op.attr, Fence.NONE):
            self._passed[flag][groups] = time
        if self._ordering:
            self._ordering.barrier(groups.tolist(), time)

    def fence(self, op: Op, items: Lanes) -> None:
        if self._ordering:
            self._ordering.fence(items.tolist(), self._tick(op), op.attr)

    def access(
        self,
        site: _Site,
        region: Region,
        items: Lanes,
        indices: Lanes,
        changed: Bits | None = None,
        lost: Bits | None = None,
    ) -> None:
        """Accesses by ascending `items`, at `indices` into the region, that have just been made.

        Of a write, `changed` has a bit for each element that had another value before, and `lost`
        one for each that another of these accesses has given another value.
        """
        time = self._tick(site)
        if site.is_recorded:
            self._check(site, region, items, indices, time, changed, lost)
        if self._ordering and self._is_signal(site):
            waiting = self._program.waiting
            listens, is_fenced = (
                site.step.op in waiting.listeners,
                site.span.buffer in waiting.fenced,
            )
            flags = itertools.repeat(0) if changed is None else changed.tolist()
            for item, index, flag in zip(items.tolist(), indices.tolist(), flags, strict=False):
                group = item // self._items.group_size if site.span.sharers else None
                word = site.span.block, group, index
                if listens:
                    self._ordering.acquire(item, word, time)
                if flag:
                    self._ordering.release(item, word, time, is_fenced=is_fenced)

    def _check(
        self,
        site: _Site,
        region: Region,
        items: Lanes,
        indices: Lanes,
        time: int,
        changed: Bits | None,
        lost: Bits | None,
    ) -> None:
        size, cells = self._items.group_size, indices // site.grain
        if site.cells.size > 1 or site.cells[0]:
            cells, items = (cells[:, None] + site.cells).ravel(), items.repeat(site.cells.size)
        groups = items // size
        places = size if site.is_copy else items - groups * size
        stamps = groups << self._item_bits | places | time << self._time_shift
        region.history = history = region.history or _History(region.data.size // site.grain + 1)
        history.reach(int(cells.max()))
        for kind in _CONFLICTS[site.kind]:
            for table in history.tables(kind):
                earlier = table[cells]
                racing = self._concurrent(site, earlier, stamps)
                if racing.size and kind is site.kind and changed is not None:
                    racing = racing[site.spread(changed)[racing]]
                for i in racing:
                    if not self._is_ordered(site, int(earlier[i]), int(items[i]), time):
                        self._report(site, int(items[i]), int(cells[i]), int(earlier[i]))
        if site.kind is _Kind.WRITE and lost is not None and lost.any():
            first = site.spread(lost).argmax()
            last = np.flatnonzero((cells == cells[first]) & (items != items[first]))[-1]
            self._report(site, int(items[last]), int(cells[first]), int(stamps[first]))
        self._record(history, site.kind, cells, stamps)

    def _who(self, stamps: Any) -> Any:
        return stamps & mask(self._time_shift)

    def _group(self, stamps: Any) -> Any:
        return self._who(stamps) >> self._item_bits

    def _is_copy(self, stamps: Any) -> Any:
        return stamps & mask(self._item_bits) == self._items.group_size

    def _item(self, stamp: int) -> int:
        """Its first work-item stands in for the copies of a group."""
        size = self._items.group_size
        return self._group(stamp) * size + (stamp & mask(self._item_bits)) % size

    def _concurrent(self, site: _Site, earlier: Stamps, stamps: Stamps) -> Lanes:
        """The positions at which neither a barrier nor being one work-item orders the two."""
        others = earlier != 0
        if not site.is_copy:
            others &= self._who(earlier ^ stamps) != 0
        if not others.any():
            return np.empty(0, np.intp)
        groups = self._group(stamps)
        passed = self._passed[site.space][groups]
        if (copies := self._is_copy(earlier)).any():
            passed = np.where(copies, self._passed[Fence.COPIES][groups], passed)
        apart = (earlier >> self._time_shift > passed) | (self._group(earlier) != groups)
        return np.flatnonzero(others & apart)

    def _is_ordered(self, site: _Site, earlier: int, item: int, now: int) -> bool:
        then = earlier >> self._time_shift
        if self._is_copy(earlier) and self._passed[Fence.COPIES][self._group(earlier)] < then:
            return False
        ordering = self._ordering
        return bool(
            ordering and ordering.precedes(self._item(earlier), then, item, now, site.space)
        )

    def _record(self, history: _History, kind: _Kind, cells: Lanes, stamps: Stamps) -> None:
        """Where cells repeat, the last assignment stays. Reversed, that is the first lane's."""
        last = history.last[kind]
        before = last[cells]
        last[cells] = stamps
        latest = last[cells]
        for candidates in (before, stamps):
            differences = self._who(candidates ^ latest)
            chosen = np.flatnonzero((differences != 0) & (candidates != 0))[::-1]
            if chosen.size:
                other = history.other[kind]
                kept = other[cells[chosen]]
                is_foreign = (self._group(kept ^ latest[chosen]) != 0) & (kept != 0)
                chosen = chosen[~is_foreign | (differences[chosen] >> self._item_bits != 0)]
                other[cells[chosen]] = candidates[chosen]

    def _report(self, site: _Site, item: int, cell: int, earlier: int) -> NoReturn:
        items, then, group = self._items, earlier >> self._time_shift, self._group(earlier)

        def who(side: _Site, item: int) -> str:
            copy = f"an asynchronous copy of {items.name_group(item // items.group_size)}"
            return copy if side.is_copy else items.name(item)

        def what(side: _Site) -> str:
            verb = "reads" if only_reads(side.step.op) else side.step.verb
            element = side.span.elements.at(side.span.position(cell * side.grain))
            return f"{verb} {element}" + " atomically" * (side.step.op.opcode == "atomic")

        other, notes = self._events[then], []
        rival = who(other, self._item(earlier))
        if group != item // items.group_size:
            why = "in another work-group, which no barrier can order"
        elif other.is_copy:
            why = "and no wait_group_events lies between the two"
        elif (met := self._passed[Fence.NONE][group]) > then:
            flag = f"CLK_{site.space.name}_MEM_FENCE"
            why = f"and no barrier with {flag} lies between the two"
            notes.append((self._events[met].location, f"this barrier lacks {flag}"))
        else:
            why = "and no barrier lies between the two"
        raise items.fault(
            item,
            f"{who(site, item)} {what(site)} in a data race with {rival}",
            site.step.op.location,
            (other.step.op.location, f"{rival} {what(other)} here, {why}"),
            *notes,
        )
