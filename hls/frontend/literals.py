"""The values and types of numbers, characters and strings."""

from __future__ import annotations

import re
from fractions import Fraction

from clweave.hls.frontend.c_types import (
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UINT,
    ULONG,
    Operand,
    number,
)
from clweave.hls.frontend.context import Context
from clweave.hls.ir.types import Float, to_signed

_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,99})(u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"(?=\.?\d)(?=.*[.e])(\d*)\.?(\d*)(?:e([-+]?\d{1,99}))?([fh]?)")
_HEXADECIMAL = re.compile(r"0x(?=\.?[\da-f])([\da-f]*)\.?([\da-f]*)p([-+]?\d{1,99})([fh]?)")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([\da-fA-F]+)|(.))")
_ESCAPED = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
# With these bounds every number is either exact or far outside the range of `double`.
_MOST_DIGITS, _LARGEST_EXPONENT = 2000, 10000


def read_number(cx: Context, text: str) -> Operand:
    lower = text.lower()
    if match := _INTEGER.fullmatch(lower):
        return _integer(cx, *match.groups())
    match = _DECIMAL.fullmatch(lower) or _HEXADECIMAL.fullmatch(lower)
    if match and len(text) <= _MOST_DIGITS:
        return _floating(cx, match)
    if re.fullmatch(r"\d+f", lower):
        cx.fail(f"'{text}' is not a number; a float needs a point, as in {text[:-1]}.0f")
    cx.fail(f"'{text}' is not a number in OpenCL C")


def read_character(cx: Context, text: str) -> Operand:
    data = _unquote(cx, text)
    if len(data) != 1:
        cx.fail(f"{text} is not one character")
    return number(INT, to_signed(data[0], 8))


def read_string(cx: Context, pieces: list[str]) -> bytes:
    """The bytes of adjacent literals, with the final null."""
    return b"".join(_unquote(cx, piece) for piece in pieces) + b"\0"


def _integer(cx: Context, digits: str, suffix: str) -> Operand:
    value = int(digits, 8 if re.match(r"0\d", digits) else 0)
    if "u" in suffix:
        types = [UINT, ULONG]
    else:
        types = [INT, UINT, LONG, ULONG] if digits[0] == "0" else [INT, LONG, ULONG]
    for type in types:
        if value <= type.bounds[1] and ("l" not in suffix or type.size == 8):
            return number(type, value)
    cx.fail(f"{digits} is too large for any integer type")


def _floating(cx: Context, match: re.Match[str]) -> Operand:
    whole, fraction, written_exponent, suffix = match.groups()
    exponent = max(-_LARGEST_EXPONENT, min(int(written_exponent or 0), _LARGEST_EXPONENT))
    if match.re is _DECIMAL:
        value = int(whole + fraction) * Fraction(10) ** (exponent - len(fraction))
    else:
        value = int(whole + fraction, 16) * Fraction(2) ** (exponent - 4 * len(fraction))
    single = cx.unit.options.single_precision_constant and not cx.in_library
    type = {"f": FLOAT, "h": HALF, "": FLOAT if single else DOUBLE}[suffix]
    assert isinstance(type.ir, Float)
    bits = _round(value, type.ir)
    if bits == type.ir.infinity:
        cx.warn(f"this number is too large for '{type}', and becomes infinity")
    return number(type, bits)


def _round(value: Fraction, type: Float) -> int:
    """The nearest bit pattern, in one rounding: going through `double` would be two."""
    if value == 0:
        return 0
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent = max(exponent - (value < Fraction(2) ** exponent), 1 - type.bias)
    significand = round(value / Fraction(2) ** (exponent - type.mantissa))
    return min((exponent + type.bias - 1 << type.mantissa) + significand, type.infinity)


def _unquote(cx: Context, text: str) -> bytes:
    def unescape(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, letter = match.groups()
        if letter:
            return bytes([_ESCAPED.get(letter[0], letter[0])])
        code = int(octal, 8) if octal else int(hexadecimal, 16)
        if code > 255:
            cx.fail(f"the escape {match[0].decode()} does not fit in a character")
        return bytes([code])

    if text.startswith("L"):
        cx.fail("OpenCL C has no wide characters")
    return _ESCAPE.sub(unescape, text[1:-1].encode(errors="surrogateescape"))
