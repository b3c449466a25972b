"""Follows uninitialised bits through operations and on-chip memory, and reports their use.

An origin holds the number of the step that made the value: an `undefined`, or a load. Below that
is the load's buffer and offset, or the number of the first step that computed with the variable.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from clweave.hls.interpreter.memory import Region, words
from clweave.hls.interpreter.program import AccessStep, LoopStep, Step
from clweave.hls.interpreter.state import Batch
from clweave.hls.interpreter.strands import ZERO, Frame, Lanes, Taint, pick
from clweave.hls.ir.floats import Bits
from clweave.hls.ir.operations import Signature, evaluate
from clweave.hls.ir.types import mask
from clweave.hls.launch import KernelFault

_STEP_SHIFT, _BUFFER_SHIFT, _IS_READ = 42, 32, 1 << 63
_CLEAN = Taint(ZERO, ZERO)


def undefined(step: Step) -> Taint:
    bits, origin = np.array([[mask(step.op.result.type.width)], [step.number << _STEP_SHIFT]], "u8")
    return Taint(bits, origin)


def propagate(step: Step, frame: Frame) -> None:
    """Give the result of a pure step its taint."""
    assert step.signature is not None
    frame.taints.pop(step.results[0], None)
    if frame.taints.keys().isdisjoint(step.args):
        return
    values = [frame.values[slot] for slot in step.args]
    taints = [frame.taints.get(slot, _CLEAN) for slot in step.args]
    bits = _spread(step.signature, values, [taint.bits for taint in taints])
    if not bits.any():
        return
    origin = taints[0].origin
    for taint in taints[1:] if step.signature.opcode != "select" else ():
        origin = np.where(taint.bits, taint.origin, origin)
    origin = np.where(origin & _IS_READ, origin, origin | _IS_READ | step.number)
    if step.signature.opcode == "select":
        passed = np.where(values[0], taints[1].origin, taints[2].origin)
        origin = np.where(taints[0].bits, origin, passed)
    frame.taints[step.results[0]] = Taint(bits, origin)


def _spread(signature: Signature, values: Sequence[Bits], unset: Sequence[Bits]) -> Bits:
    """The bits of a result that its operands' unset bits can change."""
    opcode, full = signature.opcode, np.uint64(mask(signature.result.width))
    if opcode in ("zext", "sext", "trunc", "bitcast"):
        return evaluate(signature, unset[0])
    if opcode == "select":
        return np.where(unset[0], full, np.where(values[0], unset[1], unset[2]))
    if opcode in ("shl", "lshr", "ashr"):
        return np.where(unset[1], full, evaluate(signature, unset[0], values[1]))
    either = unset[0]
    for bits in unset[1:]:
        either = either | bits
    if opcode in ("and", "or"):
        a, b = (bits if opcode == "and" else ~bits for bits in values)
        return either & (unset[0] | a) & (unset[1] | b)
    if opcode == "xor":
        return either
    if opcode in ("eq", "ne"):
        either = np.where((values[0] ^ values[1]) & ~either, ZERO, either)
    if opcode == "mul":
        either = np.where(((values[0] | unset[0]) != 0) & ((values[1] | unset[1]) != 0), either, 0)
    if opcode in ("add", "sub", "mul", "offset"):
        return (either | -either) & full
    return np.where(either, full, ZERO)


def require(batch: Batch, step: Step, frame: Frame, slot: int, positions: Lanes, use: str) -> None:
    """Report a value that is not wholly set in some lane, as one that `step` puts to a `use`."""
    if (taint := frame.taints.get(slot)) and (bits := pick(taint.bits, positions)).any():
        first = (bits != 0).argmax()
        origin = int(pick(taint.origin, positions)[first])
        raise finding(batch, step, frame.lanes[positions[first]], origin, use)


def require_condition(batch: Batch, step: Step, frame: Frame, slot: int, positions: Lanes) -> None:
    what = "loop" if isinstance(step, LoopStep) else step.op.opcode
    what = {"loop": "this loop runs", "trap": "this check fails"}.get(what, "this is executed")
    require(batch, step, frame, slot, positions, f"decides whether {what}")


def require_stored(batch: Batch, step: AccessStep, frame: Frame, positions: Lanes, to: str) -> None:
    """A vector or struct may be copied to global memory if any of it is set."""
    use = f"is written to '{to}' here"
    members = [i for i in range(len(step.sizes)) if i not in step.op.attr.padding]
    if len(step.sizes) > 1:
        for i in members:
            bits = pick(frame.taints.get(step.args[3 + i], _CLEAN).bits, positions)
            positions = positions[bits == mask(8 * step.sizes[i])]
    if members and positions.size:
        require(batch, step, frame, step.args[3 + members[0]], positions, use)


def finding(batch: Batch, user: Step, lane: int, origin: int, use: str) -> KernelFault:
    steps, detail = batch.run.program.steps, origin & mask(_STEP_SHIFT)
    source = steps[(origin & ~_IS_READ) >> _STEP_SHIFT]
    notes = [(user.op.location, f"the value {use}")]
    reader = source
    if isinstance(source, AccessStep):
        span = batch.run.memory.spans[source.buffers[detail >> _BUFFER_SHIFT]]
        what = span.elements.at(detail & mask(_BUFFER_SHIFT))
    else:
        what, reader = f"'{source.op.result.name}'", steps.get(detail, user)
        notes.append((source.op.location, "it is declared here, without a value"))
    return batch.fault(lane, f"reads {what}, which is uninitialised", reader.op.location, *notes)


def load(
    step: AccessStep, buffer: int, region: Region, indices: Lanes, offsets: Lanes, size: int
) -> Taint | None:
    """The taint of the elements at `indices` into a region and `offsets` into the buffer."""
    if region.unset is None or not (bits := words(region.unset, size)[indices]).any():
        return None
    bits = bits.astype(np.uint64)
    skipped = np.minimum(np.bitwise_count((bits & -bits) - 1) // 8, size - 1)
    place = _IS_READ | step.number << _STEP_SHIFT | step.buffers.index(buffer) << _BUFFER_SHIFT
    origin = (offsets + skipped).astype(np.uint64) | place
    if region.origins is not None:
        copied = region.origins[indices + skipped]
        origin = np.where(copied, copied, origin)
    return Taint(bits, origin)


def store(region: Region, indices: Lanes, size: int, taint: Taint | None) -> None:
    assert region.unset is not None
    words(region.unset, size)[indices] = taint.bits if taint else 0
    if taint:
        if region.origins is None:
            region.origins = np.zeros(region.data.size, np.uint64)
        region.origins[indices[:, None] + np.arange(size)] = taint.origin[:, None]


def forget(batch: Batch, buffers: Sequence[int], lanes: Lanes | int) -> None:
    """Start new instances of some private variables."""
    for number in buffers if batch.tracks_unset else ():
        _, *shadows = batch.regions[number].copies(batch.run.memory.spans[number].size)
        for shadow, blank in zip(shadows, (0xFF, 0), strict=False):
            shadow[lanes] = blank
