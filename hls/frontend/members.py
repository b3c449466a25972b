"""Subscripts, members and swizzles."""

from __future__ import annotations

import re
from dataclasses import replace

from clweave.hls.frontend import expressions, memory, operators, pipes, places
from clweave.hls.frontend.c_types import (
    VECTOR_LENGTHS,
    Array,
    CType,
    Operand,
    PipeOf,
    PointerTo,
    Record,
    Vector,
    is_integer,
    vector,
)
from clweave.hls.frontend.context import Context, suggestion
from clweave.hls.frontend.places import InMemory, Place, Swizzle
from clweave.hls.frontend.symbols import Node
from clweave.hls.ir.nodes import Const


def subscript(cx: Context, node: Node) -> Place | Operand:
    whole = expressions.evaluate(cx, node.name)
    if not isinstance(whole.type, Array | Vector):
        whole = places.load(cx, whole)
    index = expressions.value_of(cx, node.subscript)
    if isinstance(index.type, PointerTo) and isinstance(whole, Operand) and is_integer(whole.type):
        whole, index = index, whole
    type = whole.type
    if isinstance(type, PipeOf):
        return pipes.subscript(cx, places.load(cx, whole), index)
    if not isinstance(type, Array | Vector | PointerTo):
        cx.fail(f"only an array, a pointer or a vector has elements, not '{type}'")
    if not is_integer(index.type):
        cx.fail(f"an index must be an integer, not '{index.type}'", node.subscript)
    if isinstance(type, PointerTo):
        return places.behind(operators.binary(cx, "+", places.load(cx, whole), index))
    position = index.integer
    if position is not None and 0 <= position < (type.length or 0):
        if isinstance(type, Vector):
            return _swizzle(whole, (position,))
        assert not isinstance(whole, Swizzle)
        return places.part(cx, whole, type.element, position * type.element.size)
    return _element(cx, places.in_memory(cx, whole), type.element, index)


def select(cx: Context, node: Node) -> Place | Operand:
    """`a.b` and `a->b`."""
    whole, name = expressions.evaluate(cx, node.name), node.field.name
    if node.type == "->":
        pointer = places.load(cx, whole)
        if not isinstance(pointer.type, PointerTo):
            cx.fail(f"'->' needs a pointer, not '{pointer.type}'; use '.'", node.field)
        whole = places.behind(pointer)
    type = whole.type
    if isinstance(type, Vector):
        return _swizzle(whole, _swizzle_indices(cx, type, node.field))
    if not isinstance(type, Record):
        hint = "; use '->'" if isinstance(type, PointerTo) else ""
        cx.fail(f"'{type}' has no members, so no '{name}'{hint}", node.field)
    if not type.complete:
        cx.fail(f"'{type}' is incomplete: its members are not declared", node.field)
    path = type.path_to(name)
    if not path:
        hint = suggestion(name, (member.name for member in type.fields if member.name))
        cx.fail(f"'{type}' has no member '{name}'{hint}", node.field)
    assert not isinstance(whole, Swizzle)
    member, offset = path[-1], sum(member.offset for member in path)
    part = places.part(cx, whole, member.type, offset)
    if isinstance(part, Operand):
        return part
    const = part.qualifiers.const or member.qualifiers.const
    volatile = part.qualifiers.volatile or member.qualifiers.volatile
    return replace(part, qualifiers=replace(part.qualifiers, const=const, volatile=volatile))


def _element(cx: Context, whole: InMemory, type: CType, index: Operand) -> InMemory:
    pointer = memory.advance(cx, whole.pointer, index, type.size)
    return InMemory(type, whole.qualifiers, pointer, memory.alignment_at(whole.align, type.size))


def _swizzle(whole: Place | Operand, indices: tuple[int, ...]) -> Place | Operand:
    if isinstance(whole, Swizzle):
        # Index 16 is beyond every vector, as the fourth element of three is beyond those.
        return Swizzle(whole.base, tuple((*whole.indices, 16)[index] for index in indices))
    if not isinstance(whole, Operand):
        return Swizzle(whole, indices)
    assert isinstance(whole.type, Vector)
    element = whole.type.element
    values = (*whole.values, Const(element.ir, 0))
    return Operand(vector(element, len(indices)), tuple(values[index] for index in indices))


def _swizzle_indices(cx: Context, type: Vector, node: Node) -> tuple[int, ...]:
    name, span = node.name, range(4 if type.length == 3 else type.length)
    middle = len(span) // 2
    halves = {"lo": span[:middle], "hi": span[middle:], "even": span[::2], "odd": span[1::2]}
    if name in halves:
        return tuple(halves[name])
    if re.fullmatch("[xyzw]+|[rgba]+", name):
        indices = tuple("xyzwrgba".index(letter) % 4 for letter in name)
    elif re.fullmatch(r"[sS][\da-fA-F]+", name):
        indices = tuple(int(digit, 16) for digit in name[1:])
    else:
        cx.fail(f"'{name}' does not name elements of a vector", node)
    if max(indices) >= type.length:
        cx.fail(f"'.{name}' reaches beyond the {type.length} elements of '{type}'", node)
    if len(indices) not in (1, *VECTOR_LENGTHS):
        cx.fail(f"'.{name}' would give a vector of {len(indices)}, and there is none", node)
    return indices
