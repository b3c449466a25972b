"""Divides a region's operations among its steps, and finds what must pass between them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import networkx as nx

from clweave.hls.ir.nodes import Loop, Op, Value, Var, operands
from clweave.hls.ir.operations import EFFECTS
from clweave.hls.network.costs import is_wiring
from clweave.hls.network.cuts import cheaper_later
from clweave.hls.network.packs import Pack, can_share
from clweave.hls.network.units import UNIT_OPCODES
from clweave.hls.pipework import transfers


def is_unit(op: Op) -> bool:
    """A trap gives no answer to wait for, so it stays in its cluster."""
    return isinstance(op, Loop) or (op.opcode in EFFECTS and op.opcode != "trap")


def find_turns(ops: Iterable[Op]) -> list[Pack]:
    """The groups of stores that must share a port, each in its order."""
    groups: dict[object, list[Op]] = defaultdict(list)
    stores = (op for op in ops if op.opcode == "store" and op.attr.turn)
    for op in sorted(stores, key=lambda op: op.attr.turn):
        groups[op.attr.buffers].append(op)
    return [tuple(group) for group in groups.values() if len(group) > 1]


class Values:
    """What has to travel with a token for a value to be at hand.

    Nothing does for a static value. One that is only another's bits rewired, and no fewer, is
    made again wherever it is needed.
    """

    def __init__(self, static: Iterable[Op], ops: Iterable[Op]) -> None:
        self.static = {op.result for op in static}
        self._roots: dict[Var, Var] = {}
        for op in ops:
            if (
                op.results
                and is_wiring(op)
                and op.result.type.width
                and op.result not in self.static
            ):
                root = self.root(operands(op)[0])
                if root.type.width <= op.result.type.width:
                    self._roots[op.result] = root

    def is_remade(self, op: Op) -> bool:
        return bool(op.results) and op.result in self._roots

    def root(self, var: Var) -> Var:
        return self._roots.get(var, var)

    def varying(self, values: Iterable[Value]) -> list[Var]:
        return [v for v in dict.fromkeys(values) if isinstance(v, Var) and v not in self.static]

    def roots(self, values: Iterable[Value]) -> list[Var]:
        return list(dict.fromkeys(map(self.root, self.varying(values))))

    def recipe(self, value: Value) -> list[Op]:
        """The operations that make `value` from its root."""
        ops = []
        while isinstance(value, Var) and value in self._roots:
            assert value.op is not None
            ops.append(value.op)
            value = value.op.args[0]
        return ops[::-1]

    def request(self, op: Op) -> list[Var]:
        """What a unit is sent for each token."""
        sent = self.varying(op.args) + (self.roots(op.captures) if isinstance(op, Loop) else [])
        return [var for var in dict.fromkeys(sent) if var.type.width]


@dataclass
class Partition:
    """For each step its cluster's operations and its units; and the values of each bypass."""

    clusters: list[list[Op]]
    units: list[list[Op]]
    crossings: dict[tuple[int, int], list[Var]]
    step_of: dict[Op, int] = field(default_factory=dict)


def partition(
    ops: Sequence[Op],
    exits: Sequence[Value],
    back_edges: dict[Op, Op],
    values: Values,
    *,
    thorough: bool,
) -> Partition:
    """`exits` are needed in the last step. `back_edges` maps each `send` to its `receive`.

    Units start as early as they can, so that their latencies overlap. If area counts for more than
    latency, a `thorough` search moves whole computations to later steps.
    """
    end = Op("exit", tuple(exits), ())
    placer = _Placer([op for op in ops if not values.is_remade(op)], end, back_edges, values)
    placer.postpone()
    if thorough:
        placer.cut()
    steps = placer.steps
    result = Partition([[] for _ in range(steps[end] + 1)], [], placer.crossings(), steps)
    result.units = [[] for _ in result.clusters]
    for op, step in steps.items():
        needed = values.request(op) if is_unit(op) else op.args
        result.clusters[step] += (made for value in needed for made in values.recipe(value))
        if op is not end:
            (result.units if is_unit(op) else result.clusters)[step].append(op)
    result.clusters = [list(dict.fromkeys(cluster)) for cluster in result.clusters]
    return result


class _Placer:
    def __init__(self, ops: list[Op], end: Op, back_edges: dict[Op, Op], values: Values) -> None:
        self._definers = {result: op for op in ops for result in op.results}
        self._needs = {op: values.roots(operands(op)) for op in (*ops, end)}
        self._back_edges = back_edges
        self._users: dict[Var, list[Op]] = defaultdict(list)
        self.steps = dict.fromkeys(self._needs, 0)
        # Stores that take turns are in one step, so each waits for the operands of all.
        self._awaited = self._needs | {
            op: [value for each in group for value in self._needs[each]]
            for group in find_turns(ops)
            for op in group
        }
        graph: nx.DiGraph[Op] = nx.DiGraph()
        graph.add_nodes_from(self._needs)
        for op, awaited in self._awaited.items():
            graph.add_edges_from((self._definers[v], op) for v in awaited if v in self._definers)
            for value in self._needs[op]:
                self._users[value].append(op)
        for send, receive in back_edges.items():
            # The back edge that nothing uses is the header's own, and is read in the first step.
            if self._users[receive.result]:
                graph.add_edges_from([(send, receive), (receive, send)])
        # A token that waited for a reply before it had sent the request would wait for ever.
        # A vote ends its body, and must not keep a group from reading the replies to its requests.
        in_turn = (op for op in ops if op.opcode == "vote" or transfers([op]))
        self._previous = {b: a for a, b in itertools.pairwise(in_turn)}
        graph.add_edges_from((a, b) for b, a in self._previous.items())
        self._place_earliest(graph)
        self.steps[end] = max(step + is_unit(op) for op, step in self.steps.items())

    def _place_earliest(self, graph: nx.DiGraph[Op]) -> None:
        """A recurrence that holds no unit stays within one step, and never waits for memory."""
        position = {op: index for index, op in enumerate(self._needs)}
        cycles = nx.condensation(graph)
        for node in nx.topological_sort(cycles):
            members = sorted(cycles.nodes[node]["members"], key=position.__getitem__)
            for op in members:
                earliest = self.steps[self._previous[op]] if op in self._previous else 0
                self.steps[op] = max([earliest, *map(self._ready, self._awaited[op])])
            if not any(map(is_unit, members)):
                self.steps.update(dict.fromkeys(members, max(map(self.steps.__getitem__, members))))

    def _ready(self, value: Var) -> int:
        op = self._definers.get(value)
        return 0 if op is None else self.steps[op] + is_unit(op)

    def postpone(self) -> None:
        """Move operations to their first user, if fewer bits then travel or a late value waits."""
        steps, back_edges = self.steps, self._back_edges
        late = {receive for send, receive in back_edges.items() if steps[send] > steps[receive]}
        for op, needs in self._needs.items():
            if not is_unit(op) and any(self._definers.get(value) in late for value in needs):
                late.add(op)
        last = {v: max(map(steps.__getitem__, users)) for v, users in self._users.items() if users}
        for op in reversed(self.steps):
            if is_unit(op) or not op.results or not self._users[op.result]:
                continue
            step = min(self.steps[user] for user in self._users[op.result])
            if op in late or op.opcode == "receive" or self._is_cheaper(op, step, last):
                self.steps[op] = step
                last.update((value, max(last[value], step)) for value in self._needs[op])
        for send, receive in back_edges.items():
            self.steps[send] = max(self.steps[send], self.steps[receive])

    def _is_cheaper(self, op: Op, step: int, last: dict[Var, int]) -> bool:
        """`last` has the step of each value's last user."""
        added = sum(value.type.width for value in self._needs[op] if last[value] < step)
        return added + (op.opcode in UNIT_OPCODES) <= op.result.type.width

    def cut(self) -> None:
        steps = self.steps
        for step in range(max(steps.values())):
            movable: dict[Op, None] = {}
            for op in reversed(steps):
                if steps[op] == step and can_share(op):
                    users = self._users[op.result]
                    if users and all(steps[user] > step or user in movable for user in users):
                        movable[op] = None
            values = {value for op in movable for value in (op.result, *self._needs[op])}
            crossing = {v for v in values if any(steps[user] > step for user in self._users[v])}
            steps.update(dict.fromkeys(cheaper_later([*movable], self._needs, crossing), step + 1))

    def crossings(self) -> dict[tuple[int, int], list[Var]]:
        found: dict[tuple[int, int], list[Var]] = defaultdict(list)
        for value, users in self._users.items():
            stops = sorted({self._ready(value), *(self.steps[user] for user in users)})
            for hop in itertools.pairwise(stops if value.type.width else ()):
                found[hop].append(value)
        return dict(sorted(found.items()))
