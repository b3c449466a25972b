"""The pure operations on single Python integers, for which NumPy is thirty times slower.

A formula gives what `clweave.hls.ir.operations` defines, or raises one of `DECLINED` and leaves
the case to that.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from clweave.hls.ir.nodes import Rounding
from clweave.hls.ir.operations import Signature, evaluate
from clweave.hls.ir.relaxed import LIMB_BITS, Relaxed, rounding_of
from clweave.hls.ir.types import Float, mask, to_signed

DECLINED = (ArithmeticError, AttributeError, TypeError, ValueError, struct.error)

Function = Callable[..., int]

# The operands are a, b and c, and x and y are the first two as signed numbers.
_EXPRESSIONS = {
    **dict.fromkeys(("add", "offset"), "{a} + {b} & {mask}"),
    "sub": "{a} - {b} & {mask}",
    **dict.fromkeys(("mul", "umul"), "{a} * {b} & {mask}"),
    "smul": "{x} * {y} & {mask}",
    "umulh": "{a} * {b} >> {width}",
    "smulh": "{x} * {y} >> {width} & {mask}",
    "udiv": "{a} // {b}",
    "urem": "{a} % {b}",
    "sdiv": "abs({x}) // abs({y}) * (-1 if ({a} ^ {b}) & {sign} else 1) & {mask}",
    "srem": "abs({x}) % abs({y}) * (-1 if {a} & {sign} else 1) & {mask}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "umin": "{a} if {a} < {b} else {b}",
    "umax": "{b} if {a} < {b} else {a}",
    "smin": "{a} if {x} < {y} else {b}",
    "smax": "{b} if {x} < {y} else {a}",
    "shl": "{a} << {b} & {mask} if {b} < 64 else 0",
    "lshr": "{a} >> {b}",
    "ashr": "{x} >> {b} & {mask}",
    "clz": "{width} - ({a}).bit_length()",
    "popcount": "({a}).bit_count()",
    "eq": "{a} == {b}",
    "ne": "{a} != {b}",
    "ult": "{a} < {b}",
    "ule": "{a} <= {b}",
    "slt": "{x} < {y}",
    "sle": "{x} <= {y}",
    "select": "{b} if {a} else {c}",
    **dict.fromkeys(("zext", "bitcast"), "{a}"),
    "sext": "{x} & {mask}",
    "trunc": "{a} & {mask}",
    "fneg": "{a} ^ {sign}",
    "fabs": "{a} & {sign} - 1",
}
_COMPARISONS = {"feq": operator.eq, "flt": operator.lt, "fle": operator.le}
_TO_WHOLE: dict[Rounding, Callable[[float], int]] = {
    Rounding.NEAREST_EVEN: round,
    Rounding.ZERO: math.trunc,
    Rounding.UP: math.ceil,
    Rounding.DOWN: math.floor,
}


def _fuse(x: float, y: float, z: float) -> float:
    """Of doubles. A fraction has no negative zero."""
    if total := float(Fraction(x) * Fraction(y) + Fraction(z)):
        return total
    raise ValueError


def _fuse_narrow(x: float, y: float, z: float) -> float:
    """The product is exact. Rounding twice does harm only if the first makes a tie."""
    total = x * y + z
    if math.frexp(total)[0] * 2**25 % 1 == 0 and math.fsum((x * y, z, -total)):
        raise ValueError
    return total


# A double has over twice the digits of the narrower types, so rounding to it first is harmless.
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
    "fsqrt": math.sqrt,
    "fconvert": float,
    "fma": _fuse,
}


def expression(signature: Signature, *names: str) -> str | None:
    """Python for an operation on the named operands. Without any, there is a `helper`."""
    if signature.opcode not in _EXPRESSIONS:
        return None
    width = signature.result.width
    fields = dict(zip("abc", names, strict=False))
    for letter, name, type in zip("xy", names, signature.operands, strict=False):
        fields[letter] = f"(({name} ^ {1 << type.width - 1}) - {1 << type.width - 1})"
    template = _EXPRESSIONS[signature.opcode]
    return template.format(**fields, width=width, mask=mask(width), sign=1 << width - 1)


@cache
def helper(signature: Signature) -> Function:
    opcode, (source, *_), target, attr = signature
    if opcode == "lookup":
        return [entry & mask(target.width) for entry in attr.entries].__getitem__
    if opcode in _COMPARISONS:
        decode, compare = _decoder(source, 2), _COMPARISONS[opcode]
        return lambda a, b: compare(*decode(a, b))
    if opcode in ("fptosi", "fptoui"):
        return _to_integer(source, target.width, opcode == "fptosi", attr)
    if rounding_of(attr) is not Rounding.NEAREST_EVEN:
        return _decline
    if opcode in ("sitofp", "uitofp"):
        return _from_integer(source.width, opcode == "sitofp", target)
    strict = _arithmetic(signature)
    return _relaxed(signature, strict) if isinstance(attr, Relaxed) else strict


def as_function(signature: Signature) -> Function:
    """An operation that declines nothing."""
    names = "abc"[: len(signature.operands)]
    text = expression(signature, *names)
    quick = eval(f"lambda {', '.join(names)}: {text}") if text else helper(signature)

    def function(*args: int) -> int:
        try:
            return int(quick(*args))
        except DECLINED:
            return int(evaluate(signature, *np.array(args, np.uint64)[:, None])[0])

    return function


def _decline(*args: int) -> int:
    raise ValueError


def _layouts(type: Float, count: int) -> tuple[struct.Struct, struct.Struct]:
    bits, number = "HIQ"[type.width // 32], "efd"[type.width // 32]
    return struct.Struct(f"<{count}{bits}"), struct.Struct(f"<{count}{number}")


def _decoder(type: Float, count: int) -> Callable[..., tuple[Any, ...]]:
    bits, numbers = _layouts(type, count)
    return lambda *args: numbers.unpack(bits.pack(*args))


def _arithmetic(signature: Signature) -> Function:
    source, target, function = signature.operands[0], signature.result, _ARITHMETIC[signature[0]]
    function = _fuse_narrow if function is _fuse and target.width < 64 else function
    (bits, numbers), nan = _layouts(source, len(signature.operands)), target.nan
    pack, unpack = bits.pack, numbers.unpack
    bits, numbers = _layouts(target, 1)
    to_bytes, to_bits = numbers.pack, bits.unpack

    def compute(*args: int) -> int:
        number = function(*unpack(pack(*args)))
        return to_bits(to_bytes(number))[0] if number == number else nan

    return compute


def _relaxed(signature: Signature, strict: Function) -> Function:
    """Among zeros and normal numbers, only a rough product differs from the strict result."""
    source, target = signature.operands[0], signature.result
    magnitude, least, infinity = mask(source.width - 1), 1 << source.mantissa, source.infinity
    is_rough = Relaxed.ROUGH in signature.attr

    def compute(*args: int) -> int:
        for bits in args:
            if not least <= bits & magnitude < infinity and bits & magnitude:
                raise ValueError
        result = strict(*args)
        size = result & mask(target.width - 1)
        if size and not 2 << target.mantissa <= size < target.infinity:
            raise ValueError
        return result - size + _rough_product(target, *args) if is_rough and size else result

    return compute


def _rough_product(type: Float, a: int, b: int) -> int:
    places, low = type.mantissa, mask((type.mantissa + 1) % LIMB_BITS)
    x, y = a & mask(places) | 1 << places, b & mask(places) | 1 << places
    digits = x * y - (x & low) * (y & low) >> places
    carry, field = digits >> places + 1, mask(type.exponent)
    exponent = (a >> places & field) + (b >> places & field) + carry - type.bias
    return exponent << places | digits >> carry & mask(places)


def _to_integer(source: Float, width: int, signed: bool, rounding: Rounding) -> Function:
    decode, whole = _decoder(source, 1), _TO_WHOLE[rounding]
    low, high = (-(1 << width - 1), mask(width - 1)) if signed else (0, mask(width))
    return lambda a: min(max(whole(*decode(a)), low), high) & mask(width)


def _from_integer(width: int, signed: bool, target: Float) -> Function:
    bits, numbers = _layouts(target, 1)

    def convert(a: int) -> int:
        number = to_signed(a, width) if signed else a
        if abs(number) >> 53:
            raise ValueError
        return bits.unpack(numbers.pack(number))[0]

    return convert
