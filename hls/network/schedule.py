"""Gives each operation of a cluster its stage.

The schedule solves difference constraints: an edge of the graph says how many stages its head
must be after its tail. The recurrences are first made as short as they can be. The earliest
solution then fixes the latency, and operations move later wherever that saves register bits.
"""

from __future__ import annotations

import bisect
from collections.abc import Collection, Sequence

import networkx as nx

from clweave.hls.ir.nodes import Op, Value, Var
from clweave.hls.network.costs import FIFO_READ, FIFO_WRITE, UNIT_OUTPUT, Cost, cost, logic_budget
from clweave.hls.network.delays import longest_span
from clweave.hls.network.model import Cluster
from clweave.hls.target import Target


def schedule_cluster(
    inputs: Sequence[Var],
    ops: Sequence[Op],
    outputs: Sequence[Var],
    recurrences: Collection[tuple[Op, Op]],
    target: Target,
    early: Sequence[Var] = (),
) -> Cluster:
    """`ops` are in dependence order. `recurrences` pairs a `receive` with its `send`."""
    entry = Op("entry", (), tuple(value for value in inputs if value not in early))
    registers = Op("registers", (), tuple(early))
    exit = Op("exit", tuple(outputs), ())
    problem = _Problem([entry, registers, *ops, exit], logic_budget(target))
    for op in ops:
        problem.require(entry, op, 0)
        problem.require(op, exit, 0)
    for decide in (op for op in ops if op.opcode == "decide"):
        for send in (op for op in ops if op.opcode == "send"):
            problem.require(decide, send, 0)
    for receive, send in recurrences:
        problem.require(receive, send, 0)
    problem.tighten(recurrences)
    problem.postpone()
    stages = {op: problem.stages[op] for op in ops}
    latency = problem.stages[exit]
    return Cluster(tuple(inputs), tuple(ops), tuple(outputs), stages, latency, tuple(early))


class _Problem:
    def __init__(self, nodes: list[Op], budget: float) -> None:
        self._nodes = nodes
        ends = {nodes[0]: Cost(FIFO_READ), nodes[1]: Cost(UNIT_OUTPUT), nodes[-1]: Cost(FIFO_WRITE)}
        self._costs = {op: ends.get(op) or cost(op) for op in nodes}
        self._definers: dict[Value, Op] = {result: op for op in nodes for result in op.results}
        self._users: dict[Value, list[Op]] = {value: [] for value in self._definers}
        self.graph: nx.DiGraph[Op] = nx.DiGraph()
        self.graph.add_nodes_from(nodes)
        self.stages: dict[Op, int] = {}
        for op in nodes:
            for value in self._operands(op):
                self._users[value].append(op)
                self._follow(self._definers[value], op, 0)
        self._limit_chains(budget)

    def require(self, tail: Op, head: Op, distance: int) -> None:
        known = self.graph.get_edge_data(tail, head, {"distance": 0})["distance"]
        self.graph.add_edge(tail, head, distance=max(known, distance))

    def _follow(self, tail: Op, head: Op, registers: int) -> None:
        self.require(tail, head, self._costs[tail].latency + registers)

    def _operands(self, op: Op) -> list[Value]:
        return [arg for arg in dict.fromkeys(op.args) if arg in self._definers]

    def _limit_chains(self, budget: float) -> None:
        """Put a register between any two operations whose chain of logic is longer than a cycle."""
        # For each operation: those that may share its stage, and the delay from them to its end.
        chains: dict[Op, dict[Op, float]] = {}
        for op in self._nodes:
            own = self._costs[op]
            chain: dict[Op, float] = {}
            for value in self._operands(op):
                for start, delay in chains[self._definers[value]].items():
                    if own.delay and delay + own.delay > budget and delay > UNIT_OUTPUT:
                        self._follow(start, op, 1)
                    else:
                        chain[start] = max(chain.get(start, 0), delay + own.delay)
            if own.latency:
                chain = {op: UNIT_OUTPUT}
            elif own.delay:
                chain[op] = own.delay
            chains[op] = chain

    def tighten(self, recurrences: Collection[tuple[Op, Op]]) -> None:
        """Find the earliest stages in which no back edge is read longer before its write than
        some back edge must be."""
        self._solve({})
        loosest = max((self.stages[s] - self.stages[r] for r, s in recurrences), default=0)
        span = bisect.bisect(range(loosest), False, key=lambda n: self._fits(recurrences, n))
        self._fits(recurrences, span)

    def _fits(self, recurrences: Collection[tuple[Op, Op]], span: int) -> bool:
        """Bellman and Ford's method: without a positive cycle, each back edge is crossed once."""
        floors: dict[Op, int] = {}
        for _ in range(len(recurrences) + 1):
            self._solve(floors)
            floors = {r: self.stages[send] - longest_span(r, span + 1) for r, send in recurrences}
            if all(self.stages[receive] >= floor for receive, floor in floors.items()):
                return True
            if self._has_positive_cycle(recurrences, floors):
                break
        return False

    def _has_positive_cycle(
        self, recurrences: Collection[tuple[Op, Op]], floors: dict[Op, int]
    ) -> bool:
        """Whether some reads push each other later for ever, which spares waiting to see it."""
        # For each operation, a read from which a path without slack leads to it.
        origins = {receive: receive for receive in floors}
        for op in self._nodes:
            for tail, edge in self.graph.pred[op].items():
                if tail in origins and self.stages[tail] + edge["distance"] == self.stages[op]:
                    origins.setdefault(op, origins[tail])
        pushes = nx.DiGraph(
            (origins[send], receive)
            for receive, send in recurrences
            if send in origins and floors[receive] >= self.stages[receive]
        )
        return any(floors[r] > self.stages[r] for cycle in nx.simple_cycles(pushes) for r in cycle)

    def _solve(self, floors: dict[Op, int]) -> None:
        for op in self._nodes:
            earliest = (self.stages[t] + e["distance"] for t, e in self.graph.pred[op].items())
            self.stages[op] = max([0, floors.get(op, 0), *earliest])

    def postpone(self) -> None:
        # The stage until which each value is kept.
        kept = {v: max(map(self.stages.__getitem__, us)) for v, us in self._users.items() if us}
        for op in reversed(self._nodes[2:-1]):
            if op.results and op.opcode != "receive":
                edges = self.graph.succ[op].items()
                latest = min(self.stages[head] - edge["distance"] for head, edge in edges)
                if self._extra_bits(op, latest, kept) <= 0:
                    self.stages[op] = latest
                    kept.update((value, max(kept[value], latest)) for value in self._operands(op))

    def _extra_bits(self, op: Op, stage: int, kept: dict[Value, int]) -> int:
        """The register bits that moving `op` to a later stage adds."""
        now = self.stages[op]
        bits = -op.result.type.width * (stage - now)
        for value in self._operands(op):
            bits += value.type.width * max(stage - kept[value], 0)
        return bits
