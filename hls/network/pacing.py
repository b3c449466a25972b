"""Chooses the interval of each cluster in a region.

A cluster shares operators for the interval that is asked for. It does so for a longer one where
a memory port or a lone thread's recurrence is certain to let tokens through no faster anyway.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from clweave.hls.analysis.predicates import implies
from clweave.hls.ir.nodes import TRUE, Buffer, Op
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.network.costs import weight
from clweave.hls.network.inventory import cluster_costs
from clweave.hls.network.layout import Layout
from clweave.hls.network.model import Cluster, MemoryPlan
from clweave.hls.network.modulo import Recurrence, round_trip, share_cluster
from clweave.hls.network.packs import Pack
from clweave.hls.network.ram import plan_ram
from clweave.hls.network.shared_ports import turns
from clweave.hls.target import Target

# Sharing makes a pipeline longer, which nobody wants for less than this many LUTs.
_LEAST_SAVING = 200


class Draft(NamedTuple):
    """A cluster's plain schedule, its shared ports, and the recurrences within it."""

    plain: Cluster
    ports: list[Pack]
    recurrences: list[Recurrence]


class PortLimit(NamedTuple):
    """`accesses` take turns at `home`, for up to `cycles` a token."""

    cycles: int
    home: int | Buffer
    accesses: list[Op]


def port_limits(memory: MemoryPlan, accesses: Sequence[Op]) -> Iterator[PortLimit]:
    homes: dict[int | Buffer, list[Op]] = defaultdict(list)
    for op in accesses:
        homes[memory.ports[op][0]].append(op)
    for home, ops in homes.items():
        ports = [memory.ports[op][1] for op in ops]
        if isinstance(home, int) or memory.serial:
            yield PortLimit(len(ops), home, ops)
        else:
            yield PortLimit(turns(memory.rams[home], ports), home, ops)


def certain_limit(memory: MemoryPlan, accesses: Sequence[Op], layout: Layout) -> int:
    """The cycles that `accesses` take for a token, whatever its predicates and addresses."""
    goes_on = layout.threading.loop.again if layout.threading else TRUE

    def is_certain(op: Op) -> bool:
        home, port = memory.ports[op]
        one_bank = isinstance(home, int) or len(plan_ram(memory.rams[home]).banks_of(port)) == 1
        return one_bank and op.attr.parts == 1 and implies(goes_on, op.args[0])

    certain = port_limits(memory, list(filter(is_certain, accesses)))
    return max((limit.cycles for limit in certain), default=1)


def pace(
    layout: Layout, drafts: Sequence[Draft], memory: MemoryPlan, target: Target, *, plenty: bool
) -> list[Cluster]:
    """With `plenty`, enough work-items may be in flight to fill a longer pipeline."""
    recurrence = max(round_trip(draft.plain, draft.recurrences) for draft in drafts)
    alone = bool(layout.threading and layout.threading.alone)
    lone = layout.lone or alone
    asked = layout.interval
    if lone and asked > 1:
        asked = max(asked, recurrence)
    limits = [1] * len(drafts)
    if (plenty or alone) and not layout.waits_for_units:
        limits = [max(limit, recurrence if alone else 1) for limit in _limits(layout, memory)]

    clusters = []
    for draft, limit in zip(drafts, limits, strict=True):
        cluster = draft.plain
        if asked > 1:
            cluster = share_cluster(*draft, asked, asked if lone else None, target)
        if limit > asked:
            most = max(limit, recurrence)
            slower = share_cluster(*draft, limit, most, target)
            saving = _weight(cluster) - _weight(slower)
            if saving >= _LEAST_SAVING and round_trip(slower, draft.recurrences) <= most:
                cluster = slower
        clusters.append(cluster)

    # The first cluster sets the pace. The others need only be slow enough for what they share.
    if layout.sets_pace and clusters[0].interval < asked:
        clusters[0] = replace(clusters[0], interval=asked)
    return clusters


def _limits(layout: Layout, memory: MemoryPlan) -> Iterator[int]:
    """The certain limit for each step. Beyond a barrier or a loop, a port limits nothing: the
    stretches on both sides may have to take turns."""
    stretch: list[list[Op]] = []
    for ops in layout.parts.units:
        stretch.append(ops)
        if not ops or any(op.opcode not in ACCESSES for op in ops):
            accesses = [op for step in stretch for op in step if op.opcode in ACCESSES]
            yield from [certain_limit(memory, accesses, layout)] * len(stretch)
            stretch = []


def _weight(cluster: Cluster) -> float:
    return sum(map(weight, cluster_costs(cluster)))
