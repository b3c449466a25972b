"""The types of generated kernels, with their layout."""

from dataclasses import dataclass, replace

_SIZES = {"char": 1, "short": 2, "int": 4, "long": 8, "half": 2, "float": 4, "double": 8, "bool": 1}
INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
FLOATS = ("half", "float", "double")
WIDTHS = (2, 3, 4, 8, 16)


@dataclass(frozen=True)
class Number:
    """A scalar or a vector."""

    scalar: str
    width: int = 1

    def __str__(self):
        return self.scalar + (str(self.width) if self.width > 1 else "")

    @property
    def bits(self):
        return 8 * _SIZES[self.scalar.removeprefix("u")]

    @property
    def size(self):
        return self.bits // 8 * (self.width + (self.width == 3))

    alignment = size

    @property
    def is_float(self):
        return self.scalar in FLOATS

    @property
    def dtype(self):
        kind = "f" if self.is_float else "u" if self.scalar[0] == "u" else "i"
        return f"{kind}{self.bits // 8}"

    def wide(self, width):
        return replace(self, width=width)

    def integer(self, unsigned=False):
        """The integers of the same size."""
        return replace(self, scalar=INTEGERS[2 * (self.bits // 8).bit_length() - 2 + unsigned])


INT = Number("int")


@dataclass(frozen=True)
class Array:
    """One that is `tapped` only gets constant indices, as a shift register must."""

    element: object
    length: int
    tapped: bool = False

    @property
    def size(self):
        return self.length * self.element.size

    @property
    def alignment(self):
        return self.element.alignment


@dataclass(frozen=True)
class Record:
    """A struct, or a union whose members have one size. Member `i` is called `mi`."""

    name: str
    members: tuple
    union: bool = False
    packed: bool = False

    def __str__(self):
        return self.name

    @property
    def alignment(self):
        return 1 if self.packed else max(member.alignment for member in self.members)

    @property
    def size(self):
        end = 0
        for member in self.members[: 1 if self.union else None]:
            end += -end % (1 if self.packed else member.alignment) + member.size
        return end + -end % self.alignment

    def definition(self):
        members = " ".join(f"{declare(type, f'm{i}')};" for i, type in enumerate(self.members))
        kind = ("union" if self.union else "struct") + " __attribute__((packed))" * self.packed
        return f"typedef {kind} {{ {members} }} {self};"


def declare(type, name):
    if isinstance(type, Array):
        return declare(type.element, f"{name}[{type.length}]")
    return f"{type} {name}"


def leaves(text, type):
    """Each scalar in an object, and its type. Of a union, those of the first member."""
    if isinstance(type, Array):
        for index in range(type.length):
            yield from leaves(f"{text}[{index}]", type.element)
    elif isinstance(type, Record):
        for index, member in enumerate(type.members[: 1 if type.union else None]):
            yield from leaves(f"{text}.m{index}", member)
    else:
        for index in range(type.width):
            yield text + f".s{index:x}" * (type.width > 1), type.wide(1)
