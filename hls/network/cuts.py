"""Finds the operations of a step that should wait for the next, so that the fewest bits cross."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence

import networkx as nx

from clweave.hls.ir.nodes import Op, Var

_STAY, _MOVE = "stay", "move"


def cheaper_later(
    movable: Sequence[Op],
    needs: Mapping[Op, Sequence[Var]],
    crossing: Collection[Var],
) -> list[Op]:
    """The fewest of `movable` that give a minimum cut. `crossing` are the values that later steps
    need in any case. Within the step, only movable operations use a movable one.

    A value costs its width if it is made on the near side and used on the far side. An edge
    without a capacity cannot be cut.
    """
    graph: nx.DiGraph[Hashable] = nx.DiGraph()
    graph.add_nodes_from((_STAY, _MOVE))
    definers = {op.result: op for op in movable}
    for op in movable:
        graph.add_edge(op, op.result, capacity=op.result.type.width)
        if op.result in crossing:
            graph.add_edge(op.result, _MOVE)
        for value in needs[op]:
            if value in definers:
                graph.add_edges_from([(value, op), (op, definers[value])])
            elif value not in crossing:
                graph.add_edge(_STAY, value, capacity=value.type.width)
                graph.add_edge(value, op)
    _, (_, far) = nx.minimum_cut(graph, _STAY, _MOVE, flow_func=nx.flow.boykov_kolmogorov)
    return [op for op in movable if op in far]
