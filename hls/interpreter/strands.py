"""The state of work-items that run in lock step.

A value is an array with an element for each lane, or with one if it is the same in all.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from clweave.hls.diagnostics import Location
from clweave.hls.interpreter.program import LoopStep, Step
from clweave.hls.ir.floats import Bits

Lanes = NDArray[np.intp]
Mask = NDArray[np.bool_]

_T = TypeVar("_T", bound=np.generic)

ZERO = np.zeros(1, np.uint64)


class Taint(NamedTuple):
    """The `bits` of a value that are uninitialised, and their `origin`."""

    bits: Bits
    origin: Bits


def pick(bits: NDArray[_T], positions: Lanes) -> NDArray[_T]:
    """`positions` ascend, so as many of them as there are elements are all of them."""
    if bits.size == positions.size:
        return bits
    return bits.repeat(positions.size) if bits.size == 1 else bits[positions]


@dataclass(slots=True)
class Frame:
    """The values of some lanes of a batch, by slot. Most have no taint."""

    lanes: Lanes
    values: dict[int, Bits]
    taints: dict[int, Taint] = field(default_factory=dict)

    def subset(self, positions: Lanes, slots: Iterable[int]) -> Frame:
        def cut(bits: Bits) -> Bits:
            return bits if bits.size in (1, positions.size) else bits[positions]

        values = {slot: cut(self.values[slot]) for slot in slots}
        taints = {slot: Taint(*map(cut, t)) for slot, t in self.taints.items() if slot in values}
        return Frame(self.lanes[positions], values, taints)

    def assign(self, slots: Sequence[int], sources: Sequence[int]) -> None:
        """All at once, so that slots may swap their values."""
        self.values.update(zip(slots, [self.values[source] for source in sources], strict=True))
        if self.taints:
            taints = [self.taints.get(source) for source in sources]
            self.clean(slots)
            self.taints.update((slot, t) for slot, t in zip(slots, taints, strict=True) if t)

    def clean(self, slots: Iterable[int]) -> None:
        for slot in slots if self.taints else ():
            self.taints.pop(slot, None)

    def blank(self) -> Bits:
        return np.zeros(self.lanes.size, np.uint64)

    def put_taint(self, slot: int, positions: Lanes, bits: Bits, origin: Bits) -> None:
        """Only for a slot whose taint, if it has one, was made by this method."""
        if slot not in self.taints:
            self.taints[slot] = Taint(self.blank(), self.blank())
        self.taints[slot].bits[positions], self.taints[slot].origin[positions] = bits, origin


@dataclass(slots=True)
class Level:
    """The kernel's body or a loop's, of which the `active` lanes have run `done` steps.

    `positions` has each lane's place in the frame of the level outside. `stalled` counts the
    iterations since a lane left the loop, and `changes` is the memory's at the start of this one.
    `entered` is the run's `looks` when the loop began.
    """

    body: Sequence[Step]
    frame: Frame
    active: Mask
    positions: Lanes
    loop: LoopStep | None = None
    done: int = 0
    iteration: int = 0
    stalled: int = 0
    changes: int = 0
    entered: int = 0

    @property
    def lanes(self) -> Lanes:
        return self.frame.lanes[self.active]


# Lanes that are at one place, with a level for each loop that they are in. The outermost is first.
Strand = list[Level]


def open_loops(strand: Strand) -> list[tuple[Location, int]]:
    return [(level.loop.op.location, level.entered) for level in strand if level.loop]


def split(strand: Strand, chosen: Mask) -> Strand:
    """Take some lanes of the innermost level out, into a strand of their own.

    Both go on from the same place. Levels that `strand` has no lanes left in are removed from it.
    """
    taken: Strand = []
    for depth in reversed(range(len(strand))):
        level = strand[depth]
        frame = Frame(level.frame.lanes, dict(level.frame.values), dict(level.frame.taints))
        taken.insert(0, replace(level, frame=frame, active=chosen))
        level.active = level.active & ~chosen
        if depth:
            outer = level.positions[chosen]
            chosen = np.zeros_like(strand[depth - 1].active)
            chosen[outer] = True
    while strand and not strand[-1].active.any():
        strand.pop()
    return taken
