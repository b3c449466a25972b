"""Whether two accesses of one work-item can touch the same bytes. Pointers must be lowered."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from clweave.hls.analysis.affine import Sum, Sums, wrap
from clweave.hls.analysis.known_bits import KnownBits, trailing_zeros
from clweave.hls.analysis.ranges import Ranges
from clweave.hls.analysis.rows import Rows
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import Buffer, Fence, Kernel, Loop, Op, Var, access_size, walk
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import Space
from clweave.hls.pipework import sharing_fence
from clweave.hls.target import ADDRESS_BITS

Place = tuple[Hashable, ...]

_HALF = 1 << ADDRESS_BITS - 1
# Each pair of accesses takes a proof of its own. After so many, the others are kept in order.
_MOST_ROW_PROOFS = 20_000


class _Base(NamedTuple):
    """The places a constant apart, by their run of bytes. `rank` is its order in the kernel."""

    rank: int
    rows: dict[int, list[Place]]


def accesses(body: Sequence[Op]) -> list[Op]:
    return [op for op in walk(body) if op.opcode in ACCESSES]


def writes(op: Op) -> bool:
    return op.opcode != "load"


def is_plain(op: Op) -> bool:
    """Whether `op` is a load or store that may be moved, merged or dropped."""
    return op.opcode in ("load", "store") and not op.attr.volatile


def synchronises(op: Op) -> bool:
    """Whether other work-items' accesses can come between those before `op` and those after."""
    return any(
        inner.opcode == "barrier" or (inner.opcode == "fence" and inner.attr != Fence.CHANNEL)
        for inner in walk([op])
    )


def is_promised(loop: Loop, *ops: Op) -> bool:
    """Whether the source says that the iterations of `loop` do not meet in these accesses."""
    names = loop.attr.ivdep
    listed = "*" in names or all(buffer.name in names for op in ops for buffer in op.attr.buffers)
    return listed and all(map(is_plain, ops))


def homes_of(buffers: Iterable[Buffer], may_alias: bool) -> frozenset[Buffer | None]:
    """With `may_alias`, all global buffers count as one, which is None."""
    return frozenset(None if may_alias and not is_on_chip(b) else b for b in buffers)


class Overlap:
    def __init__(self, kernel: Kernel, may_alias: bool) -> None:
        self._kernel, self._may_alias = kernel, may_alias
        self.ranges = Ranges(kernel)
        self.known = KnownBits(kernel, self.ranges)
        self.sums = Sums(kernel, self.known)
        self._homes = {op: self.find_homes(op.attr.buffers) for op in accesses(kernel.body)}
        self._sizes = {op: access_size(op) for op in self._homes}
        self._loops = [op for op in walk(kernel.body) if isinstance(op, Loop)]
        self._has_partners = sharing_fence(kernel) is not None
        self._rows: dict[Loop, Rows] = {}
        self._row_proofs = 0
        self._grain = 1 << max(self._sizes.values(), default=1).bit_length()

    def address(self, op: Op) -> Sum:
        return self.sums[op.args[1]]

    def homes(self, op: Op) -> frozenset[Buffer | None]:
        """The sets of two accesses meet if they may be to the same buffer."""
        return self._homes[op]

    def place(self, op: Op) -> Place:
        """Equal for two accesses that touch exactly the same bytes."""
        address = self.address(op)
        return op.attr.buffers, address.base, address.constant, self._sizes[op]

    def places_near(self, op: Op, among: Set[Hashable] | None = None) -> Iterator[Place]:
        """The places in written buffers that `op` can overlap `within` an iteration, and more.

        If bases are given to look `among`, the others cost no time.
        """
        address, count = self.address(op), (1 << ADDRESS_BITS) // self._grain
        row = address.constant // self._grain
        for homes, bases in self._atlas.items():
            if not homes & self._homes[op]:
                continue
            wanted = bases if among is None else [base for base in among if base in bases]
            for base in sorted(wanted, key=lambda base: bases[base].rank):
                rows = bases[base].rows
                near = [(row + step) % count for step in (-1, 0, 1)]
                for number in near if base == address.base else rows:
                    yield from rows.get(number, ())

    def next_address(self, loop: Loop, op: Op) -> Sum | None:
        """The address that `op` has in the next iteration of `loop`, if that can be told."""
        rows, total = self._rows_of(loop), self.address(op)
        for var, coefficient in self.address(op).terms.items():
            if var in rows.inside:
                if (step := rows.change(var)) is None:
                    return None
                total = total.plus(step, coefficient)
        return total

    def is_shared(self, op: Op) -> bool:
        """Whether another work-item, or another kernel, may write what `op` touches."""
        if self._has_partners and op.attr.buffers[0].space is Space.GLOBAL:
            return True
        private = op.attr.buffers[0].space is Space.PRIVATE
        return not private and not self._homes[op].isdisjoint(self._written)

    def share_buffer(self, a: Op, b: Op) -> bool:
        return not self._homes[a].isdisjoint(self._homes[b])

    def within(self, a: Op, b: Op) -> bool:
        """Whether they can overlap in one iteration of the loops that hold both."""
        if not self.share_buffer(a, b) or (a is not b and 0 != a.attr.apart == b.attr.apart):
            return False
        first, second = self.address(a), self.address(b)
        if first.base == second.base:
            return -self._sizes[b] < wrap(second.constant - first.constant) < self._sizes[a]
        gap = second.plus(first, -1)
        return self._can_meet(a, b, gap.constant, gap.terms.items())

    def across(self, loop: Loop, a: Op, b: Op) -> bool:
        """Whether `a` in one iteration of `loop` can overlap `b` in a later one."""
        if not self.share_buffer(a, b):
            return False
        first, second, rows = self.address(a), self.address(b), self._rows_of(loop)
        gap = second.plus(first, -1)
        terms = [(var, c) for var, c in gap.terms.items() if var not in rows.inside]
        stride = 0
        for var in {**first.terms, **second.terms}:
            if var not in rows.inside:
                continue
            step = None if var in gap.terms else rows.change(var)
            if step is None or step.terms:
                terms += [(var, second.terms.get(var, 0)), (var, -first.terms.get(var, 0))]
            else:
                stride = wrap(stride + step.constant * first.terms[var])
        if not self._can_meet(a, b, gap.constant, terms, stride):
            return False
        self._row_proofs += 1
        return self._row_proofs > _MOST_ROW_PROOFS or not rows.keep_apart(a, b)

    def _rows_of(self, loop: Loop) -> Rows:
        if loop not in self._rows:
            outer = [op for op in self._loops if op is not loop and loop in walk(op.body)]
            self._rows[loop] = Rows(loop, outer, self.sums, self.ranges)
        return self._rows[loop]

    def _can_meet(
        self, a: Op, b: Op, constant: int, terms: Iterable[tuple[Var, int]], stride: int = 0
    ) -> bool:
        """`b` starts `constant + terms` after `a`, plus a positive multiple of `stride`.

        Two addresses in one buffer are taken to be less than half the address space apart.
        """
        before, after = self._sizes[b], self._sizes[a]
        low = high = constant
        zeros = trailing_zeros(stride)
        for var, coefficient in terms:
            ends = [coefficient * end for end in self.ranges.tightest(var)]
            low, high = low + min(ends), high + max(ends)
            zeros = min(zeros, trailing_zeros(coefficient) + self.known[var].low_zeros)
        grain = 1 << min(zeros, ADDRESS_BITS)
        if after <= constant % grain <= grain - before:
            return False
        if low <= -_HALF or high >= _HALF:
            return True
        if stride == 0:
            return low < after and high > -before
        if stride < 0:
            low, high, stride, before, after = -high, -low, -stride, after, before
        steps = max(1, math.ceil((1 - before - high) / stride))
        return low + steps * stride < after

    def find_homes(self, buffers: tuple[Buffer, ...]) -> frozenset[Buffer | None]:
        return homes_of(buffers, self._may_alias)

    @cached_property
    def _atlas(self) -> dict[frozenset[Buffer | None], dict[Hashable, _Base]]:
        """The places of written buffers, by their homes, their base and their run of bytes."""
        atlas: dict[frozenset[Buffer | None], dict[Hashable, _Base]] = {}
        for place, op in {self.place(op): op for op in self._homes}.items():
            if not self._homes[op].isdisjoint(self._written):
                address = self.address(op)
                bases = atlas.setdefault(self._homes[op], {})
                rows = bases.setdefault(address.base, _Base(len(bases), {})).rows
                row = address.constant % (1 << ADDRESS_BITS) // self._grain
                rows.setdefault(row, []).append(place)
        return atlas

    @cached_property
    def _written(self) -> set[Buffer | None]:
        return {home for op, homes in self._homes.items() if writes(op) for home in homes}
