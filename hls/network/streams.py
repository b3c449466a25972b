"""Fits the load and store units of a memory plan to the way in which their addresses move."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from clweave.hls.analysis.overlap import accesses
from clweave.hls.analysis.uniformity import needs_groups
from clweave.hls.analysis.usual import UsualSums
from clweave.hls.ir.nodes import Argument, Kernel, Op
from clweave.hls.ir.operations import ACCESSES, ITEM_IDS
from clweave.hls.network.model import LoopUnit, MemoryPlan, Region, SharedPort
from clweave.hls.network.ports import MemoryUnit, Port, plan_ring, straddles
from clweave.hls.network.queues import power_of_two
from clweave.hls.target import Target

_MOST_NEIGHBOURS = 12
# Sixteen open bursts on the reference memory allow 0.38 a cycle each way.
_BURSTS_PER_CYCLE = 0.35


def fit_streams(kernel: Kernel, region: Region, plan: MemoryPlan, target: Target) -> None:
    """Changes `plan`: neighbouring loads share a unit, and many streams get long lines."""
    fitter = _Fitter(kernel, plan, target)
    loops = (unit.body for unit in region.units() if isinstance(unit, LoopUnit))
    for each in (region, *loops):
        fitter.fit(each)
    plan.drop_unused_units()


class _Fitter:
    def __init__(self, kernel: Kernel, plan: MemoryPlan, target: Target) -> None:
        self._plan, self._target, self._usual = plan, target, UsualSums(kernel)
        # The rows of a group are short, and most of a long line would be fetched for nothing.
        tiled = any(op.opcode in ITEM_IDS and op.attr for op in kernel.body)
        self._short_rows = tiled and needs_groups(kernel)
        counting = (op for op in accesses(kernel.body) if op.attr.atomic in ("add", "sub"))
        self._tickets = {op.results[0] for op in counting if self._usual.is_static(op.args[1])}

    def fit(self, region: Region) -> None:
        leaders = []
        outer = any(isinstance(unit, LoopUnit) for unit in region.units())
        for step in region.steps:
            # The units of a step get their requests together, which sharing a unit relies on.
            families: dict[Hashable, list[Op]] = defaultdict(list)
            plain = (unit.op for unit in step.units if not isinstance(unit, SharedPort))
            for op in filter(self._has_own_unit, plain):
                families[self._family(op, outer)].append(op)
            for family in families.values():
                for row in self._rows(family):
                    self._serve(row)
                    leaders.append(row[0])
        for kind in () if self._short_rows else ("stream", "coalescer"):
            self._lengthen_lines([op for op in leaders if self._unit(op).kind == kind])

    def _has_own_unit(self, op: Op) -> bool:
        if op.opcode not in ACCESSES or not isinstance(self._plan.ports[op][0], int):
            return False
        return self._unit(op).kind != "coherent" and len(self._unit(op).ports) == 1

    def _home(self, op: Op) -> int:
        home = self._plan.ports[op][0]
        assert isinstance(home, int)
        return home

    def _unit(self, op: Op) -> MemoryUnit:
        return self._plan.units[self._home(op)]

    def _port(self, op: Op) -> Port:
        return self._unit(op).ports[0]

    def _step(self, op: Op) -> int:
        return self._usual.step(op.args[1]) or 0

    def _pace(self, op: Op) -> int:
        """The step to build for. A load that never moves gets what the slowest would."""
        return 1 if op.opcode == "load" and self._usual.is_static(op.args[1]) else self._step(op)

    def _jumps(self, op: Op) -> bool:
        return self._unit(op).kind == "cache" and self._usual.step(op.args[1]) is None

    def _appends(self, op: Op) -> bool:
        """Whether the address goes by a shared counter, and so never comes back to a line."""
        moving = [term for term in self._usual[op.args[1]].terms if not self._usual.is_static(term)]
        return len(moving) == 1 and moving[0] in self._tickets

    def _offset(self, op: Op) -> int:
        return self._usual[op.args[1]].constant

    def _family(self, op: Op, outer: bool) -> Hashable:
        """Equal for loads that creep along a constant apart.

        Loads that jump need a second cycle now and then, which they can spare around a loop. Those
        of an image mostly creep too, though by a step that is not known.
        """
        sampled = any(isinstance(each, Argument) and each.image for each in op.attr.buffers)
        near = 0 < abs(self._pace(op)) <= self._target.beat_bytes
        near |= (outer or sampled) and self._jumps(op)
        if op.opcode != "load" or not near or straddles(self._port(op), self._target):
            return op
        return self._unit(op).kind, op.attr.buffers, self._usual[op.args[1]].base

    def _rows(self, family: list[Op]) -> Iterator[list[Op]]:
        """Cuts a family into loads that lie in two words, each row in the order they move in."""
        row: list[Op] = []
        widest = self._target.beat_bytes
        if self._usual.is_static(family[0].args[1]):
            # These cost no bandwidth, and more units are smaller than wider multiplexers.
            widest = min(widest, 4 * self._port(family[0]).size)
        for op in sorted(family, key=self._offset, reverse=self._step(family[0]) < 0):
            if row and (len(row) == _MOST_NEIGHBOURS or self._word([*row, op]) > widest):
                yield row
                row = []
            row.append(op)
        yield row

    def _word(self, row: list[Op]) -> int:
        """The narrowest word of which `row` lies in two, and enters at most one with each token."""
        reach = abs(self._offset(row[-1]) - self._offset(row[0]))
        sizes = (self._port(op).size for op in row)
        return power_of_two(max(reach, abs(self._step(row[0])), *sizes))

    def _serve(self, row: list[Op]) -> None:
        unit, step, home = self._unit(row[0]), self._pace(row[0]), self._home(row[0])
        if unit.kind == "cache" and self._usual.is_static(row[0].args[1]):
            unit = self._plan.units[home] = replace(unit, kind="stream")
        elif unit.kind == "combiner" and self._appends(row[0]):
            unit = self._plan.units[home] = replace(unit, kind="coalescer")
        if len(row) > 1:
            # The threads of a loop drift apart, and then a token in two words takes two cycles.
            spare = (unit.kind == "cache") + self._jumps(row[0])
            word = min(self._word(row) << spare, self._target.beat_bytes)
            ports = tuple(replace(self._port(op), step=abs(step)) for op in row)
            self._plan.units[home] = replace(unit, ports=ports, word=word)
            self._plan.ports.update((op, (home, index)) for index, op in enumerate(row))
        elif unit.kind == "stream" and 0 < step < unit.ports[0].size:
            self._plan.units[home] = replace(unit, ports=(replace(unit.ports[0], step=step),))

    def _lengthen_lines(self, ops: list[Op]) -> None:
        moving = [op for op in ops if self._step(op)]
        lines = (plan_ring(self._unit(op), self._target).line for op in moving)
        bursts = sum(abs(self._step(op)) / line for op, line in zip(moving, lines, strict=True))
        for op in moving if bursts > _BURSTS_PER_CYCLE else ():
            self._plan.units[self._home(op)] = replace(self._unit(op), long_lines=True)
