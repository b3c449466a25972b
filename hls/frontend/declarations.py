"""Declares variables and typedefs, and decides where each variable lives."""

from __future__ import annotations

from dataclasses import replace

from pycparser import c_ast

from clweave.hls.diagnostics import LimitError
from clweave.hls.frontend import (
    array_hints,
    declarators,
    expressions,
    extent,
    functions,
    images,
    initializers,
    memory,
    pipes,
    places,
)
from clweave.hls.frontend.c_types import (
    MAX_VALUE_BYTES,
    SAMPLER,
    Array,
    CType,
    ImageOf,
    Opaque,
    Operand,
    PipeOf,
    Qualifiers,
    Record,
    leaf_names,
    shape_of,
    zero,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Node, Variable
from clweave.hls.ir.nodes import ArrayHints, Const, Storage, Value
from clweave.hls.ir.types import Space


def declare(cx: Context, node: Node) -> None:
    """Any declaration, in a block or at program scope."""
    cx.locate(node.coord)
    with cx.declaring(getattr(node, "name", None)):
        if isinstance(node, c_ast.StaticAssert):
            if not expressions.integer_constant(cx, node.cond, "a static assertion"):
                cx.fail(" ".join(["static assertion failed", *getattr(node.message, "value", ())]))
        elif isinstance(node, c_ast.Typedef):
            _declare_typedef(cx, node)
        elif isinstance(node.type, c_ast.FuncDecl):
            functions.declare(cx, node)
        elif node.name is None:
            declarators.resolve(cx, node)
        else:
            _declare_variable(cx, node)


def bind(cx: Context, variable: Variable, operand: Operand) -> None:
    """Declare a parameter with its value."""
    if isinstance(variable.type, Opaque):
        cx.define(variable.name, operand, variable.node)
        return
    cx.define(variable.name, variable, variable.node)
    _allocate(cx, variable)
    places.store(cx, places.of_variable(cx, variable), operand)


def declare_literal(cx: Context, node: Node) -> places.Place:
    """A compound literal is a variable without a name, which lasts to the end of its block."""
    type, qualifiers = declarators.resolve(cx, node.type)
    if isinstance(type, Opaque):
        cx.fail(f"there can be no literal of a '{type}'")
    if not isinstance(type, Array):
        declarators.require_complete(cx, type, "this literal")
    contents = initializers.evaluate(cx, type, node.init)
    qualifiers = replace(qualifiers, space=Space.PRIVATE, const=qualifiers.const or not cx.frame)
    variable = Variable("literal", contents.type, qualifiers, node)
    cx.scope.names[f"literal {id(node)}"] = variable
    _allocate(cx, variable)
    _initialise(cx, variable, contents)
    return places.of_variable(cx, variable)


def materialise(cx: Context, variable: Variable) -> places.Place:
    """A private copy of a constant that holds addresses."""
    with cx.block_scope(variable.deferred):
        contents = initializers.evaluate(cx, variable.type, variable.node.init)
    storage = cx.private_copies.setdefault(variable, _storage(cx, variable, Space.PRIVATE))
    place = places.of_storage(cx, storage, variable.type, variable.qualifiers)
    contents.store(cx, place)
    return place


def _declare_typedef(cx: Context, node: Node) -> None:
    definition = declarators.resolve(cx, node)
    if isinstance(definition.type, Record) and not definition.type.name:
        definition.type.name = node.name
    if cx.scope.names.get(node.name) != definition:
        cx.define(node.name, definition)


def _declare_variable(cx: Context, node: Node) -> None:
    type, qualifiers = declarators.resolve(cx, node)
    if node.funcspec:
        cx.fail(f"'{node.funcspec[0]}' applies only to functions")
    if isinstance(type, PipeOf):
        pipes.declare(cx, node, type)
        return
    if type is SAMPLER:
        images.declare_sampler(cx, node)
        return
    if isinstance(type, ImageOf):
        cx.fail("an image can only be a parameter; the host creates it")
    if node.init is None and "extern" in node.storage:
        _declare_external(cx, node, type, qualifiers)
        return
    if node.init is None or not isinstance(type, Array):
        declarators.require_complete(cx, type, f"'{node.name}'")
    space = _space_of(cx, node, qualifiers)
    variable = Variable(node.name, type, replace(qualifiers, space=space), node)
    if space is not Space.CONSTANT and not _is_static(cx, node):
        variable.attributes = declarators.attributes_of(node)
    if space is Space.CONSTANT or _is_static(cx, node):
        _declare_constant(cx, variable)
    elif space is Space.LOCAL:
        if node.init is not None:
            cx.fail("a local variable cannot have an initialiser; assign to it and use a barrier")
        variable.storage = _storage(cx, variable, Space.LOCAL)
        if not cx.in_library:
            cx.local_arrays.append(variable.storage)
        cx.define(node.name, variable)
    else:
        _declare_private(cx, variable)


def _is_static(cx: Context, node: Node) -> bool:
    return cx.frame is None or "static" in node.storage


def _space_of(cx: Context, node: Node, qualifiers: Qualifiers) -> Space:
    """A `static const` is kept as a constant is, but pointers to it are ordinary ones."""
    space, lasting = qualifiers.space, _is_static(cx, node)
    if space is Space.CONSTANT:
        return space
    if lasting and qualifiers.const and space in (None, Space.GLOBAL) and cx.has_opencl_2:
        return Space.GLOBAL
    if lasting and qualifiers.const and space is None:
        return Space.PRIVATE
    if lasting and space in (None, Space.GLOBAL) and cx.has_opencl_2:
        cx.fail("variables that last between launches are not supported; pass a global buffer")
    if lasting:
        what = "a variable at program scope" if cx.frame is None else "a static variable"
        cx.fail(f"{what} must be declared 'constant'")
    assert cx.frame is not None
    if space is Space.LOCAL and not (cx.frame.function.is_kernel or cx.in_library):
        cx.fail("a local variable can only be declared in a kernel; pass a pointer to it")
    if space in (Space.GLOBAL, Space.GENERIC):
        cx.fail(f"a function's variable cannot be in the {space.value} address space")
    return space or Space.PRIVATE


def _declare_external(cx: Context, node: Node, type: CType, qualifiers: Qualifiers) -> None:
    if qualifiers.space is not Space.CONSTANT:
        cx.fail("an extern variable must be declared 'constant'")
    if not isinstance(cx.scope.find(node.name), Variable):
        cx.define(node.name, Variable(node.name, type, qualifiers, node, external=True))


def _declare_constant(cx: Context, variable: Variable) -> None:
    node = variable.node
    if node.init is None:
        cx.fail(f"the constant '{node.name}' needs an initialiser")
    with cx.paths.unreachable():
        contents = initializers.evaluate(cx, variable.type, node.init)
    values = (value for _, operand in contents.parts for value in operand.values)
    if not all(isinstance(value, Const) or memory.place_in_table(value) for value in values):
        cx.fail(f"the initialiser of '{node.name}' must be constant", node.init)
    earlier = cx.scope.names.get(node.name)
    if isinstance(earlier, Variable) and earlier.external:
        variable = earlier
    else:
        cx.define(node.name, variable)
    variable.type, variable.node, variable.external = contents.type, node, False
    if contents.is_constant:
        variable.storage = _table(cx, variable, contents)
        if variable.qualifiers.space is Space.GLOBAL and not cx.in_library:
            cx.unit.global_tables.append(variable.storage)
    else:
        variable.deferred = cx.scope.snapshot()


def _declare_private(cx: Context, variable: Variable) -> None:
    """A variable is in scope in its own initialiser."""
    cx.define(variable.name, variable)
    _allocate(cx, variable, initialised=variable.node.init is not None)
    if variable.node.init is not None:
        contents = initializers.evaluate(cx, variable.type, variable.node.init)
        if not variable.type.complete:
            variable.type = contents.type
            _allocate(cx, variable)
        _initialise(cx, variable, contents)


def _initialise(cx: Context, variable: Variable, contents: initializers.Contents) -> None:
    """A `const` array of constants becomes a table."""
    const = variable.qualifiers.const and not variable.qualifiers.volatile
    place = places.of_variable(cx, variable)
    if isinstance(place, places.InRegisters):
        operand = contents.as_operand(cx)
        places.store(cx, place, operand)
        variable.constant = operand if const and operand.is_constant else None
    elif const and contents.is_constant:
        variable.storage = _table(cx, variable, contents)
    else:
        contents.store(cx, place)


def _allocate(cx: Context, variable: Variable, initialised: bool = True) -> None:
    addressed = isinstance(variable.type, Array) or variable.node in cx.unit.addressed
    if addressed or variable.type.size > MAX_VALUE_BYTES or array_hints.needs_memory(cx, variable):
        variable.storage = _storage(cx, variable, Space.PRIVATE)
        cx.paths.stored.append(variable.storage)
    elif initialised or cx.in_library or cx.checking:
        name = "" if cx.in_library else variable.name
        cx.paths.declare(variable.node, name, zero(variable.type).values)
    else:
        cx.paths.declare(variable.node, variable.name, _undefined(cx, variable))


def _undefined(cx: Context, variable: Variable) -> tuple[Value, ...]:
    return tuple(
        cx.builder.source("undefined", leaf.type, next(cx.undefined), variable.name + part)
        for leaf, part in zip(variable.type.leaves, leaf_names(variable.type), strict=True)
    )


def _table(cx: Context, variable: Variable, contents: initializers.Contents) -> Storage:
    cx.unit.table_bytes += contents.type.size
    if cx.unit.table_bytes > extent.MAX_TABLE_BYTES:
        raise LimitError.at(
            variable.node.coord,
            f"with '{variable.name}', the program's constants take more than "
            f"{extent.MAX_TABLE_BYTES >> 20} MiB; pass large tables in a buffer",
        )
    return _storage(cx, variable, Space.CONSTANT, contents.as_bytes())


def _storage(
    cx: Context, variable: Variable, space: Space, contents: bytes | None = None
) -> Storage:
    align = max(variable.type.align, variable.qualifiers.align or 1)
    hints = ArrayHints() if contents else array_hints.read(cx, variable)
    size, shape = variable.type.size, shape_of(variable.type)
    return Storage(variable.name, space, size, align, contents, cx.builder.location, hints, shape)
