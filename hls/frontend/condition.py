"""The arithmetic of #if (C99 6.10.1), in 64-bit intmax_t and uintmax_t."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Container
from typing import NamedTuple

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend.tokens import Token, stray_error

MAX_NESTING = 256

_BITS = 64
_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        [",", "?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]
    )
    for symbol in symbols.split()
}
_UNARY_PRECEDENCE = max(_PRECEDENCE.values()) + 1
_UNARY: dict[str, Callable[[int], int]] = {"+": operator.pos, "-": operator.neg, "~": operator.inv}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_INTEGER = re.compile(
    r"(?P<digits>0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(?P<suffix>u?l{0,2}|l{1,2}u)", re.I
)
_CHARACTER = re.compile(r"L?'(?:\\([0-7]{1,3})|\\x([0-9a-fA-F]+)|\\(.)|([\0-\x7f]))'")
_ESCAPES = dict(zip("abfnrtv\\'\"?", "\a\b\f\n\r\t\v\\'\"?", strict=True))


class _Value(NamedTuple):
    number: int
    unsigned: bool = False


def evaluate_condition(directive: Token, tokens: list[Token], macros: Container[str]) -> bool:
    """Whether the condition of `directive` holds. Its `tokens` are already expanded."""
    if not tokens:
        raise CompileError.at(directive.location, f"#{directive.text} needs a condition")
    return _Evaluator(tokens, macros).evaluate()


class _Evaluator:
    """Precedence climbing. An operand that is not `live` has a type, but cannot fault."""

    def __init__(self, tokens: list[Token], macros: Container[str]) -> None:
        self._end = Token("end", "", tokens[-1].location)
        self._stack = [self._end, *reversed(tokens)]
        self._macros = macros

    def evaluate(self) -> bool:
        value = self._expression(0, True, 0)
        if self._stack[-1] is not self._end:
            raise self._unexpected(self._stack[-1], "an operator")
        return value.number != 0

    def _expression(self, lowest: int, live: bool, depth: int) -> _Value:
        left = self._operand(live, depth + 1)
        while _PRECEDENCE.get(self._stack[-1].text, -1) >= lowest:
            symbol = self._stack.pop()
            level, truth = _PRECEDENCE[symbol.text], left.number != 0
            if symbol.text == "?":
                chosen = self._expression(0, live and truth, depth + 1)
                self._expect(":")
                other = self._expression(level, live and not truth, depth + 1)
                left = _wrap((chosen if truth else other).number, chosen.unsigned or other.unsigned)
            elif symbol.text in ("&&", "||"):
                decided = truth == (symbol.text == "||")
                right = self._expression(level + 1, live and not decided, depth + 1)
                left = _Value(int(truth if decided else right.number != 0))
            else:
                left = _apply(symbol, left, self._expression(level + 1, live, depth + 1), live)
        return left

    def _operand(self, live: bool, depth: int) -> _Value:
        token = self._stack.pop()
        if depth > MAX_NESTING:
            raise CompileError.at(token.location, "the condition is nested too deeply")
        if token.text == "(":
            value = self._expression(0, live, depth + 1)
            self._expect(")")
            return value
        if token.text == "!" or token.text in _UNARY:
            value = self._expression(_UNARY_PRECEDENCE, live, depth + 1)
            if token.text == "!":
                return _Value(int(value.number == 0))
            return _wrap(_UNARY[token.text](value.number), value.unsigned)
        if token.text == "defined":
            return self._defined()
        if token.kind == "identifier":
            if self._stack[-1].text == "(":
                raise CompileError.at(
                    token.location,
                    f"a condition cannot call '{token.text}', which is not a function-like macro",
                )
            return _Value(int(token.text == "true"))
        if token.kind == "number":
            return _integer(token)
        if token.kind == "character":
            return _character(token)
        raise self._unexpected(token, "an integer")

    def _defined(self) -> _Value:
        name = self._stack.pop()
        if parenthesized := name.text == "(":
            name = self._stack.pop()
        if name.kind != "identifier":
            raise self._unexpected(name, "a macro name after 'defined'")
        if parenthesized:
            self._expect(")")
        return _Value(int(name.text in self._macros))

    def _expect(self, text: str) -> None:
        token = self._stack.pop()
        if token.text != text:
            raise self._unexpected(token, f"'{text}'")

    def _unexpected(self, token: Token, expected: str) -> CompileError:
        if token.kind == "stray":
            return stray_error(token)
        found = "but the condition ends here" if token is self._end else f"not '{token.text}'"
        return CompileError.at(token.location, f"expected {expected}, {found}")


def _wrap(number: int, unsigned: bool) -> _Value:
    lowest = 0 if unsigned else -(1 << (_BITS - 1))
    return _Value((number - lowest) % (1 << _BITS) + lowest, unsigned)


def _apply(symbol: Token, left: _Value, right: _Value, live: bool) -> _Value:
    if symbol.text == ",":
        return right
    if symbol.text in ("<<", ">>"):
        count = min(abs(right.number), _BITS)
        leftward = (symbol.text == "<<") == (right.number >= 0)
        return _wrap(left.number << count if leftward else left.number >> count, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    a, b = _wrap(left.number, unsigned).number, _wrap(right.number, unsigned).number
    if symbol.text in _COMPARISONS:
        return _Value(int(_COMPARISONS[symbol.text](a, b)))
    if symbol.text in _ARITHMETIC:
        return _wrap(_ARITHMETIC[symbol.text](a, b), unsigned)
    if b == 0:
        if live:
            raise CompileError.at(symbol.location, "division by zero in the condition")
        return _Value(0, unsigned)
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    return _wrap(quotient if symbol.text == "/" else a - quotient * b, unsigned)


def _integer(token: Token) -> _Value:
    match = _INTEGER.fullmatch(token.text)
    if match is None:
        raise CompileError.at(token.location, f"a condition needs integers, not '{token.text}'")
    digits = match["digits"]
    base = 8 if digits[0] == "0" and digits.isdigit() else 0
    # Python refuses to convert very long numbers.
    number = int(digits, base) if len(digits) <= 4 * _BITS else 1 << _BITS
    if number >> _BITS:
        raise CompileError.at(token.location, f"the integer does not fit in {_BITS} bits")
    return _Value(number, "u" in match["suffix"].lower() or number >> (_BITS - 1) != 0)


def _character(token: Token) -> _Value:
    if match := _CHARACTER.fullmatch(token.text):
        octal, hexadecimal, escape, plain = match.groups()
        if octal or hexadecimal:
            code = int(octal, 8) if octal else int(hexadecimal, 16)
        else:
            code = ord(plain or _ESCAPES.get(escape, escape))
        if code < 256:
            is_negative = code >= 128 and not token.text.startswith("L")
            return _Value(code - 256 * is_negative)
    raise CompileError.at(token.location, f"{token.text} is not a single 8-bit character")
