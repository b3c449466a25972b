"""Does float arithmetic more cheaply where that provably gives the same bits.

One +, -, *, / or square root of floats, done in a format of more than twice their precision and
rounded back, equals the same operation done in their own. Longer expressions do not, and
nor do relaxed operations.
"""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.nodes import FALSE, Const, Kernel, Op, Rounding, Value, producer
from clweave.hls.ir.types import F32, F64, Float, mask
from clweave.hls.passes.rewriter import Rewriter

_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv", "fsqrt")
_MOST_DEPTH = 8


def reduce_float_precision(kernel: Kernel) -> Kernel:
    return _Precision(kernel).run()


class _Precision(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        args, better = self.all(op.args), None
        if op.opcode == "fconvert" and op.attr is Rounding.NEAREST_EVEN:
            better = self._rounded(args[0], op.result.type, _MOST_DEPTH)
        elif op.opcode in ("feq", "flt", "fle") and args[0].type == F64:
            better = self._comparison(op.opcode, args)
        elif op.opcode == "fdiv" and op.attr is None and (inverse := _reciprocal(args[1])):
            better = self.b.emit("fmul", args[0], inverse)
        return [better] if better else self.copy(op)

    def _convert(self, value: Value, type: Float, rounding: Rounding) -> Value:
        return self.b.emit("fconvert", value, type=type, attr=rounding)

    def _rounded(self, value: Value, type: object, depth: int) -> Value | None:
        """`value` rounded to `type`, computed in `type` alone."""
        wide = value.type
        if not (isinstance(wide, Float) and isinstance(type, Float)) or wide.width < type.width:
            return None
        if isinstance(value, Const):
            return self._convert(value, type, Rounding.NEAREST_EVEN)
        if (op := producer(value, *_ARITHMETIC)) and op.attr is None:
            args = [narrow for arg in op.args if (narrow := self._exact(arg, type, depth))]
            return self.b.emit(op.opcode, *args) if len(args) == len(op.args) else None
        if producer(value, "fconvert") and (same := self._exact(value, type, depth)):
            # There and back again changes only a NaN.
            number = self.b.emit("feq", same, same)
            return self.b.emit("select", number, same, Const(type, type.nan))
        if depth and (op := producer(value, "select")):
            chosen, other = (self._rounded(arg, type, depth - 1) for arg in op.args[1:])
            return chosen and other and self.b.emit("select", op.args[0], chosen, other)
        return None

    def _exact(self, value: Value, type: Float, depth: int) -> Value | None:
        """The same number in `type`, if it is one. A NaN may change, which arithmetic hides."""
        if isinstance(value, Const):
            down, up = (self._convert(value, type, r) for r in (Rounding.DOWN, Rounding.UP))
            return down if down == up else None
        if op := producer(value, "fconvert"):
            return op.args[0] if op.args[0].type == type and isinstance(op.attr, Rounding) else None
        if op := producer(value, "sitofp", "uitofp"):
            extension = producer(op.args[0], "zext", "sext" if op.opcode == "sitofp" else "zext")
            fits = (extension or op).args[0].type.width <= type.mantissa + 1
            return self.b.emit(op.opcode, op.args[0], type=type, attr=op.attr) if fits else None
        if depth and (op := producer(value, "fneg", "fabs", "select")):
            kept = op.args[: op.opcode == "select"]
            args = [n for a in op.args[len(kept) :] if (n := self._exact(a, type, depth - 1))]
            if len(kept) + len(args) == len(op.args):
                return self.b.emit(op.opcode, *kept, *args)
        return None

    def _comparison(self, opcode: str, args: list[Value]) -> Value | None:
        left, right = (self._exact(arg, F32, _MOST_DEPTH) for arg in args)
        # No float lies between a constant and the two floats next to it.
        strict = opcode == "flt"
        if left and not right and isinstance(args[1], Const):
            right = self._convert(args[1], F32, Rounding.UP if strict else Rounding.DOWN)
        elif right and not left and isinstance(args[0], Const):
            left = self._convert(args[0], F32, Rounding.DOWN if strict else Rounding.UP)
        else:
            return left and right and self.b.emit(opcode, left, right)
        return FALSE if opcode == "feq" else self.b.emit(opcode, left, right)


def _reciprocal(value: Value) -> Const | None:
    """The exact reciprocal of a power of two, if both are normal numbers."""
    if not (isinstance(value, Const) and isinstance(type := value.type, Float)):
        return None
    exponent = value.bits >> type.mantissa & mask(type.exponent)
    if value.bits & mask(type.mantissa) or not 0 < exponent < 2 * type.bias:
        return None
    return Const(type, value.bits + (2 * (type.bias - exponent) << type.mantissa))
