"""The types of OpenCL C and their layout."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from clweave.hls.ir import types as ir
from clweave.hls.ir.nodes import Const, Value
from clweave.hls.ir.types import Space

VECTOR_LENGTHS = (2, 3, 4, 8, 16)
MAX_VALUE_BYTES = 64 << 10


class ValueTooLarge(Exception):
    """A type has too many leaves to list. `Context.recovering` gives this its place."""


class Leaf(NamedTuple):
    """One of the IR scalars that a value is split into, and the byte at which it starts."""

    offset: int
    type: ir.Type

    @property
    def end(self) -> int:
        return self.offset + (self.type.width + 7) // 8


@dataclass(frozen=True)
class Qualifiers:
    """`space` is None where the source names none, and `align` where it asks for none."""

    const: bool = False
    volatile: bool = False
    restrict: bool = False
    space: Space | None = None
    align: int | None = field(default=None, compare=False)


class CType:
    """A type without its own qualifiers. An incomplete one has no size."""

    # How many arrays, structs and pointers lie within each other.
    depth = 0

    @property
    def complete(self) -> bool:
        return True

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def align(self) -> int:
        return self.size

    @property
    def leaves(self) -> tuple[Leaf, ...]:
        raise NotImplementedError


class Void(CType):
    complete = False
    # Arithmetic on `void *` counts bytes, as in GNU C.
    size = 1
    leaves = ()

    def __str__(self) -> str:
        return "void"


class Arithmetic(CType):
    """A scalar, or `length` of them."""

    element: Scalar
    length: int

    @property
    def floating(self) -> bool:
        return isinstance(self.element.ir, ir.Float)

    @cached_property
    def size(self) -> int:
        return (self.element.ir.width + 7) // 8 * (4 if self.length == 3 else self.length)

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        return tuple(Leaf(i * self.element.size, self.element.ir) for i in range(self.length))


class Scalar(Arithmetic):
    def __init__(self, name: str, ir_type: ir.Int | ir.Float, signed: bool = True) -> None:
        self.name, self.ir, self.signed = name, ir_type, signed
        self.element, self.length = self, 1

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        width = self.ir.width
        return (-(1 << width - 1), ir.mask(width - 1)) if self.signed else (0, ir.mask(width))

    def __str__(self) -> str:
        return self.name


class Vector(Arithmetic):
    """There is one instance for each element type and length: `vector` gives it."""

    def __init__(self, element: Scalar, length: int) -> None:
        self.element, self.length = element, length

    def __str__(self) -> str:
        return f"{self.element}{self.length}"


@cache
def vector(element: Scalar, length: int) -> Arithmetic:
    return element if length == 1 else Vector(element, length)


@dataclass(frozen=True)
class PointerTo(CType):
    """`qualifiers` are the target's, and always name a space."""

    target: CType
    qualifiers: Qualifiers

    @property
    def size(self) -> int:
        return 8

    @cached_property
    def depth(self) -> int:  # type: ignore[override]
        """A struct counts only where it is held, since it may point to itself."""
        return 1 + (0 if isinstance(self.target, Record) else self.target.depth)

    @property
    def space(self) -> Space:
        assert self.qualifiers.space is not None
        return self.qualifiers.space

    @property
    def leaves(self) -> tuple[Leaf, ...]:
        return (Leaf(0, ir.Pointer(self.space)),)

    def __str__(self) -> str:
        words = "const " * self.qualifiers.const + "volatile " * self.qualifiers.volatile
        return f"{self.space.value} {words}{self.target} *"


@dataclass(frozen=True)
class Array(CType):
    element: CType
    length: int | None

    @property
    def complete(self) -> bool:
        return self.length is not None

    @property
    def size(self) -> int:
        return self.element.size * (self.length or 0)

    @property
    def align(self) -> int:
        return self.element.align

    @cached_property
    def depth(self) -> int:  # type: ignore[override]
        return 1 + self.element.depth

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        _check_value_size(self)
        starts = (i * self.element.size for i in range(self.length or 0))
        return tuple(leaf for start in starts for leaf in shifted(self.element, start))

    def __str__(self) -> str:
        base, bracket, inner = str(self.element).partition("[")
        return f"{base}[{'' if self.length is None else self.length}]{bracket}{inner}"


@dataclass(frozen=True)
class Field:
    """A member. It has no name if it is a struct or union whose members count as the outer's."""

    name: str | None
    type: CType
    qualifiers: Qualifiers
    offset: int = 0


class Record(CType):
    """A struct or a union. It is incomplete until `lay_out` gives it members."""

    def __init__(self, name: str, union: bool) -> None:
        self.name, self.union = name, union
        self.fields: tuple[Field, ...] = ()
        self._size, self._align, self.holds_pointer = 0, 0, False

    def lay_out(self, members: list[Field], align: int) -> None:
        """Each member's qualifiers give its alignment."""
        fields, end = [], 0
        for member in members:
            boundary = member.qualifiers.align or member.type.align
            offset = 0 if self.union else round_up(end, boundary)
            fields.append(Field(member.name, member.type, member.qualifiers, offset))
            end, align = max(end, offset + member.type.size), max(align, boundary)
        self.fields, self._size, self._align = tuple(fields), round_up(end, align), align
        self.depth = 1 + max(member.type.depth for member in members)
        self.holds_pointer = any(holds_pointer(member.type) for member in members)

    def path_to(self, name: str) -> list[Field]:
        """The member `name` after the unnamed members that hold it, or nothing."""
        for member in self.fields:
            if member.name == name:
                return [member]
            inner = member.type
            if member.name is None and isinstance(inner, Record) and (path := inner.path_to(name)):
                return [member, *path]
        return []

    @property
    def complete(self) -> bool:
        return self._align > 0

    @property
    def size(self) -> int:
        return self._size

    @property
    def align(self) -> int:
        return self._align

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        """A union is split into plain words, since its members overlap."""
        _check_value_size(self)
        if self.union:
            widest = (leaf.end - leaf.offset for f in self.fields for leaf in f.type.leaves)
            step = min(self.align, max(widest, default=1))
            return tuple(Leaf(at, ir.Int(8 * step)) for at in range(0, self.size, step))
        return tuple(leaf for f in self.fields for leaf in shifted(f.type, f.offset))

    def __str__(self) -> str:
        return self.name or ("unnamed union" if self.union else "unnamed struct")


class Opaque(CType):
    """A handle that only built-ins look into. It is never in memory, and never changes."""

    @property
    def size(self) -> int:
        return self.leaves[-1].end


@dataclass(frozen=True)
class PipeOf(Opaque):
    """A pipe or a channel, or an array of them. Without `access` it has both ends."""

    packet: CType
    noun: str = field(compare=False)
    access: str | None = None
    shape: tuple[int, ...] = ()

    @property
    def leaves(self) -> tuple[Leaf, ...]:
        return Leaf(0, ir.I32), Leaf(4, ir.I32)

    def __str__(self) -> str:
        lengths = "".join(f"[{length}]" for length in self.shape)
        return f"{self.access or ''} {self.noun} {self.packet}{lengths}".lstrip()


@dataclass(frozen=True)
class ImageOf(Opaque):
    """`kind` is the type's name. A parameter always has an `access`."""

    kind: str
    access: str | None = None
    leaves = (Leaf(0, ir.I32),)

    def __str__(self) -> str:
        return f"{self.access or ''} {self.kind}".lstrip()


class Sampler(Opaque):
    leaves = (Leaf(0, ir.I32),)

    def __str__(self) -> str:
        return "sampler_t"


@dataclass(frozen=True, slots=True)
class Operand:
    """The value of an expression: one IR value for each leaf of its type."""

    type: CType
    values: tuple[Value, ...]

    @property
    def value(self) -> Value:
        (only,) = self.values
        return only

    @property
    def is_constant(self) -> bool:
        return all(isinstance(value, Const) for value in self.values)

    @property
    def integer(self) -> int | None:
        """The number, if this is an integer constant."""
        if not is_integer(self.type) or not isinstance(self.value, Const):
            return None
        assert isinstance(self.type, Scalar)
        return self.value.signed if self.type.signed else self.value.bits


VOID, SAMPLER = Void(), Sampler()
BOOL = Scalar("bool", ir.BOOL, signed=False)
CHAR, UCHAR = Scalar("char", ir.I8), Scalar("uchar", ir.I8, signed=False)
SHORT, USHORT = Scalar("short", ir.I16), Scalar("ushort", ir.I16, signed=False)
INT, UINT = Scalar("int", ir.I32), Scalar("uint", ir.I32, signed=False)
LONG, ULONG = Scalar("long", ir.I64), Scalar("ulong", ir.I64, signed=False)
HALF, FLOAT, DOUBLE = Scalar("half", ir.F16), Scalar("float", ir.F32), Scalar("double", ir.F64)
EVENT = Scalar("event_t", ir.I32, signed=False)

INTEGERS = (CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG)
FLOATS = (HALF, FLOAT, DOUBLE)
NUMERIC_TYPES = {
    str(type): type
    for element in INTEGERS + FLOATS
    for type in (vector(element, length) for length in (1, *VECTOR_LENGTHS))
}
NOTHING = Operand(VOID, ())


def _check_value_size(type: CType) -> None:
    if type.size > MAX_VALUE_BYTES:
        raise ValueTooLarge(
            f"'{type}' has {type.size:,} bytes, and at most {MAX_VALUE_BYTES:,} can be "
            "initialised, copied or passed as a whole; use a pointer, or one member at a time"
        )


def is_integer(type: CType) -> bool:
    return isinstance(type, Scalar) and not type.floating


def holds_pointer(type: CType) -> bool:
    if isinstance(type, Record):
        return type.holds_pointer
    return holds_pointer(type.element) if isinstance(type, Array) else isinstance(type, PointerTo)


def integer_like(type: Arithmetic, signed: bool) -> Arithmetic:
    """The integer type with as many elements of the same size."""
    element = next(t for t in INTEGERS if t.size == type.element.size and t.signed == signed)
    return vector(element, type.length)


def number(type: Scalar, value: int) -> Operand:
    return Operand(type, (Const(type.ir, value & ir.mask(type.ir.width)),))


def zero(type: CType) -> Operand:
    return Operand(type, tuple(Const(leaf.type, 0) for leaf in type.leaves))


def shifted(type: CType, offset: int) -> tuple[Leaf, ...]:
    return tuple(Leaf(leaf.offset + offset, leaf.type) for leaf in type.leaves)


def shape_of(type: CType) -> tuple[int, ...]:
    """The length of each dimension of an array."""
    return (type.length or 0, *shape_of(type.element)) if isinstance(type, Array) else ()


def leaf_names(type: CType) -> list[str]:
    """What follows a variable's name to select each leaf. A union's have no names of their own."""
    if isinstance(type, Array):
        inner = leaf_names(type.element)
        return [f"[{i}]{rest}" for i in range(type.length or 0) for rest in inner]
    if isinstance(type, Record) and not type.union:
        members = ((f".{f.name}" if f.name else "", f.type) for f in type.fields)
        return [name + rest for name, member in members for rest in leaf_names(member)]
    if isinstance(type, Vector):
        return [f".{'xyzw'[i]}" if type.length <= 4 else f".s{i:x}" for i in range(type.length)]
    return [""] * len(type.leaves)


def round_up(size: int, boundary: int) -> int:
    return -(-size // boundary) * boundary
