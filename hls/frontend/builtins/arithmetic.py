"""The built-ins that are one operation of the IR."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.frontend.builtins.overloads import Overload
from clweave.hls.frontend.c_types import FLOATS, INT, INTEGERS, Operand, Scalar, number
from clweave.hls.frontend.context import Context


def _overloads(
    types: Sequence[Scalar], count: int, signed: str, unsigned: str = ""
) -> list[Overload]:
    def apply(cx: Context, arguments: list[Operand]) -> Operand:
        type = arguments[0].type
        assert isinstance(type, Scalar)
        opcode = signed if type.signed else unsigned or signed
        return Operand(type, (cx.builder.emit(opcode, *(each.value for each in arguments)),))

    return [Overload((type,) * count, apply) for type in types]


def _is_constant(cx: Context, arguments: list[Operand]) -> Operand:
    """For the library, which may take a short cut for a value that is known when compiling."""
    return number(INT, arguments[0].is_constant)


OVERLOADS = {
    "__is_constant": [Overload((type,), _is_constant) for type in FLOATS],
    "min": _overloads(INTEGERS, 2, "smin", "umin"),
    "max": _overloads(INTEGERS, 2, "smax", "umax"),
    "mul_hi": _overloads(INTEGERS, 2, "smulh", "umulh"),
    "clz": _overloads(INTEGERS, 1, "clz"),
    "popcount": _overloads(INTEGERS, 1, "popcount"),
    "fabs": _overloads(FLOATS, 1, "fabs"),
    "sqrt": _overloads(FLOATS, 1, "fsqrt"),
    "fma": _overloads(FLOATS, 3, "fma"),
}
