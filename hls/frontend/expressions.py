"""Types and lowers expressions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pycparser import c_ast

from clweave.hls.frontend import (
    calls,
    conversions,
    declarations,
    declarators,
    initializers,
    literals,
    members,
    operators,
    places,
    statements,
)
from clweave.hls.frontend.c_types import (
    CHAR,
    INT,
    NOTHING,
    ULONG,
    Arithmetic,
    Array,
    CType,
    Operand,
    PointerTo,
    Qualifiers,
    Vector,
    Void,
    number,
    vector,
)
from clweave.hls.frontend.context import Context, suggestion
from clweave.hls.frontend.parser import VectorLiteral
from clweave.hls.frontend.places import Place, Swizzle
from clweave.hls.frontend.symbols import Node, Variable
from clweave.hls.frontend.unsupported import explain_unsupported
from clweave.hls.ir.nodes import Storage, Value
from clweave.hls.ir.types import Space


def evaluate(cx: Context, node: Node) -> Place | Operand:
    """An l-value gives its place, which is not yet read."""
    outer = cx.locate(node.coord)
    result = _RULES[type(node)](cx, node)
    cx.locate(outer)
    return result


def value_of(cx: Context, node: Node) -> Operand:
    outer = cx.locate(node.coord)
    result = places.load(cx, _RULES[type(node)](cx, node))
    cx.locate(outer)
    return result


def converted(cx: Context, node: Node, type: CType, purpose: str = "") -> Operand:
    operand = value_of(cx, node)
    outer = cx.locate(node.coord)
    result = conversions.implicit(cx, operand, type, purpose)
    cx.locate(outer)
    return result


def condition(cx: Context, node: Node) -> Value:
    operand = value_of(cx, node)
    outer = cx.locate(node.coord)
    result = conversions.truth(cx, operand)
    cx.locate(outer)
    return result


def type_of(cx: Context, node: Node) -> CType:
    with cx.paths.unreachable():
        return evaluate(cx, node).type


def integer_constant(cx: Context, node: Node, what: str) -> int:
    with cx.paths.unreachable():
        result = value_of(cx, node).integer
    if result is None:
        cx.fail(f"{what} must be an integer constant", node)
    return result


def _name(cx: Context, node: Node) -> Place | Operand:
    symbol = cx.find(node.name)
    if isinstance(symbol, Variable):
        return (declarations.materialise if symbol.deferred else places.of_variable)(cx, symbol)
    if isinstance(symbol, Operand):
        return symbol
    if symbol is None and node.name == "__func__" and cx.frame:
        return _string(cx, cx.frame.function.name.encode() + b"\0")
    if symbol is not None:
        cx.fail(
            f"'{node.name}' is a function and can only be called: OpenCL C has no function pointers"
        )
    known = (name for scope in cx.scope.chain() for name in scope.names)
    undeclared = f"'{node.name}' is not declared{suggestion(node.name, known)}"
    cx.fail(explain_unsupported(node.name) or undeclared)


def _literal(cx: Context, node: Node) -> Place | Operand:
    if node.type == "number":
        return literals.read_number(cx, node.value)
    if node.type == "character":
        return literals.read_character(cx, node.value)
    return _string(cx, literals.read_string(cx, node.value))


def _string(cx: Context, text: bytes) -> Place:
    storage = Storage("string", Space.CONSTANT, len(text), 1, text, cx.builder.location)
    return places.of_storage(cx, storage, Array(CHAR, len(text)), Qualifiers(space=Space.CONSTANT))


def _unary(cx: Context, node: Node) -> Place | Operand:
    if node.op in ("sizeof", "alignof", "vec_step"):
        return _measure(cx, node)
    if node.op == "&":
        place = evaluate(cx, node.expr)
        if isinstance(place, Swizzle):
            cx.fail("cannot take the address of a vector's element")
        if isinstance(place, Operand):
            cx.fail("cannot take the address of a value that is not stored anywhere")
        return places.address(cx, place, place.type)
    if node.op.endswith(("++", "--")):
        place = places.writable(cx, evaluate(cx, node.expr))
        old = places.load(cx, place)
        new = _assign(cx, place, operators.binary(cx, node.op[-1], old, number(INT, 1)))
        return old if node.op.startswith("p") else new
    operand = value_of(cx, node.expr)
    if node.op != "*":
        return operators.unary(cx, node.op, operand)
    if not isinstance(operand.type, PointerTo):
        swapped = cx.location.text[: cx.location.column].endswith("=*")
        hint = "; did you mean '*='?" if swapped else ""
        cx.fail(f"unary '*' needs a pointer, not '{operand.type}'{hint}")
    return places.behind(operand)


def _measure(cx: Context, node: Node) -> Operand:
    if isinstance(node.expr, c_ast.Typename):
        type, qualifiers = declarators.resolve(cx, node.expr)
    else:
        type, qualifiers = type_of(cx, node.expr), Qualifiers()
    declarators.require_complete(cx, type, f"the operand of {node.op}")
    if node.op != "vec_step":
        return number(ULONG, type.size if node.op == "sizeof" else qualifiers.align or type.align)
    if not isinstance(type, Arithmetic):
        cx.fail(f"vec_step needs a scalar or a vector, not '{type}'")
    return number(INT, type.size // type.element.size)


def _binary(cx: Context, node: Node) -> Operand:
    left = value_of(cx, node.left)
    if node.op not in ("&&", "||"):
        return operators.binary(cx, node.op, left, value_of(cx, node.right))
    if isinstance(left.type, Vector) or node in cx.unit.vector_logic:
        return operators.vector_logic(cx, node.op, left, value_of(cx, node.right))
    first = conversions.truth(cx, left)
    holds, fails = cx.paths.split([first])
    cx.paths.current, decided = (holds, fails) if node.op == "&&" else (fails, holds)
    right = value_of(cx, node.right)
    cx.paths.current = cx.paths.merge([cx.paths.current, decided])
    if isinstance(right.type, Vector):
        cx.unit.vector_logic.add(node)
        return operators.vector_logic(cx, node.op, left, right)
    both = cx.builder.emit("and" if node.op == "&&" else "or", first, conversions.truth(cx, right))
    return conversions.from_conditions(cx, [both], INT)


def _assignment(cx: Context, node: Node) -> Operand:
    """The old value is read last, next to the store and after any effects of the right side."""
    place = places.writable(cx, evaluate(cx, node.lvalue))
    operand = value_of(cx, node.rvalue)
    if node.op != "=":
        outer = cx.locate(node.lvalue.coord)
        old = places.load(cx, place)
        cx.locate(outer)
        operand = operators.binary(cx, node.op[:-1], old, operand)
    return _assign(cx, place, operand)


def _assign(cx: Context, place: Place, operand: Operand) -> Operand:
    operand = conversions.implicit(cx, operand, place.type)
    places.store(cx, place, operand)
    return operand


def _conditional(cx: Context, node: Node) -> Operand:
    test = value_of(cx, node.cond)
    if isinstance(test.type, Vector):
        return _blend(cx, test, value_of(cx, node.iftrue), value_of(cx, node.iffalse))
    holds = conversions.truth(cx, test)
    cx.paths.current, otherwise = cx.paths.split([holds])
    first = value_of(cx, node.iftrue)
    taken, cx.paths.current = cx.paths.current, otherwise
    second = value_of(cx, node.iffalse)
    cx.paths.current = cx.paths.merge([taken, cx.paths.current])
    if isinstance(first.type, Void) or isinstance(second.type, Void):
        return NOTHING
    type: CType
    if isinstance(first.type, PointerTo) or isinstance(second.type, PointerTo):
        type = operators.common_pointer(cx, "?:", first, second)
        const = any(
            isinstance(t := x.type, PointerTo) and t.qualifiers.const for x in (first, second)
        )
        type = replace(type, qualifiers=replace(type.qualifiers, const=const))
    elif first.type == second.type and not isinstance(first.type, Arithmetic):
        type = first.type
    else:
        type = operators.balanced_type(cx, "?:", first, second)
    pairs = zip(*(conversions.implicit(cx, x, type).values for x in (first, second)), strict=True)
    return Operand(type, tuple(cx.builder.emit("select", holds, a, b) for a, b in pairs))


def _blend(cx: Context, test: Operand, first: Operand, second: Operand) -> Operand:
    """`?:` with a vector condition chooses each element by the condition's top bit."""
    assert isinstance(test.type, Vector)
    type = operators.balanced_type(cx, "?:", first, second)
    if first.type is second.type and isinstance(first.type, Arithmetic):
        type = first.type
    fits = type.length in (1, test.type.length) and type.element.size == test.type.element.size
    if test.type.floating or not fits:
        cx.fail(f"a condition of type '{test.type}' cannot choose between values of type '{type}'")
    type = vector(type.element, test.type.length)
    chosen, other = (conversions.implicit(cx, x, type).values for x in (first, second))
    tests = [conversions.top_bit(cx.builder, value) for value in test.values]
    triples = zip(tests, chosen, other, strict=True)
    return Operand(type, tuple(cx.builder.emit("select", *triple) for triple in triples))


def _cast(cx: Context, node: Node) -> Operand:
    type = declarators.resolve(cx, node.to_type).type
    return conversions.cast(cx, value_of(cx, node.expr), type)


def _vector_literal(cx: Context, node: Node) -> Operand:
    type = declarators.resolve(cx, node.to_type).type
    assert isinstance(type, Arithmetic)
    operands = [value_of(cx, each) for each in node.expr]
    if len(operands) == 1:
        return conversions.cast(cx, operands[0], type)
    return initializers.compose_vector(cx, type, operands)


def _sequence(cx: Context, node: Node) -> Operand:
    for each in node.exprs[:-1]:
        evaluate(cx, each)
    return value_of(cx, node.exprs[-1])


def _statement_expression(cx: Context, node: Node) -> Operand:
    """GNU C's `({ ...; value; })`."""
    if cx.frame is None:
        cx.fail("a statement cannot stand outside a function")
    items = node.block_items or []
    has_value = bool(items) and type(items[-1]) in _RULES.keys() - {c_ast.Compound}
    with cx.block_scope():
        statements.lower_items(cx, items[: len(items) - has_value])
        return value_of(cx, items[-1]) if has_value else NOTHING


_RULES: dict[type, Callable[[Context, Node], Place | Operand]] = {
    c_ast.ID: _name,
    c_ast.Constant: _literal,
    c_ast.UnaryOp: _unary,
    c_ast.BinaryOp: _binary,
    c_ast.Assignment: _assignment,
    c_ast.TernaryOp: _conditional,
    c_ast.Cast: _cast,
    VectorLiteral: _vector_literal,
    c_ast.ExprList: _sequence,
    c_ast.Compound: _statement_expression,
    # These modules import this one, and may not be loaded yet.
    c_ast.ArrayRef: lambda cx, node: members.subscript(cx, node),
    c_ast.StructRef: lambda cx, node: members.select(cx, node),
    c_ast.CompoundLiteral: lambda cx, node: declarations.declare_literal(cx, node),
    c_ast.FuncCall: lambda cx, node: calls.lower_call(cx, node),
}
