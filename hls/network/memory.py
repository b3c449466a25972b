"""Gives each access its port on a memory unit or a RAM."""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import replace
from typing import cast

import networkx as nx

from clweave.hls.analysis.affine import Sums
from clweave.hls.analysis.known_bits import KnownBits
from clweave.hls.analysis.overlap import accesses, is_plain
from clweave.hls.analysis.ranges import Ranges
from clweave.hls.analysis.uniformity import static_ops
from clweave.hls.ir.nodes import ArrayHints, Buffer, Kernel, Op, Storage, Var, access_size
from clweave.hls.network.copies import Copies
from clweave.hls.network.model import Design, MemoryPlan
from clweave.hls.network.ports import AccessKind, MemoryUnit, Port, UnitKind, port_latency
from clweave.hls.network.ram import Ram, RamPort, plan_ram

# The numbers of a unit and of one of its ports.
Place = tuple[int, int]

_KINDS: dict[tuple[str, str], UnitKind] = {
    ("load", "sequential"): "stream",
    ("load", "scattered"): "cache",
    ("store", "sequential"): "coalescer",
    ("store", "scattered"): "combiner",
}
# A loop that waits for a load plans for this many cycles, which most misses are within.
_PLANNED_LATENCY = 48
# Registers for more words than this take more logic than a cache for them all.
_MOST_CELLS = 8


def plan_memory(kernel: Kernel, copies: Copies, may_alias: bool) -> MemoryPlan:
    plan = MemoryPlan()
    on_chip: dict[Buffer, list[Op]] = defaultdict(list)
    coherent = []
    for op in accesses(kernel.body):
        if op.attr.route is None:
            on_chip[op.attr.buffers[0]].append(op)
        elif op.attr.route == "coherent":
            coherent.append(op)
        else:
            _add_unit(plan, _KINDS[op.opcode, op.attr.route], [op])
    known = KnownBits(kernel, Ranges(kernel))
    sums, static = Sums(kernel, known), {op.result for op in static_ops(kernel)}
    for group in [coherent] if may_alias and coherent else _sharing_buffers(coherent):
        cells = _cells(group, sums, static)
        for ops in cells or [group]:
            # Work-groups see each other's writes only by way of atomics and volatile accesses.
            if not all(map(is_plain, coherent)):
                plan.shared.add(len(plan.units))
            _add_unit(plan, "coherent", ops, fixed=bool(cells))

    for buffer, ops in on_chip.items():
        size = max(copies.sizes[buffer], *map(access_size, ops))
        hints = buffer.hints if isinstance(buffer, Storage) else ArrayHints()
        plan.rams[buffer] = Ram(size, tuple(_ram_port(op, size, known) for op in ops), hints=hints)
        plan.ports.update((op, (buffer, index)) for index, op in enumerate(ops))
    return plan


def spread_over_compute_units(design: Design) -> tuple[list[MemoryUnit], list[list[list[Place]]]]:
    """The memory units of all compute units; and for each compute unit, where it finds each port
    of each unit of the plan."""
    units: list[MemoryUnit] = []
    places: list[list[list[Place]]] = [[] for _ in range(design.compute_units)]
    for number, unit in enumerate(design.memory.units):
        shared, count = number in design.memory.shared, len(unit.ports)
        for index, own in enumerate(places):
            if not (shared and index):
                units.append(replace(unit, ports=unit.ports * (len(places) if shared else 1)))
            own.append([(len(units) - 1, shared * index * count + port) for port in range(count)])
    return units, places


def access_timing(plan: MemoryPlan, op: Op) -> tuple[int, int]:
    """The latency that loops plan for, and the tokens in flight that keep the port busy."""
    home, index = plan.ports[op]
    if isinstance(home, int):
        tokens = port_latency(plan.units[home])
        return min(tokens, _PLANNED_LATENCY), tokens
    latency = plan_ram(plan.rams[home]).latency(index)
    return latency, latency


def _add_unit(plan: MemoryPlan, kind: UnitKind, ops: list[Op], *, fixed: bool = False) -> None:
    plan.ports.update((op, (len(plan.units), index)) for index, op in enumerate(ops))
    ports = (
        Port(_kind(op), access_size(op), op.attr.align, op.attr.atomic, op.attr.parts) for op in ops
    )
    plan.units.append(MemoryUnit(kind, tuple(ports), fixed=fixed))


def _kind(op: Op) -> AccessKind:
    return cast(AccessKind, op.opcode)


def _ram_port(op: Op, size: int, known: KnownBits) -> RamPort:
    ones, unknown = known[op.args[1]]
    return RamPort(_kind(op), access_size(op), op.attr.atomic, ~unknown & size - 1, ones & size - 1)


def _cells(ops: list[Op], sums: Sums, static: set[Var]) -> list[list[Op]]:
    """`ops` by the word that they touch, if they keep to a few that are fixed for the launch and
    certainly apart. Otherwise nothing."""
    origin = sums[ops[0].args[1]]
    words: dict[tuple[int, int], list[Op]] = defaultdict(list)
    for op in ops:
        address, size = sums[op.args[1]], access_size(op)
        whole = size in (1, 2, 4, 8) and op.attr.align >= size and op.attr.parts == 1
        fixed = address.base == origin.base and static.issuperset(address.terms)
        if not (whole and fixed) or op.attr.turn:
            return []
        words[address.plus(origin, -1).constant, size].append(op)
    pairs = itertools.pairwise(sorted(words))
    apart = all(start + size <= following for (start, size), (following, _) in pairs)
    return list(words.values()) if apart and len(words) <= _MOST_CELLS else []


def _sharing_buffers(ops: list[Op]) -> list[list[Op]]:
    """`ops` in groups, of which no two can reach the same buffer."""
    classes: nx.utils.UnionFind[Buffer] = nx.utils.UnionFind()
    for op in ops:
        classes.union(*op.attr.buffers)
    groups: dict[Buffer, list[Op]] = defaultdict(list)
    for op in ops:
        groups[classes[op.attr.buffers[0]]].append(op)
    return list(groups.values())
