"""The II, latency, area and operations of each line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple

from clweave.cli.report.listings import Listings
from clweave.cli.report.model import Activity, LineCost, Place
from clweave.cli.report.words import does_work, operation_list
from clweave.hls.diagnostics import NOWHERE
from clweave.hls.ir.nodes import Op, Value, operands
from clweave.hls.ir.operations import ACCESSES, PURE
from clweave.hls.manifest import Area
from clweave.hls.network.estimate import area_by_line
from clweave.hls.network.model import Design, LoopUnit
from clweave.hls.network.recurrences import Timed, timetable


def line_costs(
    design: Design,
    listings: Listings,
    intervals: Mapping[LoopUnit | None, int | None],
    activity: Mapping[Place, Activity],
) -> tuple[dict[Place, LineCost], Area]:
    """`intervals` has the II of each loop, and under None the kernel's. Also returns the area
    that belongs to no line. A line without an `activity` has that of its loop or kernel."""
    ops: dict[Place, list[Op]] = defaultdict(list)
    iis: dict[Place, list[int]] = defaultdict(list)
    latencies: dict[Place, int] = {}
    inherited: dict[Place, float] = defaultdict(float)
    for loop, interval in intervals.items():
        head = listings.place((loop.op if loop else design.kernel).location)
        iis[head] += [interval] if interval else []
        own: dict[Place, list[Timed]] = defaultdict(list)
        # Wiring is made again in each step that needs it.
        for each in {t.op: t for t in timetable(loop.body if loop else design.region)}.values():
            if each.op.location != NOWHERE:
                own[listings.place(each.op.location)].append(each)
        heads = {listings.place(inner.op.location) for inner in intervals if inner} - {head}
        for place, timed in own.items():
            if not (work := [each.op for each in timed if does_work(each.op)]):
                continue
            ops[place] += work
            iis[place] += [interval] if interval and place not in heads else []
            latencies[place] = max(latencies.get(place, 0), _longest_chain(timed))
            if head in activity:
                inherited[place] = max(inherited[place], activity[head].active)

    areas: dict[Place | None, list[Area]] = defaultdict(list)
    for location, area in area_by_line(design).items():
        areas[listings.place(location) if location else None] += [area] * any(astuple(area))
    static: dict[Place, list[Op]] = defaultdict(list)
    for op in (op for op in design.static if op.opcode in PURE and op.location != NOWHERE):
        static[listings.place(op.location)].append(op)

    def describe(place: Place) -> LineCost:
        once = operation_list(static[place])
        parts = [operation_list(ops[place]), once and f"once for each launch: {once}"]
        share = Activity(inherited[place], 0) if place in inherited else None
        return LineCost(
            ii=max(iis[place], default=None),
            latency=latencies.get(place),
            area=_total(areas[place]),
            operations="; ".join(filter(None, parts)),
            activity=activity.get(place, share),
        )

    places = {*ops, *iis, *activity, *(place for place in areas if place and areas[place])}
    return {place: describe(place) for place in sorted(places)}, _total(areas[None])


def _total(areas: Iterable[Area]) -> Area:
    return Area(*map(sum, zip(*map(astuple, areas), strict=True)))


def _longest_chain(timed: Iterable[Timed]) -> int:
    """In cycles, without the waits for other lines, for loops and for barriers."""
    # For each value: the length of the chain to it, and the cycle in which it is ready.
    ends: dict[Value, tuple[int, int]] = {}
    for op, start, latency in timed:
        if op.opcode in PURE or op.opcode in ACCESSES:
            before = (ends[value] for value in operands(op) if value in ends)
            length = max((n + (start - ready == 1) for n, ready in before), default=0)
            ends.update(dict.fromkeys(op.results, (length + latency, start + latency)))
    return max((length for length, _ in ends.values()), default=0)
