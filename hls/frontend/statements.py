"""Lowers blocks, branches and jumps."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pycparser import c_ast

from clweave.hls.frontend import conversions, declarations, expressions, loops
from clweave.hls.frontend.c_types import BOOL, INT, Scalar, Void, is_integer, number
from clweave.hls.frontend.context import Context, Frame
from clweave.hls.frontend.labels import flatten, statements_in
from clweave.hls.frontend.symbols import Node
from clweave.hls.ir.nodes import Value


def lower_block(cx: Context, node: Node) -> None:
    """A statement that has a scope of its own, with or without braces."""
    items = (node.block_items or ()) if isinstance(node, c_ast.Compound) else [node]
    with cx.block_scope():
        lower_items(cx, items)


def lower_items(cx: Context, items: Sequence[Node]) -> None:
    _lower_flat(cx, flatten(items))


def test(cx: Context, node: Node) -> Value:
    """A statement's condition. An error in it does not stop the rest from being checked."""
    with cx.recovering():
        return expressions.condition(cx, node)
    return cx.unknown(BOOL).value


def _lower_flat(cx: Context, items: Sequence[Node]) -> None:
    position = 0
    while position < len(items):
        item = items[position]
        with cx.recovering():
            cx.locate(item.coord)
            _RULES.get(type(item), expressions.evaluate)(cx, item)
        end = _frame(cx).labels.loop_end(items, position)
        if end > position:
            _goto_loop(cx, item, items[position + 1 : end])
        position = max(end, position + 1)


def _frame(cx: Context) -> Frame:
    assert cx.frame is not None
    return cx.frame


def _if(cx: Context, node: Node) -> None:
    cx.paths.current, otherwise = cx.paths.split([test(cx, node.cond)])
    lower_block(cx, node.iftrue)
    taken, cx.paths.current = cx.paths.current, otherwise
    if node.iffalse is not None:
        lower_block(cx, node.iffalse)
    cx.locate(node.coord)
    cx.paths.current = cx.paths.merge([taken, cx.paths.current])


def _switch(cx: Context, node: Node) -> None:
    frame = _frame(cx)
    with cx.recovering():
        _dispatch(cx, node)
    frame.breaks.append(node)
    frame.switches += 1
    lower_block(cx, node.stmt)
    frame.switches -= 1
    cx.locate(node.coord)
    cx.paths.arrive(frame.breaks.pop())


def _dispatch(cx: Context, switch: Node) -> None:
    """Jump to the label that matches, or else past the switch."""
    selector = expressions.value_of(cx, switch.cond)
    if not is_integer(selector.type):
        cx.fail(f"a switch needs an integer, not '{selector.type}'", switch.cond)
    assert isinstance(selector.type, Scalar)
    type = conversions.common_type(selector.type, INT)
    selector = conversions.implicit(cx, selector, type)
    cases: dict[Value, Node] = {}
    default = switch
    for label in statements_in(switch.stmt, opaque=(c_ast.Switch,)):
        if isinstance(label, c_ast.Case):
            written = expressions.integer_constant(cx, label.expr, "a case's value")
            if cases.setdefault(number(type, written).value, label) is not label:
                cx.fail(f"this switch already has a case for {written}", label)
        elif isinstance(label, c_ast.Default):
            if default is not switch:
                cx.fail("this switch already has a default", label)
            default = label
    arms = cx.paths.split([cx.builder.emit("eq", selector.value, value) for value in cases])
    for target, path in zip([*cases.values(), default], arms, strict=True):
        cx.paths.park(target, path)


def _case(cx: Context, node: Node) -> None:
    if not _frame(cx).switches:
        cx.fail("this label is not inside a switch")
    cx.paths.arrive(node)


def _label(cx: Context, node: Node) -> None:
    if _frame(cx).labels.by_name.get(node.name, node) is not node:
        cx.fail(f"there is already a label '{node.name}' in this function")
    cx.paths.arrive(node)


def _goto(cx: Context, node: Node) -> None:
    frame = _frame(cx)
    label = frame.labels.by_name.get(node.name)
    if label is None:
        cx.fail(f"there is no label '{node.name}' in this function")
    if node not in frame.labels.backward:
        cx.paths.jump(label)
    elif node.name in frame.open_labels:
        cx.paths.jump((label, "again"))
    else:
        cx.fail(f"a goto back into a block that has ended is not supported; move '{node.name}' out")


def _goto_loop(cx: Context, label: Node, items: Sequence[Node]) -> None:
    open_labels = _frame(cx).open_labels
    open_labels.append(label.name)
    with cx.paths.loop(label):
        _lower_flat(cx, items)
        cx.paths.jump((label, "after"))
        cx.paths.arrive((label, "again"))
    open_labels.pop()
    cx.locate(label.coord)
    cx.paths.arrive((label, "after"))


def _break(cx: Context, node: Node) -> None:
    if not _frame(cx).breaks:
        cx.fail("'break' is not inside a loop or switch")
    cx.paths.jump(_frame(cx).breaks[-1])


def _continue(cx: Context, node: Node) -> None:
    if not _frame(cx).continues:
        cx.fail("'continue' is not inside a loop")
    cx.paths.jump(_frame(cx).continues[-1])


def _return(cx: Context, node: Node) -> None:
    function = _frame(cx).function
    if isinstance(function.result, Void):
        if node.expr is not None and not isinstance(expressions.value_of(cx, node.expr).type, Void):
            cx.fail(f"'{function.name}' returns void, so it cannot return a value")
        cx.paths.jump(function)
    elif node.expr is None:
        cx.fail(f"'{function.name}' must return a value of type '{function.result}'")
    else:
        result = expressions.converted(cx, node.expr, function.result, " for the result")
        cx.paths.jump(function, result.values)


def _declaration(cx: Context, node: Node) -> None:
    declarations.declare(cx, node)


def _loop(cx: Context, node: Node) -> None:
    loops.lower_loop(cx, node)


_RULES: dict[type, Callable[[Context, Node], object]] = {
    c_ast.Compound: lower_block,
    c_ast.EmptyStatement: lambda cx, node: None,
    **dict.fromkeys((c_ast.Decl, c_ast.Typedef, c_ast.StaticAssert), _declaration),
    **dict.fromkeys((c_ast.For, c_ast.While, c_ast.DoWhile, c_ast.AttributedStatement), _loop),
    c_ast.If: _if,
    c_ast.Switch: _switch,
    c_ast.Case: _case,
    c_ast.Default: _case,
    c_ast.Label: _label,
    c_ast.Goto: _goto,
    c_ast.Break: _break,
    c_ast.Continue: _continue,
    c_ast.Return: _return,
}
