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


class _Axis:
    """An `index` that counts to `size`. `wraps` says that this step takes it back to 0.

    No comparison lies on the way from one axis to the next. `size` must be steady, or else come
    with `single`, which says that it is 1.
    """

    def __init__(self, m: Module, name: str, size: Bits, step: Bits, single: Bits = None) -> None:
        self.index = Signal(len(size), name=name)
        following = Signal(len(size), name=f"{name}_next", init=1)
        coming = Signal(max(len(size), 2), name=f"{name}_coming", init=2)
        self.first, reached = Signal(name=f"{name}_first", init=1), Signal(name=f"{name}_reached")
        if single is None:
            single = size == 1
            single = single if isinstance(size, Const) else _steady(m, f"{name}_single", single, 1)
        self.last, self.wraps = Mux(self.first, single, reached), Signal(name=f"{name}_wraps")
        m.d.comb += self.wraps.eq(step & self.last)
        with m.If(step):
            m.d.sync += [self.first.eq(self.last), reached.eq(coming == size)]
            m.d.sync += [self.index.eq(following), following.eq(coming), coming.eq(coming + 1)]
        with m.If(self.wraps):
            m.d.sync += [self.index.eq(0), following.eq(1), coming.eq(2)]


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
        column = _Axis(m, "item0", self._width, step)
        return share | self._place(column.index, column.first, column.last), column.wraps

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
            item = _Axis(m, f"item{axis}", self._launch.global_size[axis][:_ID_BITS], step)
            ids["global_id", axis] = (item.index + self._launch.global_offset[axis])[:_ID_BITS]
            step = item.wraps
        return ids, step

    def _place(self, column: Bits, first: Bits, last: Bits) -> Ids:
        number = column + self._launch.global_offset[0][self._shift :]
        ids: Ids = {("global_id", 0): (number << self._shift)[:_ID_BITS]}
        if self._lanes > 1:
            first_lanes, last_lanes = self._ends
            ids["live_lanes", None] = Mux(first, first_lanes, -1) & Mux(last, last_lanes, -1)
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
        rest, others = last[: self._bits], last[self._bits :]
        self._rest = _steady(m, "rest", rest + 1, self._bits + 1)
        self._rest_is_one = _steady(m, "rest_is_one", rest == 0, 1)
        strip = _Axis(m, "strip", _steady(m, "strips", others + 1, len(others) + 1), step)
        ids, finishes = self._count(m, strip.wraps, (2,) if self._downward else (1, 2))
        return ids | {"strip": strip.index, "first": strip.first, "final": strip.last}, finishes

    def tokens(self, m: Module, step: Bits, share: Ids) -> tuple[Ids, Bits]:
        final = share["final"]
        columns = Mux(final, self._rest, 1 << self._bits)
        column = _Axis(m, "column", columns, step, final & self._rest_is_one)
        ids, ends = self._count(m, column.wraps, (1,) if self._downward else ())
        number = Cat(column.index[: self._bits], share["strip"])
        place = self._place(number, column.first & share["first"], column.last & final)
        return share | ids | place, ends


class _Groups(Walk):
    """A share is a work-group, with the global ids of its corner. Dimension 0 goes fastest."""

    def shares(self, m: Module, step: Bits, running: Bits) -> tuple[Ids, Bits]:
        launch, ids = self._launch, {}
        for axis, size in enumerate(self._measure_group(m)):
            count = launch.num_groups[axis][:_ID_BITS]
            group = _Axis(m, f"group{axis}", count, step)
            ids["group_id", axis], wraps = group.index, group.wraps
            ids["global_id", axis] = corner = Signal(
                _ID_BITS, name=f"corner{axis}", reset_less=True
            )
            with m.If(wraps | ~running):
                m.d.sync += corner.eq(launch.global_offset[axis])
            with m.Elif(step):
                m.d.sync += corner.eq(corner + size)
            step = wraps
        return ids, step

    def tokens(self, m: Module, step: Bits, share: Ids) -> tuple[Ids, Bits]:
        ids = dict(share)
        for axis, size in enumerate(self._tokens):
            item = _Axis(m, f"local{axis}", size, step)
            index, step = item.index, item.wraps
            if axis == 0:
                index, ids["live_lanes", None] = index << self._shift, Mux(item.last, self._end, -1)
            ids["local_id", axis] = index
            ids["global_id", axis] = (share["global_id", axis] + index)[:_ID_BITS]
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
