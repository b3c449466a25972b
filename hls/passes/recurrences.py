"""Hands what one iteration stores to the next in a register, as in `a[i] += a[i - 1]`.

The store stays. The load is made once, before the loop, for the first iteration.
"""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.overlap import Overlap, Place, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.predicates import implies
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.analysis.slices import pure_slice
from clweave.hls.ir.nodes import Kernel, Loop, Op, Value, access_size, payload, walk
from clweave.hls.passes.rewriter import Rewriter


def carry_stored_values(kernel: Kernel, may_alias: bool) -> Kernel:
    loops = [op for op in walk(kernel.body) if isinstance(op, Loop)]
    if not any(writes(op) for loop in loops for op in accesses(loop.body)):
        return kernel
    overlap = Overlap(kernel, may_alias)
    sources = {loop: found for loop in loops if (found := _find_sources(loop, overlap))}
    return _Carrier(kernel, sources).run() if sources else kernel


def _find_sources(loop: Loop, overlap: Overlap) -> dict[Op, Op]:
    """For a load: the store, or another such load, that had its value one iteration before."""
    positions = {op: index for index, op in enumerate(loop.body)}
    changes = [(positions[op], each) for op in loop.body for each in filter(writes, accesses([op]))]
    plain, shared = list(filter(is_plain, loop.body)), synchronises(loop)
    waiting: dict[Place, list[Op]] = {}
    for op in plain:
        if not writes(op) and (following := overlap.next_address(loop, op)):
            place = op.attr.buffers, following.base, following.constant, access_size(op)
            waiting.setdefault(place, []).append(op)

    def is_disturbed(source: Op, load: Op) -> bool:
        return any(
            (at > positions[source] and overlap.within(source, write))
            or (at < positions[load] and overlap.within(write, load))
            for at, write in changes
        )

    sources: dict[Op, Op] = {}
    queue = list(filter(writes, plain))
    for source in queue:
        if not is_invariant(loop, source.args[0]) or (shared and overlap.is_shared(source)):
            continue
        for load in waiting.get(overlap.place(source), ()):
            if (
                load not in sources
                and implies(load.args[0], source.args[0])
                and pure_slice(load.args, positions) is not None
                and not is_disturbed(source, load)
            ):
                sources[load] = source
                queue.append(load)
    return sources


class _Carrier(Rewriter):
    def __init__(self, kernel: Kernel, sources: dict[Loop, dict[Op, Op]]) -> None:
        super().__init__(kernel)
        self._sources = sources
        self._carried: dict[Op, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self._carried:
            return [self._carried[op]]
        if not isinstance(op, Loop) or op not in self._sources:
            return self.copy(op)
        sources = self._sources[op]
        firsts = self._preload(op, list(sources))
        draft = self.open_loop(op)
        carried = {load: draft.carry(firsts[load], load.attr.buffers[0].name) for load in sources}
        self._carried.update(carried)
        self.rewrite_body(op.body)
        for load, var in carried.items():
            draft.nexts[var] = self.b.cast(self[payload(sources[load])[0]], var.type)
        return self.close_loop(op, draft)

    def _preload(self, loop: Loop, loads: list[Op]) -> dict[Op, Value]:
        positions = {op: index for index, op in enumerate(loop.body)}
        self.bind(loop.carried, self.all(loop.inits))
        self.rewrite_body(pure_slice((arg for op in loads for arg in op.args), positions) or [])
        firsts = {}
        for load in loads:
            self.b.location = load.location
            predicate, address = self.all(load.args)
            args = [self.b.emit("and", self[loop.predicate], predicate), address]
            (firsts[load],) = self.effect("load", args, [load.result.type], load.attr)
        return firsts
