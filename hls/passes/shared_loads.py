"""Serves loads of one place under different predicates, as in both arms of an `if`, by one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.places import PlaceMap
from clweave.hls.analysis.slices import pure_slice
from clweave.hls.ir.nodes import FALSE, Kernel, Loop, Op, Value, Var, operands
from clweave.hls.ir.operations import EFFECTS
from clweave.hls.passes.rewriter import Rewriter


def share_loads(kernel: Kernel, may_alias: bool) -> Kernel:
    sharer = _Sharer(kernel, Overlap(kernel, may_alias))
    return sharer.run() if sharer.leaders else kernel


class _Sharer(Rewriter):
    def __init__(self, kernel: Kernel, overlap: Overlap) -> None:
        super().__init__(kernel)
        self._overlap = overlap
        # For each load that is dropped, the earlier one that serves it; and the reverse.
        self.leaders: dict[Op, Op] = {}
        self._followers: dict[Op, list[Op]] = {}
        self._early: dict[Op, list[Op]] = {}
        self._survey(kernel.body)

    def _survey(self, body: Sequence[Op]) -> None:
        overlap, positions = self._overlap, {op: index for index, op in enumerate(body)}
        # The position of the last effect that each value has to wait for.
        ready: dict[Var, int] = {}
        current: PlaceMap[Op] = PlaceMap(overlap)
        for op in body:
            has_effect = op.opcode in EFFECTS or isinstance(op, Loop)
            waits = max((ready.get(var, -1) for var in operands(op)), default=-1)
            ready.update(dict.fromkeys(op.results, positions[op] if has_effect else waits))
            if op.opcode == "load" and is_plain(op):
                leader, predicate = current.setdefault(overlap.place(op), op), op.args[0]
                known = ready.get(predicate, -1) if isinstance(predicate, Var) else -1
                if leader is not op and known < positions[leader]:
                    self.leaders[op] = leader
                    self._followers.setdefault(leader, []).append(op)
                else:
                    current[overlap.place(op)] = op
            elif has_effect:
                self._forget(current, op)
            if isinstance(op, Loop):
                self._survey(op.body)
        for start, op in enumerate(body):
            if op in self._followers:
                predicates = (follower.args[0] for follower in self._followers[op])
                self._early[op] = pure_slice(predicates, positions, start) or []

    def _forget(self, current: PlaceMap[Op], effect: Op) -> None:
        overlap = self._overlap
        if synchronises(effect):
            for place in [place for place, op in current.items() if overlap.is_shared(op)]:
                del current[place]
        for write in filter(writes, accesses([effect])):
            for place in current.near(write):
                if overlap.within(current[place], write):
                    del current[place]

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self.leaders:
            return [self.b.cast(self[self.leaders[op].result], op.result.type)]
        if op not in self._followers:
            return self.copy(op)
        self.rewrite_body(self._early[op])
        self.b.location = op.location
        loads = [op, *self._followers[op]]
        predicate: Value = FALSE
        # Last first, so that the arms of nested branches add up to what encloses them.
        for load in reversed(loads):
            predicate = self.b.emit("or", predicate, self[load.args[0]])
        access = replace(op.attr, align=math.gcd(*(load.attr.align for load in loads)))
        return self.effect("load", [predicate, self[op.args[1]]], [op.result.type], access)
