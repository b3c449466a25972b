"""Builds the regions of the network, and sizes their loops and FIFOs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from clweave.hls.analysis.uniformity import dependents, is_single_work_item, unstable_reads
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import UNORDERED, Kernel, Loop, Op, Value, Var, holds_barrier, walk
from clweave.hls.ir.operations import ACCESSES, SOURCES
from clweave.hls.ir.types import BOOL, ORDER, Int
from clweave.hls.limits import max_group_tokens
from clweave.hls.network.back_edges import join_back_edges
from clweave.hls.network.copies import Copies
from clweave.hls.network.costs import IN_REGISTER
from clweave.hls.network.memory import access_timing
from clweave.hls.network.model import Bypass, Channel, LoopUnit, MemoryPlan, Region, Step, Unit
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH, SLACK, depth_for, power_of_two
from clweave.hls.network.schedule import schedule_cluster
from clweave.hls.network.steps import Values, partition
from clweave.hls.options import BuildOptions

# LUT RAM makes fewer no cheaper, and this many neighbours fill a line of memory.
_LEAST_THREADS = 16
_MOST_THREADS = 256
# Enough that a few long-running threads do not hold up the short ones behind them.
_REORDER_SLOTS = 256
_BARRIER_LATENCY = 2


@dataclass
class _Threading:
    """Makes each value that a thread keeps between iterations a `receive`, a choice between that
    and the first value, and a `send`."""

    loop: Loop
    values: Values
    alone: bool
    first: Var = field(default_factory=lambda: Var(BOOL, "first"))
    heads: list[Op] = field(default_factory=list)
    sends: dict[Op, Op] = field(default_factory=dict)

    def keep(self, var: Var, init: Value, following: Value) -> None:
        place = self.loop.location
        if self.values.varying([following]):
            saved = Var(var.type, var.name)
            receive = self._receive(saved)
            self.sends[Op("send", (self.loop.again, following), (), location=place)] = receive
            self.heads.append(receive)
            following = saved
        self.heads.append(Op("select", (self.first, init, following), (var,), location=place))

    def keep_turn(self) -> None:
        """The back edge that tells the header that a thread wants another iteration."""
        receive = self._receive(Var(ORDER))
        self.sends[Op("send", (self.loop.again, UNORDERED), (), location=receive.location)] = (
            receive
        )
        self.heads.append(receive)

    def _receive(self, var: Var) -> Op:
        return Op("receive", (), (var,), IN_REGISTER if self.alone else None, self.loop.location)


class RegionBuilder:
    def __init__(
        self,
        kernel: Kernel,
        static: Sequence[Op],
        memory: MemoryPlan,
        copies: Copies,
        options: BuildOptions,
    ) -> None:
        self.warnings: list[Diagnostic] = []
        self._kernel, self._memory, self._copies = kernel, memory, copies
        self._target = options.target
        self._values = Values(static, walk(kernel.body))
        self._unstable = unstable_reads(kernel, options.may_alias)
        self._group = max_group_tokens(kernel)

    def build(self) -> Region:
        ops = [op for op in self._kernel.body if not self._values.static.intersection(op.results)]
        entry = [op.result for op in ops if op.opcode in SOURCES]
        return self._region(entry, [op for op in ops if op.opcode not in SOURCES], (), {})

    def _region(
        self,
        entry: Sequence[Var],
        ops: list[Op],
        exits: Sequence[Value],
        sends: dict[Op, Op],
        early: Sequence[Var] = (),
    ) -> Region:
        parts = partition(ops, exits, sends, self._values)
        bypasses = [Bypass(tuple(v), source=a, sink=b) for (a, b), v in parts.crossings.items()]
        steps: list[Step] = []
        for index, (cluster, unit_ops) in enumerate(zip(parts.clusters, parts.units, strict=True)):
            units = tuple(map(self._unit, unit_ops))
            inputs = [v for u in steps[-1].units for v in u.op.results] if steps else list(entry)
            inputs += (v for bypass in bypasses if bypass.sink == index for v in bypass.values)
            outputs = [v for unit in units for v in unit.request.values]
            outputs += (v for bypass in bypasses if bypass.source == index for v in bypass.values)
            outputs += () if units else self._values.varying(exits)
            closed = [
                (receive, send)
                for send, receive in sends.items()
                if parts.step_of[send] == parts.step_of[receive] == index
            ]
            inputs, outputs = (_with_bits(values) for values in (inputs, outputs))
            quick = [value for value in early if value in inputs and not index]
            scheduled = schedule_cluster(inputs, cluster, outputs, closed, self._target, quick)
            steps.append(Step(scheduled, units))
        region = Region(tuple(entry), tuple(steps), tuple(bypasses))
        _size_fifos(region)
        return region

    def _unit(self, op: Op) -> Unit:
        request = Channel(tuple(self._values.request(op)))
        if isinstance(op, Loop):
            return self._loop(op, request)
        if op.opcode in ACCESSES:
            return Unit(op, request, *access_timing(self._memory, op))
        wait = self._group + _BARRIER_LATENCY
        return Unit(op, request, wait, wait, holds=self._group)

    def _loop(self, loop: Loop, request: Channel) -> LoopUnit:
        whole_groups = holds_barrier(loop)
        lone = is_single_work_item(self._kernel) and loop in self._kernel.body
        alone = not whole_groups and (lone or self._waits_for_others(loop))
        reorder = not alone and self._can_overtake(loop)
        arrivals: dict[Value, Var] = {v: Var(v.type, v.name) for v in request.values}
        threading = _Threading(loop, self._values, alone)
        threading.keep_turn()
        for var, init, following in zip(loop.carried, loop.inits, loop.nexts, strict=True):
            threading.keep(
                var, arrivals.get(init, init if var.type.width else UNORDERED), following
            )
        for var in _with_bits(self._values.roots(loop.captures)):
            threading.keep(var, arrivals[var], var)
        window = reorder * power_of_two(self._most_items() if whole_groups else _REORDER_SLOTS)
        slot = exit_slot = None
        if reorder:
            # The top bit tells one round of the slots from the next.
            slot, exit_slot = (Var(Int(window.bit_length()), "slot") for _ in range(2))
            threading.keep(exit_slot, slot, exit_slot)

        slots = [exit_slot] if exit_slot else []
        entry = [threading.first, *arrivals.values(), *([slot] if slot else [])]
        decide = Op("decide", (loop.again,), (), location=loop.location)
        ops = [*threading.heads, *loop.body, decide, *threading.sends]
        body = self._region(
            entry,
            ops,
            [loop.again, *loop.exits, *slots],
            threading.sends,
            [threading.first] * alone,
        )

        edges = join_back_edges(body, threading.sends, deep=False)
        threads = 1 if alone else self._threads(max(e.recurrence for e in edges), whole_groups)
        if threads > SHALLOW_DEPTH:
            edges = join_back_edges(body, threading.sends, deep=True)
        return LoopUnit(
            op=loop,
            request=request,
            latency=body.latency + (self._group if whole_groups else threads),
            capacity=window or threads + (0 if whole_groups else body.latency),
            holds=(window or threads) if whole_groups else 0,
            body=body,
            first=threading.first,
            arrivals=tuple(arrivals.values()),
            slot=slot,
            exit=Channel(tuple(_with_bits(self._values.varying(loop.exits)))),
            exit_slot=exit_slot,
            back_edges=tuple(edges),
            threads=threads,
            slots=window,
            whole_groups=whole_groups,
        )

    def _threads(self, recurrence: int, whole_groups: bool) -> int:
        if not whole_groups:
            return min(max(power_of_two(recurrence), _LEAST_THREADS), _MOST_THREADS)
        return power_of_two(min(max(recurrence, _LEAST_THREADS) + self._group, self._most_items()))

    def _most_items(self) -> int:
        """The most work-items that are worth having in a loop with barriers."""
        return max(min(self._copies.groups or 4, 4) * self._group, _MOST_THREADS)

    def _waits_for_others(self, loop: Loop) -> bool:
        """Whether the loop may be spinning on a lock. Its holder must not be stuck behind it."""
        live = [op for op in walk(loop.body) if op.opcode in ("load", "atomic")]
        seeds = (op.result for op in live if op.opcode == "atomic" or op.attr.volatile)
        return loop.again in dependents([loop], seeds)

    def _can_overtake(self, loop: Loop) -> bool:
        """Whether two threads may make different numbers of iterations."""
        given = _with_bits(self._values.varying([*loop.inits, *loop.captures]))
        votes = (op.result for op in walk(loop.body) if op.opcode == "vote")
        return loop.again in dependents([loop], [*given, *votes, *self._unstable])


def _with_bits(values: Sequence[Var]) -> list[Var]:
    return [value for value in dict.fromkeys(values) if value.type.width]


def _size_fifos(region: Region) -> None:
    """Let every path through a stretch of steps take as many tokens as the fullest one needs."""
    needs = [max((unit.capacity for unit in step.units), default=0) for step in region.steps]
    for step, need in zip(region.steps, needs, strict=True):
        holds = max((unit.holds for unit in step.units), default=0)
        for unit in step.units:
            if need > unit.capacity + LEAST_DEPTH - 2 * SLACK or holds > unit.holds:
                unit.answers = Channel(tuple(_with_bits(unit.op.results)), depth_for(need))
    for bypass in region.bypasses:
        between = region.steps[bypass.source + 1 : bypass.sink]
        tokens = sum(need + SLACK for need in needs[bypass.source : bypass.sink])
        bypass.depth = depth_for(tokens + sum(step.cluster.latency for step in between))
