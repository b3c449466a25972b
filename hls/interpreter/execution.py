"""Moves a strand through loops and barriers, until it ends or has to let others go first."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from clweave.hls.interpreter import scalar, uninitialised
from clweave.hls.interpreter.pipes import Turns
from clweave.hls.interpreter.program import LoopStep, Section, Step
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.steps import enabled, perform
from clweave.hls.interpreter.strands import (
    Frame,
    Lanes,
    Level,
    Mask,
    Strand,
    open_loops,
    pick,
    split,
)
from clweave.hls.ir.types import BOOL
from clweave.hls.launch import BARRIER_DIVERGENCE, KernelFault

# The iterations for which the other lanes wait for a loop that none leaves, if it listens to them.
_PATIENCE, _PATIENCE_WHEN_SPINNING = 64, 2
# Lanes that try for several locks in lock step may for ever get in each other's way.
_MOST_COLLISIONS = 16


class Reason(Enum):
    """Why a strand has stopped. An `IDLE` one repeats itself until memory changes."""

    READY = auto()
    IDLE = auto()
    AT_BARRIER = auto()


class Pause(NamedTuple):
    batch: Batch
    strand: Strand
    reason: Reason


def start(batch: Batch) -> Strand:
    program = batch.run.program
    bits = np.array(list(program.constants.values()), np.uint64)[:, None]
    frame = Frame(batch.lanes, dict(zip(program.constants, bits, strict=True)))
    return [Level(program.body, frame, batch.tokens, batch.lanes)]


def advance(batch: Batch, strand: Strand) -> Turns[list[Pause]]:
    """Returns the strands that are left of it, those first that should run first."""
    while True:
        level = strand[-1]
        body, frame, pauses = level.body, level.frame, None
        for index in range(level.done, len(body)):
            step = body[index]
            if step.signature or step.op.opcode not in ("loop", "barrier", "vote", "section"):
                perform(batch, step, frame, level.active)
            elif isinstance(step, Section):
                yield from _run_section(batch, strand, step)
            else:
                level.done = index + 1
                pauses = _divert(batch, strand, step)
                break
        else:
            if level.loop is None:
                return []
            pauses = yield from _end_iteration(batch, strand, level.loop)
        if pauses:
            return [pause for pause in pauses if pause.strand]
        yield None


def _run_section(batch: Batch, strand: Strand, section: Section) -> Turns[None]:
    frame, positions = strand[-1].frame, np.flatnonzero(strand[-1].active)
    found = yield from scalar.finish(batch, strand, section)
    frame.clean(section.results)
    for slot in section.results:
        frame.values[slot] = frame.blank()
        frame.values[slot][positions] = found.values[slot]
        if taint := found.taints.get(slot):
            frame.put_taint(slot, positions, *taint)


def _divert(batch: Batch, strand: Strand, step: Step) -> list[Pause] | None:
    level = strand[-1]
    if step.op.opcode == "loop" and not isinstance(step, LoopStep):
        perform(batch, step, level.frame, level.active)
    elif (positions := enabled(batch, step, level.frame, level.active)).size:
        if not isinstance(step, LoopStep):
            return _meet(batch, strand, step, positions)
        outer = level.frame
        outer.assign(step.carried, step.args[1:])
        outer.values.update((slot, outer.blank()) for slot in step.results)
        frame, active = outer.subset(positions, step.live), np.ones(positions.size, bool)
        outer.clean(step.carried)
        strand.append(Level(step.body, frame, active, positions, step, entered=batch.run.looks))
        _begin_iteration(batch, strand[-1], step)
    return None


def _begin_iteration(batch: Batch, level: Level, loop: LoopStep) -> None:
    level.done, level.changes = 0, batch.run.memory.changes
    if loop.declared:
        uninitialised.forget(batch, loop.declared, level.lanes)
    if promise := batch.run.promises.get(loop):
        promise.begin_iteration((batch.first + level.lanes).tolist())


def _end_iteration(batch: Batch, strand: Strand, loop: LoopStep) -> Turns[list[Pause] | None]:
    level, run = strand[-1], batch.run
    frame = level.frame
    if loop.again in frame.taints:
        uninitialised.require_condition(batch, loop, frame, loop.again, level.active.nonzero()[0])
    again = frame.values[loop.again] != 0
    level.iteration, level.stalled = level.iteration + 1, level.stalled + 1
    if not again.all() and (leaving := np.flatnonzero(level.active & ~again)).size:
        _leave(batch, strand, loop, frame, leaving, level.positions[leaving])
        level.active, level.stalled = level.active & again, 0
    remaining = int(np.count_nonzero(level.active))
    if not remaining:
        strand.pop()
        return None
    if run.must_end():
        raise run.unfinished(batch.first + int(level.lanes[0]), open_loops(strand))
    is_idle = _is_idle(batch, level, loop)
    frame.assign(loop.carried, loop.nexts)
    if 2 * remaining <= level.active.size:
        staying = np.flatnonzero(level.active)
        level.frame, level.positions = frame.subset(staying, loop.live), level.positions[staying]
        level.active = level.active[staying]
    if not is_idle and scalar.is_worthwhile(batch, level, loop, remaining):
        exits = yield from scalar.finish(batch, strand, loop)
        _leave(batch, strand, loop, exits, np.arange(remaining), level.positions[level.active])
        strand.pop()
        return None
    _begin_iteration(batch, level, loop)
    return _give_way(batch, strand, loop, is_idle)


def _leave(
    batch: Batch, strand: Strand, loop: LoopStep, frame: Frame, leaving: Lanes, places: Lanes
) -> None:
    """Give the results of the lanes at `leaving` in `frame` to their `places` outside the loop."""
    outer = strand[-2].frame
    for result, slot in zip(loop.results, loop.exits, strict=True):
        outer.values[result][places] = pick(frame.values[slot], leaving)
        if taint := frame.taints.get(slot):
            outer.put_taint(result, places, *(pick(bits, leaving) for bits in taint))
    if promise := batch.run.promises.get(loop):
        promise.leave((batch.first + frame.lanes[leaving]).tolist())


def _is_idle(batch: Batch, level: Level, loop: LoopStep) -> bool:
    """Whether the next iteration would be as the last. A plain loop is asked ever more seldom."""
    may_wait = loop.op in batch.run.program.waiting.listening or batch.run.ports.failed
    is_due = may_wait or level.stalled.bit_count() == 1
    if not (level.stalled and is_due and level.changes == batch.run.memory.changes):
        return False
    values = level.frame.values
    pairs = zip(loop.carried, loop.nexts, strict=True)
    if any((level.active & (values[old] != values[new])).any() for old, new in pairs):
        return False
    # The rest of a group, in another strand, may need these lanes to pass a barrier.
    counts = np.bincount(level.lanes // batch.run.items.group_size)
    return not (loop.holds_barrier and (counts % batch.group_tokens).any())


def _give_way(batch: Batch, strand: Strand, loop: LoopStep, is_idle: bool) -> list[Pause] | None:
    """In lock step, the holder of a lock would wait for those who wait for it."""
    level, waiting = strand[-1], batch.run.program.waiting
    spins = loop.op in waiting.spinning
    patience = _PATIENCE_WHEN_SPINNING if spins else _PATIENCE
    if not is_idle and (
        loop.op not in waiting.listening or level.stalled % patience < patience - 1
    ):
        return None
    chosen = level.active
    if spins and not is_idle and not loop.holds_barrier and level.stalled >= _MOST_COLLISIONS:
        chosen, level.stalled = np.arange(chosen.size) == chosen.argmax(), 0
    taken = split(strand, chosen)
    reason = Reason.IDLE if is_idle else Reason.READY
    return [Pause(batch, strand, Reason.READY), Pause(batch, taken, reason)]


def _meet(batch: Batch, strand: Strand, step: Step, positions: Lanes) -> list[Pause] | None:
    """A group that is all here has nothing to wait for. A part of one waits as a strand."""
    level, size = strand[-1], batch.run.items.group_size
    frame, count = level.frame, batch.lanes.size // size
    groups = frame.lanes // size
    here = np.bincount(groups[positions], minlength=count)
    whole = here == batch.group_tokens
    if step.op.opcode == "vote":
        ayes = groups[positions][pick(frame.values[step.args[1]], positions) != 0]
        frame.values[step.results[0]] = np.isin(groups, ayes).astype(np.uint64)
    elif _has_mixed_lanes(step) and pick(frame.values[step.args[1]], positions).any():
        raise KernelFault(BARRIER_DIVERGENCE, step.op.location)
    if batch.run.races:
        batch.run.races.barrier(step.op, batch.first // size + np.flatnonzero(whole))
    partial = np.flatnonzero((here != 0) & ~whole)
    if not partial.size:
        return None
    arrived, own = frame.lanes[positions], strand[0].lanes
    absent = np.setdiff1d(own[np.isin(own // size, partial)], arrived)
    if absent.size:
        present = arrived[arrived // size == absent[0] // size][0]
        raise divergence(batch, step, int(present), int(absent[0]))
    masks: list[Mask] = [level.active & (groups == group) for group in partial]
    parked = [Pause(batch, split(strand, mask), Reason.AT_BARRIER) for mask in masks]
    return [Pause(batch, strand, Reason.READY), *parked]


def _has_mixed_lanes(step: Step) -> bool:
    """Whether a barrier is told of tokens that hold work-items which are not there."""
    return len(step.args) > 1 and step.op.args[1].type == BOOL


def divergence(batch: Batch, step: Step, present: int, absent: int) -> KernelFault:
    items, item = batch.run.items, batch.first + present
    who = f"{items.name(item)} did, but {items.name(batch.first + absent)} did not"
    return items.fault(item, f"{BARRIER_DIVERGENCE}: {who}", step.op.location)
