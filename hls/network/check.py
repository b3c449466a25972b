"""Checks a finished network against the rules that keep it right, sharing no code with its builder.

A failure is a fault of the compiler, never of the user.
"""

from __future__ import annotations

from collections.abc import Iterable

from clweave.hls.ir.nodes import Const, Op, Value, operands
from clweave.hls.network.costs import (
    FIFO_READ,
    FIFO_WRITE,
    UNIT_OUTPUT,
    Register,
    cost,
    is_wiring,
    logic_budget,
    multiplexer_delay,
)
from clweave.hls.network.model import Channel, Cluster, Design, LoopUnit, Region, SharedPort
from clweave.hls.network.queues import SHALLOW_DEPTH, SLACK


class InvalidNetwork(Exception):
    pass


def check_design(design: Design) -> None:
    _Checker(design).region(design.region)


def _require(condition: bool, problem: str, op: Op | None = None) -> None:
    if not condition:
        raise InvalidNetwork(f"{op.location}: {op.opcode}: {problem}" if op else problem)


def _room(channel: Channel) -> int:
    return channel.depth - (0 if channel.exact else SLACK)


def _can_do(prototype: Op, op: Op) -> bool:
    own, other = (*op.args, *op.results), (*prototype.args, *prototype.results)
    if len(own) != len(other) or op.attr != prototype.attr:
        return False
    if is_wiring(prototype) and op.args[1:] != prototype.args[1:]:
        return False
    spare = [b.type.width - a.type.width for a, b in zip(own, other, strict=True)]
    same = [a.type == b.type for a, b in zip(own, other, strict=True)]
    match op.opcode, prototype.opcode:
        case "fsub", "fadd":
            return all(same)
        case "umul", "smul":
            # The sign bit must be a new one, or lie beyond the result.
            wide = [arg.type.width >= op.result.type.width for arg in op.args]
            return min(spare) >= 0 and all(spare[n] or wide[n] for n in range(2))
        case mine, its if mine != its:
            return False
        case "umul" | "smul" | "udiv" | "urem" | "request", _:
            return min(spare) >= 0
        case "uitofp" | "sitofp", _:
            return spare[0] >= 0 and same[1]
    return all(same)


class _Checker:
    def __init__(self, design: Design) -> None:
        self._static = {op.result for op in design.static}
        self._ports = design.memory.ports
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
            plain = [unit for unit in step.units if not isinstance(unit, SharedPort)]
            leaving += (v for unit in plain for v in unit.request.values)
            _require(set(step.cluster.outputs).issuperset(leaving), "a FIFO's value is not made")
            ordered.update((v, index) for op in step.cluster.ops for v in op.results)
            done = (op for unit in step.units for op in unit.ops)
            ordered.update((v, index + 1) for op in done for v in op.results)
            for unit in step.units:
                sent = set(unit.request.values).issuperset(self._travelling(unit.op.args))
                _require(sent, "an operand is not in the request", unit.op)
                if isinstance(unit, LoopUnit):
                    self._loop(unit)
                if isinstance(unit, SharedPort):
                    self._shared_port(unit, step.cluster, region.steps[index + 1].cluster)
            arriving = {v for unit in plain for v in unit.op.results}
        for index, step in enumerate(region.steps):
            for op in (*step.cluster.ops, *(op for unit in step.units for op in unit.ops)):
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

        operators = {op: operator for operator in cluster.operators for op in operator.ops}
        for op in cluster.ops:
            stage, operator = cluster.stages[op], operators.get(op)
            own = cost(operator.prototype if operator else op)
            _require(0 <= stage <= cluster.latency, "lies outside its cluster", op)
            if operator and operator.switched:
                arrival(op.args, stage, multiplexer_delay(len(operator.ops)), op)
                stage, done = stage + 1, own.delay
            else:
                done = arrival(op.args, stage, own.delay, op)
            for result in op.results:
                ready[result] = (stage + own.latency, UNIT_OUTPUT if own.latency else done)
        arrival(cluster.outputs, cluster.latency, FIFO_WRITE, None)
        self._binding(cluster, {value: stage for value, (stage, _) in ready.items()})

    def _binding(self, cluster: Cluster, births: dict[Value, int]) -> None:
        """Each operator can do its operations, never has two at once, and gets their operands."""
        bound = [op for operator in cluster.operators for op in operator.ops]
        _require(len(bound) == len(set(bound)), "an operation has two operators")
        makers: dict[Value, object] = {
            result: (operator, index)
            for operator in cluster.operators
            for op in operator.ops
            for index, result in enumerate(op.results)
        }
        for operator in cluster.operators:
            ops, stages = operator.ops, cluster.stages
            for op in ops:
                _require(_can_do(operator.prototype, op), "is on the wrong operator", op)
            slots = {stages[op] % cluster.interval for op in ops}
            _require(len(slots) == len(ops), "meets another on its operator", ops[0])
            for position in range(0 if operator.switched else len(ops[0].args)):
                sources = {
                    (makers.get(value, op), stages[op] - births[value])
                    if value in births
                    else value
                    for op in ops
                    for value in [op.args[position]]
                }
                _require(len(sources) == 1, "needs a multiplexer", ops[0])

    def _shared_port(self, port: SharedPort, before: Cluster, after: Cluster) -> None:
        """Words go and come in the order of the accesses, and the last leaves with its token."""
        count, op = len(port.accesses), port.op
        _require(len({self._ports[each] for each in port.ops}) == 1, "has several ports", op)
        _require(count <= SHALLOW_DEPTH - SLACK, "has more answers than a FIFO holds", op)
        sent = [tuple(v for v in each.args if v.type.width) for each in port.ops]
        got = [
            words for each in port.ops if (words := tuple(v for v in each.results if v.type.width))
        ]
        _require([each.args for each in port.requests] == sent, "sends the wrong words", op)
        _require([each.results for each in port.responses] == got, "takes the wrong words", op)
        ends = (port.requests, before, before.latency - count), (port.responses, after, 0)
        for ops, cluster, first in ends:
            stages = [cluster.stages[each] for each in ops]
            _require(stages == list(range(first, first + len(ops))), "a word is out of turn", op)
            alone = any(each.ops == list(ops) for each in cluster.operators)
            _require(alone or not ops, "its words have no operator of their own", op)

    def _loop(self, loop: LoopUnit) -> None:
        op, steps = loop.op, loop.body.steps
        self.region(loop.body)
        resuming = [edge for edge in loop.back_edges if not edge.takes_every_token]
        _require(any(edge.reader == 0 for edge in resuming), "no thread can go on", op)
        _require(not loop.slots or loop.slots >= loop.threads, "too few reorder slots", op)
        quick = any(isinstance(each.attr, Register) for step in steps for each in step.cluster.ops)
        _require(loop.threads == 1 or not quick, "a register cannot hold several threads", op)
        for edge in loop.back_edges:
            read, written = (edge.reader, edge.read_stage), (edge.writer, edge.write_stage)
            _require(read <= written, "a back edge could overflow", op)
            farthest = SHALLOW_DEPTH if loop.threads == 1 else 1
            _require(edge.distance <= farthest, "a back edge reaches too far", op)
            lead = edge.read_stage if edge.reader == edge.writer else 0
            _require(
                0 <= edge.write_stage - edge.notice_stage <= lead,
                "a back edge could be read before it is written",
                op,
            )
            _require(loop.threads <= SHALLOW_DEPTH or not edge.read_stage, "a late deep read", op)
        for edge in resuming:
            _require(loop.first in steps[edge.reader].cluster.inputs, "`first` is missing", op)

    def _room_for_groups(self, region: Region) -> None:
        """While a unit keeps tokens back for later ones, every other path must keep them too."""
        holds = [max((unit.holds for unit in step.units), default=0) for step in region.steps]
        for bypass in region.bypasses:
            needed = (max if bypass.exact else sum)(holds[bypass.source : bypass.sink])
            _require(_room(bypass) >= needed, "a bypass cannot hold a work-group")
        for step, needed in zip(region.steps, holds, strict=True):
            for unit in step.units:
                words = _room(unit.answers) if unit.answers else 0
                room = unit.holds + words // len(unit.ops)
                _require(room >= needed, "cannot hold a work-group beside a barrier", unit.op)
