"""Sends the work-items of a launch into the kernel, one a cycle, and knows when all are through."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal
from amaranth.hdl import Value as Bits
from amaranth.lib import stream

from clweave.hdl.fifo import Tally
from clweave.hdl.network.counters import Credits, GroupCounter
from clweave.hls.ir.nodes import Argument, Op, holds_barrier
from clweave.hls.limits import MAX_ID, max_group_size
from clweave.hls.network.model import Design

_ID_BITS = MAX_ID.bit_length()
# Far more than the FIFOs of any kernel that fits a chip can hold.
_MOST_IN_FLIGHT = 2**24 - 1
# For the group's size and what is derived from it.
_LEAST_SETTLE = 5
# Each of a strip's columns may keep a line open in a combiner, which has room for 80.
_STRIP_BITS = 6


class Dispatcher(Elaboratable):
    """`tokens` carries the region's entry values. `retire` says that a work-item has ended.

    Work-items go group by group, dimension 0 fastest, and never more at once than there are
    copies of on-chip memory. A kernel that cannot tell its groups apart gets rows or strips.
    """

    def __init__(self, design: Design, launch: Any, arguments: list[Signal]) -> None:
        self._design, self._launch, self._arguments = design, launch, arguments
        self._sources: list[Op] = [var.op for var in design.region.entry if var.op]
        self._limit = max_group_size(design.kernel)
        self._barriers = any(map(holds_barrier, design.kernel.body))
        width = sum(var.type.width for var in design.region.entry)
        self.tokens = stream.Signature(width).create(path=("tokens",))
        self.retire, self.done = Signal(), Signal()
        self.group_size = Signal(range(self._limit + 1), reset_less=True)

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self._design
        settle = max(design.settle, _LEAST_SETTLE)
        wait, running, sent = Signal(range(settle + 1), init=settle), Signal(), Signal()
        with m.If(wait.any()):
            m.d.sync += [wait.eq(wait - 1), running.eq(wait == 1)]

        self._step, self._group_starts = Signal(name="step"), Signal(name="group_starts", init=1)
        self._running, self._allowed = running, [Const(1)]
        grouped = self._barriers or design.copies.groups is not None
        grouped |= any(op.opcode in ("local_id", "group_id") for op in self._sources)
        ids, finishes = self._count_groups(m) if grouped else self._count_rows(m)
        ids |= self._count_slots(m)

        free = ~self.tokens.valid | self.tokens.ready
        m.d.comb += self._step.eq(running & free & Cat(self._allowed).all())
        payload = Signal.like(self.tokens.payload, reset_less=True)
        values = (_fit(ids[op.opcode, op.attr], op.result.type.width) for op in self._sources)
        with m.If(free):
            m.d.sync += [self.tokens.valid.eq(self._step), payload.eq(Cat(values))]
        with m.If(finishes):
            m.d.sync += running.eq(0)

        m.submodules.in_flight = in_flight = Tally(_MOST_IN_FLIGHT)
        m.d.sync += [in_flight.up.eq(self._step), in_flight.down.eq(self.retire)]
        finished = Signal()
        m.d.sync += [finished.eq(finished | finishes), sent.eq(finished)]
        m.d.comb += [self.tokens.payload.eq(payload), self.done.eq(sent & ~in_flight.any)]
        return m

    def _axis(self, m: Module, name: str, size: Bits, step: Bits) -> tuple[Signal, Signal]:
        """An index that counts to `size`, and whether this step takes it back to 0."""
        index = Signal(len(size), name=name)
        count = Signal(len(size), name=f"{name}_count", init=1)
        wraps = Signal(name=f"{name}_wraps")
        m.d.comb += wraps.eq(step & (count == size))
        with m.If(wraps):
            m.d.sync += [index.eq(0), count.eq(1)]
        with m.Elif(step):
            m.d.sync += [index.eq(count), count.eq(count + 1)]
        return index, wraps

    def _count_rows(self, m: Module) -> tuple[dict[tuple[str, int], Bits], Bits]:
        width, height, depth = (size[:_ID_BITS] for size in self._launch.global_size)
        if self._design.strips:
            x, y, step = self._count_strips(m, width, height)
        else:
            x, step = self._axis(m, "item0", width, self._step)
            y, step = self._axis(m, "item1", height, step)
        z, step = self._axis(m, "item2", depth, step)
        offsets = zip((x, y, z), self._launch.global_offset, strict=True)
        return {("global_id", d): (i + at)[:_ID_BITS] for d, (i, at) in enumerate(offsets)}, step

    def _count_strips(self, m: Module, width: Bits, height: Bits) -> tuple[Bits, Bits, Bits]:
        """The first two indices, and whether this step ends their plane."""
        final, strips = Signal(), Signal(_ID_BITS - _STRIP_BITS, reset_less=True)
        last_column = Signal(_ID_BITS, reset_less=True)
        m.d.sync += [last_column.eq(width - 1), strips.eq(last_column[_STRIP_BITS:] + 1)]
        columns = Mux(final, last_column[:_STRIP_BITS] + 1, 1 << _STRIP_BITS)
        column, step = self._axis(m, "column", columns, self._step)
        row, turns = self._axis(m, "row", height, step)
        strip, step = self._axis(m, "strip", strips, turns)
        with m.If(step | ~self._running):
            m.d.sync += final.eq(strips == 1)
        with m.Elif(turns):
            m.d.sync += final.eq(strip + 1 == last_column[_STRIP_BITS:])
        return Cat(column[:_STRIP_BITS], strip), row, step

    def _count_groups(self, m: Module) -> tuple[dict[tuple[str, int], Bits], Bits]:
        launch, required = self._launch, self._design.kernel.reqd_work_group_size
        bits = len(self.group_size)
        sizes = [*map(Const, required)] if required else [s[:bits] for s in launch.local_size]
        plane = Signal(bits, reset_less=True)
        if required:
            m.d.comb += self.group_size.eq(self._limit)
        else:
            m.d.sync += [plane.eq(sizes[0] * sizes[1]), self.group_size.eq(plane * sizes[2])]

        ids, step = {}, self._step
        for axis, size in enumerate(sizes):
            ids["local_id", axis], step = self._axis(m, f"local{axis}", size, step)
        self._group_ends = step
        with m.If(self._step):
            m.d.sync += self._group_starts.eq(step)
        for axis, size in enumerate(sizes):
            count = launch.num_groups[axis][:_ID_BITS]
            ids["group_id", axis], wraps = self._axis(m, f"group{axis}", count, step)
            corner = Signal(_ID_BITS, name=f"corner{axis}", reset_less=True)
            with m.If(wraps | ~self._running):
                m.d.sync += corner.eq(launch.global_offset[axis])
            with m.Elif(step):
                m.d.sync += corner.eq(corner + size)
            ids["global_id", axis] = (corner + ids["local_id", axis])[:_ID_BITS]
            step = wraps
        return ids, step

    def _count_slots(self, m: Module) -> dict[tuple[str, int], Bits]:
        copies, slots = self._design.copies, {}
        if copies.items:
            slots["item_slot", copies.items] = slot = Signal(range(copies.items), name="item_slot")
            with m.If(self._step):
                m.d.sync += slot.eq(slot + 1)
            # A group that has begun must be let in whole, or its barriers would never open.
            starts = self._group_starts if self._barriers else Const(1)
            m.submodules.items = items = Credits(copies.items)
            m.d.comb += [
                items.size.eq(self.group_size if self._barriers else 1),
                items.take.eq(self._step & starts),
                items.give.eq(self.retire),
            ]
            self._allowed.append(items.enough | ~starts)
        if copies.groups:
            slots["group_slot", copies.groups] = slot = Signal(range(copies.groups), name="slot")
            with m.If(self._group_ends):
                m.d.sync += slot.eq(slot + 1)
            m.submodules.retiring = retiring = GroupCounter(self._limit)
            m.submodules.groups = groups = Tally(copies.groups)
            m.d.comb += [
                retiring.size.eq(self.group_size),
                retiring.step.eq(self.retire),
                groups.up.eq(self._step & self._group_starts),
                groups.down.eq(self.retire & retiring.last),
            ]
            limit = self._group_copies(m, copies.groups)
            self._allowed.append(~(groups.count & limit).any() | ~self._group_starts)
        return slots

    def _group_copies(self, m: Module, most: int) -> Signal:
        """How many copies of its local arguments a launch has room for: a power of two."""
        kernel, sizes = self._design.kernel, self._design.copies.sizes
        given = [
            (self._arguments[kernel.arguments.index(buffer)], size)
            for buffer, size in sizes.items()
            if isinstance(buffer, Argument)
        ]
        count: Bits = Const(1)
        for power in range(1, most.bit_length()):
            fits = (used[: size.bit_length()] <= size >> power for used, size in given)
            count = Mux(Cat(fits).all(), 1 << power, count)
        limit = Signal(range(most + 1), reset_less=True)
        m.d.sync += limit.eq(count)
        return limit


def _fit(value: Bits, width: int) -> Bits:
    return Cat(value, Const(0, width))[:width]
