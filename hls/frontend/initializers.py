"""Initialisers: braces that may be left out, designators and strings (C99 6.7.8)."""

from __future__ import annotations

from dataclasses import dataclass, field

from pycparser import c_ast

from clweave.hls.frontend import conversions, declarators, expressions, literals, memory, packing
from clweave.hls.frontend.c_types import (
    CHAR,
    UCHAR,
    UINT,
    Arithmetic,
    Array,
    CType,
    Operand,
    Record,
    Scalar,
    Vector,
    number,
    shifted,
    zero,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.paths import LoopSummary
from clweave.hls.frontend.places import InMemory, part, store
from clweave.hls.frontend.symbols import Node
from clweave.hls.ir.nodes import Const, Value
from clweave.hls.ir.types import I32

# An array with more elements than this is cleared by a loop, and not by a store for each.
_MOST_STORES = 64


@dataclass
class Contents:
    """An object's first value: some parts by offset, later ones on top, and zeros elsewhere."""

    type: CType
    parts: list[tuple[int, Operand]] = field(default_factory=list)

    @property
    def is_constant(self) -> bool:
        return all(operand.is_constant for _, operand in self.parts)

    def as_bytes(self) -> bytes:
        data = bytearray(self.type.size)
        for offset, operand in self.parts:
            for leaf, value in zip(shifted(operand.type, offset), operand.values, strict=True):
                assert isinstance(value, Const)
                data[leaf.offset : leaf.end] = value.bits.to_bytes(leaf.end - leaf.offset, "little")
        return bytes(data)

    def as_operand(self, cx: Context) -> Operand:
        leaves, values = self.type.leaves, list(zero(self.type).values)
        for offset, operand in self.parts:
            written = shifted(operand.type, offset)
            for index, value in packing.insert(
                cx.builder, leaves, values, written, operand.values
            ).items():
                values[index] = value
        return Operand(self.type, tuple(values))

    def store(self, cx: Context, place: InMemory) -> None:
        """Arrays are written an element at a time, as the code that uses them will read them."""
        element = self.type
        while isinstance(element, Array):
            element = element.element
        size, count = element.size, self.type.size // element.size
        elements: dict[int, Contents] = {}
        for offset, operand in self.parts:
            contents = elements.setdefault(offset // size, Contents(element))
            contents.parts.append((offset % size, operand))
        looped = count > _MOST_STORES and len(elements) < count
        if looped:
            _clear(cx, place, element, count)
        for index in sorted(elements) if looped else range(count):
            value = elements.get(index, Contents(element)).as_operand(cx)
            target = part(cx, place, element, index * size)
            assert isinstance(target, InMemory)
            if not looped or value != zero(element):
                store(cx, target, value)


def evaluate(cx: Context, type: CType, node: Node) -> Contents:
    """An array of unknown length gets the length that its initialiser gives it."""
    contents = Contents(type)
    if isinstance(node, c_ast.InitList):
        length = _fill(cx, contents, type, 0, node)
    elif _is_text_for(type, node):
        length = _fill_text(cx, contents, type, 0, node)
    elif isinstance(type, Array):
        cx.fail("an array is initialised by a list in braces", node)
    else:
        return Contents(type, [(0, expressions.converted(cx, node, type))])
    if isinstance(type, Array) and type.length is None:
        if length == 0:
            cx.fail("an array needs at least one element", node)
        contents.type = declarators.array_of(cx, type.element, length, node)
    return contents


def compose_vector(cx: Context, type: Arithmetic, operands: list[Operand]) -> Operand:
    """A vector from scalars, which are converted, and shorter vectors, which are not."""
    values: list[Value] = []
    for operand in operands:
        if not isinstance(operand.type, Vector):
            operand = conversions.implicit(cx, operand, type.element)
        elif operand.type.element is not type.element:
            cx.fail(f"'{operand.type}' cannot be part of '{type}': the elements differ")
        values += operand.values
    if len(values) != type.length:
        cx.fail(f"'{type}' needs {type.length} elements, not {len(values)}")
    return Operand(type, tuple(values))


@dataclass
class _Cursor:
    """The next member or element to be initialised in an array, struct or union."""

    type: Array | Record
    offset: int
    index: int = 0

    @property
    def exhausted(self) -> bool:
        count = self.type.length if isinstance(self.type, Array) else len(self.type.fields)
        return count is not None and self.index >= count

    @property
    def target(self) -> tuple[CType, int]:
        if isinstance(self.type, Array):
            return self.type.element, self.offset + self.index * self.type.element.size
        member = self.type.fields[self.index]
        return member.type, self.offset + member.offset

    def advance(self) -> None:
        if isinstance(self.type, Record) and self.type.union:
            self.index = len(self.type.fields)
        else:
            self.index += 1


def _fill(cx: Context, contents: Contents, type: CType, offset: int, node: Node) -> int:
    """Read a list in braces. Returns how many elements of `type` it reaches."""
    if len(node.exprs) == 1 and _is_text_for(type, node.exprs[0]):
        return _fill_text(cx, contents, type, offset, node.exprs[0])
    if not isinstance(type, Array | Record):
        contents.parts.append((offset, _braced_value(cx, type, node)))
        return 1
    cursors, reached = [_Cursor(type, offset)], 0
    for item in node.exprs:
        if isinstance(item, c_ast.NamedInitializer):
            cursors, item = _designate(cx, cursors[0], item.name), item.expr
        while cursors[-1].exhausted:
            cursors.pop()
            if not cursors:
                cx.fail(f"there are too many initialisers for '{type}'", item)
            cursors[-1].advance()
        if isinstance(item, c_ast.InitList) and cursors[0].index < reached:
            # A list replaces all that its part has been given before.
            inner, start = cursors[-1].target
            contents.parts = [p for p in contents.parts if not 0 <= p[0] - start < inner.size]
        _fill_item(cx, contents, cursors, item)
        reached = max(reached, cursors[0].index + 1)
        cursors[-1].advance()
    return reached


def _fill_item(cx: Context, contents: Contents, cursors: list[_Cursor], item: Node) -> None:
    """An item without braces starts the first member that it can, however deep."""
    type, offset = cursors[-1].target
    if isinstance(item, c_ast.InitList):
        _fill(cx, contents, type, offset, item)
        return
    operand = expressions.value_of(cx, item)
    while isinstance(type, Array | Record) and operand.type != type:
        if _is_text_for(type, item):
            _fill_text(cx, contents, type, offset, item)
            return
        cursors.append(_Cursor(type, offset))
        type, offset = cursors[-1].target
    outer = cx.locate(item.coord)
    contents.parts.append((offset, conversions.implicit(cx, operand, type)))
    cx.locate(outer)


def _designate(cx: Context, root: _Cursor, designators: list[Node]) -> list[_Cursor]:
    cursors: list[_Cursor] = []
    type: CType
    type, offset = root.type, root.offset
    for node in designators:
        if isinstance(node, c_ast.ArrayDesignator) and isinstance(type, Array):
            index = expressions.integer_constant(cx, node.expr, "a designator's index")
            cursors.append(_Cursor(type, offset, index))
            if index < 0 or cursors[-1].exhausted:
                cx.fail(f"'{type}' has no element {index}", node)
            type, offset = cursors[-1].target
            continue
        named = isinstance(node, c_ast.ID)
        path = type.path_to(node.name) if named and isinstance(type, Record) else []
        if not path:
            cx.fail(f"this designator names no part of '{type}'", node)
        for member in path:
            assert isinstance(type, Record)
            cursors.append(_Cursor(type, offset, type.fields.index(member)))
            type, offset = cursors[-1].target
    return cursors


def _braced_value(cx: Context, type: CType, node: Node) -> Operand:
    for item in node.exprs:
        if isinstance(item, c_ast.NamedInitializer):
            cx.fail(f"this designator names no part of '{type}'", item.name[0])
    inner = type.element if isinstance(type, Vector) else type
    operands = [
        _braced_value(cx, inner, item)
        if isinstance(item, c_ast.InitList)
        else expressions.value_of(cx, item)
        for item in node.exprs
    ]
    only = operands[0] if len(operands) == 1 else None
    if not operands or (only and isinstance(only.type, Scalar) and only == zero(only.type)):
        return zero(type)
    if isinstance(type, Vector):
        return compose_vector(cx, type, operands)
    if only is None:
        cx.fail(f"there are too many initialisers for '{type}'", node.exprs[1])
    return conversions.implicit(cx, only, type)


def _is_text_for(type: CType, node: Node) -> bool:
    is_text = isinstance(node, c_ast.Constant) and node.type == "string"
    return is_text and isinstance(type, Array) and type.element in (CHAR, UCHAR)


def _fill_text(cx: Context, contents: Contents, type: CType, offset: int, node: Node) -> int:
    """The final null is dropped if there is no room for it."""
    assert isinstance(type, Array) and isinstance(type.element, Scalar)
    text = literals.read_string(cx, node.value)
    if type.length is not None and len(text) - 1 > type.length:
        cx.fail(f"this string is too long for '{type}'", node)
    for index, byte in enumerate(text[: type.length]):
        contents.parts.append((offset + index, number(type.element, byte)))
    return len(text)


def _clear(cx: Context, place: InMemory, element: CType, count: int) -> None:
    if not cx.reachable:
        return
    paths, builder, loop = cx.paths, cx.builder, object()
    align = memory.alignment_at(place.align, element.size)
    paths.declare(loop, "", (Const(I32, 0),))
    cx.unit.loops[loop] = LoopSummary(assigned={(loop, 0)})
    with paths.loop(loop):
        index = Operand(UINT, paths.read(loop))
        pointer = memory.advance(cx, place.pointer, index, element.size)
        store(cx, InMemory(element, place.qualifiers, pointer, align), zero(element))
        following = builder.emit("add", index.value, Const(I32, 1))
        paths.assign(loop, {0: following})
        paths.jump_unless(builder.emit("ult", following, Const(I32, count)), loop)
    paths.arrive(loop)
    paths.forget(loop)
