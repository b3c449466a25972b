"""Hands what one iteration stores to the next in a register, as in `a[i] += a[i - 1]`.

The store stays, and the load is made for the first iteration only: before the loop, unless it
takes that iteration to tell whether it may be made at all.
"""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.overlap import Overlap, Place, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.predicates import implies
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.analysis.slices import pure_slice
from clweave.hls.ir.nodes import (
    FALSE,
    TRUE,
    Const,
    Kernel,
    Loop,
    Op,
    Value,
    access_size,
    payload,
    walk,
)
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
                and pure_slice(load.args[1:], positions) is not None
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
        # For a load that stays in its loop: whether this is the first iteration, and its address.
        self._opening: dict[Op, tuple[Value, Value]] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self._carried:
            return [self._first_or_carried(op) if op in self._opening else self._carried[op]]
        if not isinstance(op, Loop) or op not in self._sources:
            return self.copy(op)
        return self._loop(op, self._sources[op])

    def _loop(self, loop: Loop, sources: dict[Op, Op]) -> Sequence[Value]:
        positions = {op: index for index, op in enumerate(loop.body)}
        early = [load for load in sources if pure_slice(load.args, positions) is not None]
        late = [load for load in sources if load not in early]
        self.bind(loop.carried, self.all(loop.inits))
        needed = [*(load.args[0] for load in early), *(load.args[1] for load in sources)]
        self.rewrite_body(pure_slice(needed, positions) or [])
        addresses = [self[load.args[1]] for load in late]
        firsts: dict[Op, Value] = {load: Const(load.result.type, 0) for load in late}
        for load in early:
            firsts[load] = self._load(load, self[loop.predicate], self[load.args[1]])

        draft = self.open_loop(loop)
        carried = {load: draft.carry(firsts[load], load.attr.buffers[0].name) for load in sources}
        self._carried.update(carried)
        first = draft.carry(TRUE)
        draft.nexts[first] = FALSE
        self._opening.update((load, (first, at)) for load, at in zip(late, addresses, strict=True))
        self.rewrite_body(loop.body)
        for load, var in carried.items():
            draft.nexts[var] = self.b.cast(self[payload(sources[load])[0]], var.type)
        return self.close_loop(loop, draft)

    def _first_or_carried(self, load: Op) -> Value:
        first, address = self._opening[load]
        return self.b.emit("select", first, self._load(load, first, address), self._carried[load])

    def _load(self, load: Op, guard: Value, address: Value) -> Value:
        self.b.location = load.location
        args = [self.b.emit("and", guard, self[load.args[0]]), address]
        return self.effect("load", args, [load.result.type], load.attr)[0]
