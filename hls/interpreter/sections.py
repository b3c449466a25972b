"""Makes work-items use pipes one after another, and leaves the rest of a kernel in lock step.

Between two barriers, the steps from the first transfer to the last form a section. Each lane runs
the whole of it before the next one starts.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from clweave.hls.diagnostics import CompileError
from clweave.hls.interpreter.listing import DEEPEST
from clweave.hls.interpreter.program import LoopStep, Program, Section, Step, inputs
from clweave.hls.ir.layout import named_buffers
from clweave.hls.ir.nodes import TRUE, Fence, Kernel, Loop, LoopHints, Op, Storage, holds_barrier
from clweave.hls.ir.operations import SOURCES
from clweave.hls.ir.types import Space
from clweave.hls.pipework import transfers


def restarting(kernel: Kernel) -> Kernel:
    """An autorun kernel as one that never ends."""
    sources = [op for op in kernel.body if op.opcode in SOURCES]
    body = [op for op in kernel.body if op.opcode not in SOURCES]
    if math.prod(kernel.reqd_work_group_size or ()) > 1:
        body.append(Op("barrier", (TRUE,), (), ~Fence.NONE, kernel.location))
    stored = (buffer for buffer in named_buffers(kernel) if isinstance(buffer, Storage))
    hints = LoopHints(declared=tuple(each for each in stored if each.space is Space.PRIVATE))
    loop = Loop("loop", (TRUE,), (), hints, kernel.location, body=tuple(body), again=TRUE)
    return replace(kernel, body=(*sources, loop))


def in_sections(program: Program, body: Sequence[Step], kept: Iterable[int]) -> tuple[Step, ...]:
    """`kept` are the slots that are read after the body."""
    steps: list[Step] = []
    for is_together, stretch in itertools.groupby(body, lambda step: holds_barrier(step.op)):
        if not is_together:
            steps += _cut(program, list(stretch))
            continue
        for step in stretch:
            if isinstance(step, LoopStep):
                step.body = in_sections(program, step.body, (step.again, *step.nexts, *step.exits))
            steps.append(step)
    needed = set(kept)
    for step in reversed(steps):
        if isinstance(step, Section):
            step.results = tuple(slot for slot in step.results if slot in needed)
        needed.update(inputs([step]))
    return tuple(steps)


def _cut(program: Program, stretch: list[Step]) -> list[Step]:
    # A lock would let work-items overtake each other, and must be released by the same section.
    if any(step.op in program.waiting.listening for step in stretch):
        start, stop = 0, len(stretch)
    elif found := [index for index, step in enumerate(stretch) if transfers([step.op])]:
        start, stop = found[0], found[-1] + 1
    else:
        return stretch
    sources = [step for step in stretch[start:stop] if step.op.opcode in SOURCES]
    body = tuple(step for step in stretch[start:stop] if step.op.opcode not in SOURCES)
    for step in body:
        if isinstance(step, LoopStep) and step.depth > DEEPEST:
            message = f"emu cannot run loops that nest over {DEEPEST} deep between uses of pipes"
            raise CompileError.at(step.op.location, message)
    op = Op("section", (), (), None, body[0].op.location)
    results = tuple(slot for step in body for slot in step.results)
    section = Section(op, 0, tuple(sorted(inputs(body))), results, body=body)
    return [*stretch[:start], *sources, section, *stretch[stop:]]
