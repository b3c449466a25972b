"""Works out where each operand of a scheduled cluster is found, for the hardware and its estimate.

A value appears for one cycle. It is then kept in a chain of registers that move on once in each
interval, so that register n has it in the n-th interval of its life. A shared operator's output
may also run down a line of registers that move on every cycle: one tap of that line serves all
operations that take their operand the same number of cycles after it is made.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from clweave.hls.ir.nodes import Op, Value
from clweave.hls.ir.types import Type
from clweave.hls.network.costs import cost
from clweave.hls.network.model import Cluster, Operator

# Beyond this many operations, even a line in RAM is smaller than a register for each.
_MANY = 6


class Output(NamedTuple):
    operator: Operator
    result: int

    @property
    def type(self) -> Type:
        return self.operator.prototype.results[self.result].type


class Tap(NamedTuple):
    """Register `position` of a value's chain or of an output's line; 0 is the origin itself."""

    origin: Value | Output
    position: int


class Source(NamedTuple):
    """The low `width` bits of a tap, extended to fill an operator's input."""

    tap: Tap
    width: int
    signed: bool


def is_worth_a_line(operations: int, delay: int) -> bool:
    return delay < 2 * operations or operations >= _MANY


class Routes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.operators = {op: operator for operator in cluster.operators for op in operator.ops}
        # The stage in which each value appears. One that is missing is fixed for the launch.
        self.births: dict[Value, int] = dict.fromkeys(cluster.inputs, 0)
        self.outputs: dict[Value, Output] = {}
        for op in cluster.ops:
            operator = self.operators.get(op)
            latency = operator.latency if operator else cost(op).latency
            self.births.update(dict.fromkeys(op.results, cluster.stages[op] + latency))
            if operator:
                self.outputs.update((v, Output(operator, i)) for i, v in enumerate(op.results))

    def tap(self, value: Value, stage: int) -> Tap:
        """Where `value` is for the token in `stage`."""
        age = stage - self.births.get(value, stage)
        return Tap(value, -(-age // self._cluster.interval))

    def sources(self, operator: Operator, position: int) -> dict[Source, list[int]]:
        """The inputs of an operand's multiplexer, and the stages in which each is chosen."""
        stages = self._cluster.stages
        lines = {op: self._line(op.args[position], stages[op]) for op in operator.ops}
        counts = Counter(lines.values())
        found: dict[Source, list[int]] = defaultdict(list)
        for op, tap in lines.items():
            value = op.args[position]
            if tap is None or not is_worth_a_line(counts[tap], tap.position):
                tap = self.tap(value, stages[op])
            found[Source(tap, value.type.width, _is_signed(op))].append(stages[op])
        return found

    def _line(self, value: Value, stage: int) -> Tap | None:
        output = self.outputs.get(value)
        return output and Tap(output, stage - self.births[value])


def _is_signed(op: Op) -> bool:
    return op.opcode in ("smul", "sitofp")
