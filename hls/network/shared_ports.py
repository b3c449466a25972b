"""Lets the loads, or the stores, that one step makes on one buffer take turns on one port."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from clweave.hls.ir.nodes import Buffer, Op, access_size, payload
from clweave.hls.network.banks import AddressSet, hull
from clweave.hls.network.costs import Cost, weight
from clweave.hls.network.layout import Layout
from clweave.hls.network.model import MemoryPlan
from clweave.hls.network.packs import Pack, even_parts
from clweave.hls.network.ports import MemoryUnit, Port, UnitKind, unit_area
from clweave.hls.network.queues import MOST_WORDS, power_of_two
from clweave.hls.network.ram import Ram, RamPort, plan_ram
from clweave.hls.target import Target

_AnyPort = TypeVar("_AnyPort", Port, RamPort)
_FOR_MANY_STREAMS: dict[str, UnitKind] = {"load": "cache", "store": "combiner"}


def share_ports(plan: MemoryPlan, layout: Layout, target: Target) -> list[Pack]:
    """Change `plan` so that the accesses of each group that is returned have one port."""
    layouts = list(layout.all())
    candidates: dict[int | Buffer, list[Pack]] = defaultdict(list)
    units, groups = plan.units, []
    for group in (group for each in layouts for group in _candidates(plan, each)):
        home = plan.ports[group[0]][0]
        if not isinstance(home, int) or units[home].kind == "coherent":
            candidates[home].append(group)
        elif _join_units(plan, group, target):
            groups.append(group)
    for home, found in candidates.items():
        if isinstance(home, int):
            ports, places = _merge(units[home].ports, _places(plan, home), found, _one_port)
            units[home] = replace(units[home], ports=ports)
        else:
            plan.rams[home], places, found = _share_ram(plan, home, found, layouts)
        plan.ports.update((op, (home, place)) for op, place in places.items())
        groups += found

    plan.drop_unused_units()
    return groups


def _candidates(plan: MemoryPlan, layout: Layout) -> Iterable[Pack]:
    yield from layout.turns
    for ops in layout.parts.units:
        alike: dict[Hashable, list[Op]] = defaultdict(list)
        for op in ops:
            is_access = op.opcode in ("load", "store")
            if is_access and not (op.attr.volatile or op.attr.watch or op.attr.turn):
                alike[_shape(plan, op)].append(op)
        for group in alike.values():
            parts = even_parts(group, min(layout.asked or 1, MOST_WORDS))
            yield from (part for part in parts if len(part) > 1)


def _shape(plan: MemoryPlan, op: Op) -> Hashable:
    access, types = op.attr, tuple(value.type for value in payload(op))
    align = min(access.align, power_of_two(access_size(op)))
    home = plan.ports[op][0] if access.route in (None, "coherent") else None
    return op.opcode, access.buffers, home, types, align, access.parts


def _join_units(plan: MemoryPlan, group: Pack, target: Target) -> bool:
    """Put one unit that follows many streams in place of a unit for each, if that is smaller."""

    def size(unit: MemoryUnit) -> float:
        luts, ffs, brams = unit_area(unit, target)
        return weight(Cost(0, luts, ffs=ffs, brams=brams))

    units = plan.units
    homes = [home for op in group if isinstance(home := plan.ports[op][0], int)]
    port = _one_port([units[home].ports[0] for home in homes])
    joined = MemoryUnit(_FOR_MANY_STREAMS[port.kind], (port,))
    if size(joined) >= sum(size(units[home]) for home in homes):
        return False
    units[homes[0]] = joined
    plan.ports.update(dict.fromkeys(group, (homes[0], 0)))
    return True


def _one_port(ports: Sequence[Port]) -> Port:
    return replace(ports[0], align=min(port.align for port in ports))


def _one_ram_port(ports: Sequence[RamPort]) -> RamPort:
    known = hull([AddressSet(port.known_mask, port.known_bits) for port in ports])
    return replace(ports[0], known_mask=known.mask, known_bits=known.bits)


def _places(plan: MemoryPlan, home: int | Buffer) -> dict[Op, int]:
    return {op: place for op, (its, place) in plan.ports.items() if its == home}


def _merge(
    ports: Sequence[_AnyPort],
    places: dict[Op, int],
    groups: Sequence[Pack],
    join: Callable[[Sequence[_AnyPort]], _AnyPort],
) -> tuple[tuple[_AnyPort, ...], dict[Op, int]]:
    """The ports that are left if each group has one, and the place of each access among them."""
    grouped = {op: group for group in groups for op in group}
    users = list(dict.fromkeys(grouped.get(op, (op,)) for op in places))
    merged = tuple(join([ports[places[op]] for op in group]) for group in users)
    return merged, {op: place for place, group in enumerate(users) for op in group}


def _share_ram(
    plan: MemoryPlan, buffer: Buffer, groups: list[Pack], layouts: list[Layout]
) -> tuple[Ram, dict[Op, int], list[Pack]]:
    """Fewer ports may get fewer banks, so share only as far as every region keeps its interval."""
    ram, places = plan.rams[buffer], _places(plan, buffer)
    regions = [(each, [op for op in each.accesses if op in places]) for each in layouts]
    allowed = [max(each.interval, turns(ram, map(places.get, ops))) for each, ops in regions]
    ordered = [group for group in groups if group[0].attr.turn]
    for chosen in (groups, [group for group in groups if group[0].opcode == "load"] + ordered):
        ports, moved = _merge(ram.ports, places, chosen, _one_ram_port)
        shared = replace(ram, ports=ports)
        needed = [turns(shared, map(moved.get, ops)) for _, ops in regions]
        if all(need <= most for need, most in zip(needed, allowed, strict=True)):
            # If there is time for all loads to take turns, one copy of the array will do.
            frugal = replace(shared, bram_budget=0)
            fastest = min(each.asked or 1 for each, ops in regions if ops)
            return frugal if turns(frugal, moved.values()) <= fastest else shared, moved, chosen
    ports, moved = _merge(ram.ports, places, ordered, _one_ram_port)
    return replace(ram, ports=ports), moved, ordered


def turns(ram: Ram, ports: Iterable[int | None]) -> int:
    """The cycles that one access on each of `ports` takes if all that can meet in a bank do."""
    plan, uses = plan_ram(ram), Counter(ports)
    return max(sum(uses[port] for port in bank.ports) for bank in plan.write_banks + plan.replicas)
