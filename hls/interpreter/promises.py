"""Checks that the iterations of a loop with `#pragma ivdep` do not meet in memory."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NoReturn

from clweave.hls.analysis.uniformity import dependents
from clweave.hls.interpreter.memory import Memory, Span
from clweave.hls.interpreter.program import AccessStep, LoopStep, Program, walk_steps
from clweave.hls.interpreter.races import element_bit
from clweave.hls.interpreter.work_items import WorkItems
from clweave.hls.ir.nodes import Buffer, Kernel, Loop, Value, walk
from clweave.hls.ir.operations import PURE
from clweave.hls.ir.types import Space

_Touch = tuple[int, AccessStep, Span]


@dataclass(slots=True)
class _Passage:
    """One work-item's way through the loop, with the first read and last write of each cell."""

    iteration: int = 0
    reads: dict[int, _Touch] = field(default_factory=dict)
    writes: dict[int, _Touch] = field(default_factory=dict)


class Promise:
    """`sites` has each step and buffer whose accesses must be given to `access`."""

    def __init__(self, program: Program, memory: Memory, items: WorkItems, loop: LoopStep) -> None:
        self._loop, self._items, self._spans = loop, items, memory.spans
        self._passages: dict[int, _Passage] = {}
        covered = _covered(program, loop)
        written = {memory.spans[number].block for step, number in covered if step.writes}
        self.sites = {(step, n) for step, n in covered if memory.spans[n].block in written}
        self._grain = math.gcd(*(step.grain for step, _ in self.sites))
        self._bits = {
            step: [
                element_bit(position)
                for position, size in enumerate(step.sizes)
                for _ in range(size // self._grain)
            ]
            for step, _ in self.sites
        }

    def begin_iteration(self, items: Iterable[int]) -> None:
        for item in items:
            if item in self._passages:
                self._passages[item].iteration += 1
            else:
                self._passages[item] = _Passage()

    def leave(self, items: Iterable[int]) -> None:
        for item in items:
            del self._passages[item]

    def access(self, step: AccessStep, buffer: int, item: int, address: int, changed: int) -> None:
        """Iterations that only write one value to a place do not depend on each other."""
        passage, writes = self._passages[item], step.writes
        touch = passage.iteration, step, self._spans[buffer]
        for cell, bit in zip(itertools.count(address // self._grain), self._bits[step]):
            write = passage.writes.get(cell)
            if write and write[0] != touch[0] and (not writes or changed >> bit & 1):
                self._report(item, cell, touch, write)
            if not writes:
                passage.reads.setdefault(cell, touch)
            elif (read := passage.reads.get(cell)) and read[0] != touch[0]:
                self._report(item, cell, touch, read)
            else:
                passage.writes[cell] = touch

    def _report(self, item: int, cell: int, later: _Touch, earlier: _Touch) -> NoReturn:
        def what(iteration: int, step: AccessStep, span: Span) -> str:
            element = span.elements.at(cell * self._grain - span.base)
            return f"{step.verb} {element} in iteration {iteration}"

        raise self._items.fault(
            item,
            f"{self._items.name(item)} {what(*later)}, which depends on iteration {earlier[0]}: "
            "the loop's 'ivdep' is false",
            later[1].op.location,
            (earlier[1].op.location, f"it {what(*earlier)} here"),
            (
                self._loop.op.location,
                "'ivdep' promises that this loop's iterations are independent",
            ),
        )


def _covered(program: Program, loop: LoopStep) -> list[tuple[AccessStep, int]]:
    """A promise about all memory says nothing of a private array that ends up in registers."""
    assert isinstance(loop.op, Loop)
    names, variable = loop.op.attr.ivdep, _variable_values(program.kernel, loop.op)
    accesses = [step for step in walk_steps(loop.body) if isinstance(step, AccessStep)]
    indexed = {n for step in accesses for n in step.buffers if step.op.args[1] in variable}

    def is_covered(number: int, buffer: Buffer) -> bool:
        in_memory = buffer.space is not Space.PRIVATE or number in indexed
        is_named = buffer.name in names or ("*" in names and in_memory)
        return is_named and buffer not in loop.op.attr.declared

    return [
        (step, number)
        for step in accesses
        for number in step.buffers
        if not (step.op.attr.atomic or step.op.attr.volatile)
        and is_covered(number, program.buffers[number])
    ]


def _variable_values(kernel: Kernel, promised: Loop) -> set[Value]:
    """The values that stay variable if the loops of constant length within one are unrolled."""
    ops = list(walk(kernel.body))
    inner = {op for op in walk(promised.body) if isinstance(op, Loop)}
    given = (op for op in ops if op.opcode not in PURE and op.opcode not in ("address", "loop"))
    seeds = [result for op in given for result in op.results]
    seeds += (var for op in ops if isinstance(op, Loop) and op not in inner for var in op.carried)
    while True:
        variable = dependents(kernel.body, seeds)
        rolled = {loop for loop in inner if loop.again in variable and loop.attr.unroll != 0}
        if not rolled:
            return variable
        inner -= rolled
        seeds += (var for loop in rolled for var in loop.carried)
