"""The component around every pipelined operation."""

from __future__ import annotations

from collections.abc import Callable

from amaranth.hdl import Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.operators import add, convert, divide, multiply
from clweave.hdl.operators.pipeline import Pipeline
from clweave.hls.ir.operations import Signature
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.network.units import DSP_WIDTH, unit_cost

# Each takes a pipeline, the signature and the operands, and gives the last register's input.
_DATAPATHS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("umul", "smul", "umulh", "smulh"), multiply.multiply_integers),
    **dict.fromkeys(("udiv", "urem"), divide.divide_integers),
    **dict.fromkeys(("fadd", "fsub"), add.add_floats),
    "fmul": multiply.multiply_floats,
    "fma": add.fused_multiply_add,
    "fdiv": divide.divide_floats,
    "fsqrt": divide.square_root,
    "fconvert": convert.between_floats,
    **dict.fromkeys(("uitofp", "sitofp"), convert.from_integer),
    **dict.fromkeys(("fptoui", "fptosi"), convert.to_integer),
}


class Operator(wiring.Component):
    """One operation on bit patterns, from `a`, `b` and `c` (as many as it has operands) to `y`.

    1. It takes new operands in every cycle in which `en` is high, and holds still in the others.
    2. `y` comes straight from a register, `latency` enabled cycles after its operands.
    3. It has no reset and no valid bits.
    4. With `Relaxed.ONCE`, the operands must stay as they are for as long as `y` is wanted.
    """

    def __init__(self, operation: Signature, multiplier: int) -> None:
        self.operation, self._multiplier = operation, multiplier
        self.latency = unit_cost(operation).latency
        inputs = {n: In(type.width) for n, type in zip("abc", operation.operands, strict=False)}
        super().__init__({"en": In(1), **inputs, "y": Out(operation.result.width)})
        self.operands = [getattr(self, name) for name in inputs]

    def elaborate(self, platform: object) -> Module:
        s = Pipeline.create(self._multiplier)
        s.result = _DATAPATHS[self.operation.opcode](s, self.operation, *self.operands)
        s.advance()
        serial = Relaxed.ONCE in Relaxed.of(self.operation.attr)
        assert serial or s.stage == self.latency, f"{self.operation} has {s.stage} stages"
        m = Module()
        m.d.comb += self.y.eq(s.result)
        s.emit(m, self.en)
        return m


def create_operator(signature: Signature, multiplier: int = DSP_WIDTH) -> Operator:
    """The unit for an operation whose opcode is in `UNIT_OPCODES`, on DSP blocks whose factors
    have `multiplier` bits."""
    return Operator(signature, multiplier)
