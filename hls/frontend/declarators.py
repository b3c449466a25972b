"""Works out the types that declarations and type names spell."""

from __future__ import annotations

from dataclasses import replace

from pycparser import c_ast

from clweave.hls.frontend import c_types, declarations, expressions, extent
from clweave.hls.frontend.c_types import (
    INT,
    NUMERIC_TYPES,
    Array,
    CType,
    Field,
    ImageOf,
    Opaque,
    PipeOf,
    PointerTo,
    Record,
    Scalar,
    number,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.lexicon import ACCESS_QUALIFIERS, PIPE_NOUNS
from clweave.hls.frontend.symbols import Attribute, Node, Qualified
from clweave.hls.ir.types import Space

# The alignment of `long16`, which a bare `aligned` attribute asks for.
_LARGEST_ALIGNMENT = 128
_LARGEST_OBJECT = 1 << 30
_BASIC_TYPES: dict[str, CType] = {
    "void": c_types.VOID,
    "bool": c_types.BOOL,
    **{name: NUMERIC_TYPES[name] for name in ("char", "short", "int", "long", "float", "double")},
    "int short": c_types.SHORT,
    "int long": c_types.LONG,
}


def resolve(cx: Context, node: Node) -> Qualified:
    """The type of a declaration, typedef or type name, with the alignment that it asks for."""
    type, qualifiers = resolve_declarator(cx, node.type)
    attributes = attributes_of(node)
    if "ext_vector_type" in attributes:
        length = attribute_numbers(cx, attributes["ext_vector_type"], 1)[0]
        if f"{type}{length}" not in NUMERIC_TYPES:
            cx.fail(f"OpenCL C has no vector of {length} '{type}'", node)
        type = NUMERIC_TYPES[f"{type}{length}"]
    if "aligned" in attributes:
        qualifiers = replace(qualifiers, align=_alignment(cx, attributes["aligned"]))
    return Qualified(type, qualifiers)


def resolve_declarator(cx: Context, node: Node) -> Qualified:
    qualified = _resolve_declarator(cx, node)
    if qualified.type.depth > extent.MAX_TYPE_DEPTH:
        most = extent.MAX_TYPE_DEPTH
        cx.fail(f"arrays, structs and pointers nest more than {most} deep in this type")
    return qualified


def _resolve_declarator(cx: Context, node: Node) -> Qualified:
    if isinstance(node, c_ast.TypeDecl):
        return _qualify(cx, _resolve_specifier(cx, node.type), node.quals, node.type)
    if isinstance(node, c_ast.PtrDecl):
        pointer = pointer_to(cx, resolve_declarator(cx, node.type))
        return _qualify(cx, Qualified(pointer), node.quals, node)
    if isinstance(node, c_ast.ArrayDecl):
        return _resolve_array(cx, node)
    if isinstance(node, c_ast.FuncDecl):
        cx.fail("OpenCL C has no function pointers or function types", node)
    return _resolve_specifier(cx, node)


def pointer_to(cx: Context, target: Qualified) -> PointerTo:
    if isinstance(target.type, Opaque):
        cx.fail(f"there can be no pointer to a '{target.type}'")
    space = target.qualifiers.space or cx.default_space
    return PointerTo(target.type, replace(target.qualifiers, space=space, restrict=False))


def attributes_of(declaration: Node) -> dict[str, Attribute]:
    node = declaration.type
    while isinstance(node, c_ast.PtrDecl | c_ast.ArrayDecl | c_ast.FuncDecl):
        node = node.type
    own = (node.attributes or ()) if isinstance(node, c_ast.TypeDecl) else ()
    return {each.name: each for each in (*declaration.quals, *own) if isinstance(each, Attribute)}


def attribute_numbers(cx: Context, attribute: Attribute, *counts: int) -> list[int]:
    """An attribute's arguments, which must be positive and as many as one of `counts`."""
    what = f"an argument of '{attribute.name}'"
    if len(attribute.arguments) not in counts:
        wanted = " or ".join(map(str, counts))
        cx.fail(f"'{attribute.name}' takes {wanted} argument{'s' * (counts != (1,))}", attribute)
    numbers = [expressions.integer_constant(cx, node, what) for node in attribute.arguments]
    if not all(0 < number < 1 << 31 for number in numbers):
        cx.fail(f"{what} must be positive and below 2**31", attribute)
    return numbers


def require_complete(cx: Context, type: CType, what: str, node: Node = None) -> None:
    if not type.complete:
        cx.fail(f"{what} has the incomplete type '{type}'", node)


def array_of(cx: Context, element: CType, length: int | None, node: Node = None) -> Array:
    if element.size * (length or 0) > _LARGEST_OBJECT:
        cx.fail(f"this array is too large: it has more than {_LARGEST_OBJECT:,} bytes", node)
    return Array(element, length)


def _qualify(cx: Context, base: Qualified, words: list[str | Attribute], node: Node) -> Qualified:
    type, qualifiers = base
    # A pipe's access qualifier stands before the word that makes it a pipe.
    for word in sorted(words or (), key=lambda word: word in ACCESS_QUALIFIERS):
        if word == "const":
            qualifiers = replace(qualifiers, const=True)
        elif word == "volatile":
            qualifiers = replace(qualifiers, volatile=True)
        elif word == "restrict":
            qualifiers = replace(qualifiers, restrict=True)
        elif word in ACCESS_QUALIFIERS:
            type = _with_access(cx, type, word, node)
        elif word in PIPE_NOUNS:
            type = _pipe_of(cx, type, word, node)
        elif isinstance(word, str):
            if word == "generic" and not cx.has_opencl_2:
                cx.fail("the generic address space needs -cl-std=CL2.0", node)
            if qualifiers.space not in (None, Space(word)):
                cx.fail("a type cannot be in two address spaces", node)
            qualifiers = replace(qualifiers, space=Space(word))
    return Qualified(type, qualifiers)


def _with_access(cx: Context, type: CType, access: str, node: Node) -> CType:
    if not isinstance(type, PipeOf | ImageOf):
        cx.fail(f"'{access}' applies only to images and pipes", node)
    if type.access not in (None, access):
        cx.fail(f"'{type}' cannot be {access} as well", node)
    if access == "read_write" and isinstance(type, PipeOf):
        cx.fail(f"a {type.noun} is either read_only or write_only", node)
    return replace(type, access=access)


def _pipe_of(cx: Context, packet: CType, noun: str, node: Node) -> PipeOf:
    require_complete(cx, packet, f"a {noun}'s packet", node)
    if isinstance(packet, Opaque | Array) or c_types.holds_pointer(packet):
        cx.fail(f"a {noun} carries numbers, vectors and structs of them, not '{packet}'", node)
    return PipeOf(packet, noun)


def _resolve_array(cx: Context, node: Node) -> Qualified:
    element, qualifiers = resolve_declarator(cx, node.type)
    require_complete(cx, element, "an array's element", node)
    length = None
    if node.dim is not None:
        what = "OpenCL C has no variable-length arrays: the length"
        length = expressions.integer_constant(cx, node.dim, what)
        if length <= 0:
            cx.fail(f"an array's length must be positive, not {length}", node.dim)
    if isinstance(element, PipeOf) and length:
        return Qualified(replace(element, shape=(length, *element.shape)), qualifiers)
    if isinstance(element, Opaque):
        cx.fail(f"there can be no such array of '{element}'", node)
    return Qualified(array_of(cx, element, length, node), qualifiers)


def _resolve_specifier(cx: Context, node: Node) -> Qualified:
    if isinstance(node, c_ast.IdentifierType):
        return _resolve_words(cx, node)
    if isinstance(node, c_ast.TypeOf):
        if isinstance(node.expr, c_ast.Typename):
            return resolve(cx, node.expr)
        return Qualified(expressions.type_of(cx, node.expr))
    if node in cx.scope.definitions:
        return Qualified(cx.scope.definitions[node])
    return Qualified((_resolve_enum if isinstance(node, c_ast.Enum) else _resolve_record)(cx, node))


def _resolve_words(cx: Context, node: Node) -> Qualified:
    signs = [word for word in node.names if word in ("signed", "unsigned")]
    words = " ".join(sorted(word for word in node.names if word not in signs)) or "int"
    type = _BASIC_TYPES.get(words)
    if type is None and len(node.names) == 1:
        symbol = cx.find(words)
        assert isinstance(symbol, Qualified)
        return symbol
    if type is not None and not signs:
        return Qualified(type)
    if isinstance(type, Scalar) and type in c_types.INTEGERS and len(signs) == 1:
        return Qualified(c_types.integer_like(type, signed=signs == ["signed"]))
    hint = "; 'long' has 64 bits" if "long long" in words else ""
    cx.fail(f"'{' '.join(node.names)}' is not a type in OpenCL C{hint}", node)


def _resolve_record(cx: Context, node: Node) -> CType:
    union = isinstance(node, c_ast.Union)
    known = cx.scope.find_tag(node.name) if node.decls is None else cx.scope.tags.get(node.name)
    record = known or Record(node.name and f"{'union' if union else 'struct'} {node.name}", union)
    if not isinstance(record, Record) or record.union != union:
        cx.fail(f"'{node.name}' is already the tag of another kind of type", node)
    if node.name and not known:
        cx.scope.tags[node.name] = record
    if node.decls is None:
        return record
    if record.complete:
        cx.fail(f"'{record}' is already defined", node)
    attributes = {attribute.name: attribute for attribute in node.attributes}
    members = _resolve_members(cx, node.decls, "packed" in attributes)
    if not members:
        cx.fail("a struct or union needs at least one member", node)
    align = _alignment(cx, attributes["aligned"]) if "aligned" in attributes else 1
    record.lay_out(members, align)
    if record.size > _LARGEST_OBJECT:
        cx.fail(f"this struct is too large: it has more than {_LARGEST_OBJECT:,} bytes", node)
    cx.scope.definitions[node] = record
    return record


def _resolve_members(cx: Context, nodes: list[Node], packed: bool) -> list[Field]:
    """Only `packed` lowers a member's alignment; `aligned` can only raise it."""
    members: list[Field] = []
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, c_ast.StaticAssert):
            declarations.declare(cx, node)
            continue
        if node.bitsize is not None:
            cx.fail("OpenCL C has no bit fields", node.bitsize)
        type, qualifiers = resolve(cx, node)
        if node.name is None and not (isinstance(type, Record) and not type.name):
            continue
        require_complete(cx, type, f"the member '{node.name}'", node)
        if isinstance(type, Opaque):
            cx.fail(f"a member cannot be a '{type}'", node)
        if qualifiers.space is not None:
            cx.fail("a member cannot have an address space of its own", node)
        if node.name and node.name in names:
            cx.fail(f"there is already a member named '{node.name}'", node)
        names.add(node.name)
        natural = 1 if packed or "packed" in attributes_of(node) else type.align
        align = max(natural, qualifiers.align or 1)
        members.append(Field(node.name, type, replace(qualifiers, align=align)))
    return members


def _resolve_enum(cx: Context, node: Node) -> CType:
    """As in Clang, an enum is unsigned unless it has a negative value."""
    if node.values is None:
        type = cx.scope.find_tag(node.name)
        if not isinstance(type, Scalar):
            cx.fail(f"'enum {node.name}' is not defined", node)
        return type
    if node.name in cx.scope.tags:
        cx.fail(f"'enum {node.name}' is already defined", node)
    values: list[int] = []
    for enumerator in node.values.enumerators:
        value = values[-1] + 1 if values else 0
        if enumerator.value is not None:
            value = expressions.integer_constant(cx, enumerator.value, "an enumerator's value")
        values.append(value)
        cx.define(enumerator.name, number(_holding(cx, [value], INT), value), enumerator)
    packed = any(attribute.name == "packed" for attribute in node.attributes)
    narrowest = c_types.integer_like(c_types.CHAR if packed else INT, signed=min(values) < 0)
    type = _holding(cx, values, narrowest.element)
    cx.scope.definitions[node] = type
    if node.name:
        cx.scope.tags[node.name] = type
    return type


def _holding(cx: Context, values: list[int], narrowest: Scalar) -> Scalar:
    for type in c_types.INTEGERS[c_types.INTEGERS.index(narrowest) :]:
        low, high = type.bounds
        if low <= min(values) and max(values) <= high and (narrowest.signed or not type.signed):
            return type
    cx.fail("no integer type holds all the values of this enum")


def _alignment(cx: Context, attribute: Attribute) -> int:
    (align,) = attribute_numbers(cx, attribute, 0, 1) or [_LARGEST_ALIGNMENT]
    if align & align - 1:
        cx.fail(f"an alignment must be a power of two, not {align}", attribute)
    return align
