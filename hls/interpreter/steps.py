"""Runs the steps that do not change where a strand is, with one NumPy call for each operation."""

from __future__ import annotations

import numpy as np

from clweave.hls.interpreter import accesses, uninitialised
from clweave.hls.interpreter.program import AccessStep, ShuffleStep, Step
from clweave.hls.interpreter.state import Batch, Check
from clweave.hls.interpreter.strands import ZERO, Frame, Lanes, Mask, pick
from clweave.hls.ir.operations import evaluate


def perform(batch: Batch, step: Step, frame: Frame, active: Mask) -> None:
    """Any step but a loop or a barrier. NumPy's warnings are the caller's to silence."""
    if step.signature:
        values = frame.values
        values[step.results[0]] = evaluate(step.signature, *[values[slot] for slot in step.args])
        if frame.taints:
            uninitialised.propagate(step, frame)
    elif not step.args:
        frame.values[step.results[0]] = batch.source(step.op)
        if step.op.opcode == "undefined" and batch.tracks_unset:
            frame.taints[step.results[0]] = uninitialised.undefined(step)
    elif not is_left_out(batch, step) and (positions := enabled(batch, step, frame, active)).size:
        _take_effect(batch, step, frame, positions)


def is_left_out(batch: Batch, step: Step) -> bool:
    is_optional = step.op.opcode == "trap" and not step.op.attr.always
    return is_optional and Check.DIVISION not in batch.run.checks


def enabled(batch: Batch, step: Step, frame: Frame, active: Mask) -> Lanes:
    """The positions of the lanes in which an effect's predicate holds. Its results start as 0."""
    frame.values.update((slot, ZERO) for slot in step.results)
    frame.clean(step.results)
    # What a load gives is chosen by its predicate, and so takes that one's taint.
    if step.args[0] in frame.taints and step.op.opcode != "load":
        uninitialised.require_condition(batch, step, frame, step.args[0], np.flatnonzero(active))
    return (active & (frame.values[step.args[0]] != 0)).nonzero()[0]


def _take_effect(batch: Batch, step: Step, frame: Frame, positions: Lanes) -> None:
    op, run = step.op, batch.run
    if isinstance(step, AccessStep):
        accesses.access(batch, step, frame, positions)
    elif isinstance(step, ShuffleStep):
        accesses.shuffle(batch, step, frame, positions)
    elif op.opcode == "trap":
        raise batch.fault(frame.lanes[positions[0]], op.attr.message, op.location)
    elif op.opcode == "printf":
        slots = step.args[1 : 1 + len(op.attr.widths)]
        for slot in slots:
            uninitialised.require(batch, step, frame, slot, positions, "is printed here")
        columns = [pick(frame.values[slot], positions).tolist() for slot in slots]
        for lane, *values in zip(frame.lanes[positions].tolist(), *columns, strict=True):
            run.printed.append((batch.first + lane, op.attr.render(values)))
    elif run.races:
        run.races.fence(op, batch.first + frame.lanes[positions])
