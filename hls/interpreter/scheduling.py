"""Runs a launch, in batches of whole groups.

A batch starts as one strand. It falls into several only where work-items wait for each other, and
the next batch starts before it has ended only if they do so in vain. In a kernel with pipes it
never does, since those are used in the order of the work-items.
"""

from __future__ import annotations

import contextlib
import math
from collections import deque

import numpy as np

from clweave.hls.diagnostics import Location
from clweave.hls.interpreter.execution import Pause, Reason, advance, divergence, start
from clweave.hls.interpreter.pipes import Pipes, Stall, Turns
from clweave.hls.interpreter.program import Program, Step
from clweave.hls.interpreter.sections import in_sections, restarting
from clweave.hls.interpreter.state import Batch, Check, Run
from clweave.hls.interpreter.strands import open_loops
from clweave.hls.ir.nodes import Kernel, Storage, holds_barrier
from clweave.hls.ir.types import Space
from clweave.hls.launch import KernelFault, Launch

_BATCH_LANES = 8192
# Contending for a word takes time quadratic in the lanes, and a promise keeps much for each.
_FEW_LANES = 256
_BATCH_BYTES = 64 << 20
# No hardware holds this many work-items, so none would start one so far behind one that waits.
_MOST_IN_FLIGHT = 1 << 16
_TURNS_BEFORE_NEXT_BATCH = 256


class Interpreter:
    """A kernel that is ready for any number of launches."""

    def __init__(self, kernel: Kernel) -> None:
        with np.errstate(all="ignore"):
            self._program = program = Program(restarting(kernel) if kernel.autorun else kernel)
        if program.has_pipes:
            program.body = in_sections(program, program.body, ())

    def run(self, launch: Launch, checks: Check = Check.NONE) -> None:
        """Changes the launch's memory. Raises `KernelFault` at the first finding."""
        turns = self.start(launch, checks, Pipes())
        with np.errstate(all="ignore"), contextlib.closing(turns):
            for stall in turns:
                if stall:
                    turns.throw(stall.fault())

    def start(self, launch: Launch, checks: Check, pipes: Pipes) -> Turns[None]:
        """A launch that takes turns with others. NumPy's warnings are the caller's to silence."""
        run = Run(self._program, launch, checks, pipes)
        turns, memory = _Scheduler(run).finish(), run.memory
        # All launches of a design keep one count, so that each wakes when another changes memory.
        memory.changes = pipes.changes + 1
        try:
            for stall in turns:
                pipes.changes = memory.changes
                if run.printed and self._program.kernel.autorun:
                    _print(run)
                yield stall
                memory.changes = pipes.changes
            pipes.changes = memory.changes
        finally:
            _print(run)
            turns.close()


def _print(run: Run) -> None:
    pieces, run.printed = sorted(run.printed, key=lambda piece: piece[0]), []
    if pieces:
        run.launch.output(b"".join(text for _, text in pieces))


def _groups_in_batch(run: Run) -> int:
    program, size = run.program, run.items.group_size
    if program.has_pipes and any(map(holds_barrier, program.kernel.body)):
        return 1
    stored = (
        b.size for b in program.buffers if isinstance(b, Storage) and b.space is Space.PRIVATE
    )
    local = sum(span.size for span in run.memory.spans if span.buffer.space is Space.LOCAL)
    group_bytes = size * (8 * len(program.steps) + sum(stored) + 1) + 8 * local
    lanes = _FEW_LANES if program.waiting.deciding or run.promises else _BATCH_LANES
    return max(min(lanes // size, _BATCH_BYTES // group_bytes), 1)


class _Scheduler:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._groups, self._step = math.prod(run.launch.geometry.num_groups), _groups_in_batch(run)
        self._started = 0
        self._ready: deque[Pause] = deque()
        # Each with the memory's count of changes when it stopped.
        self._idle: list[tuple[Pause, int]] = []
        self._parked: dict[int, list[Pause]] = {}

    def finish(self) -> Turns[None]:
        turns, limit = 0, _TURNS_BEFORE_NEXT_BATCH
        while self._ready or self._find_work() or self._idle:
            if not self._ready:
                yield self._stall()
                continue
            batch, strand, _ = self._ready.popleft()
            pauses = yield from advance(batch, strand)
            for pause in pauses:
                self._file(pause)
            yield None
            # A work-item that counts while it waits is never idle, but must starve nobody.
            turns = turns + 1 if pauses else 0
            if turns % 4 == 3:
                self._wake()
            if turns == limit and not self._run.program.has_pipes:
                turns, limit = 0, 2 * limit
                self._start_batch()

    def _file(self, pause: Pause) -> None:
        if pause.reason is Reason.READY:
            self._ready.append(pause)
        elif pause.reason is Reason.IDLE:
            self._idle.append((pause, self._run.memory.changes))
        else:
            self._park(pause)

    def _wake(self) -> None:
        changes = self._run.memory.changes
        self._ready += (pause for pause, seen in self._idle if seen != changes)
        self._idle = [(pause, seen) for pause, seen in self._idle if seen == changes]

    def _find_work(self) -> bool:
        self._wake()
        if self._ready:
            return True
        if self._parked and not self._idle:
            raise self._divergence(next(iter(self._parked.values())))
        earliest = min((pause.batch.first for pause, _ in self._idle), default=math.inf)
        ahead = 0 if self._run.program.has_pipes else _MOST_IN_FLIGHT
        if self._started * self._run.items.group_size < earliest + ahead:
            self._start_batch()
        return bool(self._ready)

    def _start_batch(self) -> None:
        run, groups = self._run, range(self._started, min(self._started + self._step, self._groups))
        if groups:
            if run.must_end():
                raise run.unfinished(groups.start * run.items.group_size)
            self._started, batch = groups.stop, Batch(run, groups)
            self._ready.append(Pause(batch, start(batch), Reason.READY))

    def _park(self, pause: Pause) -> None:
        """A barrier lets its group go once all of it is there, in the same iteration."""
        batch, group = pause.batch, _first_item(pause) // self._run.items.group_size
        parts = self._parked.setdefault(group, [])
        if parts and _place(parts[0]) != _place(pause):
            raise self._divergence(parts, int(pause.strand[-1].lanes[0]))
        parts.append(pause)
        if sum(np.count_nonzero(part.strand[-1].active) for part in parts) < batch.group_tokens:
            return
        step, levels = _barrier(pause), [part.strand[-1] for part in parts]
        for slot in step.results:
            vote = any(level.frame.values[slot][level.active].any() for level in levels)
            for level in levels:
                level.frame.values[slot] = np.array([vote], np.uint64)
        if self._run.races:
            self._run.races.barrier(step.op, np.array([group]))
        self._ready += sorted(self._parked.pop(group), key=_first_item)

    def _divergence(self, parts: list[Pause], absent: int | None = None) -> KernelFault:
        batch, size = parts[0].batch, self._run.items.group_size
        arrived = np.concatenate([part.strand[-1].lanes for part in parts])
        if absent is None:
            absent = np.setdiff1d(arrived[0] // size * size + np.arange(size), arrived)[0]
        return divergence(batch, _barrier(parts[0]), int(arrived[0]), int(absent))

    def _stall(self) -> Stall:
        """Names the first work-item in each loop, and one at each barrier that waits for them."""
        name = self._run.items.name
        places: dict[Location, str] = {}
        first, *others = sorted((pause for pause, _ in self._idle), key=_first_item)
        for pause in (first, *others):
            loop = pause.strand[-1].loop
            assert loop is not None
            places.setdefault(loop.op.location, f"{name(_first_item(pause))} waits in this loop")
        for pause, *_ in self._parked.values():
            text = f"{name(_first_item(pause))} waits at this barrier"
            places.setdefault(_barrier(pause).op.location, text)
        if self._run.must_end():
            raise self._run.unfinished(_first_item(first), open_loops(first.strand))
        (location, _), *notes = places.items()
        return self._run.idling(_first_item(first), location, *notes)


def _first_item(pause: Pause) -> int:
    return pause.batch.first + int(pause.strand[-1].lanes[0])


def _barrier(pause: Pause) -> Step:
    return pause.strand[-1].body[pause.strand[-1].done - 1]


def _place(pause: Pause) -> list[tuple[int, int]]:
    return [(level.done, level.iteration) for level in pause.strand]
