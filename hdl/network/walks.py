"""The orders in which a launch's range is counted through.

A walk cuts the range into shares. One set of counters goes from share to share, and each compute
unit has another that goes through the share that it was given.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.hdl import Value as Bits

from clweave.hls.analysis.uniformity import needs_groups
from clweave.hls.ir.nodes import Loop
from clweave.hls.limits import MAX_ID, max_group_size, max_group_tokens
from clweave.hls.network.model import Design

# Values by the opcode and attribute of their source, or by a name of the walk's own.
Ids = dict[Any, Bits]

_ID_BITS = MAX_ID.bit_length()
# Each of a strip's columns may keep a line open in a combiner, which has room for 80.
_STRIP_BITS = 6
# Work-items with loops take long, so a share has only as many as fill a loop's threads.
_SHORT_RUN_BITS = 4


def choose_walk(design: Design, launch: Any) -> Walk:
    if needs_groups(design.kernel):
        return _Groups(design, launch)
    if design.strips:
        return _Strips(design, launch, _STRIP_BITS, downward=True)
    if design.compute_units == 1:
        return _Rows(design, launch)
    loops = any(isinstance(op, Loop) for op in design.kernel.body)
    return _Strips(design, launch, _SHORT_RUN_BITS if loops else _STRIP_BITS, downward=False)


def _axis(m: Module, name: str, size: Bits, step: Bits) -> tuple[Signal, Bits, Signal]:
    """An index that counts to `size`, whether it is the last, and whether this step ends it."""
    index = Signal(len(size), name=name)
    count = Signal(len(size), name=f"{name}_count", init=1)
    last, wraps = Signal(name=f"{name}_last"), Signal(name=f"{name}_wraps")
    m.d.comb += [last.eq(count == size), wraps.eq(step & last)]
    with m.If(wraps):
        m.d.sync += [index.eq(0), count.eq(1)]
    with m.Elif(step):
        m.d.sync += [index.eq(count), count.eq(count + 1)]
    return index, last, wraps


def _steady(m: Module, name: str, value: Bits, width: int) -> Signal:
    """A register for something that depends only on the launch."""
    register = Signal(width, name=name, reset_less=True)
    m.d.sync += register.eq(value)
    return register


class Walk(ABC):
    """`group_size` counts the tokens of a group. All is steady `settle` cycles after reset."""

    def __init__(self, design: Design, launch: Any) -> None:
        self._kernel, self._launch = design.kernel, launch
        self._lanes = design.kernel.packing.lanes
        self._shift = self._lanes.bit_length() - 1
        self.settle = 5 + 2 * (self._lanes > 1)
        self.group_size = Signal(range(max_group_tokens(design.kernel) + 1), reset_less=True)

    @abstractmethod
    def shares(self, m: Module, step: Bits, running: Bits) -> tuple[Ids, Bits]:
        """The current share, and whether this step leaves the last one. Called once, and first."""

    @abstractmethod
    def tokens(self, m: Module, step: Bits, share: Ids) -> tuple[Ids, Bits]:
        """The current token of `share`, and whether this step leaves the last one."""

    def _lanes_up_to(self, m: Module, last: Bits) -> Signal:
        """The lanes of the token of id `last` that do not lie beyond it."""
        lanes = Cat(last[: self._shift] >= lane for lane in range(self._lanes))
        return _steady(m, "last_lanes", lanes, self._lanes)


class _Rows(Walk):
    """For a kernel that cannot tell its groups apart. A share is a row."""

    def shares(self, m: Module, step: Bits, running: Bits) -> tuple[Ids, Bits]:
        self._measure_row(m)
        return self._count(m, step, (1, 2))

    def tokens(self, m: Module, step: Bits, share: Ids) -> tuple[Ids, Bits]:
        column, last, ends = _axis(m, "item0", self._width, step)
        return share | self._place(column, last), ends

    def _measure_row(self, m: Module) -> None:
        start, size = self._launch.global_offset[0], self._launch.global_size[0]
        self._width = size[:_ID_BITS]
        if self._lanes > 1:
            last = _steady(m, "last_item", start[: self._shift] + size - 1, _ID_BITS)
            self._width = _steady(m, "tokens", last[self._shift :] + 1, _ID_BITS)
            lanes = Cat(start[: self._shift] <= lane for lane in range(self._lanes))
            self._ends = _steady(m, "first_lanes", lanes, self._lanes), self._lanes_up_to(m, last)

    def _count(self, m: Module, step: Bits, axes: tuple[int, ...]) -> tuple[Ids, Bits]:
        ids: Ids = {}
        for axis in axes:
            index, _, step = _axis(
                m, f"item{axis}", self._launch.global_size[axis][:_ID_BITS], step
            )
            ids["global_id", axis] = (index + self._launch.global_offset[axis])[:_ID_BITS]
        return ids, step

    def _place(self, column: Bits, last: Bits) -> Ids:
        number = column + self._launch.global_offset[0][self._shift :]
        ids: Ids = {("global_id", 0): (number << self._shift)[:_ID_BITS]}
        if self._lanes > 1:
            first_lanes, last_lanes = self._ends
            ids["live_lanes", None] = Mux(column == 0, first_lanes, -1) & Mux(last, last_lanes, -1)
        return ids


class _Strips(_Rows):
    """Cuts rows into pieces of `2**bits` tokens.

    A share is one piece, or if the walk is `downward`, the pieces of all rows below each other.
    """

    def __init__(self, design: Design, launch: Any, bits: int, *, downward: bool) -> None:
        super().__init__(design, launch)
        self._bits, self._downward = bits, downward

    def shares(self, m: Module, step: Bits, running: Bits) -> tuple[Ids, Bits]:
        self._measure_row(m)
        last = _steady(m, "last_column", self._width - 1, _ID_BITS)
        self._rest, others = last[: self._bits] + 1, last[self._bits :]
        strip, _, wraps = _axis(m, "strip", _steady(m, "strips", others + 1, len(others) + 1), step)
        final = Signal()
        with m.If(wraps | ~running):
            m.d.sync += final.eq(others == 0)
        with m.Elif(step):
            m.d.sync += final.eq(strip + 1 == others)
        ids, finishes = self._count(m, wraps, (2,) if self._downward else (1, 2))
        return ids | {"strip": strip, "final": final}, finishes

    def tokens(self, m: Module, step: Bits, share: Ids) -> tuple[Ids, Bits]:
        columns = Mux(share["final"], self._rest, 1 << self._bits)
        column, last, step = _axis(m, "column", columns, step)
        ids, ends = self._count(m, step, (1,) if self._downward else ())
        place = self._place(Cat(column[: self._bits], share["strip"]), last & share["final"])
        return share | ids | place, ends


class _Groups(Walk):
    """A share is a work-group. Dimension 0 goes fastest."""

    def shares(self, m: Module, step: Bits, running: Bits) -> tuple[Ids, Bits]:
        launch, ids = self._launch, {}
        for axis, size in enumerate(self._measure_group(m)):
            count = launch.num_groups[axis][:_ID_BITS]
            ids["group_id", axis], _, wraps = _axis(m, f"group{axis}", count, step)
            ids["corner", axis] = corner = Signal(_ID_BITS, name=f"corner{axis}", reset_less=True)
            with m.If(wraps | ~running):
                m.d.sync += corner.eq(launch.global_offset[axis])
            with m.Elif(step):
                m.d.sync += corner.eq(corner + size)
            step = wraps
        return ids, step

    def tokens(self, m: Module, step: Bits, share: Ids) -> tuple[Ids, Bits]:
        ids = dict(share)
        for axis, size in enumerate(self._tokens):
            index, last, step = _axis(m, f"local{axis}", size, step)
            if axis == 0:
                index, ids["live_lanes", None] = index << self._shift, Mux(last, self._end, -1)
            ids["local_id", axis] = index
            ids["global_id", axis] = (share["corner", axis] + index)[:_ID_BITS]
        return ids, step

    def _measure_group(self, m: Module) -> list[Bits]:
        """The work-items of a group in each dimension."""
        self._end: Bits = Const(-1)
        if required := self._kernel.reqd_work_group_size:
            self._tokens = [Const(required[0] // self._lanes), *map(Const, required[1:])]
            m.d.comb += self.group_size.eq(max_group_tokens(self._kernel))
            return [*map(Const, required)]
        bits = max_group_size(self._kernel).bit_length()
        sizes = [size[:bits] for size in self._launch.local_size]
        self._tokens = list(sizes)
        if self._lanes > 1:
            last = _steady(m, "last_item", sizes[0] - 1, bits)
            self._tokens[0] = _steady(m, "tokens", last[self._shift :] + 1, bits)
            self._end = self._lanes_up_to(m, last)
        plane = _steady(m, "plane", self._tokens[0] * sizes[1], bits)
        m.d.sync += self.group_size.eq(plane * sizes[2])
        return sizes
