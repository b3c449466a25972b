"""Checks a finished network against the rules that keep it right, sharing no code with its builder.

A failure is a fault of the compiler, never of the user.
"""

from __future__ import annotations

from collections.abc import Iterable

from clweave.hls.ir.nodes import Const, Op, Value, operands
from clweave.hls.network.costs import (
    FIFO_READ,
    FIFO_WRITE,
    IN_REGISTER,
    UNIT_OUTPUT,
    cost,
    logic_budget,
)
from clweave.hls.network.model import Cluster, Design, LoopUnit, Region
from clweave.hls.network.queues import SHALLOW_DEPTH, SLACK


class InvalidNetwork(Exception):
    pass


def check_design(design: Design) -> None:
    _Checker(design).region(design.region)


def _require(condition: bool, problem: str, op: Op | None = None) -> None:
    if not condition:
        raise InvalidNetwork(f"{op.location}: {op.opcode}: {problem}" if op else problem)


class _Checker:
    def __init__(self, design: Design) -> None:
        self._static = {op.result for op in design.static}
        self._budget = logic_budget(design.target)

    def _travelling(self, values: Iterable[Value]) -> list[Value]:
        return [
            v for v in values if not isinstance(v, Const) and v not in self._static and v.type.width
        ]

    def region(self, region: Region) -> None:
        _require(not region.steps[-1].units, "nothing waits for the last step's units")
        arriving: set[Value] = set(region.entry)
        # The step from which each order value is known.
        ordered: dict[Value, int] = {}
        for index, step in enumerate(region.steps):
            arriving.update(v for b in region.bypasses if b.sink == index for v in b.values)
            _require(arriving.issuperset(step.cluster.inputs), "a cluster's input has no source")
            self._cluster(step.cluster)
            leaving = [v for b in region.bypasses if b.source == index for v in b.values]
            leaving += (v for unit in step.units for v in unit.request.values)
            _require(set(step.cluster.outputs).issuperset(leaving), "a FIFO's value is not made")
            ordered.update((v, index) for op in step.cluster.ops for v in op.results)
            ordered.update((v, index + 1) for unit in step.units for v in unit.op.results)
            for unit in step.units:
                sent = set(unit.request.values).issuperset(self._travelling(unit.op.args))
                _require(sent, "an operand is not in the request", unit.op)
                if isinstance(unit, LoopUnit):
                    self._loop(unit)
            arriving = {v for unit in step.units for v in unit.op.results}
        for index, step in enumerate(region.steps):
            for op in (*step.cluster.ops, *(unit.op for unit in step.units)):
                early = any(ordered.get(v, 0) > index for v in operands(op) if not v.type.width)
                _require(not early, "comes before an access that it must follow", op)
        self._room_for_groups(region)

    def _cluster(self, cluster: Cluster) -> None:
        """Every operand is ready in time, and no chain of logic is longer than a cycle."""
        ready: dict[Value, tuple[int, float]] = dict.fromkeys(cluster.inputs, (0, FIFO_READ))
        ready.update(dict.fromkeys(cluster.early, (0, UNIT_OUTPUT)))

        def arrival(values: Iterable[Value], stage: int, own: float, op: Op | None) -> float:
            times = [0.0]
            for value in self._travelling(values):
                _require(value in ready and ready[value][0] <= stage, "an operand is late", op)
                times += [ready[value][1]] if ready[value][0] == stage else []
            # One operation that is slower than the clock cannot be helped.
            fits = not own or max(times) <= UNIT_OUTPUT or max(times) + own <= self._budget + 1e-6
            _require(fits, "the chain of logic is longer than a cycle", op)
            return max(times) + own

        for op in cluster.ops:
            stage, own = cluster.stages[op], cost(op)
            _require(0 <= stage <= cluster.latency, "lies outside its cluster", op)
            done = arrival(op.args, stage, own.delay, op)
            for result in op.results:
                ready[result] = (stage + own.latency, UNIT_OUTPUT if own.latency else done)
        arrival(cluster.outputs, cluster.latency, FIFO_WRITE, None)

    def _loop(self, loop: LoopUnit) -> None:
        op, steps = loop.op, loop.body.steps
        self.region(loop.body)
        _require(any(edge.reader == 0 for edge in loop.back_edges), "no thread can go on", op)
        _require(not loop.slots or loop.slots >= loop.threads, "too few reorder slots", op)
        quick = any(each.attr == IN_REGISTER for step in steps for each in step.cluster.ops)
        _require(loop.threads == 1 or not quick, "a register cannot hold several threads", op)
        for edge in loop.back_edges:
            read, written = (edge.reader, edge.read_stage), (edge.writer, edge.write_stage)
            _require(read <= written, "a back edge could overflow", op)
            lead = edge.read_stage if edge.reader == edge.writer else 0
            _require(
                0 <= edge.write_stage - edge.notice_stage <= lead,
                "a back edge could be read before it is written",
                op,
            )
            _require(loop.threads <= SHALLOW_DEPTH or not edge.read_stage, "a late deep read", op)
            _require(loop.first in steps[edge.reader].cluster.inputs, "`first` is missing", op)

    def _room_for_groups(self, region: Region) -> None:
        """While a unit keeps tokens back for later ones, every other path must keep them too."""
        holds = [max((unit.holds for unit in step.units), default=0) for step in region.steps]
        for bypass in region.bypasses:
            needed = sum(holds[bypass.source : bypass.sink])
            _require(bypass.depth - SLACK >= needed, "a bypass cannot hold a work-group")
        for step, needed in zip(region.steps, holds, strict=True):
            for unit in step.units:
                room = unit.holds + (unit.answers.depth - SLACK if unit.answers else 0)
                _require(room >= needed, "cannot hold a work-group beside a barrier", unit.op)
