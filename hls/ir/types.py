"""The types of IR values. All are scalars: vectors and structs are split by the front end."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Space(Enum):
    PRIVATE = "private"
    GLOBAL = "global"
    CONSTANT = "constant"
    LOCAL = "local"
    GENERIC = "generic"


@dataclass(frozen=True, slots=True)
class Int:
    """An integer of 1 to 64 bits. Operations, not types, are signed or unsigned."""

    width: int

    def __str__(self) -> str:
        return f"i{self.width}"


@dataclass(frozen=True, slots=True)
class Float:
    """An IEEE 754 binary format. `mantissa` counts the stored bits only."""

    exponent: int
    mantissa: int

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.mantissa

    @property
    def bias(self) -> int:
        return (1 << self.exponent - 1) - 1

    @property
    def infinity(self) -> int:
        return (1 << self.exponent) - 1 << self.mantissa

    @property
    def nan(self) -> int:
        """The one NaN that arithmetic gives: positive, quiet and without payload."""
        return self.infinity | 1 << self.mantissa - 1

    def __str__(self) -> str:
        return f"f{self.width}"


@dataclass(frozen=True, slots=True)
class Pointer:
    """A byte address. All spaces share one 64-bit range, in which null is 0."""

    space: Space

    @property
    def width(self) -> int:
        return 64

    def __str__(self) -> str:
        return f"ptr.{self.space.value}"


@dataclass(frozen=True, slots=True)
class Order:
    """A value without bits: an access that takes it happens after the one that gave it."""

    @property
    def width(self) -> int:
        return 0

    def __str__(self) -> str:
        return "order"


Type = Int | Float | Pointer | Order

BOOL, I8, I16, I32, I64 = Int(1), Int(8), Int(16), Int(32), Int(64)
F16, F32, F64 = Float(5, 10), Float(8, 23), Float(11, 52)
ORDER = Order()


def mask(width: int) -> int:
    return (1 << width) - 1


def to_signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> width - 1 else bits
