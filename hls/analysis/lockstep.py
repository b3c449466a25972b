"""Finds code that counts on the work-items of a warp moving together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clweave.hls.analysis.overlap import Overlap, accesses, writes
from clweave.hls.analysis.polling import polls
from clweave.hls.analysis.strides import Strides
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel, Loop, Op, holds_barrier
from clweave.hls.ir.types import Space

# The furthest that partners in the widest warp are apart.
_HALF_WARP = 32
_MESSAGE = (
    "this reads what another work-item stores to '{name}' on line {line}, with no barrier between "
    "them; work-items do not run in lock step as in a GPU's warp, so add a barrier"
)


def warn_of_lockstep(kernel: Kernel) -> list[Diagnostic]:
    """One warning for each array. Such code makes it `volatile`; pointers must be lowered."""
    if not any(map(_is_suspect, accesses(kernel.body))) or polls(kernel):
        return []
    overlap, strides = Overlap(kernel, may_alias=False), Strides(kernel)
    found: dict[str, Diagnostic] = {}
    for store, load in _unseparated(kernel.body, []):
        own = overlap.address(store)
        gap = overlap.address(load).plus(own, -1)
        step, name = strides[store.args[1]], load.attr.buffers[0].name
        if not (
            step and overlap.share_buffer(store, load) and own.terms.keys().isdisjoint(gap.terms)
        ):
            continue
        distances = [gap.constant, *gap.terms.values()]
        near = all(d % step == 0 and abs(d) <= _HALF_WARP * abs(step) for d in distances)
        if any(distances) and near:
            message = _MESSAGE.format(name=name, line=store.location.line)
            found.setdefault(name, Diagnostic("warning", load.location, message))
    return list(found.values())


def _is_suspect(op: Op) -> bool:
    plain = op.opcode in ("load", "store")
    return plain and op.attr.volatile and op.attr.buffers[0].space is Space.LOCAL


def _unseparated(body: Sequence[Op], stores: list[Op]) -> Iterator[tuple[Op, Op]]:
    """Each load with the stores that can precede it since a barrier. `stores` is kept so."""
    for op in body:
        if isinstance(op, Loop):
            if not holds_barrier(op):
                stores += filter(writes, filter(_is_suspect, accesses(op.body)))
            yield from _unseparated(op.body, stores)
        elif op.opcode == "barrier":
            stores.clear()
        elif _is_suspect(op) and writes(op):
            stores.append(op)
        elif _is_suspect(op):
            yield from ((store, op) for store in stores)
