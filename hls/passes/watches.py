"""Gives each load that watches stores their addresses in the same iteration, as its data.

Such a load also waits for the loads that do not need it, which keeps its way to the store short.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.analysis.overlap import accesses
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Kernel, Op, Value, Var, operands
from clweave.hls.network.interlocks import watched_offsets
from clweave.hls.passes.hoisting import HoistingRewriter
from clweave.hls.pipework import transfers


def watch_stores(kernel: Kernel) -> Kernel:
    """This is the last pass, since removing a watched store would leave its load waiting."""
    watched = any(op.attr.watch for op in accesses(kernel.body))
    return _Watcher(kernel).run() if watched else kernel


class _Watcher(HoistingRewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        stores = (op for op in accesses(kernel.body) if op.opcode == "store")
        self._stores = {number: op for op in stores for number in op.attr.watch}
        self._others: dict[Op, list[Var]] = {}

    def rewrite_body(self, body: Sequence[Op]) -> None:
        late: set[Value] = set()
        first: list[Op] = []
        second: list[Op] = []
        # Only their places in the body say in which order transfers come.
        transferred = False
        for op in body:
            watches, moves_packets = op.opcode == "load" and op.attr.watch, bool(transfers([op]))
            if watches or (transferred and moves_packets) or not late.isdisjoint(operands(op)):
                transferred |= moves_packets
                late.update(op.results)
                second.append(op)
            else:
                first.append(op)
        others = [op.results[-1] for op in first if op.opcode == "load"]
        self._others.update(dict.fromkeys(second, others))
        super().rewrite_body([*first, *second])

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode != "load" or not op.attr.watch:
            return self.copy(op)
        (*args, order), watch = self.all(op.args), []
        for number in (number for number in op.attr.watch if number in self._stores):
            address = self.early(self._stores[number].args[1])
            for offset in watched_offsets(op, self._stores[number]):
                args.append(self.b.emit("add", address, constant(address.type, offset)))
                watch.append(number)
        order = self.b.emit("join", order, *self.all(self._others[op]))
        types = [result.type for result in op.results]
        return self.effect("load", [*args, order], types, replace(op.attr, watch=tuple(watch)))
