"""Finds packs: like operations that can follow each other through one operator, a cycle apart.

An unrolled loop or a vector leaves many copies of one computation. If each pack takes its
operands from other packs in the same order, the copies flow through one datapath, and only its
edges need multiplexers. Packs grow from seeds along operands and users, as in a vectoriser.
"""

from __future__ import annotations

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from clweave.hls.ir.nodes import Op, Value
from clweave.hls.ir.operations import PURE, Signature
from clweave.hls.network.costs import is_wiring

Pack = tuple[Op, ...]

# Seeds are operations that look alike this far back. The deepest likeness is the surest.
_SEED_DEPTHS = (12, 6, 3)
# Keeping packs free of cycles takes quadratic time.
_MOST_OPERATIONS = 20_000


def kind_of(op: Op) -> Hashable:
    """Equal for operations that one operator can do as it is. A float adder also subtracts."""
    signature = Signature.of(op)
    if op.opcode == "fsub":
        signature = signature._replace(opcode="fadd")
    return signature, op.args[1:] if is_wiring(op) else None


def can_share(op: Op) -> bool:
    return op.opcode in PURE and op.result.type.width > 0


def even_parts(ops: Sequence[Op], most: int) -> list[Pack]:
    """`ops` in the fewest runs of at most `most`."""
    count = -(-len(ops) // most)
    return [tuple(ops[i * len(ops) // count : (i + 1) * len(ops) // count]) for i in range(count)]


def find_packs(
    ops: Sequence[Op], given: Sequence[Pack], most: int, pinned: Collection[Op]
) -> list[Pack]:
    """Packs of up to `most`, beside those `given`, of which none depends on itself.

    `ops` are in dependence order. Those that are `pinned` stay alone.
    """
    if len(ops) > _MOST_OPERATIONS:
        return []
    finder = _Finder(ops, pinned)
    for pack in given:
        finder.take(pack)
    for seeds in finder.seeds():
        for seed in seeds:
            for part in even_parts(seed, most):
                finder.propose(part, is_seed=True)
        finder.grow()
    return finder.packs[len(given) :]


class _Finder:
    def __init__(self, ops: Sequence[Op], pinned: Collection[Op]) -> None:
        self.packs: list[Pack] = []
        self._ops = ops
        numbers: dict[Hashable, int] = {}
        self._kinds = {
            op: numbers.setdefault(kind_of(op), len(numbers)) for op in ops if can_share(op)
        }
        self._free = {op for op in self._kinds if op not in pinned}
        self._definers: dict[Value, Op] = {result: op for op in ops for result in op.results}
        self._users: dict[Value, list[tuple[Op, int]]] = defaultdict(list)
        for op in ops:
            for position, arg in enumerate(op.args):
                self._users[arg].append((op, position))
        # A bit for each operation; and for each that is in no pack, the bits of all that must
        # wait for it. A pack waits as a whole.
        self._bits = {op: 1 << index for index, op in enumerate(ops)}
        self._later: dict[Op, int] = {}
        for op in reversed(ops):
            self._later[op] = 0
            for user, _ in (use for result in op.results for use in self._users[result]):
                self._later[op] |= self._bits[user] | self._later[user]
        self._queue: list[tuple[int, bool, int, Pack]] = []
        self._turns = itertools.count()

    def seeds(self) -> Iterator[list[list[Op]]]:
        """For each depth, the groups of operations that are still free and alike that far."""
        heights: dict[Op, int] = {}
        for op in self._ops:
            heights[op] = 1 + max((heights[each] for each in self._sources(op) if each), default=0)
        shapes = [{op: self._kinds.get(op, -1) for op in self._ops}]
        for _ in range(max(_SEED_DEPTHS) - 1):
            numbers: dict[Hashable, int] = {}
            known, deeper = shapes[-1], {}
            for op in self._ops:
                key = (known[op], *(each and known[each] for each in self._sources(op)))
                deeper[op] = numbers.setdefault(key, len(numbers))
            shapes.append(deeper)
        for depth in _SEED_DEPTHS:
            groups: dict[int, list[Op]] = defaultdict(list)
            for op in self._ops:
                if op in self._free and heights[op] >= depth:
                    groups[shapes[depth - 1][op]].append(op)
            yield list(groups.values())

    def _sources(self, op: Op) -> list[Op | None]:
        return [self._definers.get(arg) for arg in op.args]

    def propose(self, lanes: Sequence[Op | None], *, is_seed: bool = False) -> None:
        for run in self._runs(lanes):
            heapq.heappush(self._queue, (-len(run), is_seed, next(self._turns), run))

    def grow(self) -> None:
        """Take the longest proposals first, so that a chance likeness breaks up no long pack."""
        while self._queue:
            _, is_seed, _, run = heapq.heappop(self._queue)
            if self._runs(run) == [run]:
                self.take(run)
            else:
                self.propose(run, is_seed=is_seed)

    def _runs(self, lanes: Sequence[Op | None]) -> list[Pack]:
        """The stretches of `lanes` that are free, alike and independent."""
        runs: list[list[Op]] = [[]]
        members = later = 0
        for op in lanes:
            if op is None or op not in self._free:
                runs.append([])
                continue
            bit, run = self._bits[op], runs[-1]
            related = bit & (members | later) or self._later[op] & members
            if not run or related or self._kinds[op] != self._kinds[run[0]]:
                runs.append([])
                members = later = 0
            runs[-1].append(op)
            members, later = members | bit, later | self._later[op]
        return [tuple(run) for run in runs if len(run) > 1]

    def take(self, pack: Pack) -> None:
        self.packs.append(pack)
        self._free.difference_update(pack)
        members, later = sum(map(self._bits.__getitem__, pack)), 0
        for op in pack:
            later |= self._later.pop(op)
        for op, waiting in self._later.items():
            if waiting & members:
                self._later[op] = waiting | members | later

        for lanes in zip(*map(self._sources, pack), strict=True):
            self.propose(lanes)
        uses = [self._uses(op) for op in pack]
        for role in dict.fromkeys(itertools.chain(*uses)):
            self.propose([each.get(role) for each in uses])

    def _uses(self, op: Op) -> dict[tuple[int, ...], Op]:
        """The users of `op`, each under a role that its twins have for the twins of `op`."""
        seen: Counter[tuple[int, ...]] = Counter()
        found: dict[tuple[int, ...], Op] = {}
        for index, result in enumerate(op.results):
            for user, position in self._users[result]:
                if user in self._kinds:
                    role = (index, self._kinds[user], position)
                    seen[role] += 1
                    found[*role, seen[role]] = user
        return found
