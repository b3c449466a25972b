"""Identities that hold for every input, NaN and the sign of zero included.

Each rule returns a simpler value or None. Constants are the last operand of a commutative
operation. `ne`, `ule` and `sle` become the `not` of their opposites, so that predicates which
exclude each other visibly do.
"""

from __future__ import annotations

from collections.abc import Callable

from clweave.hls.analysis.predicates import disjoint, implies, joined_by, negation
from clweave.hls.ir.builder import Builder, constant
from clweave.hls.ir.nodes import FALSE, TRUE, UNORDERED, Const, Value, producer
from clweave.hls.ir.types import BOOL, I8, I64, Int, Type, mask

Args = tuple[Value, ...]
Rule = Callable[[Builder, str, Args, Type], Value | None]

_MOST_TESTS = 3


def _gather_constants(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    inner = producer(args[0], opcode)
    if inner and isinstance(args[1], Const) and isinstance(inner.args[1], Const):
        both = b.emit("add" if opcode == "offset" else opcode, inner.args[1], args[1])
        return b.emit(opcode, inner.args[0], both)
    return None


def _subtract(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    x, y = args
    if isinstance(y, Const):
        return b.emit("add", x, constant(type, -y.bits))
    if (total := producer(x, "add")) and y in total.args:
        return total.args[1] if total.args[0] == y else total.args[0]
    return Const(type, 0) if x == y else None


def _logic(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    x, y = args
    if x == y:
        return Const(type, 0) if opcode == "xor" else x
    if type != BOOL or opcode == "xor":
        return _gather_constants(b, opcode, args, type)
    for strong, weak in (args, args[::-1]):
        if implies(strong, weak):
            return strong if opcode == "and" else weak
    if opcode == "and":
        return FALSE if disjoint(x, y) else None
    if _opposite(x, y):
        return TRUE
    left, right = producer(x, "and"), producer(y, "and")
    if left and right:
        for common, rest in (left.args, left.args[::-1]):
            if common in right.args and any(_opposite(rest, other) for other in right.args):
                return common
    return None


def _opposite(x: Value, y: Value) -> bool:
    return negation(x) == y or negation(y) == x


def _shift(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    x, count = args
    if isinstance(x, Const) and x.bits == 0:
        return x
    if not isinstance(count, Const):
        return None
    distance = count.bits
    if (inner := producer(x, opcode)) and isinstance(inner.args[1], Const):
        x, distance = inner.args[0], distance + inner.args[1].bits
    if distance >= type.width and opcode != "ashr":
        return Const(type, 0)
    simpler = (x, Const(I8, min(distance, type.width - 1)))
    return None if simpler == args else b.emit(opcode, *simpler)


def _negated_comparison(b: Builder, opcode: str, args: Args, type: Type) -> Value:
    return b.invert(b.emit({"ne": "eq", "ule": "ult", "sle": "slt"}[opcode], *args[::-1]))


def _compare(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    x, y = args
    if x == y:
        return TRUE if opcode == "eq" else FALSE
    if not isinstance(y, Const):
        return None
    if (choice := producer(x, "select")) and all(isinstance(a, Const) for a in choice.args[1:]):
        return b.emit("select", choice.args[0], *(b.emit(opcode, a, y) for a in choice.args[1:]))
    if opcode != "eq":
        return None
    if x.type == BOOL:
        return x if y.bits else b.invert(x)
    if (extension := producer(x, "zext", "sext")) is None:
        return None
    narrow = extension.args[0]
    low = b.resize(y, narrow.type.width)
    fits = b.emit(extension.opcode, low, type=y.type) == y
    return b.emit("eq", narrow, low) if fits else FALSE


def _select(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    condition, chosen, other = args
    if inverse := negation(condition):
        return b.emit("select", inverse, other, chosen)
    if inner := producer(chosen, "select"):
        if implies(condition, inner.args[0]):
            return b.emit("select", condition, inner.args[1], other)
        if disjoint(condition, inner.args[0]):
            return b.emit("select", condition, inner.args[2], other)
    if (inner := producer(other, "select")) and implies(inner.args[0], condition):
        return b.emit("select", condition, chosen, inner.args[2])
    if type == BOOL:
        if chosen in (TRUE, condition):
            return b.emit("or", condition, other)
        if other in (FALSE, condition):
            return b.emit("and", condition, chosen)
        if chosen == FALSE:
            return b.emit("and", b.invert(condition), other)
        if other == TRUE:
            return b.emit("or", b.invert(condition), chosen)
    elif isinstance(type, Int):
        if (chosen, other) == (Const(type, 1), Const(type, 0)):
            return b.resize(condition, type.width)
        return _equal_anyway(condition, chosen, other)
    return None


def _equal_anyway(condition: Value, chosen: Value, other: Value) -> Value | None:
    """As in `if (v != last) last = v`, which leaves `v` either way."""

    def equates(test: Value | None) -> bool:
        return bool(test and (op := producer(test, "eq")) and {*op.args} == {chosen, other})

    if any(map(equates, joined_by("and", condition, _MOST_TESTS))):
        return other
    if any(equates(negation(test)) for test in joined_by("or", condition, _MOST_TESTS)):
        return chosen
    return None


def _extend(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    inner = producer(args[0], "zext", opcode)
    return b.emit(inner.opcode, inner.args[0], type=type) if inner else None


def _truncate(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    if inner := producer(args[0], "zext", "sext", "trunc"):
        return b.resize(inner.args[0], type.width, signed=inner.opcode == "sext")
    inner = producer(args[0], "and")
    if inner and isinstance(bits := inner.args[1], Const) and not ~bits.bits & mask(type.width):
        return b.resize(inner.args[0], type.width)
    # As in `k += get_global_size(0)`, which must still look like a counter.
    inner = producer(args[0], "add", "sub")
    extended = (producer(arg, "zext", "sext") for arg in inner.args) if inner else ()
    if (
        inner
        and inner.result.type == I64
        and any(op and op.args[0].type == type for op in extended)
    ):
        return b.emit(inner.opcode, *(b.resize(arg, type.width) for arg in inner.args))
    return None


def _bitcast(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    inner = producer(args[0], "bitcast")
    return b.cast(inner.args[0], type) if inner else None


def _extreme(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    return args[0] if args[0] == args[1] else _gather_constants(b, opcode, args, type)


def _join(b: Builder, opcode: str, args: Args, type: Type) -> Value | None:
    distinct = tuple(arg for arg in dict.fromkeys(args) if arg != UNORDERED)
    if len(distinct) == 1:
        return distinct[0]
    return None if distinct == args else b.emit("join", *distinct)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("add", "mul", "offset"), _gather_constants),
    **dict.fromkeys(("and", "or", "xor"), _logic),
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("ne", "ule", "sle"), _negated_comparison),
    **dict.fromkeys(("eq", "ult", "slt"), _compare),
    **dict.fromkeys(("umin", "umax", "smin", "smax"), _extreme),
    **dict.fromkeys(("zext", "sext"), _extend),
    "sub": _subtract,
    "select": _select,
    "trunc": _truncate,
    "bitcast": _bitcast,
    "join": _join,
}
