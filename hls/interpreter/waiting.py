"""Finds the loops in which a work-item may wait for another, and the accesses that it waits by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from clweave.hls.analysis.polling import polls
from clweave.hls.analysis.uniformity import dependents
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import Buffer, Const, Kernel, Loop, Op, Value, walk
from clweave.hls.ir.operations import ACCESSES, PURE


class Waiting:
    """What is known before a launch of how work-items act on each other.

    `used` has the values that anything takes. `signals` are the accesses that count as atomic:
    also the volatile ones to a buffer that a loop waits on, and a read of what a compare-and-swap
    then expects. `listeners` are those of them whose result is used. A loop that holds one is
    `listening`; it is `deciding` if that can end it, and `spinning` if it is of one fixed word.
    The hardware puts fences round the signals to a `fenced` buffer.
    """

    def __init__(self, kernel: Kernel, reached: Mapping[Op, Sequence[Buffer]]) -> None:
        ops = list(walk(kernel.body))
        loops = [op for op in ops if isinstance(op, Loop)]
        self.used: set[Value] = {value for op in ops for value in op.args}
        self.used.update(value for loop in loops for value in loop.yields)
        shared = [op for op in ops if op.opcode in ACCESSES and not is_private(op)]
        live = {op for op in shared if op.attr.atomic or op.attr.volatile}
        reads = {op for op in live if not self.used.isdisjoint(op.results)}
        self.listening = {loop for loop in loops if not reads.isdisjoint(walk(loop.body))}
        self.deciding: set[Loop] = set()
        self.spinning: set[Loop] = set()
        awaited: set[Buffer] = set()
        for loop in self.listening:
            for op in reads.intersection(walk(loop.body)):
                if loop.again in dependents([loop], op.results):
                    awaited.update(reached[op])
                    self.deciding.add(loop)
                    self.spinning.update([loop] if _watches_one_word(loop, op) else [])
        self.signals = {op for op in live if op.attr.atomic or awaited.intersection(reached[op])}
        self.listeners = reads & self.signals
        self.signals.update(_guesses(kernel, shared, reached))
        self.fenced = {buffer for op in polls(kernel) for buffer in reached[op]}


def _watches_one_word(loop: Loop, op: Op) -> bool:
    """A loop that draws a new number each time, as from a queue of work, waits for nobody."""
    if op.attr.atomic in ("add", "sub") and not only_reads(op):
        return False
    fresh = (result for each in loop.body if each.opcode not in PURE for result in each.results)
    return op.args[1] not in dependents([loop], [*loop.carried, *fresh])


def only_reads(op: Op) -> bool:
    """Whether an access changes nothing, as the atomic `or` with 0 that stands for a load."""
    neutral = op.attr.atomic in ("add", "sub", "or", "xor")
    return op.opcode == "load" or (neutral and op.args[2] == Const(op.result.type, 0))


def _guesses(
    kernel: Kernel, shared: Sequence[Op], reached: Mapping[Op, Sequence[Buffer]]
) -> list[Op]:
    """The loads whose value a compare-and-swap on the same buffer confirms or refutes."""
    swaps = [op for op in shared if op.attr.atomic == "cmpxchg"]
    found = []
    for load in (op for op in shared if op.opcode == "load"):
        expected = [op.args[3] for op in swaps if set(reached[op]).intersection(reached[load])]
        if expected and dependents(kernel.body, load.results).intersection(expected):
            found.append(load)
    return found
