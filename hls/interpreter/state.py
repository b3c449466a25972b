"""What the parts of the interpreter share during a launch, and during one batch of its groups."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import astuple
from enum import Flag, auto
from typing import Any

import numpy as np

from clweave.hls.diagnostics import Location
from clweave.hls.interpreter.memory import Memory
from clweave.hls.interpreter.pipes import Pipes, Ports, Stall
from clweave.hls.interpreter.program import LoopStep, Program, Step
from clweave.hls.interpreter.promises import Promise
from clweave.hls.interpreter.races import Races
from clweave.hls.interpreter.strands import Mask
from clweave.hls.interpreter.work_items import WorkItems
from clweave.hls.ir.floats import Bits
from clweave.hls.ir.nodes import Op
from clweave.hls.ir.operations import ITEM_IDS, SLOTS
from clweave.hls.ir.types import mask
from clweave.hls.launch import KernelFault, Launch, Unfinished, why_ended


class Check(Flag):
    """The checks that can be left out. Bounds, alignment and barriers are always checked.

    `DIVISION` runs the traps that hardware has only if it is built with `--checked`.
    """

    NONE = 0
    RACES = auto()
    UNINITIALISED = auto()
    DIVISION = auto()
    IVDEP = auto()
    ALL = RACES | UNINITIALISED | DIVISION | IVDEP


class Run:
    """`printed` has each piece of text with the work-item that printed it.

    `looks` counts the calls of `must_end`. As a measure of work, it stands still in a pause.
    """

    def __init__(self, program: Program, launch: Launch, checks: Check, pipes: Pipes) -> None:
        self.program, self.launch, self.checks = program, launch, checks
        self.items, self.memory = WorkItems(launch.geometry), Memory(program, launch)
        self.races = Races(program, self.memory, self.items) if Check.RACES in checks else None
        promises = {
            step: Promise(program, self.memory, self.items, step)
            for step in program.steps.values()
            if isinstance(step, LoopStep) and step.op.attr.ivdep and Check.IVDEP in checks
        }
        self.promises = {loop: promise for loop, promise in promises.items() if promise.sites}
        self.ports = Ports(pipes, program.kernel, launch)
        self.printed: list[tuple[int, bytes]] = []
        self.looks = 0
        self._deadline = math.inf if launch.timeout is None else time.monotonic() + launch.timeout

    def must_end(self) -> bool:
        self.looks += 1
        return time.monotonic() > self._deadline or self.launch.stop.is_set()

    def unfinished(self, item: int, loops: Sequence[tuple[Location, int]] = ()) -> KernelFault:
        """`loops` are those that the work-item is in, outermost first, and `looks` on entering.

        The one to blame is the innermost that has taken most of the work of them all.
        """
        kernel, now = self.program.kernel, self.looks
        message = f"{self.items.name(item)} of kernel '{kernel.name}' {why_ended(self.launch)}"
        location = kernel.location
        if long := [place for place, since in loops if 2 * (now - since) >= now - loops[0][1]]:
            location, message = long[-1], f"{message}, in this loop"
        return self.items.fault(item, message, location, kind=Unfinished)

    def idling(self, item: int, loop: Location, *notes: tuple[Location, str]) -> Stall:
        """A work-item has been seen to repeat itself while nothing changed."""
        failed = [each for each, seen in self.ports.failed.items() if seen == self.memory.changes]
        message = (
            f"deadlock: {self.items.name(item)} is still running this loop and always will be, "
            "since it repeats itself and memory no longer changes"
        )
        return Stall(failed, loop, lambda: self.items.fault(item, message, loop, *notes))


class Batch:
    """Some whole groups. Lane 0 is the work-item `first`. `tokens` are the lanes that run."""

    def __init__(self, run: Run, groups: range) -> None:
        self.run, size = run, run.items.group_size
        self.first, self.lanes = groups.start * size, np.arange(len(groups) * size)
        self.tracks_unset = Check.UNINITIALISED in run.checks
        self.regions = run.memory.regions(self.lanes.size, track_unset=self.tracks_unset)
        self.compiled: dict[Step, Any] = {}
        self._ids = run.items.ids(self.first + self.lanes)
        self._live, self.tokens = self._pack()
        self.group_tokens = int(self.tokens[:size].sum())

    def _pack(self) -> tuple[Bits, Mask]:
        """The live lanes of each work-item's token, and the work-items that stand for a token."""
        geometry = self.run.launch.geometry
        count, by_group = astuple(self.run.program.kernel.packing)
        ids = self._ids["local_id" if by_group else "global_id"][0]
        start = 0 if by_group else geometry.global_offset[0]
        stop = start + (geometry.local_size if by_group else geometry.global_size)[0]
        first = ids - ids % count
        live = sum(((start <= first + k) & (first + k < stop)) << k for k in range(count))
        return np.asarray(live, np.uint64), ids == np.maximum(first, start)

    def source(self, op: Op) -> Bits:
        """The value of an operation without operands."""
        program, launch = self.run.program, self.run.launch
        if op.opcode in ITEM_IDS:
            return self._ids[op.opcode][op.attr].astype(np.uint64)
        if op.opcode == "live_lanes":
            return self._live
        if op.opcode == "address":
            number = program.bases[op.attr]
        elif op.opcode == "argument":
            index, offset = op.attr
            number = program.bases.get(program.kernel.arguments[index], launch.address(index))
            number >>= 8 * offset
        elif op.opcode == "local_bytes":
            number = launch.address(op.attr)
        elif op.opcode == "extent":
            number = launch.extent(op.attr)
        elif op.opcode in (*SLOTS, "undefined"):
            # Every group and work-item has its own memory here, so all may use the first copy.
            number = 0
        elif op.opcode == "work_dim":
            number = launch.geometry.work_dim
        else:
            number = getattr(launch.geometry, op.opcode)[op.attr]
        return np.array([number & mask(op.result.type.width)], np.uint64)

    def fault(
        self, lane: int, what: str, location: Location, *notes: tuple[Location, str]
    ) -> KernelFault:
        """`what` follows the name of the lane's work-item."""
        items, item = self.run.items, self.first + int(lane)
        return items.fault(item, f"{items.name(item)} {what}", location, *notes)
