"""Declares, checks and inlines functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pycparser import c_ast

from clweave.hls.diagnostics import Diagnostic, LimitError, Location
from clweave.hls.frontend import declarations, declarators, extent, statements, templates
from clweave.hls.frontend.c_types import (
    Array,
    ImageOf,
    Opaque,
    Operand,
    PipeOf,
    Qualifiers,
    Void,
    zero,
)
from clweave.hls.frontend.context import Context, Frame, Unit
from clweave.hls.frontend.labels import Labels
from clweave.hls.frontend.symbols import Function, Node, Parameter, Qualified, Variable
from clweave.hls.ir.types import Space


def describe(cx: Context, node: Node) -> Function:
    """The function that a declaration spells, without entering it in a scope."""
    result, qualifiers = declarators.resolve_declarator(cx, node.type.type)
    if isinstance(result, Array):
        cx.fail("a function cannot return an array", node)
    if isinstance(result, Opaque):
        cx.fail(f"a function cannot return a '{result}'", node)
    if qualifiers.space not in (None, Space.PRIVATE):
        cx.fail("a function's result cannot have an address space", node)
    parameters = tuple(_parameter(cx, each) for each in getattr(node.type.args, "params", ()))
    if len(parameters) == 1 and isinstance(parameters[0].type, Void) and not parameters[0].name:
        parameters = ()
    for parameter in parameters:
        if isinstance(parameter.type, Void):
            cx.fail("a parameter cannot be void", parameter.node)
    attributes, is_kernel = declarators.attributes_of(node), "kernel" in node.funcspec
    return Function(node.name, result, parameters, node.coord, attributes, is_kernel, cx.in_library)


def declare(cx: Context, node: Node) -> Function:
    """A function may be declared many times, and is one `Function`."""
    function = describe(cx, node)
    overloads = list(cx.unit.overloads.get(node.name, ()))
    earlier = next((f for f in overloads if f.signature == function.signature), None)
    overloadable = any("overloadable" in f.attributes for f in (function, *overloads))
    conflict = earlier or (overloads[0] if overloads and not overloadable else None)
    if conflict and (conflict.result, conflict.signature) != (function.result, function.signature):
        cx.fail(f"'{node.name}' was declared with other types at {conflict.location}", node)
    if earlier is None:
        cx.unit.functions.append(function)
        overloads.append(function)
        cx.unit.overloads[node.name] = overloads
    else:
        earlier.attributes |= function.attributes
        earlier.is_kernel |= function.is_kernel
        if earlier.body is None:
            earlier.parameters, earlier.location = function.parameters, function.location
    (earlier or function).linkage.update(node.storage, node.funcspec)
    if isinstance(cx.scope.names.get(node.name), list):
        cx.scope.names[node.name] = overloads
    else:
        cx.define(node.name, overloads, node)
    return earlier or function


def define(cx: Context, node: Node) -> Function:
    cx.locate(node.coord)
    nodes = extent.measure(node)
    with cx.declaring(node.decl.name):
        if not isinstance(node.decl.type, c_ast.FuncDecl):
            cx.fail(f"'{node.decl.name}' has a body but no list of parameters")
        function = declare(cx, node.decl)
    if function.body is not None:
        cx.fail(f"'{function.name}' is already defined at {function.location}")
    if not isinstance(function.result, Void):
        declarators.require_complete(cx, function.result, "the result")
    for parameter in function.parameters:
        declarators.require_complete(cx, parameter.type, "this parameter", parameter.node)
    function.body, function.scope, function.nodes = node.body, cx.scope.snapshot(), nodes
    check(cx.unit, function)
    return function


def check(unit: Unit, function: Function) -> None:
    assert function.scope is not None
    cx = Context(unit, function.scope)
    function.checked = True
    _walk(cx, function, [cx.unknown(type) for type in function.signature])


def call(cx: Context, arguments: Sequence[Operand], function: Function) -> Operand:
    """Inline a function. The arguments have its parameters' types."""
    if not cx.reachable:
        if cx.checking and cx.frame and not function.in_library:
            cx.frame.function.calls.append((function, cx.location))
        return cx.unknown(function.result)
    if linked := function.definition:
        pairs = zip(linked.signature, arguments, strict=True)
        result = call(cx, [Operand(type, argument.values) for type, argument in pairs], linked)
        return Operand(function.result, result.values)
    if not function.checked:
        check(cx.unit, function)
    if function.in_library:
        return templates.inline(cx, function, arguments, _walk)
    _count_call(cx, function)
    cx.inlined.depth += 1
    result = _walk(cx, function, arguments)
    cx.inlined.depth -= 1
    return result


def _count_call(cx: Context, function: Function) -> None:
    inlined = cx.inlined
    if not inlined.depth:
        return
    inlined.calls, inlined.nodes = inlined.calls + 1, inlined.nodes + function.nodes
    if inlined.depth > extent.MAX_CALL_DEPTH:
        raise _calls_too_deep(cx.location)
    if inlined.calls > extent.MAX_INLINED_CALLS:
        cx.refuse(f"it inlines more than {extent.MAX_INLINED_CALLS:,} calls")
    if inlined.nodes > extent.MAX_INLINED_NODES:
        cx.refuse(f"it inlines more than {extent.MAX_INLINED_NODES:,} statements and expressions")


def _calls_too_deep(location: Location) -> LimitError:
    return LimitError.at(location, f"calls nest more than {extent.MAX_CALL_DEPTH} deep")


def check_calls(unit: Unit, *, complete: bool) -> None:
    """Report recursion, and in a `complete` program calls of functions that have no body."""
    finished: set[Function] = set()

    def visit(function: Function, callers: list[Function]) -> None:
        chain = [*callers, function]
        for declared, location in function.calls:
            callee = declared.definition or declared
            if callee.body is None and (complete or "static" in callee.linkage):
                message = f"'{callee.name}' is declared but never defined"
                unit.diagnostics.append(Diagnostic("error", location, message))
            elif callee in chain:
                cycle = " -> ".join(f.name for f in (*chain[chain.index(callee) :], callee))
                message = f"OpenCL C does not allow recursion: {cycle}"
                unit.diagnostics.append(Diagnostic("error", location, message))
            elif len(chain) > extent.MAX_CALL_DEPTH:
                raise _calls_too_deep(location)
            elif callee not in finished:
                visit(callee, chain)
        finished.add(function)

    for function in unit.functions:
        if function not in finished:
            visit(function, [])


def _parameter(cx: Context, node: Node) -> Parameter:
    if isinstance(node, c_ast.EllipsisParam):
        cx.fail("OpenCL C has no functions with a variable number of arguments", node)
    if isinstance(node.type, c_ast.ArrayDecl):
        # The length of an array parameter means nothing, and may be another parameter.
        element = declarators.resolve_declarator(cx, node.type.type)
        words = node.type.dim_quals
        qualifiers = Qualifiers(const="const" in words, restrict="restrict" in words)
        if not isinstance(element.type, Opaque):
            return Parameter(node.name, declarators.pointer_to(cx, element), qualifiers, node)
    type, qualifiers = declarators.resolve(cx, node)
    if isinstance(type, ImageOf) or (isinstance(type, PipeOf) and type.noun == "pipe"):
        type = replace(type, access=type.access or "read_only")
    if isinstance(type, Opaque):
        # Much code that other compilers take says `global image2d_t` or `constant sampler_t`.
        qualifiers = replace(qualifiers, space=None)
    if isinstance(type, Array):
        pointer = declarators.pointer_to(cx, Qualified(type.element, qualifiers))
        return Parameter(node.name, pointer, Qualifiers(), node)
    if qualifiers.space not in (None, Space.PRIVATE):
        cx.fail(f"a parameter passed by value cannot be {qualifiers.space.value}", node)
    return Parameter(node.name, type, replace(qualifiers, space=Space.PRIVATE), node)


def _walk(cx: Context, function: Function, arguments: Sequence[Operand]) -> Operand:
    caller, location = (cx.frame, cx.in_library), cx.location
    cx.frame, cx.in_library = Frame(function, Labels(function.body)), function.in_library
    with cx.block_scope(function.scope):
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            name, type, qualifiers, node = parameter
            if name is not None:
                with cx.recovering():
                    declarations.bind(cx, Variable(name, type, qualifiers, node), argument)
        statements.lower_items(cx, function.body.block_items or ())
    cx.frame, cx.in_library = caller
    cx.locate(location)
    values = cx.paths.arrive(function)
    return Operand(function.result, values) if values else zero(function.result)
