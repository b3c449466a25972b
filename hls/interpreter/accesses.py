"""Makes loads, stores and atomic accesses for many lanes, and shows them to the checks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NoReturn

import numpy as np

from clweave.hls.interpreter import uninitialised
from clweave.hls.interpreter.memory import Span, words
from clweave.hls.interpreter.program import AccessStep, ShuffleStep
from clweave.hls.interpreter.races import element_bit
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.strands import Frame, Lanes, Taint, pick
from clweave.hls.ir.floats import Bits
from clweave.hls.ir.nodes import AtomicKind, Storage
from clweave.hls.ir.types import Space, mask, to_signed

_ATOMICS: dict[AtomicKind, Callable[..., int]] = {
    "add": lambda width, old, x: old + x,
    "sub": lambda width, old, x: old - x,
    "xchg": lambda width, old, x: x,
    "cmpxchg": lambda width, old, x, expected: x if old == expected else old,
    "smin": lambda width, old, x: min(to_signed(old, width), to_signed(x, width)),
    "smax": lambda width, old, x: max(to_signed(old, width), to_signed(x, width)),
    "umin": lambda width, old, x: min(old, x),
    "umax": lambda width, old, x: max(old, x),
    "and": lambda width, old, x: old & x,
    "or": lambda width, old, x: old | x,
    "xor": lambda width, old, x: old ^ x,
}


def access(batch: Batch, step: AccessStep, frame: Frame, positions: Lanes) -> None:
    unsure = frame.taints.get(step.args[1])
    if unsure and not _reads_table(batch, step):
        uninitialised.require(batch, step, frame, step.args[1], positions, "is an address here")
    frame.values.update((slot, frame.blank()) for slot in step.results)
    for buffer, own in _by_buffer(batch, step, frame, positions):
        transfer = _Transfer(batch, step, frame, own, buffer)
        getattr(transfer, step.op.opcode)()
    for slot, size in zip(step.results, step.sizes, strict=False) if unsure else ():
        assert unsure is not None
        frame.taints[slot] = Taint(np.uint64(mask(8 * size)) * (unsure.bits != 0), unsure.origin)


def shuffle(batch: Batch, step: ShuffleStep, frame: Frame, positions: Lanes) -> None:
    moves = step.shuffle
    move_elements(batch, step, frame.lanes[positions])
    frame.values.update(zip(step.results, np.array(moves.results, "u8")[:, None], strict=True))


def move_elements(batch: Batch, step: ShuffleStep, lanes: Lanes | int) -> None:
    moves = step.shuffle
    arrays = batch.regions[step.buffer].copies(moves.storage.size)
    for array in arrays:
        # One lane's row is a view, and those of several are a copy.
        rows = array[lanes].T
        moved = rows[moves.sources]
        if array is arrays[0] and moved.tobytes() != rows[moves.targets].tobytes():
            batch.run.memory.changes += 1
        rows[moves.targets] = moved
        if rows.ndim > 1:
            array[lanes] = rows.T


def _reads_table(batch: Batch, step: AccessStep) -> bool:
    """A built-in that looks a number up computes with it, and makes no use of it yet."""
    buffers = (batch.run.program.buffers[number] for number in step.buffers)
    return {isinstance(b, Storage) and b.space is Space.CONSTANT for b in buffers} == {True}


def _by_buffer(
    batch: Batch, step: AccessStep, frame: Frame, positions: Lanes
) -> Iterator[tuple[int, Lanes]]:
    """The lanes whose pointer came from each buffer, or failing that lies nearest to it."""
    if len(step.buffers) == 1:
        yield step.buffers[0], positions
        return
    addresses, roots = (pick(frame.values[slot], positions) for slot in step.args[1:3])
    if not step.buffers:
        _report_stray(batch, step, frame.lanes[positions[0]], int(addresses[0]))
    distances = []
    for number in step.buffers:
        span = batch.run.memory.spans[number]
        offsets = (addresses - np.uint64(span.base)).view(np.int64)
        distance = np.maximum(np.maximum(~offsets + 1, offsets - span.size + sum(step.sizes)), 0)
        distances.append(np.where(roots == number + 1, -1, distance))
    nearest = np.argmin(distances, axis=0)
    for choice in np.flatnonzero(np.bincount(nearest)):
        yield step.buffers[choice], positions[nearest == choice]


def _report_stray(batch: Batch, step: AccessStep, lane: int, address: int) -> NoReturn:
    how = "through a null pointer" if address < 1 << 16 else "which is in no buffer"
    raise batch.fault(lane, f"{step.verb} address {address:#x}, {how}", step.op.location)


class _Transfer:
    """The accesses of some lanes to one buffer. `indices` are where they start in its region."""

    def __init__(
        self, batch: Batch, step: AccessStep, frame: Frame, positions: Lanes, buffer: int
    ) -> None:
        self._batch, self._step, self._frame, self._positions = batch, step, frame, positions
        self._buffer, self._region = buffer, batch.regions[buffer]
        self._span = span = batch.run.memory.spans[buffer]
        self._lanes = pick(frame.lanes, positions)
        self._addresses = self._operand(1)
        offsets = self._addresses - np.uint64(span.base)
        if int(offsets.max()) + sum(step.sizes) > span.size:
            self._report_bounds(span, offsets)
        self._offsets = offsets.view(np.int64)
        if step.align > 1 and np.bitwise_or.reduce(self._addresses) & step.align - 1:
            first = (self._addresses & step.align - 1 != 0).argmax()
            place = span.elements.at(int(offsets[first]), exactly=True)
            self._fail(
                first, f"{place}, misaligned: its type needs a multiple of {step.align} bytes"
            )
        if step.writes and not self._region.data.flags.writeable:
            self._fail(0, f"{span.elements.at(int(offsets[0]))}, but the buffer is read-only")
        copies = self._lanes // span.sharers * span.size if span.sharers else span.start
        self._indices = self._offsets + copies

    def load(self) -> None:
        for slot, size, start in self._elements(self._step.results):
            indices = self._indices + start if start else self._indices
            self._give(slot, words(self._region.data, size)[indices])
            if taint := self._read_taint(size, start):
                self._frame.put_taint(slot, self._positions, *taint)
        self._observe()

    def store(self) -> None:
        step, frame, region = self._step, self._frame, self._region
        if frame.taints and region.unset is None:
            name = self._span.buffer.name
            uninitialised.require_stored(self._batch, step, frame, self._positions, name)
        changed = self._differences()
        for slot, size, start in self._elements(step.args[3:]):
            indices = self._indices + start if start else self._indices
            words(region.data, size)[indices] = pick(frame.values[slot], self._positions)
            if region.unset is not None:
                taint = frame.taints.get(slot)
                taint = taint and Taint(*(pick(bits, self._positions) for bits in taint))
                uninitialised.store(region, indices, size, taint)
        self._observe(changed)

    def atomic(self) -> None:
        step, (size,) = self._step, self._step.sizes
        for slot in step.args[3:]:
            use = "is an operand of this atomic function"
            uninitialised.require(self._batch, step, self._frame, slot, self._positions, use)
        taint = self._read_taint(size, 0)
        combine, cells = _ATOMICS[step.op.attr.atomic], words(self._region.data, size)
        width, olds, news = 8 * size, [], []
        columns = [self._operand(index).tolist() for index in range(3, len(step.args))]
        values = dict(zip(self._indices.tolist(), cells[self._indices].tolist(), strict=True))
        for index, *operands in zip(self._indices.tolist(), *columns, strict=True):
            olds.append(values[index])
            news.append(combine(width, olds[-1], *operands) & mask(width))
            values[index] = news[-1]
        cells[list(values)] = np.array(list(values.values()), np.uint64)
        old, new = np.array([olds, news], np.uint64)
        self._give(step.results[0], old)
        self._observe((old != new).astype(np.uint64))
        if taint and step.op.attr.atomic != "xchg":
            first, use = (taint.bits != 0).argmax(), "is updated here"
            lane, origin = self._lanes[first], int(taint.origin[first])
            raise uninitialised.finding(self._batch, step, lane, origin, use)
        if taint:
            _, firsts = np.unique(self._indices, return_index=True)
            self._frame.put_taint(
                step.results[0], self._positions[firsts], *(t[firsts] for t in taint)
            )
            uninitialised.store(self._region, self._indices, size, None)

    def _operand(self, index: int) -> Bits:
        return pick(self._frame.values[self._step.args[index]], self._positions)

    def _elements(self, slots: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
        starts = itertools.accumulate(self._step.sizes, initial=0)
        return zip(slots, self._step.sizes, starts, strict=False)

    def _give(self, slot: int, bits: Bits) -> None:
        result = self._frame.values[slot]
        result[slice(None) if result.size == bits.size else self._positions] = bits

    def _read_taint(self, size: int, start: int) -> Taint | None:
        if self._region.unset is None:
            return None
        indices, offsets = self._indices + start, self._offsets + start
        return uninitialised.load(self._step, self._buffer, self._region, indices, offsets, size)

    def _differences(self) -> Bits:
        """A bit for each element of a store that memory does not hold."""
        found = np.zeros(self._positions.size, np.uint64)
        for position, (slot, size, start) in enumerate(self._elements(self._step.args[3:])):
            held = words(self._region.data, size)[self._indices + start]
            differs = held != pick(self._frame.values[slot], self._positions)
            found |= differs * np.uint64(1 << element_bit(position))
        return found

    def _observe(self, changed: Bits | None = None) -> None:
        run, step, site = self._batch.run, self._step, (self._step, self._buffer)
        if changed is not None and changed.any():
            run.memory.changes += 1
        if run.races and site in run.races.sites:
            items = self._lanes + self._batch.first
            lost = self._differences() if step.op.opcode == "store" and items.size > 1 else None
            run.races.access(
                run.races.sites[site], self._region, items, self._indices, changed, lost
            )
        for promise in run.promises.values():
            if site in promise.sites:
                flags = itertools.repeat(0) if changed is None else changed.tolist()
                items = (self._lanes + self._batch.first).tolist()
                for each in zip(items, self._addresses.tolist(), flags, strict=False):
                    promise.access(step, self._buffer, *each)

    def _report_bounds(self, span: Span, offsets: Bits) -> NoReturn:
        """Names the first element of the access that is outside."""
        room = span.size - sum(self._step.sizes)
        first = (offsets > room).argmax() if room >= 0 else 0
        address, offset = int(self._addresses[first]), to_signed(int(offsets[first]), 64)
        if not span.base:
            self._fail(
                first, f"{span.elements.at(offset)}, but '{span.buffer.name}' is a null pointer"
            )
        # Only a pointer that may have been null can have come from none of its buffers.
        if address < 1 << 16 and not self._operand(2)[first] and offset < -(1 << 16):
            _report_stray(self._batch, self._step, self._lanes[first], address)
        self._fail(first, span.elements.overrun(offset))

    def _fail(self, index: int | np.intp, what: str) -> NoReturn:
        message = f"{self._step.verb} {what}"
        raise self._batch.fault(self._lanes[index], message, self._step.op.location)
