"""Gives float operations the cheaper meanings that the build options allow.

This changes results, so the front end runs it, and the emulator sees what the hardware does.
Comparisons, `fma` and everything in `half` stay strict.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from clweave.hls.analysis.uniformity import static_ops
from clweave.hls.ir import floats
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Rounding, Value, walk
from clweave.hls.ir.relaxed import RELAXABLE, Relaxed
from clweave.hls.ir.types import F32, F64, Float
from clweave.hls.options import BuildOptions
from clweave.hls.passes.float_precision import reduce_float_precision
from clweave.hls.passes.rewriter import Rewriter


def relax_math(kernel: Kernel, options: BuildOptions) -> Kernel:
    if not (options.denorms_are_zero or options.finite_math_only or options.mad_enable):
        return kernel
    # Narrowing is exact only among strict operations.
    kernel = reduce_float_precision(kernel)
    if options.unsafe_math_optimizations:
        kernel = _Reciprocals(kernel, options).run()
    return _Relaxer(kernel, options).run()


def _is_relaxable(op: Op) -> bool:
    return (
        op.opcode in RELAXABLE
        and op.attr in (None, Rounding.NEAREST_EVEN)
        and {op.args[0].type, op.result.type} <= {F32, F64}
    )


class _Reciprocals(Rewriter):
    """Multiplies by the reciprocal of a divisor that is constant, launch-wide or used again."""

    def __init__(self, kernel: Kernel, options: BuildOptions) -> None:
        super().__init__(kernel)
        self._exact = {F32} if options.fp32_correctly_rounded_divide_sqrt else set()
        self._static: set[Value] = {op.result for op in static_ops(kernel)}
        self._uses = Counter(op.args[1] for op in walk(kernel.body) if op.opcode == "fdiv")

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode != "fdiv" or not _is_relaxable(op) or op.result.type in self._exact:
            return self.copy(op)
        type, (dividend, divisor) = op.result.type, op.args
        assert isinstance(type, Float)
        one = Const(type, type.bias << type.mantissa)
        fixed = [isinstance(arg, Const) or arg in self._static for arg in op.args]
        if dividend == one or all(fixed) or not (fixed[1] or self._uses[divisor] > 1):
            return self.copy(op)
        inverse = self.b.emit("fdiv", one, self[divisor])
        if isinstance(inverse, Const) and not _is_normal(inverse, type):
            return self.copy(op)
        return [self.b.emit("fmul", self[dividend], inverse)]


def _is_normal(value: Const, type: Float) -> bool:
    (number,) = np.abs(floats.decode(np.array([value.bits], np.uint64), type))
    return bool(np.finfo(number.dtype).tiny <= number < np.inf)


class _Relaxer(Rewriter):
    def __init__(self, kernel: Kernel, options: BuildOptions) -> None:
        super().__init__(kernel)
        self._mode = Relaxed.FLUSH if options.denorms_are_zero else Relaxed.STRICT
        self._mode |= Relaxed.FINITE if options.finite_math_only else Relaxed.STRICT
        self._contracts = options.mad_enable
        self._static = set(static_ops(kernel))
        self._users: dict[Value, list[Op]] = defaultdict(list)
        for op in walk(kernel.body):
            for value in (*op.args, *(op.yields if isinstance(op, Loop) else ())):
                self._users[value].append(op)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not _is_relaxable(op):
            return self.copy(op)
        mode = self._mode
        if op.opcode == "fmul" and self._contracts and self._is_only_added(op):
            mode |= Relaxed.FLUSH | Relaxed.ROUGH
        if op.opcode == "fdiv" and Relaxed.FLUSH in mode and op in self._static:
            mode |= Relaxed.ONCE
        args = self.all(op.args)
        return [self.b.emit(op.opcode, *args, type=op.result.type, attr=mode or op.attr)]

    def _is_only_added(self, op: Op) -> bool:
        """A product with other users too would need a second multiplier."""
        return all(
            user.opcode in ("fadd", "fsub") or (user.opcode == "fneg" and self._is_only_added(user))
            for user in self._users[op.result]
        )
