"""OpenCL's printf formats: what each conversion takes, and the text that it gives."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from clweave.hls.ir.types import mask, to_signed

INTEGERS, FLOATS = "diouxX", "aAeEfFgG"
VECTOR_SIZES = (2, 3, 4, 8, 16)
LENGTH_BITS = {"hh": 8, "h": 16, "hl": 32, "l": 64, "ll": 64, "z": 64, "t": 64, "j": 64}
MAX_FIELD = 4095

_CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\*|[0-9]*)(?:\.(?P<precision>\*|[0-9]*))?"
    r"(?:v(?P<count>[0-9]*))?(?P<length>hh|hl|h|ll|l|z|t|j)?(?P<letter>.?)",
    re.DOTALL,
)


class FormatError(ValueError):
    """The message says what is wrong with a conversion."""


@dataclass(frozen=True)
class Conversion:
    """One `%...` of a format. `count` is the size of its vector, or None for a scalar."""

    text: str
    flags: str
    width: str
    precision: str | None
    count: int | None
    length: str
    letter: str

    @property
    def stars(self) -> int:
        """The `int` arguments before the value, which give its width and precision."""
        return [self.width, self.precision].count("*")


def split_format(text: str) -> list[str | Conversion]:
    pieces: list[str | Conversion] = []
    end = 0
    for match in _CONVERSION.finditer(text):
        pieces += [text[end : match.start()], "%" if match[0] == "%%" else _conversion(match)]
        end = match.end()
    return [*pieces, text[end:]]


def _conversion(match: re.Match[str]) -> Conversion:
    text, letter, count = match[0], match["letter"], match["count"]
    length = match["length"] or ""
    if not letter:
        raise FormatError(f"the format ends within the conversion {text!r}; write %% for a %")
    if letter not in INTEGERS + FLOATS + "csp":
        raise FormatError(f"{text!r} is not a conversion of OpenCL's printf")
    for number in (match["width"], match["precision"] or ""):
        if number.isdigit() and (len(number) > 9 or int(number) > MAX_FIELD):
            raise FormatError(f"{text!r} asks for more than {MAX_FIELD} characters")
    if count is not None and count not in map(str, VECTOR_SIZES):
        raise FormatError(f"{text!r} needs a vector size of 2, 3, 4, 8 or 16")
    if letter in "csp" and (count or length):
        raise FormatError(f"{text!r} takes no {'vector size' if count else 'length'}")
    if not count and length == "hl":
        raise FormatError(f"{text!r} has the length hl, which is only for vectors")
    if letter in FLOATS and length not in (("", "h", "hl", "l") if count else ("", "l")):
        raise FormatError(f"{text!r} has a length that no floating-point type has")
    size = int(count) if count else None
    return Conversion(
        text, match["flags"], match["width"], match["precision"], size, length, letter
    )


@dataclass(frozen=True)
class Format:
    """The attribute of `printf`. A character of `text` or `strings` stands for one byte.

    `widths` has the bits of each value. That of a `%s` is an index into `strings`.
    """

    text: str
    widths: tuple[int, ...] = ()
    strings: tuple[str, ...] = ()

    @cached_property
    def _pieces(self) -> list[str | Conversion]:
        return split_format(self.text)

    def render(self, values: Sequence[int]) -> bytes:
        """`values` are bit patterns."""
        remaining = zip(values, self.widths, strict=True)
        texts = (p if isinstance(p, str) else self._field(p, remaining) for p in self._pieces)
        return "".join(texts).encode("latin-1")

    def _field(self, conversion: Conversion, remaining: Iterator[tuple[int, int]]) -> str:
        def number(text: str) -> int:
            given = to_signed(*next(remaining)) if text == "*" else int(text or 0)
            return max(-MAX_FIELD, min(given, MAX_FIELD))

        width = number(conversion.width)
        flags = conversion.flags + "-" * (width < 0)
        precision = -1 if conversion.precision is None else number(conversion.precision)
        texts = []
        for _ in range(conversion.count or 1):
            prefix, body, zeros = self._convert(conversion, flags, precision, *next(remaining))
            if "-" in flags:
                texts.append((prefix + body).ljust(abs(width)))
            elif zeros and "0" in flags:
                texts.append(prefix + body.rjust(width - len(prefix), "0"))
            else:
                texts.append((prefix + body).rjust(width))
        return ",".join(texts)

    def _convert(
        self, conversion: Conversion, flags: str, precision: int, bits: int, width: int
    ) -> tuple[str, str, bool]:
        """The sign and base, the rest, and whether zeros may pad between the two."""
        letter = conversion.letter
        if letter == "c":
            return "", chr(bits & 0xFF), False
        if letter == "s":
            return "", self.strings[bits][: precision if precision >= 0 else None], False
        if letter == "p":
            return "0x", f"{bits:x}", False
        if letter in INTEGERS:
            width = min(width, LENGTH_BITS.get(conversion.length, width))
            return *_integer(letter, flags, precision, bits & mask(width), width), precision < 0
        (value,) = struct.unpack("<" + "efd"[width // 32], bits.to_bytes(width // 8, "little"))
        prefix, body = _sign(bits >> width - 1, flags), _magnitude(letter, flags, precision, value)
        prefix += "0x" * (letter in "aA" and math.isfinite(value))
        if letter.isupper():
            prefix, body = prefix.upper(), body.upper()
        return prefix, body, math.isfinite(value)


def _sign(negative: object, flags: str) -> str:
    return "-" if negative else "+" if "+" in flags else " " * (" " in flags)


def _integer(letter: str, flags: str, precision: int, bits: int, width: int) -> tuple[str, str]:
    value = to_signed(bits, width) if letter in "di" else bits
    digits = format(abs(value), "d" if letter in "diu" else letter) if value or precision else ""
    digits = digits.rjust(precision, "0")
    if letter in "di":
        return _sign(value < 0, flags), digits
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        return "", f"0{digits}"
    return f"0{letter}" * ("#" in flags and letter in "xX" and value != 0), digits


def _magnitude(letter: str, flags: str, precision: int, value: float) -> str:
    value, point = abs(value), "#" * ("#" in flags)
    if not math.isfinite(value):
        return str(value)
    if letter not in "aA":
        return f"%{point}.{6 if precision < 0 else precision}{letter.lower()}" % value
    mantissa, exponent = value.hex().removeprefix("0x").split("p")
    whole, fraction = mantissa.split(".")
    fraction = fraction.rstrip("0")
    if 0 <= precision < len(fraction):
        kept, dropped = divmod(int(whole + fraction, 16), 16 ** (len(fraction) - precision))
        half = 16 ** (len(fraction) - precision) // 2
        kept += dropped > half or (dropped == half and kept % 2)
        digits = f"{kept:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision, "0")
    return f"{whole}{'.' * bool(fraction or point)}{fraction}p{exponent}"
