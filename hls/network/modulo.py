"""Schedules a cluster that takes a token every `interval` cycles, and so can share operators.

Operations whose stages differ modulo the interval never meet, so a table of the slots that are
taken is kept for each operator. Packs are placed one by one, none earlier than in the plain
schedule, which has already moved operations to where they need the fewest registers.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import networkx as nx

from clweave.hls.ir.nodes import Op, Value
from clweave.hls.network.binding import Pool, bind
from clweave.hls.network.costs import (
    FIFO_READ,
    FIFO_WRITE,
    UNIT_OUTPUT,
    cost,
    logic_budget,
    multiplexer_delay,
)
from clweave.hls.network.delays import distance, longest_span
from clweave.hls.network.model import Cluster, Operator
from clweave.hls.network.packs import Pack
from clweave.hls.network.routes import is_worth_a_line
from clweave.hls.target import Target

# The `receive` and the `send` of a back edge that lies within one cluster.
Recurrence = tuple[Op, Op]

# Reading one back edge later may make the next one too long, as along a shift register.
_MOST_ROUNDS = 8


def share_cluster(
    plain: Cluster,
    ports: Sequence[Pack],
    recurrences: Sequence[Recurrence],
    interval: int,
    most: int | None,
    target: Target,
) -> Cluster:
    """`ports` are the `request`s or the `response`s of each shared port, in order.

    If a thread must go round in at `most` so many cycles, ever more operations are pinned to
    operators of their own until it does. They then wait for no multiplexer and no slot.
    """
    for pinned in (set(), _on_recurrences(plain, recurrences), set(plain.ops)):
        pools, floors = bind(plain.ops, ports, interval, pinned), dict(plain.stages)
        for _ in range(_MOST_ROUNDS):
            cluster = _Scheduler(plain, pools, floors, interval, target).run(recurrences)
            if most is None or round_trip(cluster, recurrences) <= most:
                return cluster
            stages, period = cluster.stages, most // interval * interval
            earliest = {r: stages[s] - longest_span(r, period) for r, s in recurrences}
            later = {r: stage for r, stage in earliest.items() if stage > stages[r]}
            if not later:
                break
            floors |= later
    return cluster


def round_trip(cluster: Cluster, recurrences: Sequence[Recurrence]) -> int:
    """The cycles between two iterations of one thread."""
    stages = cluster.stages
    spans = [(stages[send] - stages[r]) // distance(r) for r, send in recurrences]
    decided = [stage for op, stage in stages.items() if op.opcode == "decide" and recurrences]
    return cluster.next_start(1 + max([0, *spans, *decided]))


def _dependences(cluster: Cluster) -> nx.DiGraph[Op]:
    definers = {result: op for op in cluster.ops for result in op.results}
    graph: nx.DiGraph[Op] = nx.DiGraph()
    graph.add_nodes_from(cluster.ops)
    graph.add_edges_from((definers[v], op) for op in cluster.ops for v in op.args if v in definers)
    return graph


def _on_recurrences(cluster: Cluster, recurrences: Collection[Recurrence]) -> set[Op]:
    graph = _dependences(cluster)
    found = set().union(*(nx.ancestors(graph, op) for op in cluster.ops if op.opcode == "decide"))
    graph.add_edges_from((send, receive) for receive, send in recurrences)
    return found.union(*(ops for ops in nx.strongly_connected_components(graph) if len(ops) > 1))


class _Table:
    """The modulo reservation table of a pool: a mask of the taken slots for each operator."""

    def __init__(self, pool: Pool, interval: int) -> None:
        self.pool, self._interval = pool, interval
        self.operators = [Operator(pool.prototype, [], switched=True) for _ in range(pool.count)]
        self._taken = [0] * pool.count
        self.delay = multiplexer_delay(min(sum(map(len, pool.packs)), interval))

    def _slots(self, stage: int, count: int) -> int:
        bits = (1 << count) - 1 << stage % self._interval
        return (bits | bits >> self._interval) & (1 << self._interval) - 1

    def reserve(self, earliest: int, count: int) -> tuple[Operator, int] | None:
        """An operator with `count` free slots in a row, and the first stage that has them.

        A pack lies next to taken slots, or it would cut up the room for those that follow.
        """
        for stage in range(earliest, earliest + self._interval):
            slots = self._slots(stage, count)
            beside = self._slots(stage - 1, 1) | self._slots(stage + count, 1)
            for index, taken in enumerate(self._taken):
                if not taken & slots and (count == 1 or not taken or taken & beside):
                    self._taken[index] |= slots
                    return self.operators[index], stage
        return None


class _Scheduler:
    def __init__(
        self,
        plain: Cluster,
        pools: list[Pool],
        floors: dict[Op, int],
        interval: int,
        target: Target,
    ) -> None:
        self.stages: dict[Op, int] = {}
        self.operators: dict[Op, Operator] = {}
        self.latency = 0
        self._plain, self._floors, self._interval = plain, floors, interval
        self._budget = logic_budget(target)
        self._packs = {op: pack for pool in pools for pack in pool.packs for op in pack}
        tables = [_Table(pool, interval) for pool in pools]
        self._tables = {pack[0]: table for table in tables for pack in table.pool.packs}
        self._graph = _dependences(plain)
        # The stage in which each value appears, and how long after the clock's edge.
        self._ready: dict[Value, tuple[int, float]] = dict.fromkeys(plain.inputs, (0, FIFO_READ))
        self._ready.update(dict.fromkeys(plain.early, (0, UNIT_OUTPUT)))
        self._outputs: dict[Value, tuple[Operator, int]] = {}
        # The time that each operation needs in the stage in which it takes its operands.
        self._delays: dict[Op, float] = {}

    def run(self, recurrences: Collection[Recurrence]) -> Cluster:
        self._place_all(recurrences)
        self._read_back_edges_late(recurrences)
        return replace(
            self._plain,
            stages=self.stages,
            latency=self.latency,
            # A token that has left needs no slot.
            interval=min(self._interval, self.latency + 1),
            operators=tuple(dict.fromkeys(self.operators.values())),
        )

    def _place_all(self, recurrences: Collection[Recurrence]) -> None:
        ends = []
        for pack in self._in_order():
            if pack[0].opcode in ("request", "send"):
                ends.append(pack)
            elif len(pack) > 1 or pack[0] in self._tables:
                self._place_shared(pack, self._tables[pack[0]])
            else:
                self._place_alone(pack[0], self._floors[pack[0]])
        decided = [stage for op, stage in self.stages.items() if op.opcode == "decide"]
        received = {send: self.stages[receive] for receive, send in recurrences}
        requests = [pack for pack in ends if pack[0].opcode == "request"]
        for (send,) in (pack for pack in ends if pack[0].opcode == "send"):
            self._place_alone(send, max([received.get(send, 0), *decided]))

        self.latency = max(
            [
                self._earliest(self._plain.outputs, FIFO_WRITE, 0),
                *self.stages.values(),
                *(self._start(pack, self._tables[pack[0]].delay) + len(pack) for pack in requests),
            ]
        )
        # A token's last word leaves with the token, so a full FIFO never holds up an older one.
        for pack in requests:
            table = self._tables[pack[0]]
            self._commit(pack, table.operators[0], self.latency - len(pack), table.delay)

    def _in_order(self) -> list[Pack]:
        """Each pack, and each operation that is in none, after all that it waits for."""
        heads = {op: self._packs.get(op, (op,))[0] for op in self._plain.ops}
        graph: nx.DiGraph[Op] = nx.DiGraph()
        graph.add_nodes_from(heads.values())
        graph.add_edges_from((heads[tail], heads[head]) for tail, head in self._graph.edges)
        order = nx.lexicographical_topological_sort(graph, key=self._plain.stages.__getitem__)
        return [self._packs.get(head, (head,)) for head in order]

    def _arrival(self, values: Iterable[Value], stage: int) -> float:
        times = (self._ready[value] for value in values if value in self._ready)
        return max((time for ready, time in times if ready == stage), default=0)

    def _earliest(self, values: Sequence[Value], delay: float, floor: int) -> int:
        stage = max([floor, *(self._ready[value][0] for value in values if value in self._ready)])
        arrival = self._arrival(values, stage)
        return stage + (delay > 0 and arrival > UNIT_OUTPUT and arrival + delay > self._budget)

    def _start(self, pack: Pack, delay: float) -> int:
        floors = self._floors
        return max(self._earliest(op.args, delay, floors[op]) - i for i, op in enumerate(pack))

    def _place_alone(self, op: Op, floor: int) -> None:
        own = cost(op)
        self._delays[op] = own.delay
        self.stages[op] = stage = self._earliest(op.args, own.delay, floor)
        time = UNIT_OUTPUT if own.latency else self._arrival(op.args, stage) + own.delay
        self._ready.update(dict.fromkeys(op.results, (stage + own.latency, time)))

    def _place_shared(self, pack: Pack, table: _Table) -> None:
        if len(table.pool.packs) == 1:
            delay = cost(table.pool.prototype).delay
            stage = 0 if pack[0].opcode == "response" else self._start(pack, delay)
            if all(self._has_one_source(pack, n, stage) for n in range(len(pack[0].args))):
                table.operators[0].switched = False
                self._commit(pack, table.operators[0], stage, delay)
                return
        if found := table.reserve(self._start(pack, table.delay), len(pack)):
            self._commit(pack, *found, table.delay)
        else:
            self._place_shared(pack[: len(pack) // 2], table)
            self._place_shared(pack[len(pack) // 2 :], table)

    def _has_one_source(self, pack: Pack, position: int, stage: int) -> bool:
        """Whether an operand is fixed, or comes from one operator by one delay for all lanes."""
        values = [op.args[position] for op in pack]
        if not all(value in self._outputs for value in values):
            return len(set(values)) == 1 and values[0] not in self._ready
        delays = {stage + lane - self._ready[value][0] for lane, value in enumerate(values)}
        in_step = len(delays) == len({self._outputs[value] for value in values}) == 1
        return in_step and is_worth_a_line(len(pack), delays.pop())

    def _commit(self, pack: Pack, operator: Operator, first: int, delay: float) -> None:
        own = cost(operator.prototype)
        for stage, op in enumerate(pack, start=first):
            operator.ops.append(op)
            self.stages[op], self.operators[op], self._delays[op] = stage, operator, delay
            time = own.delay + (0 if operator.switched else self._arrival(op.args, stage))
            for index, result in enumerate(op.results):
                self._ready[result] = stage + operator.latency, UNIT_OUTPUT if own.latency else time
                self._outputs[result] = operator, index

    def _read_back_edges_late(self, recurrences: Collection[Recurrence]) -> None:
        """Move each `receive` and what follows it up to the first shared operator or `send`."""
        sends = dict(recurrences)
        late = set(sends)
        for op in self._plain.ops:
            if op not in self.operators and not late.isdisjoint(self._graph.pred[op]):
                late.add(op)
        outputs = set(self._plain.outputs)
        # The logic from each operation's operands to the end of their stage.
        tails: dict[Op, float] = {}
        for op in reversed(self._plain.ops):
            own, delay = cost(op), self._delays[op]
            users = [(self.stages[user], tails[user]) for user in self._graph.succ[op]]
            users += [(self.latency, FIFO_WRITE)] * (not outputs.isdisjoint(op.results))
            if op in late and users:
                time = UNIT_OUTPUT if own.latency else delay
                limits = [at - own.latency - (time + tail > self._budget) for at, tail in users]
                limits += [self.stages[sends[op]]] if op in sends else []
                self.stages[op] = max(self.stages[op], min(limits))
            chained = (tail for at, tail in users if at == self.stages[op])
            tails[op] = delay + max(chained, default=0)
