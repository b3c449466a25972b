"""Gathers a loop's sends and receives into as few back edges as their timing allows."""

from __future__ import annotations

import math
from collections import defaultdict

from clweave.hls.ir.nodes import Const, Op
from clweave.hls.network.costs import Register
from clweave.hls.network.delays import distance
from clweave.hls.network.model import BackEdge, Cluster, Region
from clweave.hls.network.queues import SHALLOW_DEPTH, fifo_latency


def join_back_edges(body: Region, sends: dict[Op, Op], *, deep: bool) -> list[BackEdge]:
    """`sends` maps each `send` to its `receive`. Their stages are moved to their edge's.

    A `deep` edge is an ordinary FIFO, which is read at stage 0.
    """
    step_of = {op: index for index, step in enumerate(body.steps) for op in step.cluster.ops}
    groups: dict[tuple[int, int, int, int, bool], list[Op]] = defaultdict(list)
    for send, receive in sends.items():
        reader, writer = step_of[receive], step_of[send]
        stages = body.steps[reader].cluster.stages
        if deep:
            stages[receive] = 0
        is_preset = _preset(receive) is not None
        groups[reader, stages[receive], writer, distance(receive), is_preset].append(send)

    edges, decisions = [], [_decision(step.cluster) for step in body.steps]
    for (reader, read_stage, writer, apart, _), members in groups.items():
        cluster = body.steps[writer].cluster
        write_stage = max(cluster.stages[send] for send in members)
        cluster.stages.update(dict.fromkeys(members, write_stage))
        edge = BackEdge(
            sent=tuple(send.args[1] for send in members),
            received=tuple(sends[send].result for send in members),
            reader=reader,
            read_stage=read_stage,
            writer=writer,
            write_stage=write_stage,
            notice_stage=max(write_stage - read_stage, decisions[writer]),
            distance=apart,
            presets=tuple(filter(None, (_preset(sends[send]) for send in members))),
        )
        transit = fifo_latency(SHALLOW_DEPTH + deep, edge.width)
        cycles = body.cycles(reader, writer) + edge.notice_stage + transit
        edge.recurrence = math.ceil(cycles / apart)
        edges.append(edge)
    return edges


def _decision(cluster: Cluster) -> int:
    return max((s for op, s in cluster.stages.items() if op.opcode == "decide"), default=0)


def _preset(receive: Op) -> Const | None:
    return receive.attr.preset if isinstance(receive.attr, Register) else None
