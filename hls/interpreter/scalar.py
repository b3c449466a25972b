"""Runs a loop one lane at a time, when too few lanes are left to repay NumPy's overhead."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, NoReturn

import numpy as np

from clweave.hls.interpreter import uninitialised
from clweave.hls.interpreter.listing import ITERATIONS_PER_LOOK, Writer
from clweave.hls.interpreter.program import LoopStep
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.steps import perform
from clweave.hls.interpreter.strands import Frame, Level, Strand, Taint, open_loops

_MOST_LANES = 16
# Compiling a loop takes about as long as this many iterations.
_LEAST_ITERATIONS = 8
# Python allows 20 nested blocks.
_DEEPEST = 15
_LONGEST_LOG = 1 << 16
_ONE_LANE, _FIRST = np.ones(1, bool), np.zeros(1, np.intp)


def is_worthwhile(batch: Batch, level: Level, loop: LoopStep, lanes: int) -> bool:
    """A lane that runs alone can meet no barrier, and hears nothing of the others."""
    if lanes > _MOST_LANES or level.iteration < _LEAST_ITERATIONS or loop.holds_barrier:
        return False
    is_alone = math.prod(batch.run.launch.geometry.global_size) == 1
    listens = loop.op in batch.run.program.waiting.listening
    return (is_alone or not listens) and loop.depth <= _DEEPEST


def finish(batch: Batch, strand: Strand, loop: LoopStep, position: np.intp) -> Frame:
    """Run a lane that is between two iterations. Returns a frame with its exit values."""
    if loop not in batch.compiled:
        batch.compiled[loop] = _Compiled(batch, loop)
    return batch.compiled[loop].run(strand, position)


class _Tainted:
    """A value with uninitialised bits, which a statement can pass on but not compute with."""

    __slots__ = ("bits", "taint")

    def __init__(self, bits: int, taint: Taint) -> None:
        self.bits, self.taint = bits, taint

    def __bool__(self) -> NoReturn:
        raise TypeError

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError


def _unpack(frame: Frame, slots: Sequence[int], position: np.intp | int) -> list[Any]:
    def own(bits: Any) -> Any:
        return bits if bits.size == 1 else bits[position : position + 1]

    numbers: list[Any] = []
    for slot in slots:
        number, taint = own(frame.values[slot]).item(), frame.taints.get(slot)
        is_tainted = taint and own(taint.bits)[0]
        numbers.append(
            _Tainted(number, Taint(*map(own, taint))) if taint and is_tainted else number
        )
    return numbers


def _bits(numbers: Sequence[Any]) -> list[int]:
    return [each.bits if isinstance(each, _Tainted) else each for each in numbers]


@lru_cache(maxsize=64)
def _compile(source: str) -> CodeType:
    return compile(source, "<loop>", "exec")


class _Compiled:
    """The function for one loop and batch, and what it calls back."""

    def __init__(self, batch: Batch, loop: LoopStep) -> None:
        self._batch, self._loop, self._steps = batch, loop, batch.run.program.steps
        writer = Writer(batch, loop)
        self._logs = writer.logs
        names = {**writer.names, "hard": self._hard, "look": self._look, "holds": self._holds}
        exec(_compile("\n".join(writer.lines)), names)
        self._function = names["run"]
        self._lane = 0
        self._strand: Strand = []
        self._seen: dict[int, tuple[int, int, list[int]]] = {}

    def run(self, strand: Strand, position: np.intp) -> Frame:
        frame = strand[-1].frame
        self._lane, self._strand, self._seen = int(frame.lanes[position]), strand, {}
        try:
            exits = self._function(self._lane, *_unpack(frame, self._loop.live, position))
        finally:
            # A race may be the cause of a fault that came after it.
            self._flush()
        return self._pack(self._loop.exits, exits)

    def _pack(self, slots: Sequence[int], numbers: Sequence[Any]) -> Frame:
        bits = np.array(_bits(numbers), np.uint64)[:, None]
        pairs = zip(slots, numbers, strict=True)
        taints = {slot: each.taint for slot, each in pairs if isinstance(each, _Tainted)}
        return Frame(np.array([self._lane]), dict(zip(slots, bits, strict=True)), taints)

    def _hard(self, number: int, *args: Any) -> list[Any]:
        step = self._steps[number]
        if (
            step.op.opcode in ("atomic", "fence")
            or step.op in self._batch.run.program.waiting.signals
        ):
            self._flush()
        frame = self._pack(step.args, args)
        perform(self._batch, step, frame, _ONE_LANE)
        return _unpack(frame, step.results, 0)

    def _holds(self, number: int, condition: _Tainted) -> None:
        """Raises the finding about a loop's condition."""
        frame = self._pack([0], [condition])
        uninitialised.require_condition(self._batch, self._steps[number], frame, 0, _FIRST)

    def _look(self, number: int, iteration: int, inner: dict[int, float], *carried: Any) -> None:
        """Called now and then between two iterations of a loop.

        `inner` has the function's own inner loops that the lane is in, and when it entered each.
        """
        run, item = self._batch.run, self._batch.first + self._lane
        if run.must_end():
            loops = [(self._steps[each].op.location, since) for each, since in inner.items()]
            raise run.unfinished(item, open_loops(self._strand) + loops)
        if iteration % ITERATIONS_PER_LOOK == 0:
            state = run.memory.changes, _bits(carried)
            if self._seen.get(number) == (iteration - ITERATIONS_PER_LOOK, *state):
                loop = self._steps[number]
                assert isinstance(loop, LoopStep)
                raise run.deadlock(item, loop)
            self._seen[number] = iteration, *state
        if sum(map(len, self._logs.values())) > _LONGEST_LOG:
            self._flush()

    def _flush(self) -> None:
        batch, races = self._batch, self._batch.run.races
        for (step, buffer), log in self._logs.items():
            if log and races:
                columns = np.array(log, np.uint64).reshape(-1, 1 + step.writes).T
                log.clear()
                items = np.full(columns[0].size, batch.first + self._lane)
                site, region = races.sites[step, buffer], batch.regions[buffer]
                races.access(site, region, items, columns[0].astype(np.intp), *columns[1:])
