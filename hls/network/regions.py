"""Builds the regions of the network, and sizes their loops and FIFOs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel, Op, Var, holds_barrier, walk
from clweave.hls.ir.operations import ACCESSES, TRANSFERS
from clweave.hls.limits import max_group_tokens
from clweave.hls.network.back_edges import join_back_edges
from clweave.hls.network.binding import prototype_of
from clweave.hls.network.copies import Copies
from clweave.hls.network.intervals import unmet_interval
from clweave.hls.network.layout import Layout, Planner, with_bits
from clweave.hls.network.lean import size_exactly
from clweave.hls.network.memory import access_timing
from clweave.hls.network.model import (
    BackEdge,
    Bypass,
    Channel,
    LoopUnit,
    MemoryPlan,
    Region,
    SharedPort,
    Step,
    Unit,
)
from clweave.hls.network.pacing import Draft, pace
from clweave.hls.network.packs import Pack
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH, SLACK, depth_for, power_of_two
from clweave.hls.network.schedule import schedule_cluster
from clweave.hls.network.shared_ports import share_ports
from clweave.hls.network.steps import Values
from clweave.hls.options import BuildOptions

# LUT RAM makes fewer no cheaper, and this many neighbours fill a line of memory.
_LEAST_THREADS = 16
_MOST_THREADS = 256
_BARRIER_LATENCY = 2
# Of a call that is switched off.
_PRINTF_LATENCY = 1
_TRANSFER_LATENCY = 1


class RegionBuilder:
    """`build` changes `memory` where accesses come to share a port, and gathers `warnings`."""

    def __init__(
        self,
        kernel: Kernel,
        static: Sequence[Op],
        memory: MemoryPlan,
        copies: Copies,
        options: BuildOptions,
    ) -> None:
        self.warnings: list[Diagnostic] = []
        self._kernel, self._memory, self._copies, self._options = kernel, memory, copies, options
        self._values = Values(static, walk(kernel.body))
        self._group = max_group_tokens(kernel)
        # The most work-items that are worth having in a loop with barriers.
        self._most_items = max(min(copies.groups or 4, 4) * self._group, _MOST_THREADS)
        self._sharers: dict[Op, Pack] = {}
        self._lean = options.target.lean
        if self._lean:
            # Beyond this many threads, back edges need no LUT RAM.
            self._most_items = max(self._group, 2 * SHALLOW_DEPTH)

    def build(self) -> Region:
        layout = Planner(self._kernel, self._values, self._options, self._most_items).lay_out()
        groups = [] if self._lean else share_ports(self._memory, layout, self._options.target)
        self._sharers = {op: group for group in groups for op in group}
        region = self._region(layout)
        self._warn(layout, None)
        return region

    def _warn(self, layout: Layout, loop: LoopUnit | None) -> None:
        if problem := unmet_interval(layout, loop, self._memory, self._copies):
            warning = Diagnostic("warning", (loop.op if loop else self._kernel).location, problem)
            # An unrolled loop or an inlined function may have made several of one loop.
            self.warnings += [warning] * (warning not in self.warnings)

    def _region(self, layout: Layout) -> Region:
        parts = layout.parts
        bypasses = [Bypass(tuple(v), source=a, sink=b) for (a, b), v in parts.crossings.items()]
        units = [self._units(layout, ops) for ops in parts.units]
        drafts = [self._draft(layout, index, units, bypasses) for index in range(len(units))]
        plenty = self._copies.items is None
        clusters = pace(layout, drafts, self._memory, self._options.target, plenty=plenty)
        region = Region(tuple(layout.entry), tuple(map(Step, clusters, units)), tuple(bypasses))
        (size_exactly if self._lean else _size_fifos)(region)
        return region

    def _draft(
        self, layout: Layout, index: int, units: list[tuple[Unit, ...]], bypasses: list[Bypass]
    ) -> Draft:
        before, after = units[index - 1] if index else (), units[index]
        responses = [u.responses for u in before if isinstance(u, SharedPort) and u.responses]
        requests = [u.requests for u in after if isinstance(u, SharedPort)]
        inputs = [] if index else list(layout.entry)
        inputs += (v for u in before if not isinstance(u, SharedPort) for v in u.op.results)
        inputs += (v for bypass in bypasses if bypass.sink == index for v in bypass.values)
        outputs = [v for u in after if not isinstance(u, SharedPort) for v in u.request.values]
        outputs += (v for bypass in bypasses if bypass.source == index for v in bypass.values)
        outputs += () if after else self._values.varying(layout.exits)
        ops = [op for pack in (*responses, layout.parts.clusters[index], *requests) for op in pack]
        threading, recurrences = layout.threading, layout.recurrences(index)
        early = [threading.first] if threading and threading.alone and not index else []
        plain = schedule_cluster(
            with_bits(inputs), ops, with_bits(outputs), recurrences, self._options.target, early
        )
        return Draft(plain, [*responses, *requests], recurrences)

    def _units(self, layout: Layout, ops: list[Op]) -> tuple[Unit, ...]:
        groups = dict.fromkeys(self._sharers.get(op, (op,)) for op in ops)
        return tuple(self._unit(layout, group) for group in groups)

    def _unit(self, layout: Layout, ops: Pack) -> Unit:
        op = ops[0]
        request = Channel(tuple(self._values.request(op)))
        if op in layout.loops:
            return self._loop(layout.loops[op], request)
        if op.opcode == "printf":
            return Unit(op, request, _PRINTF_LATENCY, _PRINTF_LATENCY)
        if op.opcode in TRANSFERS:
            return Unit(op, request, _TRANSFER_LATENCY, _TRANSFER_LATENCY)
        if op.opcode not in ACCESSES:
            wait = self._group + _BARRIER_LATENCY
            return Unit(op, request, wait, wait, holds=self._group)
        latency, cycles = access_timing(self._memory, op)
        # Around a loop, tokens come and go in bursts.
        capacity = math.ceil(cycles / (1 if layout.loops else layout.asked or 1))
        if len(ops) == 1:
            return Unit(op, request, latency, capacity)
        return _shared_port(ops, latency, min(capacity, math.ceil(cycles / len(ops))))

    def _loop(self, layout: Layout, request: Channel) -> LoopUnit:
        threading, body = layout.threading, self._region(layout)
        assert threading
        loop, whole_groups = threading.loop, holds_barrier(threading.loop)
        edges = join_back_edges(body, threading.sends, deep=False)
        busy = max(_threads_to_hide(body, edge) for edge in edges)
        threads = 1 if threading.alone else self._threads(busy, whole_groups)
        if threads > SHALLOW_DEPTH:
            edges = join_back_edges(body, threading.sends, deep=True)
        in_body = math.ceil(body.latency / body.steps[0].cluster.interval)
        unit = LoopUnit(
            op=loop,
            request=request,
            latency=body.latency + (self._group if whole_groups else threads) * body.interval,
            capacity=threading.slots or threads + (0 if whole_groups else in_body),
            holds=(threading.slots or threads) if whole_groups else 0,
            body=body,
            first=threading.first,
            arrivals=tuple(threading.arrivals.values()),
            slot=threading.slot,
            exit=Channel(tuple(with_bits(self._values.varying(loop.exits)))),
            exit_slot=threading.exit_slot,
            back_edges=tuple(edges),
            threads=threads,
            slots=threading.slots,
            whole_groups=whole_groups,
            asked=layout.asked,
            lone=layout.lone,
        )
        self._warn(layout, unit)
        return unit

    def _threads(self, busy: int, whole_groups: bool) -> int:
        if self._lean:
            return power_of_two(self._most_items)
        if not whole_groups:
            return min(max(power_of_two(busy), _LEAST_THREADS), _MOST_THREADS)
        return power_of_two(min(max(busy, _LEAST_THREADS) + self._group, self._most_items))


def _threads_to_hide(body: Region, edge: BackEdge) -> int:
    """In each cluster after the first, a token may have to wait for its turn to start."""
    waits = sum(step.cluster.interval - 1 for step in body.steps[edge.reader + 1 : edge.writer + 1])
    return math.ceil((edge.recurrence + waits) / body.steps[0].cluster.interval)


def _shared_port(accesses: Pack, latency: int, capacity: int) -> SharedPort:
    requests = tuple(
        Op("request", tuple(arg for arg in op.args if arg.type.width), (), location=op.location)
        for op in accesses
    )
    loads = [op for op in accesses if op.opcode == "load"]
    responses = (
        Op("response", (), tuple(with_bits(op.results)), location=op.location) for op in loads
    )
    first, word = accesses[0], prototype_of(requests).args
    return SharedPort(
        op=Op(first.opcode, word, first.results, first.attr, first.location),
        request=Channel(tuple(arg for arg in word if isinstance(arg, Var))),
        latency=latency + len(accesses),
        capacity=capacity,
        accesses=accesses,
        requests=requests,
        responses=tuple(responses),
    )


def _size_fifos(region: Region) -> None:
    """Let every path through a stretch of steps take as many tokens as the fullest one needs."""
    needs = [max((unit.capacity for unit in step.units), default=0) for step in region.steps]
    for step, need in zip(region.steps, needs, strict=True):
        holds = max((unit.holds for unit in step.units), default=0)
        for unit in step.units:
            words = len(unit.ops)
            if need > unit.capacity + (LEAST_DEPTH - 2 * SLACK) // words or holds > unit.holds:
                unit.answers = Channel(tuple(with_bits(unit.op.results)), depth_for(need * words))
    for bypass in region.bypasses:
        between = region.steps[bypass.source + 1 : bypass.sink]
        tokens = sum(need + SLACK for need in needs[bypass.source : bypass.sink])
        bypass.depth = depth_for(tokens + sum(step.cluster.capacity for step in between))
