"""Compiles the built-ins that are written in OpenCL C, each when it is first named.

A function that names `gentype` is defined for each type of the last `#pragma gentype` above it.
`igentype` and `ugentype` are the signed and unsigned integers of that shape, and `sgentype` is
its element. Names that start with two underscores are private to the library.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from pycparser import c_ast

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import c_types, conversions, declarations, functions, places
from clweave.hls.frontend.builtins.definitions import Definition, index
from clweave.hls.frontend.builtins.overloads import Overload
from clweave.hls.frontend.c_types import FLOAT, HALF, Arithmetic, CType, Operand, PointerTo
from clweave.hls.frontend.context import Context, Unit
from clweave.hls.frontend.parser import VECTOR, parse
from clweave.hls.frontend.prelude import prelude, type_names
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.frontend.symbols import Function, Node, Qualified, Scope
from clweave.hls.options import BuildOptions

_STANDARD = 200
_PLACEHOLDERS = dict.fromkeys(("gentype", "igentype", "ugentype", "sgentype"), VECTOR)


def open_scope(unit: Unit) -> Scope:
    """The scope that the library's code sees. It fills as names are looked up."""
    return Scope(prelude(_STANDARD), load=partial(_load, unit))


def overloads(unit: Unit, name: str) -> list[Overload]:
    """A function with a `float` overload and none for `half` gets one that goes through it."""
    found = unit.library.find(name)
    if not isinstance(found, list):
        return []
    result = {f.signature: partial(functions.call, function=f) for f in found}
    for function in found if not name.startswith("__") else ():
        narrow = tuple(map(_as_half, function.signature))
        result.setdefault(narrow, partial(_call_through_float, function))
    return [Overload(*entry) for entry in result.items()]


def _call_through_float(function: Function, cx: Context, arguments: list[Operand]) -> Operand:
    wide, outputs = [], []
    for argument, type in zip(arguments, function.signature, strict=True):
        if isinstance(type, PointerTo) and type.target is FLOAT:
            outputs.append((places.behind(argument), places.temporary(cx, FLOAT)))
            argument = places.address(cx, outputs[-1][1], FLOAT)
        wide.append(conversions.implicit(cx, argument, type))
    result = functions.call(cx, wide, function)
    for output, temporary in outputs:
        places.store(cx, output, conversions.implicit(cx, places.load(cx, temporary), HALF))
    return conversions.implicit(cx, result, _as_half(result.type))


def _as_half(type: CType) -> CType:
    if isinstance(type, PointerTo):
        return replace(type, target=_as_half(type.target))
    return HALF if type is FLOAT else type


def _load(unit: Unit, name: str) -> None:
    options = BuildOptions(
        standard=_STANDARD,
        defines=(("__DENORMS_ARE_ZERO__", "1"),) * unit.options.denorms_are_zero,
        finite_math_only=unit.options.finite_math_only,
        fast_relaxed_math=unit.options.fast_relaxed_math,
    )
    for definition in index().get(name, ()):
        for node in _parse(definition, options):
            cx = Context(unit, unit.library, in_library=True)
            if not isinstance(node, c_ast.FuncDef):
                declarations.declare(cx, node)
                continue
            found = unit.library.names.setdefault(name, [])
            assert isinstance(found, list)
            found += [_instantiate(cx, node, type) for type in definition.gentypes or [None]]


@cache
def _parse(definition: Definition, options: BuildOptions) -> list[Node]:
    tokens = preprocess(definition.source, definition.file, options).tokens
    nodes, diagnostics = parse(tokens, _type_names(), _STANDARD)
    if errors := [each for each in diagnostics if each.severity == "error"]:
        raise CompileError(*errors)
    return nodes


@cache
def _type_names() -> dict[str, object]:
    typedefs = (name for name, found in index().items() if found[0].text.startswith("typedef"))
    return {**type_names(prelude(_STANDARD)), **dict.fromkeys(typedefs, True), **_PLACEHOLDERS}


def _instantiate(cx: Context, node: Node, gentype: Arithmetic | None) -> Function:
    cx.scope = Scope(cx.unit.library)
    if gentype is not None:
        # What a check finds is filed under nodes, so each instance needs its own.
        node = _copy(node)
        signed, unsigned = (c_types.integer_like(gentype, signed) for signed in (True, False))
        types = map(Qualified, (gentype, signed, unsigned, gentype.element))
        cx.scope.names.update(zip(_PLACEHOLDERS, types, strict=True))
    function = functions.describe(cx, node.decl)
    function.body, function.scope = node.body, cx.scope
    return function


def _copy(node: Node) -> Node:
    if isinstance(node, list):
        return [_copy(each) for each in node]
    if not isinstance(node, c_ast.Node):
        return node
    copy = object.__new__(type(node))
    for name in node.__slots__[:-1]:
        setattr(copy, name, _copy(getattr(node, name)))
    return copy
