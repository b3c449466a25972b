"""The token network as the parts of a picture."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from clweave.cli.report.listings import Listings
from clweave.cli.report.model import LoopPart, Pace, Part, Pipeline, Place, Queue, Stage, Track
from clweave.cli.report.words import counted, does_work, operation_list, operation_name, times
from clweave.hls.ir.nodes import access_size
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.network.costs import cost
from clweave.hls.network.model import Bypass, Cluster, Design, LoopUnit, Region, Step, Unit

_LONG_CLUSTER = 12
_MOST_TRACKS = 16


class Structure:
    def __init__(
        self, design: Design, listings: Listings, paces: Mapping[LoopUnit | None, Pace]
    ) -> None:
        self._design, self._listings, self._paces = design, listings, paces

    def pipeline(self, region: Region) -> Pipeline:
        stages = tuple(map(self._stage, region.steps))
        return Pipeline(stages, tuple(map(self._queue, region.bypasses)))

    def _stage(self, step: Step) -> Stage:
        loops = (self._loop(unit) for unit in step.units if isinstance(unit, LoopUnit))
        return Stage(self._cluster(step.cluster), tuple(self._units(step)), tuple(loops))

    def _cluster(self, cluster: Cluster) -> Part:
        if not (work := list(filter(does_work, cluster.ops))) and cluster.interval == 1:
            return Part("wires", "wires", "", ())
        title = f"cluster, {counted(cluster.latency, 'stage')}" if cluster.latency else "cluster"
        title += f", a token every {cluster.interval} cycles" * (cluster.interval > 1)
        part = Part("cluster", title, operation_list(work), self._listings.places(work))
        if cluster.latency < _LONG_CLUSTER or len(part.places) < 2:
            return part
        busy: dict[Place, set[int]] = defaultdict(set)
        for op in work:
            for place in self._listings.places([op]):
                start = cluster.stages[op]
                busy[place].update(range(start, start + max(cost(op).latency, 1)))
        longest = sorted(busy, key=lambda place: -len(busy[place]))[:_MOST_TRACKS]
        tracks = tuple(Track(place, tuple(_runs(busy[place]))) for place in sorted(longest))
        return replace(part, stages=cluster.latency + 1, tracks=tracks)

    def _units(self, step: Step) -> Iterator[Part]:
        alike = Counter(self._unit(unit) for unit in step.units if not isinstance(unit, LoopUnit))
        return (replace(part, title=times(count, part.title)) for part, count in alike.items())

    def _unit(self, unit: Unit) -> Part:
        op, places = unit.ops[0], self._listings.places(unit.ops)
        if op.opcode == "barrier":
            return Part("barrier", "barrier", f"holds up to {counted(unit.holds, 'token')}", places)
        if op.opcode == "vote":
            return Part("barrier", "vote", "the group decides whether to go on", places)
        if op.opcode not in ACCESSES:
            return Part("other", operation_name(op), "", places)
        home = self._design.memory.ports[op][0]
        served = self._design.memory.units[home].kind if isinstance(home, int) else "on-chip RAM"
        detail = f"{served}, {access_size(op)} B"
        detail += f", {len(unit.ops)} in turns" * (len(unit.ops) > 1)
        return Part(
            "global" if isinstance(home, int) else "chip", operation_name(op), detail, places
        )

    def _loop(self, loop: LoopUnit) -> LoopPart:
        pace = self._paces[loop]
        detail = counted(pace.threads or 1, "thread") + ", whole groups" * loop.whole_groups
        detail += f", {loop.slots} slots to reorder" * bool(loop.slots)
        header = Part("loop", f"loop, II {pace.ii}", detail, (pace.place,))
        return LoopPart(
            header, pace.ii, self._listings.variables(loop.op.carried), self.pipeline(loop.body)
        )

    def _queue(self, bypass: Bypass) -> Queue:
        places = self._listings.places(value.op for value in bypass.values if value.op)
        names = self._listings.variables(bypass.values)
        return Queue(bypass.source, bypass.sink, bypass.depth, bypass.width, names, places)


def _runs(stages: set[int]) -> Iterator[range]:
    starts = sorted(stage for stage in stages if stage - 1 not in stages)
    stops = sorted(stage + 1 for stage in stages if stage + 1 not in stages)
    return map(range, starts, stops)
