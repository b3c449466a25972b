"""Finds the operations that make a loop's longest recurrence as long as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clweave.hls.ir.nodes import Op, Value, Var, operands
from clweave.hls.network.costs import cost
from clweave.hls.network.model import BackEdge, LoopUnit, Region

# Logic only has to rank below a pipelined operator, so any clock will do for weighing it.
_NANOSECONDS = 10
# A variable tells users more than the exit test that follows it by a comparison.
_CYCLE_BONUS = 0.5
_PLUMBING = frozenset(("receive", "send", "decide", "request", "response"))


class Timed(NamedTuple):
    """`op` starts `start` cycles after its token entered the region, and takes `latency`."""

    op: Op
    start: int
    latency: int


@dataclass(frozen=True)
class Recurrence:
    """`path` leads to the back edge of `value`, or to the exit decision if that is None."""

    edge: BackEdge
    value: Var | None
    path: tuple[Timed, ...]

    @property
    def through_memory(self) -> bool:
        """Whether what goes round is the order of two accesses, and no data."""
        return self.value is not None and not self.value.type.width


def timetable(region: Region) -> Iterator[Timed]:
    """The region's own operations, each after its operands, if no token ever has to wait."""
    start = 0
    for index, step in enumerate(region.steps):
        cluster = step.cluster
        for op in cluster.ops:
            if op.opcode not in _PLUMBING:
                yield Timed(op, start + cluster.stages[op], cost(op).latency)
        for unit in step.units:
            yield from (Timed(op, start + cluster.latency + 1, unit.latency) for op in unit.ops)
        start += region.cycles(index, index + 1)


def period(loop: LoopUnit, edge: BackEdge) -> int:
    """The cycles that `edge` puts between two iterations of one thread."""
    return loop.body.steps[edge.reader].cluster.next_start(edge.recurrence)


class _Chain(NamedTuple):
    weight: float = 0
    last: Timed | None = None
    before: _Chain | None = None

    def path(self) -> tuple[Timed, ...]:
        found, chain = [], self
        while chain.last and chain.before:
            found.append(chain.last)
            chain = chain.before
        return tuple(reversed(found))


def longest_recurrence(loop: LoopUnit) -> Recurrence:
    """The schedule stretches short recurrences to match the longest, so the back edges alone
    cannot tell which one that is."""
    lengths = {edge: (period(loop, edge), edge.recurrence) for edge in loop.back_edges}
    longest = max(lengths.values())
    table, best, most = list(timetable(loop.body)), None, -1.0
    for edge in (edge for edge, length in lengths.items() if length == longest):
        read = loop.body.cycles(0, edge.reader) + edge.read_stage
        late = [each for each in table if each.start + max(each.latency, 1) > read]
        chains = defaultdict(_Chain, _chains(late, None))
        if (to_exit := chains[loop.op.again]).weight > most:
            best, most = Recurrence(edge, None, to_exit.path()), to_exit.weight
        pairs = zip(edge.received, edge.sent, strict=True)
        for received, sent in sorted(pairs, key=lambda pair: -chains[pair[1]].weight):
            if not chains[sent].weight or chains[sent].weight + _CYCLE_BONUS <= most:
                break
            # A value that does not depend on itself needs two iterations or more to come round.
            cycle = _chains(late, received).get(sent)
            weight = cycle.weight + _CYCLE_BONUS if cycle else chains[sent].weight / 2
            if weight > most:
                best, most = Recurrence(edge, received, (cycle or chains[sent]).path()), weight
    assert best is not None
    return best


def holdups(loop: LoopUnit, recurrence: Recurrence) -> dict[Op, tuple[int, Op]]:
    """For each operation of the path that the next cluster joins with a slower unit: the cycles
    that it waits, and for what."""
    latencies = {each.op: each.latency for each in recurrence.path}
    found = {}
    for step in (step for step in loop.body.steps if step.units):
        slowest = max(step.units, key=lambda unit: unit.latency)
        for op in (op for unit in step.units for op in unit.ops if op in latencies):
            if latencies[op] < slowest.latency:
                found[op] = slowest.latency - latencies[op], slowest.ops[0]
    return found


def _chains(table: Iterable[Timed], source: Var | None) -> dict[Value, _Chain]:
    """The heaviest chain to each value from `source`, or from anywhere."""
    chains: dict[Value, _Chain] = {source: _Chain()} if source else {}
    for each in table:
        known = [chains[value] for value in operands(each.op) if value in chains]
        if known or source is None:
            before = max(known, key=lambda chain: chain.weight, default=_Chain())
            own = each.latency or cost(each.op).delay / _NANOSECONDS
            chains.update(dict.fromkeys(each.op.results, _Chain(before.weight + own, each, before)))
    return chains
