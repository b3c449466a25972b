"""Joins loads, or stores, of neighbouring bytes into one wide access.

They have one predicate, or in global memory, each has one that implies the first's, as the copies
of an unrolled loop do; or they are stores that `separate_stores` may switch off one by one. The
access then has a mask.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.predicates import implies
from clweave.hls.analysis.strides import Strides
from clweave.hls.ir.builder import constant
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import FALSE, TRUE, Kernel, Loop, Op, Value, access_size
from clweave.hls.ir.operations import ACCESSES, EFFECTS, PURE
from clweave.hls.ir.types import I8, Int, Type
from clweave.hls.limits import POINTER_ALIGNMENT
from clweave.hls.network.ports import MAX_PARTS, MAX_PORT_BYTES
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.ram import MAX_ACCESS
from clweave.hls.passes.hoisting import HoistingRewriter
from clweave.hls.passes.trees import combine, mask_of
from clweave.hls.target import Target


@dataclass
class _Family:
    """Accesses that differ by constants. Loads would meet at the first, and stores at the last.

    `writes` counts those of the body that come before it.
    """

    position: int
    writes: int
    ops: list[Op] = field(default_factory=list)


def merge_accesses(kernel: Kernel, may_alias: bool, target: Target) -> Kernel:
    return _Merger(kernel, may_alias, target).run()


class _Merger(HoistingRewriter):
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
        b, start = self.b, self._offset(run[0])
        flags = [self.early(op.args[0]) for op in run]
        predicate, address = combine(b, "or", flags), self[anchor.args[1]]
        distance = constant(address.type, start - self._offset(anchor))
        args = [predicate, b.emit("add", address, distance)]
        access, filler = replace(anchor.attr, align=self._alignment(run)), I8
        if _is_masked(run):
            filler = Int(8 * access_size(anchor))
            places = ((self._offset(op) - start) // access_size(op) for op in run)
            own = dict(zip(places, flags, strict=True))
            bits = [own.get(place, FALSE) for place in range(max(own) + 1)]
            args.append(mask_of(b, [TRUE if bit == predicate else bit for bit in bits]))
            access = replace(access, parts=len(bits))
        if writes(anchor):
            self.effect("store", args + [self[op.args[2]] for op in run], (), access)
            return
        types: list[Type] = []
        indices, end = [], start
        for op in run:
            types += [filler] * (8 * (self._offset(op) - end) // filler.width)
            indices.append(len(types))
            types.append(op.result.type)
            end = self._offset(op) + access_size(op)
        results = self.effect("load", args, types, access)
        self.bind([op.result for op in run], [results[index] for index in indices])

    def _families(self, body: Sequence[Op]) -> list[_Family]:
        overlap, families = self._overlap, []
        current: dict[Hashable, _Family] = {}
        storing: dict[Hashable, _Family] = {}
        written: list[Op] = []
        latest: dict[Hashable, Hashable] = {}
        earliest = _earliest_places(body)
        for index, op in enumerate(body):
            if op.opcode not in EFFECTS and not isinstance(op, Loop):
                continue
            if synchronises(op):
                for key in [k for k, family in current.items() if overlap.is_shared(family.ops[0])]:
                    del current[key]
            for access in accesses([op]):
                if writes(access):
                    written.append(access)
                for key, family in list(storing.items()):
                    if key not in current or any(overlap.within(a, access) for a in family.ops):
                        current.pop(key, None)
                        del storing[key]
            if op.opcode in ACCESSES and is_plain(op):
                place = (op.opcode, op.attr.buffers, op.attr.apart, overlap.address(op).base)
                key = (place, op.args[0])
                if key not in current and self._can_follow(
                    op, current.get(latest.get(place)), earliest
                ):
                    key = latest[place]
                latest[place] = key
                passed = written[current[key].writes :] if key in current and not writes(op) else ()
                if key not in current or any(overlap.within(write, op) for write in passed):
                    current[key] = _Family(index, len(written))
                    families.append(current[key])
                    if writes(op):
                        storing[key] = current[key]
                current[key].ops.append(op)
        return families

    def _can_follow(self, op: Op, family: _Family | None, earliest: dict[Value, int]) -> bool:
        """Whether `op` may join accesses that have another predicate."""
        if family is None or is_on_chip(op.attr.buffers[0]):
            return False
        leader, stride = family.ops[0], self._strides[op.args[1]]
        # The guarded loads of a stencil slide over the same bytes, and share a unit anyway.
        if stride and abs(stride) <= access_size(op):
            return False
        if not (op.attr.apart or implies(op.args[0], leader.args[0])):
            return False
        in_time = writes(op) or earliest.get(op.args[0], 0) <= family.position
        return in_time and not any(self._overlap.within(op, other) for other in family.ops)

    def _divide(self, ops: list[Op]) -> list[list[Op]]:
        """Cut accesses that are sorted by address into the longest runs worth merging."""
        runs = []
        while ops:
            start, length = self._offset(ops[0]), 1
            end = start + access_size(ops[0])
            for count, op in enumerate(ops[1 : MAX_PORT_BYTES + 1], start=2):
                gap = self._offset(op) - end
                end += gap + access_size(op)
                if gap < 0 or (gap and writes(op)) or end - start > self._widest(op):
                    break
                if self._is_worth(ops[:count], end - start):
                    length = count
            runs.append(ops[:length])
            ops = ops[length:]
        return runs

    def _widest(self, op: Op) -> int:
        if is_on_chip(op.attr.buffers[0]):
            return MAX_ACCESS
        # Two loads can hit in one cycle, but two streams would each fetch all of the data.
        streams = abs(self._strides[op.args[1]] or 0) > self._target.beat_bytes
        return MAX_PORT_BYTES if writes(op) or streams else self._target.beat_bytes

    def _is_worth(self, run: list[Op], size: int) -> bool:
        first, count = run[0], len(run)
        if _is_masked(run):
            part, start = access_size(first), self._offset(first)
            even = all(
                access_size(op) == part and (self._offset(op) - start) % part == 0 for op in run
            )
            if not even or size > part * MAX_PARTS:
                return False
        aligned = power_of_two(size) <= self._alignment(run)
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

    def _alignment(self, run: list[Op]) -> int:
        """What an access claims of its address holds only while it is enabled."""
        sure, start = run if _is_masked(run) else run[:1], self._offset(run[0])
        claimed = math.gcd(*(math.gcd(op.attr.align, self._offset(op) - start) for op in sure))
        proven = 1 << self._overlap.known[run[0].args[1]].low_zeros
        return math.gcd(max(claimed, proven), POINTER_ALIGNMENT)


def _is_masked(run: list[Op]) -> bool:
    return any(op.args[0] != run[0].args[0] for op in run)


def _earliest_places(body: Sequence[Op]) -> dict[Value, int]:
    """The first position at which each value could be computed."""
    places: dict[Value, int] = {}
    for index, op in enumerate(body):
        own = max((places.get(arg, 0) for arg in op.args), default=0)
        places.update(dict.fromkeys(op.results, own if op.opcode in PURE else index + 1))
    return places
