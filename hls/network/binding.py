"""Decides which operations share operators, and how many operators they get.

Sharing pays only where an operator costs more than the multiplexers in front of it. Costly
operations of a kind form a pool. Cheap ones share only as packs, which need few multiplexers.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from clweave.hls.ir.nodes import Const, Op, Value, Var
from clweave.hls.ir.types import Int, Type
from clweave.hls.network.costs import MUX_LUTS, Cost, cost, is_wiring, weight
from clweave.hls.network.packs import Pack, can_share, find_packs, kind_of

# These give the same result on a wider operator, if their operands are extended.
_WIDENING = {"umul": "product", "smul": "product"} | {
    opcode: opcode for opcode in ("udiv", "urem", "uitofp", "sitofp")
}
# A multiplexer of constants is a small table, most of whose bits are the same.
_CONSTANT_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Pool:
    """`count` operators like `prototype`, for the operations of `packs`."""

    prototype: Op
    count: int
    packs: tuple[Pack, ...]


def prototype_of(ops: Sequence[Op]) -> Op:
    """An operation whose hardware can do each of `ops`."""
    first = ops[0]
    if is_wiring(first):
        return first
    opcodes = {op.opcode for op in ops}
    opcode = "smul" if "smul" in opcodes else "fadd" if "fsub" in opcodes else first.opcode

    def operand(op: Op, position: int) -> Type:
        type = op.args[position].type
        needs_sign = (op.opcode, opcode) == ("umul", "smul") and type.width < op.result.type.width
        return Int(type.width + 1) if needs_sign else type

    args = [_widest(operand(op, position) for op in ops) for position in range(len(first.args))]
    results = [
        _widest(v.type for v in each) for each in zip(*(op.results for op in ops), strict=True)
    ]
    return replace(first, opcode=opcode, args=tuple(args), results=tuple(results))


def _widest(types: Iterable[Type]) -> Var:
    return Var(max(types, key=lambda type: type.width))


def bind(
    ops: Sequence[Op], ports: Sequence[Pack], interval: int, pinned: Collection[Op]
) -> list[Pool]:
    """`ports` are packs that must each have one operator. `pinned` operations keep their own."""
    binder = _Binder(ops, [*ports, *find_packs(ops, ports, interval, pinned)], interval)
    binder.dissolve_unprofitable(keep=ports)
    pools = [_own(pack) for pack in ports]
    kinds: dict[Hashable, list[Pack]] = defaultdict(list)
    for op in ops:
        pack = binder.packs.get(op, (op,))
        if can_share(op) and op not in pinned and op is pack[0]:
            if _is_costly(op):
                kinds[kind_of(op)].append(pack)
            elif len(pack) > 1:
                pools.append(_own(pack))
    families: dict[Hashable, list[_Class]] = defaultdict(list)
    for kind, packs in kinds.items():
        families[_family(packs[0][0]) or kind].append(binder.classify(packs))
    for family in families.values():
        for each in _merge_widths(family):
            pools += each.pools()
    return pools


def _own(pack: Pack) -> Pool:
    return Pool(prototype_of(pack), 1, (pack,))


def _operand_bits(op: Op) -> int:
    return sum(arg.type.width for arg in op.args)


def _is_costly(op: Op) -> bool:
    return weight(cost(op)) > 2 * _operand_bits(op)


def _registers(op: Op) -> float:
    """What the registers behind an operator's multiplexers weigh."""
    return weight(Cost(0, ffs=_operand_bits(op)))


def _family(op: Op) -> Hashable:
    if op.opcode not in _WIDENING:
        return None
    return _WIDENING[op.opcode], op.attr, isinstance(op.result.type, Int) or op.result.type


@dataclass(frozen=True)
class _Class:
    """Packs that could form a pool. `apart` is their weight if they do not, and `multiplexers`
    that of all their operands' inputs if they do."""

    packs: tuple[Pack, ...]
    prototype: Op
    interval: int
    apart: float
    multiplexers: float

    @property
    def count(self) -> int:
        return -(-sum(map(len, self.packs)) // self.interval)

    @property
    def pooled(self) -> float:
        each = weight(cost(self.prototype)) + _registers(self.prototype)
        return self.count * each + self.multiplexers

    @property
    def best(self) -> float:
        return min(self.apart, self.pooled)

    def joined(self, other: _Class) -> _Class:
        return _Class(
            self.packs + other.packs,
            prototype_of([self.prototype, other.prototype]),
            self.interval,
            self.apart + other.apart,
            self.multiplexers + other.multiplexers,
        )

    def pools(self) -> list[Pool]:
        if self.pooled < self.apart:
            return [Pool(self.prototype, self.count, self.packs)]
        return [_own(pack) for pack in self.packs if len(pack) > 1]


def _merge_widths(classes: list[_Class]) -> list[_Class]:
    """Let narrow operations use wide operators, the pair that saves most first."""
    while len(classes) > 1:
        pairs = itertools.combinations(classes, 2)
        a, b = max(pairs, key=lambda two: two[0].best + two[1].best - two[0].joined(two[1]).pooled)
        both = a.joined(b)
        if both.pooled >= a.best + b.best:
            break
        classes = [each for each in classes if each is not a and each is not b] + [both]
    return classes


class _Binder:
    def __init__(self, ops: Sequence[Op], packs: Sequence[Pack], interval: int) -> None:
        self.packs = {op: pack for pack in packs for op in pack}
        self._interval = interval
        self._lanes = {op: lane for pack in packs for lane, op in enumerate(pack)}
        self._definers: dict[Value, Op] = {result: op for op in ops for result in op.results}
        self._users: dict[Op, list[Op]] = defaultdict(list)
        for op in ops:
            for source in filter(None, map(self._definers.get, op.args)):
                self._users[source].append(op)

    def classify(self, packs: list[Pack]) -> _Class:
        prototype = prototype_of([op for pack in packs for op in pack])
        apart = sum(weight(cost(pack[0])) + self._switching(pack) for pack in packs)
        inputs = sum(sum(self._inputs(pack)) for pack in packs)
        return _Class(tuple(packs), prototype, self._interval, apart, inputs)

    def _sources(self, pack: Pack, position: int) -> set[Hashable]:
        """Where the lanes find an operand. Those that are in step with one pack have one source."""
        found: set[Hashable] = set()
        for lane, op in enumerate(pack):
            value = op.args[position]
            source = self._definers.get(value)
            if source in self.packs and isinstance(value, Var):
                offset = self._lanes[source] - lane
                found.add((self.packs[source][0], source.results.index(value), offset))
            else:
                found.add(value)
        return found

    def _inputs(self, pack: Pack) -> list[float]:
        """For each operand, what its sources weigh as inputs of a multiplexer."""
        weights = []
        for position, arg in enumerate(pack[0].args):
            sources = self._sources(pack, position)
            constants = sum(isinstance(each, Const) for each in sources)
            count = len(sources) - constants + _CONSTANT_SHARE * constants
            weights.append(count * MUX_LUTS * arg.type.width)
        return weights

    def _switching(self, pack: Pack) -> float:
        """What the multiplexers weigh that `pack` needs on an operator of its own."""
        inputs = enumerate(self._inputs(pack))
        total = sum(luts for position, luts in inputs if len(self._sources(pack, position)) > 1)
        return total and total + _registers(pack[0])

    def _kept(self, pack: Pack) -> float:
        if can_share(pack[0]) and _is_costly(pack[0]):
            return sum(self._inputs(pack))
        return weight(cost(pack[0])) + self._switching(pack)

    def _dissolved(self, pack: Pack) -> float:
        if _is_costly(pack[0]):
            return sum(sum(self._inputs((op,))) for op in pack)
        # About every other operation ends a stage, so its result needs a register.
        register = Cost(0, ffs=0 if is_wiring(pack[0]) else pack[0].result.type.width // 2)
        return len(pack) * (weight(cost(pack[0])) + weight(register)) - weight(register)

    def _packs_of(self, ops: Iterable[Op | None]) -> list[Pack]:
        return list({self.packs[op][0]: self.packs[op] for op in ops if op in self.packs}.values())

    def dissolve_unprofitable(self, keep: Sequence[Pack]) -> None:
        """Starting from all packs, since a chain of them may pay where no single one would."""
        fixed = {pack[0] for pack in keep}
        pending = self._packs_of(self.packs)
        while pending:
            pack = pending.pop()
            if pack[0] in fixed or pack[0] not in self.packs:
                continue
            users = self._packs_of(user for op in pack for user in self._users[op])
            kept = self._kept(pack) + sum(map(self._kept, users))
            for op in pack:
                del self.packs[op]
            if kept < self._dissolved(pack) + sum(map(self._kept, users)):
                self.packs.update(dict.fromkeys(pack, pack))
            else:
                pending += users
                pending += self._packs_of(self._definers.get(v) for op in pack for v in op.args)
