"""What becomes constant when a nest of loops is unrolled, and how long its inner loops are."""

from __future__ import annotations

from clweave.hls.analysis.predicates import literals
from clweave.hls.analysis.ranges import Ranges, induction_step
from clweave.hls.analysis.uniformity import dependents
from clweave.hls.ir.nodes import Const, Loop, Op, Value, operands, producer, walk
from clweave.hls.ir.operations import EFFECTS
from clweave.hls.ir.types import Pointer, Space


def unknown_values(nest: Loop) -> set[Value]:
    """The values of `nest` that its counters, and the tables that they index, do not decide."""
    given = (var for var in operands(nest) if not _is_fixed_address(var))
    effects = (op for op in walk(nest.body) if op.opcode in EFFECTS and not _reads_table(op))
    return dependents([nest], [*given, *(result for op in effects for result in op.results)])


def most_trips(loop: Loop, unknown: set[Value], ranges: Ranges) -> int | None:
    """A bound for an inner loop that can be unrolled once the nest around it has been."""
    if all(test in unknown for test, _ in literals(loop.again)):
        return None
    bounds = []
    for var in loop.carried:
        step = induction_step(loop, var)
        if var not in unknown and isinstance(step, Const) and step.bits:
            low, high = ranges.tightest(var)
            bounds.append((high - low) // abs(step.signed) + 1)
    return min(bounds, default=None)


def _is_fixed_address(value: Value) -> bool:
    while (step := producer(value, "offset", "bitcast")) and all(
        isinstance(arg, Const) for arg in step.args[1:]
    ):
        value = step.args[0]
    return producer(value, "address") is not None


def _reads_table(op: Op) -> bool:
    return op.opcode == "load" and op.args[1].type == Pointer(Space.CONSTANT)
