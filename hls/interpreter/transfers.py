"""Makes one lane's `push` or `pop`, waiting for its pipe if need be."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from clweave.hls.interpreter import uninitialised
from clweave.hls.interpreter.pipes import Attempt, Stall, Turns, overrun
from clweave.hls.interpreter.program import Step
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.strands import Frame
from clweave.hls.ir.types import mask
from clweave.hls.launch import KernelFault, Unfinished, why_ended

_FIRST = np.zeros(1, np.intp)


def require_set(batch: Batch, step: Step, frame: Frame) -> None:
    """Of a frame with one lane. A packet may be sent if any of it is set."""
    predicate, element, *values = step.args
    uninitialised.require_condition(batch, step, frame, predicate, _FIRST)
    if not frame.values[predicate][0]:
        return
    pipe = step.op.attr.pipe
    uninitialised.require(batch, step, frame, element, _FIRST, f"chooses the {pipe.noun} here")
    unset = [int(frame.taints[slot].bits[0]) if slot in frame.taints else 0 for slot in values]
    whole = [mask(value.type.width) for value in step.op.args[2 : 2 + len(values)]]
    if len(values) == 1 or (values and unset == whole):
        use = f"is written to the {pipe.noun} '{pipe.name}' here"
        uninitialised.require(batch, step, frame, values[0], _FIRST, use)


def transfer(batch: Batch, step: Step, lane: int, args: Sequence[int]) -> Turns[list[int]]:
    """Returns the step's results."""
    run, op, (predicate, element, *values) = batch.run, step.op, args
    if not predicate:
        return [0] * len(step.results)
    if (fifo := run.ports.open(op, element)) is None:
        raise batch.fault(lane, overrun(op, element), op.location)
    attempt = Attempt(op, element)
    stuck_at = fifo.maxlen if attempt.writes else 0
    if len(fifo) == stuck_at:
        if not op.attr.blocking:
            run.ports.failed[attempt] = run.memory.changes
            yield None
            return [0] * len(step.results)

        def fault() -> KernelFault:
            return batch.fault(lane, f"waits for ever to {attempt}", op.location)

        stall = Stall((attempt,), op.location, fault)
        while len(fifo) == stuck_at:
            if run.must_end():
                raise _unfinished(batch, lane, attempt)
            yield stall
    run.memory.changes += 1
    offsets = op.attr.offsets
    if attempt.writes:
        fifo.append(sum(v << 8 * offset for v, offset in zip(values, offsets, strict=True)))
        return [1]
    packet, fields = fifo.popleft(), zip(offsets, op.results[1:], strict=False)
    return [1, *(packet >> 8 * offset & mask(value.type.width) for offset, value in fields)]


def _unfinished(batch: Batch, lane: int, attempt: Attempt) -> KernelFault:
    run, item = batch.run, batch.first + lane
    message = (
        f"{run.items.name(item)} of kernel '{run.program.kernel.name}' {why_ended(run.launch)}, "
        f"waiting to {attempt}"
    )
    return run.items.fault(item, message, attempt.op.location, kind=Unfinished)
