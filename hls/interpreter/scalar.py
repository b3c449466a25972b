"""Runs lanes one at a time: through a section, or through a loop that has too few left of them to
repay NumPy's overhead.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from clweave.hls.interpreter import transfers, uninitialised
from clweave.hls.interpreter.journal import Journal
from clweave.hls.interpreter.listing import DEEPEST, ITERATIONS_PER_LOOK, Writer
from clweave.hls.interpreter.pipes import Turns
from clweave.hls.interpreter.program import LoopStep, Section
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.steps import perform
from clweave.hls.interpreter.strands import Frame, Lanes, Level, Strand, Taint, open_loops, pick

_MOST_LANES = 16
# Compiling a loop takes about as long as this many iterations.
_LEAST_ITERATIONS = 8
_ONE_LANE, _FIRST = np.ones(1, bool), np.zeros(1, np.intp)


def is_worthwhile(batch: Batch, level: Level, loop: LoopStep, lanes: int) -> bool:
    """A lane that runs alone can meet no barrier, and hears nothing of the others."""
    if lanes > _MOST_LANES or level.iteration < _LEAST_ITERATIONS or loop.holds_barrier:
        return False
    is_alone = math.prod(batch.run.launch.geometry.global_size) == 1
    listens = loop.op in batch.run.program.waiting.listening
    return (is_alone or not listens) and loop.depth <= DEEPEST


def finish(batch: Batch, strand: Strand, step: LoopStep | Section) -> Turns[Frame]:
    """Run the active lanes, which are at a section or between two iterations of a loop.

    Returns a frame of just those lanes, with the section's results or the loop's exit values.
    """
    if step not in batch.compiled:
        batch.compiled[step] = _Compiled(batch, step)
    return batch.compiled[step].run(strand)


class _Tainted:
    """A value with uninitialised bits, which a statement can pass on but not compute with."""

    __slots__ = ("bits", "taint")

    def __init__(self, bits: int, taint: Taint) -> None:
        self.bits, self.taint = bits, taint

    def __bool__(self) -> NoReturn:
        raise TypeError

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError


def _column(frame: Frame, slot: int, positions: Lanes) -> list[Any]:
    numbers: list[Any] = pick(frame.values[slot], positions).tolist()
    if taint := frame.taints.get(slot):
        bits, origin = (pick(each, positions) for each in taint)
        for i in np.flatnonzero(bits):
            numbers[i] = _Tainted(numbers[i], Taint(bits[i : i + 1], origin[i : i + 1]))
    return numbers


def _bits(numbers: Sequence[Any]) -> list[int]:
    return [each.bits if isinstance(each, _Tainted) else each for each in numbers]


def _pack(lanes: Lanes, slots: Sequence[int], rows: Sequence[Sequence[Any]]) -> Frame:
    columns = np.array([_bits(row) for row in rows], np.uint64).T.copy()
    frame = Frame(lanes, dict(zip(slots, columns, strict=True)))
    for position, row in enumerate(rows):
        for slot, each in zip(slots, row, strict=True):
            if isinstance(each, _Tainted):
                frame.put_taint(slot, _FIRST + position, *each.taint)
    return frame


@lru_cache(maxsize=64)
def _compile(source: str) -> CodeType:
    return compile(source, "<loop>", "exec")


class _Sighting(NamedTuple):
    """A loop's state at the iteration `since`. Later ones are compared with it `until` another."""

    changes: int
    carried: list[int]
    since: int
    until: int


class _Compiled:
    """The function for one loop or section and batch, and what it calls back."""

    def __init__(self, batch: Batch, step: LoopStep | Section) -> None:
        self._batch, self._steps, self._journal = batch, batch.run.program.steps, Journal(batch)
        writer = Writer(batch, step, self._journal)
        self._inputs, self._outputs = writer.inputs, writer.outputs
        calls = {"hard": self._hard, "look": self._look, "holds": self._holds}
        names = {**writer.names, **calls, "transfer": self._transfer}
        exec(_compile("\n".join(writer.lines)), names)
        self._function = names["run"]
        self._lane = 0
        self._strand: Strand = []
        self._seen: dict[int, _Sighting] = {}

    def run(self, strand: Strand) -> Turns[Frame]:
        level, run, self._strand = strand[-1], self._batch.run, strand
        lanes, positions, rows = level.lanes, np.flatnonzero(level.active), []
        columns = [_column(level.frame, slot, positions) for slot in self._inputs]
        try:
            for self._lane, *live in zip(lanes.tolist(), *columns, strict=True):
                if run.must_end():
                    raise run.unfinished(self._batch.first + self._lane, open_loops(strand))
                rows.append((yield from self._function(self._lane, *live)))
                if len(rows) % ITERATIONS_PER_LOOK == 0:
                    yield from self._give_way()
        finally:
            # A race may be the cause of a fault that came after it.
            self._journal.flush()
        return _pack(lanes, self._outputs, rows)

    def _alone(self, slots: Sequence[int], numbers: Sequence[Any]) -> Frame:
        return _pack(np.array([self._lane]), slots, [numbers])

    def _hard(self, number: int, *args: Any) -> list[Any]:
        step = self._steps[number]
        if (
            step.op.opcode in ("atomic", "fence")
            or step.op in self._batch.run.program.waiting.signals
        ):
            self._journal.flush()
        frame = self._alone(step.args, args)
        perform(self._batch, step, frame, _ONE_LANE)
        return [_column(frame, slot, _FIRST)[0] for slot in step.results]

    def _transfer(self, number: int, *args: Any) -> Turns[list[int]]:
        step = self._steps[number]
        if _Tainted in map(type, args):
            transfers.require_set(self._batch, step, self._alone(step.args, args))
        return transfers.transfer(self._batch, step, self._lane, _bits(args))

    def _holds(self, number: int, condition: _Tainted) -> None:
        """Raises the finding about a loop's condition."""
        frame = self._alone([0], [condition])
        uninitialised.require_condition(self._batch, self._steps[number], frame, 0, _FIRST)

    def _look(
        self, number: int, iteration: int, inner: dict[int, int], *carried: Any
    ) -> Turns[None]:
        """Called now and then between two iterations of a loop.

        `inner` has the function's own inner loops that the lane is in, and `looks` on entering.
        """
        run, item = self._batch.run, self._batch.first + self._lane
        changes = run.memory.changes
        repeats = iteration % ITERATIONS_PER_LOOK == 0 and self._repeats(number, iteration, carried)
        while not run.must_end():
            if not repeats or run.memory.changes != changes:
                yield from self._give_way()
                return
            yield run.idling(item, self._steps[number].op.location)
        loops = [(self._steps[each].op.location, since) for each, since in inner.items()]
        raise run.unfinished(item, open_loops(self._strand) + loops)

    def _repeats(self, number: int, iteration: int, carried: Sequence[Any]) -> bool:
        """Brent's method, which finds a cycle of any length."""
        state, span = (self._batch.run.memory.changes, _bits(carried)), ITERATIONS_PER_LOOK
        if iteration > ITERATIONS_PER_LOOK and (seen := self._seen[number]).changes == state[0]:
            if seen.carried == state[1] or iteration < seen.until:
                return seen.carried == state[1]
            span = 2 * (seen.until - seen.since)
        self._seen[number] = _Sighting(*state, iteration, iteration + span)
        return False

    def _give_way(self) -> Turns[None]:
        if self._journal.is_long:
            self._journal.flush()
        yield None
