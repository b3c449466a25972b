"""Joins separately checked sources, so that what one declares another may define."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.frontend.c_types import Array, CType, PointerTo, Record
from clweave.hls.frontend.symbols import Function, Variable
from clweave.hls.frontend.tokens import Token


class Module(NamedTuple):
    """One preprocessed source, and the version of OpenCL C that it is written in."""

    tokens: Sequence[Token]
    standard: int


class Names(NamedTuple):
    """What one source declares at program scope."""

    functions: list[Function]
    variables: list[Variable]


def resolve(sources: Sequence[Names]) -> list[Diagnostic]:
    """Give declarations their definitions from other sources. Returns the errors."""
    functions = [f for names in sources for f in names.functions if "static" not in f.linkage]
    variables = [v for names in sources for v in names.variables if "static" not in v.node.storage]
    return [*_resolve_functions(functions), *_resolve_variables(variables)]


def _resolve_functions(functions: Sequence[Function]) -> Iterator[Diagnostic]:
    defined: dict[str, list[Function]] = {}
    # A header gives every source its own body of an inline function.
    for function in sorted(functions, key=lambda f: (f.body is None, _is_inline(f))):
        rivals = [f for f in defined.get(function.name, ()) if _same_symbol(f, function)]
        if function.body is not None:
            if rivals and not _is_inline(function):
                message = f"'{function.name}' is already defined at {rivals[0].location}"
                yield Diagnostic("error", function.location, message)
            defined.setdefault(function.name, []).append(function)
        elif rivals:
            found = rivals[0]
            if _agree((function.result, *function.signature), (found.result, *found.signature)):
                function.definition = found
            else:
                yield _conflict(function.name, function.location, found.location)


def _resolve_variables(variables: Sequence[Variable]) -> Iterator[Diagnostic]:
    defined = {v.name: v for v in reversed(variables) if not v.external}
    for variable in variables:
        if variable.external and (found := defined.get(variable.name)):
            if not _compatible(variable.type, found.type):
                yield _conflict(variable.name, variable.node.coord, found.node.coord)
                continue
            variable.external, variable.node = False, found.node
            variable.storage, variable.deferred = found.storage, found.deferred
            if found.deferred or not variable.type.complete:
                variable.type = _completed(variable.type, found.type)


def _is_inline(function: Function) -> bool:
    return "inline" in function.linkage and not function.is_kernel


def _same_symbol(a: Function, b: Function) -> bool:
    overloaded = "overloadable" in a.attributes or "overloadable" in b.attributes
    return not overloaded or _agree(a.signature, b.signature)


def _agree(these: Sequence[CType], those: Sequence[CType]) -> bool:
    return len(these) == len(those) and all(map(_compatible, these, those))


def _compatible(a: CType, b: CType, behind_pointer: bool = False) -> bool:
    """Each source has its own copy of a struct, so those are compared member by member."""
    if isinstance(a, PointerTo) and isinstance(b, PointerTo):
        # A struct may point to itself, so only the first pointer on a way is followed.
        return a.space is b.space and (behind_pointer or _compatible(a.target, b.target, True))
    if isinstance(a, Array) and isinstance(b, Array):
        sized = a.complete and b.complete
        return _compatible(a.element, b.element, behind_pointer) and not (
            sized and a.size != b.size
        )
    if isinstance(a, Record) and isinstance(b, Record):
        if not (a.complete and b.complete):
            return a.name == b.name
        return (a.size, len(a.fields)) == (b.size, len(b.fields)) and all(
            (x.name, x.offset) == (y.name, y.offset) and _compatible(x.type, y.type, behind_pointer)
            for x, y in zip(a.fields, b.fields, strict=True)
        )
    return a == b


def _completed(declared: CType, defined: CType) -> CType:
    """The definition's length, with the element type that the declaring source knows."""
    if isinstance(declared, Array) and isinstance(defined, Array):
        return Array(declared.element, defined.length)
    return declared


def _conflict(name: str, location: Location, definition: Location) -> Diagnostic:
    return Diagnostic("error", location, f"'{name}' is defined with other types at {definition}")
