"""The values that are fixed for a launch."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Signal
from amaranth.hdl import Value as Bits

from clweave.hdl.library import Library
from clweave.hdl.network.expressions import compute, source_signal
from clweave.hls.ir import nodes
from clweave.hls.ir.nodes import Op, Value
from clweave.hls.limits import POINTER_ALIGNMENT
from clweave.hls.network.costs import cost, is_wiring
from clweave.hls.network.model import Design


class Statics(Elaboratable):
    """Runs freely on inputs that do not change, and is right after `design.settle` cycles.

    `launch` has the sizes of a datapath, and `arguments` its arguments in order.
    """

    def __init__(
        self, design: Design, launch: Any, arguments: list[Signal], library: Library
    ) -> None:
        self._design, self._launch, self._arguments = design, launch, arguments
        self._library = library
        self._signals: dict[Value, Signal] = {
            op.result: source_signal(op.result, "static", op.location if op.args else None)
            for op in design.static
        }

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, nodes.Const) or value in self._signals

    def __getitem__(self, value: Value) -> Bits:
        if isinstance(value, nodes.Const):
            return Const(value.bits, value.type.width)
        return self._signals[value]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for op in self._design.static:
            if not op.args:
                m.d.comb += self[op.result].eq(self._source(op))
                continue
            result = compute(m, self._library, op, [self[arg] for arg in op.args], Const(1))
            domain = m.d.comb if is_wiring(op) or cost(op).latency else m.d.sync
            domain += self[op.result].eq(result)
        return m

    def _source(self, op: Op) -> Bits:
        if op.opcode == "local_bytes":
            return self._arguments[op.attr]
        if op.opcode == "extent":
            return getattr(self._launch, f"extent_{op.attr}")
        if op.opcode != "argument":
            port = getattr(self._launch, op.opcode)
            return port if op.attr is None else port[op.attr]
        index, offset = op.attr
        bits = self._arguments[index][8 * offset :]
        if self._design.kernel.arguments[index].space is None:
            return bits
        zeros = POINTER_ALIGNMENT.bit_length() - 1
        return Cat(Const(0, zeros), bits[zeros:])
