"""`printf` and `assert`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from clweave.hls.frontend import conversions
from clweave.hls.frontend.builtins.overloads import Builtin, require_count
from clweave.hls.frontend.c_types import (
    CHAR,
    INT,
    NOTHING,
    ULONG,
    Arithmetic,
    Operand,
    PointerTo,
    Scalar,
    is_integer,
)
from clweave.hls.frontend.context import Context
from clweave.hls.ir.nodes import FALSE, Const, Trap, Value, producer
from clweave.hls.ir.types import I32, I64, Space
from clweave.hls.printing import (
    FLOATS,
    LENGTH_BITS,
    Conversion,
    Format,
    FormatError,
    split_format,
)

NAMES = ("assert", "printf")
_LENGTHS = {8: "hh", 16: "h", 32: "hl", 64: "l"}
_MOST_STRINGS = 256


def find(name: str) -> Builtin | None:
    return {"assert": _assert, "printf": _printf}.get(name)


def _assert(cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, "assert", arguments, 1)
    holds = conversions.truth(cx, arguments[0])
    if cx.reachable:
        fails = cx.builder.emit("and", cx.paths.predicate, cx.builder.invert(holds))
        if fails != FALSE:
            cx.builder.effect("trap", [fails], (), Trap("fails this assertion", always=True))
    return NOTHING


def _printf(cx: Context, arguments: list[Operand]) -> Operand:
    if not arguments or not _is_string(arguments[0]):
        cx.fail("'printf' takes a format first, which is a string literal")
    text = _literal(arguments[0].value)
    if text is None:
        # It may be a parameter, which is known only once its function is inlined.
        if cx.reachable:
            cx.fail("the format of 'printf' must be one string that is known when compiling")
        return cx.unknown(INT)
    try:
        wanted = [piece for piece in split_format(text) if isinstance(piece, Conversion)]
    except FormatError as error:
        cx.fail(str(error))
    count, given = sum(1 + each.stars for each in wanted), len(arguments) - 1
    if count != given:
        cx.fail(f"the format takes {count} argument{'s' * (count != 1)}, not {given}")
    fields = _Fields(cx, enumerate(arguments[1:], start=2))
    values = [value for conversion in wanted for value in fields.take(conversion)]
    if not cx.reachable:
        return cx.unknown(INT)
    format = Format(text, tuple(value.type.width for value in values), tuple(fields.strings))
    return Operand(INT, cx.builder.effect("printf", [cx.paths.predicate, *values], [I32], format))


@dataclass
class _Fields:
    """Matches conversions with the numbered `arguments`."""

    cx: Context
    arguments: Iterator[tuple[int, Operand]]
    strings: dict[str, int] = field(default_factory=dict)

    def take(self, conversion: Conversion) -> list[Value]:
        stars = [self._star(conversion) for _ in range(conversion.stars)]
        position, operand = next(self.arguments)
        if (values := self._values(conversion, operand)) is None:
            self.cx.fail(
                f"{conversion.text!r} does not print '{operand.type}', which argument {position} "
                f"of 'printf' is{_advice(conversion, operand)}"
            )
        return stars + values

    def _star(self, conversion: Conversion) -> Value:
        position, operand = next(self.arguments)
        if not is_integer(operand.type) or operand.type.size > INT.size:
            self.cx.fail(
                f"the * of {conversion.text!r} takes an 'int', but argument {position} of "
                f"'printf' is '{operand.type}'"
            )
        return conversions.convert_elements(self.cx, operand, INT).value

    def _values(self, conversion: Conversion, operand: Operand) -> list[Value] | None:
        cx, type, letter = self.cx, operand.type, conversion.letter
        if letter == "s":
            return [self._string_number(operand.value)] if _is_string(operand) else None
        if letter == "p":
            return [cx.builder.cast(operand.value, I64)] if isinstance(type, PointerTo) else None
        if not isinstance(type, Arithmetic) or type.floating != (letter in FLOATS):
            return None
        bits = LENGTH_BITS.get(conversion.length)
        if conversion.count:
            fits = conversion.count == type.length and bits in (None, type.element.ir.width)
            return list(operand.values) if fits else None
        if not isinstance(type, Scalar):
            return None
        if type.floating or (bits == 64 == type.ir.width):
            return [operand.value]
        if type is ULONG:
            # So much code prints an id with %d that refusing it would refuse real kernels.
            cx.warn(f"{conversion.text!r} prints only the low bits of a 'size_t' or 'ulong'")
        elif bits == 64 or type.size > INT.size:
            return None
        return [conversions.convert_elements(cx, operand, INT).value]

    def _string_number(self, pointer: Value) -> Value:
        text = _literal(pointer)
        if text is not None and len(self.strings) < _MOST_STRINGS:
            return Const(I32, self.strings.setdefault(text, len(self.strings)))
        while cast := producer(pointer, "bitcast"):
            pointer = cast.args[0]
        if choice := producer(pointer, "select"):
            numbers = map(self._string_number, choice.args[1:])
            return self.cx.builder.emit("select", choice.args[0], *numbers)
        if self.cx.reachable:
            self.cx.fail("'%s' prints only string literals, or one chosen among them with ?: or if")
        return Const(I32, 0)


def _is_string(operand: Operand) -> bool:
    type = operand.type
    return isinstance(type, PointerTo) and is_integer(type.target) and type.target.size == CHAR.size


def _literal(pointer: Value) -> str | None:
    """The constant text up to the next null, with a character for each byte."""
    start = 0
    while step := producer(pointer, "offset", "bitcast"):
        if step.opcode == "offset":
            if not isinstance(step.args[1], Const):
                return None
            start += step.args[1].signed
        pointer = step.args[0]
    source = producer(pointer, "address")
    if not source or source.attr.space is not Space.CONSTANT or start < 0:
        return None
    text, null, _ = (source.attr.contents or b"")[start:].partition(b"\0")
    return text.decode("latin-1") if null else None


def _advice(conversion: Conversion, operand: Operand) -> str:
    type = operand.type
    if not isinstance(type, Arithmetic):
        return f"; use %{'s' if _is_string(operand) else 'p'}" * isinstance(type, PointerTo)
    width = max(type.element.ir.width, 8)
    letter = "f" if type.floating else "d" if type.element.signed else "u"
    if conversion.letter in (FLOATS if type.floating else "ixXo"):
        letter = conversion.letter
    if type.length > 1:
        return f"; use %v{type.length}{_LENGTHS[width]}{letter}"
    return f"; use %{'l' * (width == 64 and not type.floating)}{letter}"
