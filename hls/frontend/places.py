"""L-values: variables in the path state, objects in memory, and parts of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import groupby

from clweave.hls.frontend import memory, packing
from clweave.hls.frontend.c_types import (
    Arithmetic,
    Array,
    CType,
    Leaf,
    Operand,
    PointerTo,
    Qualifiers,
    Record,
    Void,
    shifted,
    vector,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Variable
from clweave.hls.ir.nodes import Access, Const, Storage, Value
from clweave.hls.ir.types import Pointer, Space


@dataclass(frozen=True)
class InRegisters:
    type: CType
    qualifiers: Qualifiers
    variable: Variable
    offset: int = 0


@dataclass(frozen=True)
class InMemory:
    """`qualifiers` name the space."""

    type: CType
    qualifiers: Qualifiers
    pointer: Value
    align: int

    @property
    def access(self) -> Access:
        return Access(self.align, self.qualifiers.volatile)


@dataclass(frozen=True)
class Swizzle:
    """Some elements of a vector. The fourth of a vector of three reads as 0 and keeps nothing."""

    base: InRegisters | InMemory
    indices: tuple[int, ...]

    @property
    def whole(self) -> Arithmetic:
        assert isinstance(self.base.type, Arithmetic)
        return self.base.type

    @property
    def type(self) -> Arithmetic:
        return vector(self.whole.element, len(self.indices))

    @property
    def qualifiers(self) -> Qualifiers:
        return self.base.qualifiers


Place = InRegisters | InMemory | Swizzle


def of_variable(cx: Context, variable: Variable) -> InRegisters | InMemory:
    if variable.external:
        if not cx.checking:
            cx.fail(f"'{variable.name}' is declared but never defined")
        pointer = cx.unknown(PointerTo(variable.type, variable.qualifiers)).value
        return InMemory(variable.type, variable.qualifiers, pointer, 1)
    if variable.storage is None:
        return InRegisters(variable.type, variable.qualifiers, variable)
    return of_storage(cx, variable.storage, variable.type, variable.qualifiers)


def of_storage(cx: Context, storage: Storage, type: CType, qualifiers: Qualifiers) -> InMemory:
    """The qualifiers' space may differ from the storage's: a `const` array can be a table."""
    space = qualifiers.space or Space.PRIVATE
    pointer = cx.builder.cast(memory.address_of(cx, storage), Pointer(space))
    return InMemory(type, replace(qualifiers, space=space), pointer, storage.align)


def temporary(cx: Context, type: CType) -> InMemory:
    storage = Storage("temporary", Space.PRIVATE, type.size, type.align, None, cx.builder.location)
    cx.paths.stored.append(storage)
    return of_storage(cx, storage, type, Qualifiers())


def behind(pointer: Operand) -> InMemory:
    type = pointer.type
    assert isinstance(type, PointerTo)
    align = type.qualifiers.align or type.target.align or 1
    return InMemory(type.target, type.qualifiers, pointer.value, align)


def part(
    cx: Context, whole: InRegisters | InMemory | Operand, type: CType, offset: int
) -> InRegisters | InMemory | Operand:
    """The member or element at a constant offset."""
    if isinstance(whole, InRegisters):
        return replace(whole, type=type, offset=whole.offset + offset)
    if isinstance(whole, InMemory):
        pointer = memory.move(cx, whole.pointer, offset)
        return InMemory(type, whole.qualifiers, pointer, memory.alignment_at(whole.align, offset))
    wanted = shifted(type, offset)
    return Operand(type, packing.extract(cx.builder, whole.type.leaves, whole.values, wanted))


def in_memory(cx: Context, place: Place | Operand) -> InMemory:
    """The same object with an address. A check notes the variables that will need one."""
    if isinstance(place, InMemory):
        return place
    if isinstance(place, InRegisters):
        assert not cx.reachable
        cx.unit.addressed.add(place.variable.node)
        qualifiers = replace(place.qualifiers, space=Space.PRIVATE)
        return behind(cx.unknown(PointerTo(place.type, qualifiers)))
    copy = temporary(cx, place.type)
    store(cx, copy, load(cx, place) if isinstance(place, Swizzle) else place)
    return replace(copy, qualifiers=replace(copy.qualifiers, const=True))


def address(cx: Context, place: Place | Operand, type: CType) -> Operand:
    """A pointer to a `type` at the start of `place`."""
    located = in_memory(cx, place)
    align = located.align if located.align < type.align else None
    qualifiers = replace(located.qualifiers, restrict=False, align=align)
    return Operand(PointerTo(type, qualifiers), (located.pointer,))


def load(cx: Context, place: Place | Operand) -> Operand:
    """The value of an expression. An array gives a pointer to its first element."""
    type = place.type
    if isinstance(type, Array):
        return address(cx, place, type.element)
    if isinstance(place, Operand):
        return place
    if isinstance(place, Swizzle):
        leaves = place.whole.leaves
        used = [index for index in place.indices if index < len(leaves)] or [0]
        span = range(min(used), max(used) + 1)
        found = dict(zip(span, _read(cx, place.base, leaves[span.start : span.stop]), strict=True))
        spare = Const(place.whole.element.ir, 0)
        return Operand(type, tuple(found.get(index, spare) for index in place.indices))
    if not type.complete and not isinstance(type, Void):
        cx.fail(f"'{type}' is incomplete: its members are not declared")
    return Operand(type, _read(cx, place, type.leaves))


def store(cx: Context, place: Place, operand: Operand) -> None:
    """Write a value of the place's own type. Other elements of a vector are not touched."""
    if not isinstance(place, Swizzle):
        _write(cx, place, place.type.leaves, operand.values)
        return
    leaves = place.whole.leaves
    values = dict(zip(place.indices, operand.values, strict=True))
    for written, group in groupby(range(len(leaves)), values.__contains__):
        if written:
            run = list(group)
            _write(cx, place.base, tuple(leaves[i] for i in run), tuple(values[i] for i in run))


def writable(cx: Context, place: Place | Operand) -> Place:
    if isinstance(place, Operand):
        cx.fail("this expression cannot be assigned to: it is a value, not a variable or element")
    if isinstance(place.type, Array | Void):
        cx.fail(f"cannot assign to a whole '{place.type}'")
    if place.qualifiers.space is Space.CONSTANT:
        cx.fail("cannot write to constant memory")
    if place.qualifiers.const:
        what = f"'{place.variable.name}'" if isinstance(place, InRegisters) else "this location"
        cx.fail(f"cannot assign to {what}: it is const")
    if isinstance(place, Swizzle) and len(set(place.indices)) < len(place.indices):
        cx.fail("cannot assign to a swizzle that names an element twice")
    return place


def _read(
    cx: Context, place: InRegisters | InMemory, leaves: tuple[Leaf, ...]
) -> tuple[Value, ...]:
    if isinstance(place, InRegisters):
        variable, wanted = place.variable, _from(place.offset, leaves)
        return packing.extract(cx.builder, variable.type.leaves, _held(cx, variable), wanted)
    values = memory.read(cx, place.pointer, leaves, place.access)
    if values is None:
        return packing.extract(cx.builder, place.type.leaves, cx.unknown(place.type).values, leaves)
    return tuple(values)


def _write(
    cx: Context, place: InRegisters | InMemory, leaves: tuple[Leaf, ...], values: tuple[Value, ...]
) -> None:
    if isinstance(place, InMemory):
        is_union = isinstance(place.type, Record) and place.type.union
        memory.write(cx, place.pointer, leaves, values, place.access, is_union)
        return
    variable, written = place.variable, _from(place.offset, leaves)
    changed = packing.insert(cx.builder, variable.type.leaves, _held(cx, variable), written, values)
    cx.paths.assign(variable.node, changed)


def _held(cx: Context, variable: Variable) -> tuple[Value, ...]:
    if cx.reachable:
        return variable.constant.values if variable.constant else cx.paths.read(variable.node)
    return (variable.constant or cx.unknown(variable.type)).values


def _from(offset: int, leaves: tuple[Leaf, ...]) -> tuple[Leaf, ...]:
    return tuple(Leaf(leaf.offset + offset, leaf.type) for leaf in leaves) if offset else leaves
