"""Settles at run time whether accesses meet, as `a[i]` and `a[i + n]` do when `n` is 0.

Otherwise they would take turns at one coherent unit. The stores of a stretch of straight code move
to its end. A load takes the value of an earlier store to its address, and a store is switched off
if a later one has its address. Each access can then have a memory unit of its own.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from clweave.hls.analysis.affine import Sum
from clweave.hls.analysis.dependences import Dependences
from clweave.hls.analysis.known_bits import trailing_zeros
from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.predicates import disjoint
from clweave.hls.ir.builder import constant
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import FALSE, TRUE, Kernel, Loop, Op, Value, access_size, walk
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.passes.trees import combine
from clweave.hls.target import ADDRESS_BITS

# All pairs of a stretch are tested, and each that may meet costs a comparator.
_MOST_ACCESSES, _MOST_PAIRS = 128, 512


@dataclass
class _Stretch:
    """Loads and stores of the same buffers. Each of `pairs` is a store and a later access that
    either has the same bytes or none of them."""

    ops: list[Op]
    pairs: list[tuple[Op, Op]]


def separate_stores(kernel: Kernel, may_alias: bool, interval: int) -> Kernel:
    if not any(writes(op) and _can_move(op) for op in accesses(kernel.body)):
        return kernel
    overlap = Overlap(kernel, may_alias)
    bodies = [kernel.body, *(op.body for op in walk(kernel.body) if isinstance(op, Loop))]
    found = (_examine(ops, overlap, interval) for body in bodies for ops in _runs(body, overlap))
    stretches = dict(enumerate(filter(None, found), start=1))
    if not stretches:
        return kernel
    trial = _Separator(kernel, overlap, stretches).run()
    # Stores that other code must see stay on the coherent unit, and would gain nothing.
    kept = {op.attr.apart for op in Dependences(trial, may_alias, interlocks=True).coherent}
    useful = {number: each for number, each in stretches.items() if number not in kept}
    return trial if len(useful) == len(stretches) else _Separator(kernel, overlap, useful).run()


def _can_move(op: Op) -> bool:
    return is_plain(op) and not is_on_chip(op.attr.buffers[0])


def _runs(body: Sequence[Op], overlap: Overlap) -> Iterator[list[Op]]:
    """Accesses to the same buffers, with nothing among them that could see a store move."""
    runs: dict[Hashable, list[Op]] = {}
    for op in body:
        own = overlap.homes(op) if _can_move(op) else None
        ends_all, others = isinstance(op, Loop) or synchronises(op), accesses([op])
        for homes, run in list(runs.items()) if ends_all or others else ():
            if ends_all or (homes != own and overlap.share_buffer(op, run[0])):
                yield runs.pop(homes)
        if own:
            runs.setdefault(own, []).append(op)
    yield from runs.values()


def _examine(ops: list[Op], overlap: Overlap, interval: int) -> _Stretch | None:
    """None if `ops` cannot be separated, or one unit keeps up with them anyway."""
    if len(ops) > _MOST_ACCESSES:
        return None
    pairs = [
        (store, later)
        for store, later in itertools.combinations(ops, 2)
        if writes(store)
        and overlap.within(store, later)
        and not disjoint(store.args[0], later.args[0])
    ]
    whole = all(
        access_size(a) == access_size(b) <= min(a.attr.align, b.attr.align) for a, b in pairs
    )
    crowded = len({op for pair in pairs for op in pair}) > interval
    return _Stretch(ops, pairs) if whole and crowded and len(pairs) <= _MOST_PAIRS else None


class _Separator(Rewriter):
    def __init__(self, kernel: Kernel, overlap: Overlap, stretches: dict[int, _Stretch]) -> None:
        super().__init__(kernel)
        self._overlap, self._stretches = overlap, stretches
        self._numbers = {op: number for number, each in stretches.items() for op in each.ops}
        self._earlier: dict[Op, list[Op]] = defaultdict(list)
        self._later: dict[Op, list[Op]] = defaultdict(list)
        for store, later in (pair for each in stretches.values() for pair in each.pairs):
            self._earlier[later].append(store)
            self._later[store].append(later)
        self._tests: dict[Hashable, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if (number := self._numbers.get(op)) is None:
            return self.copy(op)
        results = [] if writes(op) else [self._load(op)]
        if op is (ops := self._stretches[number].ops)[-1]:
            for store in filter(writes, ops):
                self._store(store, number)
        return results

    def _load(self, load: Op) -> Value:
        (value,) = self.copy(load)
        for store in self._earlier[load]:
            stored = self.b.cast(self[store.args[2]], value.type)
            value = self.b.emit("select", self._covers(store, load), stored, value)
        return value

    def _store(self, store: Op, number: int) -> None:
        b, (predicate, *rest) = self.b, self.all(store.args)
        b.location = store.location
        lost = [self._covers(later, store) for later in filter(writes, self._later[store])]
        predicate = b.emit("and", predicate, b.invert(combine(b, "or", lost or [FALSE])))
        self.effect("store", [predicate, *rest], (), replace(store.attr, apart=number))

    def _covers(self, store: Op, other: Op) -> Value:
        """Whether `store` happens, and at the address of `other`."""
        gap = self._overlap.address(store).plus(self._overlap.address(other), -1)
        # Neighbours that are equally far apart share a test, and so can still be merged.
        key = self._numbers[store], gap.base, gap.constant
        if key not in self._tests:
            addresses = self[store.args[1]], self[other.args[1]]
            short = len(gap.terms) < 2
            self._tests[key] = self._is_zero(gap) if short else self.b.emit("eq", *addresses)
        return self.b.emit("and", self[store.args[0]], self._tests[key])

    def _is_zero(self, gap: Sum) -> Value:
        """A gap of one term is 0 for one value of it, which is often fixed for the launch."""
        if not gap.terms:
            return FALSE if gap.constant else TRUE
        ((term, factor),) = gap.terms.items()
        zeros = trailing_zeros(factor)
        if trailing_zeros(gap.constant) < zeros:
            return FALSE
        low = self.b.resize(self[term], ADDRESS_BITS - zeros)
        root = -(gap.constant >> zeros) * pow(factor >> zeros, -1, 1 << ADDRESS_BITS)
        return self.b.emit("eq", low, constant(low.type, root))
