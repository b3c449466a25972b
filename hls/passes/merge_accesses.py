"""Joins loads, or stores, of neighbouring bytes under one predicate into one wide access."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.strides import Strides
from clweave.hls.ir.builder import constant
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import Kernel, Loop, Op, Value, access_size
from clweave.hls.ir.operations import ACCESSES, EFFECTS
from clweave.hls.ir.types import I8, Type
from clweave.hls.limits import POINTER_ALIGNMENT
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.ram import MAX_ACCESS
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.target import Target

_WIDEST_STORE = 128


@dataclass
class _Family:
    """Accesses that differ by constants. Loads would meet at the first, and stores at the last."""

    ops: list[Op] = field(default_factory=list)
    passed_writes: list[Op] = field(default_factory=list)


def merge_accesses(kernel: Kernel, may_alias: bool, target: Target) -> Kernel:
    return _Merger(kernel, may_alias, target).run()


class _Merger(Rewriter):
    def __init__(self, kernel: Kernel, may_alias: bool, target: Target) -> None:
        super().__init__(kernel)
        self._overlap, self._strides = Overlap(kernel, may_alias), Strides(kernel)
        self._target = target
        # For each access: its run in address order, and the member at which the run is emitted.
        self._runs: dict[Op, tuple[list[Op], Op]] = {}

    def rewrite_body(self, body: Sequence[Op]) -> None:
        position = {op: index for index, op in enumerate(body)}
        for family in self._families(body):
            for run in self._divide(sorted(family.ops, key=self._offset)):
                anchor = (max if writes(run[0]) else min)(run, key=position.__getitem__)
                self._runs.update(dict.fromkeys(run, (run, anchor)))
        super().rewrite_body(body)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op not in self._runs:
            return self.copy(op)
        run, anchor = self._runs[op]
        if op is anchor:
            self._emit(run, anchor)
        return self.all(op.results)

    def _emit(self, run: list[Op], anchor: Op) -> None:
        predicate, address = self.all(anchor.args[:2])
        distance = constant(address.type, self._offset(run[0]) - self._offset(anchor))
        args = [predicate, self.b.emit("add", address, distance)]
        access = replace(anchor.attr, align=self._alignment(run[0]))
        if writes(anchor):
            self.effect("store", args + [self[op.args[2]] for op in run], (), access)
            return
        types: list[Type] = []
        indices, end = [], self._offset(run[0])
        for op in run:
            types += [I8] * (self._offset(op) - end)
            indices.append(len(types))
            types.append(op.result.type)
            end = self._offset(op) + access_size(op)
        results = self.effect("load", args, types, access)
        self.bind([op.result for op in run], [results[index] for index in indices])

    def _families(self, body: Sequence[Op]) -> list[_Family]:
        overlap, families = self._overlap, []
        current: dict[Hashable, _Family] = {}
        for op in body:
            if op.opcode not in EFFECTS and not isinstance(op, Loop):
                continue
            for key, family in list(current.items()):
                if synchronises(op) and overlap.is_shared(family.ops[0]):
                    del current[key]
                elif not writes(family.ops[0]):
                    family.passed_writes += filter(writes, accesses([op]))
                elif any(overlap.within(a, b) for b in accesses([op]) for a in family.ops):
                    del current[key]
            if op.opcode in ACCESSES and is_plain(op):
                key = (op.opcode, op.args[0], op.attr.buffers, overlap.address(op).base)
                passed = current[key].passed_writes if key in current else None
                if passed is None or any(overlap.within(write, op) for write in passed):
                    current[key] = _Family()
                    families.append(current[key])
                current[key].ops.append(op)
        return families

    def _divide(self, ops: list[Op]) -> list[list[Op]]:
        """Cut accesses that are sorted by address into the longest runs worth merging."""
        runs = []
        while ops:
            start, length = self._offset(ops[0]), 1
            end = start + access_size(ops[0])
            for count, op in enumerate(ops[1:], start=2):
                gap = self._offset(op) - end
                end += gap + access_size(op)
                if gap < 0 or (gap and writes(op)) or end - start > self._widest(op):
                    break
                if self._is_worth(ops[0], end - start, count):
                    length = count
            runs.append(ops[:length])
            ops = ops[length:]
        return runs

    def _widest(self, op: Op) -> int:
        if is_on_chip(op.attr.buffers[0]):
            return MAX_ACCESS
        return _WIDEST_STORE if writes(op) else self._target.beat_bytes

    def _is_worth(self, first: Op, size: int, count: int) -> bool:
        aligned = power_of_two(size) <= self._alignment(first)
        if is_on_chip(first.attr.buffers[0]):
            return aligned and size.bit_count() == 1
        if aligned or writes(first):
            return True
        # A load that straddles two words takes two cycles, unless addresses rise. Separate loads
        # avoid that, but unless they slide over the same bytes, each fetches all of the data.
        stride = self._strides[first.args[1]]
        return count > 2 if stride is None else stride > 0 or -stride >= size

    def _offset(self, op: Op) -> int:
        return self._overlap.address(op).constant

    def _alignment(self, op: Op) -> int:
        proven = 1 << self._overlap.known[op.args[1]].low_zeros
        return math.gcd(max(op.attr.align, proven), POINTER_ALIGNMENT)
