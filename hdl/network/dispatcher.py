"""Sends the tokens of a launch into the compute units, and knows when all are through."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal
from amaranth.hdl import Value as Bits
from amaranth.lib import stream

from clweave.hdl.exact_fifo import ExactFifo
from clweave.hdl.fifo import Fifo, Tally
from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.network.counters import Credits, GroupCounter
from clweave.hdl.network.walks import Ids, Walk, choose_walk
from clweave.hls.analysis.uniformity import needs_groups
from clweave.hls.ir.nodes import Argument, Op, holds_barrier
from clweave.hls.limits import max_group_tokens
from clweave.hls.network.model import Design
from clweave.hls.network.queues import LEAST_DEPTH

# Far more than the FIFOs of any kernel that fits a chip can hold.
_MOST_IN_FLIGHT = 2**24 - 1


class Dispatcher(Elaboratable):
    """Gives each share of the range to whichever of `feeders` has none."""

    def __init__(self, design: Design, launch: Any, arguments: list[Signal]) -> None:
        self._design, self._walk = design, choose_walk(design, launch)
        self.group_size, self.done = self._walk.group_size, Signal()
        self.feeders = [Feeder(design, self._walk, arguments) for _ in range(design.compute_units)]

    def elaborate(self, platform: Any) -> Module:
        m, settle = Module(), max(self._design.settle, self._walk.settle)
        wait, running = Signal(range(settle + 1), init=settle), Signal()
        with m.If(wait.any()):
            m.d.sync += [wait.eq(wait - 1), running.eq(wait == 1)]
        step, finished = Signal(name="step"), Signal()
        share, finishes = self._walk.shares(m, step, running)
        with m.If(finishes):
            m.d.sync += [running.eq(0), finished.eq(1)]

        for index, feeder in enumerate(self.feeders):
            m.submodules[f"feeder{index}"] = feeder
        if len(self.feeders) > 1:
            m.d.comb += step.eq(self._deal(m, share, running))
        elif needs_groups(self._design.kernel):
            m.d.comb += step.eq(self._queue(m, share, running))
        else:
            self.feeders[0].share = share
            m.d.comb += [self.feeders[0].has_share.eq(running), step.eq(self.feeders[0].ends)]
        m.d.comb += self.done.eq(finished & ~Cat(feeder.busy for feeder in self.feeders).any())
        return m

    def _queue(self, m: Module, share: Ids, running: Bits) -> Bits:
        """Like `_deal`, for one feeder. A carry through all six axes would not fit in a cycle."""
        (feeder,) = self.feeders
        used = {(op.opcode, op.attr) for op in feeder.sources}
        heads = {key: Signal(len(bits)) for key, bits in share.items() if key in used}
        width, lean = len(Cat(heads.values())), self._design.target.lean
        m.submodules.shares = queue = ExactFifo(width, 1) if lean else Fifo(width, LEAST_DEPTH)
        feeder.share = share | heads
        m.d.comb += [
            queue.input.valid.eq(running),
            queue.input.payload.eq(Cat(share[key] for key in heads)),
            Cat(heads.values()).eq(queue.output.payload),
            feeder.has_share.eq(queue.output.valid),
            queue.output.ready.eq(feeder.ends),
        ]
        return running & queue.input.ready

    def _deal(self, m: Module, share: Ids, running: Bits) -> Bits:
        """Copy the share to a feeder that waits for one, and return when that happens."""
        m.submodules.turns = turns = Arbiter(len(self.feeders))
        idle = ~Cat(feeder.has_share for feeder in self.feeders)
        m.d.comb += [turns.requests.eq(idle), turns.ready.eq(running)]
        for feeder, granted in zip(self.feeders, turns.grant, strict=True):
            feeder.share = {key: Signal(len(bits), reset_less=True) for key, bits in share.items()}
            with m.If(~feeder.has_share):
                m.d.sync += feeder.has_share.eq(running & granted)
                m.d.sync += (feeder.share[key].eq(bits) for key, bits in share.items())
            with m.Elif(feeder.ends):
                m.d.sync += feeder.has_share.eq(0)
        return running & (idle & turns.grant).any()


class Feeder(Elaboratable):
    """Offers one compute unit the tokens of its `share`, one a cycle, with their entry values.

    `retire` says that a token has ended. No more are in flight than there are copies of on-chip
    memory.
    """

    def __init__(self, design: Design, walk: Walk, arguments: list[Signal]) -> None:
        self._design, self._walk, self._arguments = design, walk, arguments
        self.sources: list[Op] = [var.op for var in design.region.entry if var.op]
        self._barriers = any(map(holds_barrier, design.kernel.body))
        width = sum(var.type.width for var in design.region.entry)
        self.tokens = stream.Signature(width).create(path=("tokens",))
        self.share: Ids = {}
        self.has_share, self.ends, self.retire, self.busy = Signal(), Signal(), Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._step, self._group_starts = Signal(name="step"), Signal(name="group_starts", init=1)
        self._allowed = [Const(1)]
        ids, ends = self._walk.tokens(m, self._step, self.share)
        ids |= self._count_slots(m)
        with m.If(self._step):
            m.d.sync += self._group_starts.eq(ends)

        free = ~self.tokens.valid | self.tokens.ready
        payload = Signal.like(self.tokens.payload, reset_less=True)
        values = (_fit(ids[op.opcode, op.attr], op.result.type.width) for op in self.sources)
        with m.If(free):
            m.d.sync += [self.tokens.valid.eq(self._step), payload.eq(Cat(values))]

        m.submodules.in_flight = in_flight = Tally(_MOST_IN_FLIGHT)
        m.d.sync += [in_flight.up.eq(self._step), in_flight.down.eq(self.retire)]
        m.d.comb += [
            self._step.eq(self.has_share & free & Cat(self._allowed).all()),
            self.ends.eq(ends),
            self.tokens.payload.eq(payload),
            self.busy.eq(self.has_share | in_flight.up | in_flight.any),
        ]
        return m

    def _count_slots(self, m: Module) -> Ids:
        copies, slots = self._design.copies, {}
        if copies.items:
            slots["item_slot", copies.items] = slot = Signal(range(copies.items), name="item_slot")
            with m.If(self._step):
                m.d.sync += slot.eq(slot + 1)
            # A group that has begun must be let in whole, or its barriers would never open.
            starts = self._group_starts if self._barriers else Const(1)
            m.submodules.items = items = Credits(copies.items)
            m.d.comb += [
                items.size.eq(self._walk.group_size if self._barriers else 1),
                items.take.eq(self._step & starts),
                items.give.eq(self.retire),
            ]
            self._allowed.append(items.enough | ~starts)
        if copies.groups:
            slots["group_slot", copies.groups] = slot = Signal(range(copies.groups), name="slot")
            with m.If(self.ends):
                m.d.sync += slot.eq(slot + 1)
            m.submodules.retiring = retiring = GroupCounter(max_group_tokens(self._design.kernel))
            m.submodules.groups = groups = Tally(copies.groups)
            m.d.comb += [
                retiring.size.eq(self._walk.group_size),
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
    return (value | Const(0, width))[:width]
