"""Lowers `for`, `while` and `do` to loops that test at the bottom.

A `for` or `while` loop is rotated: its condition is tested once before it and again at the
bottom. That takes the condition's hardware twice, so a costly one is tested once, at the top of
the body, and switches the rest of the last pass off.
"""

from __future__ import annotations

from pycparser import c_ast

from clweave.hls.frontend import expressions, loop_hints, statements
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Node
from clweave.hls.ir.nodes import TRUE, Const, LoopHints, Op

_DIVISIONS = frozenset(("sdiv", "udiv", "srem", "urem"))
_EFFECTS = frozenset(("loop", "store", "atomic", "barrier", "fence", "printf", "push", "pop"))
_FLOAT_ARITHMETIC = frozenset(("fadd", "fsub", "fmul", "fdiv", "fsqrt", "fma"))


def lower_loop(cx: Context, node: Node) -> None:
    attributes, outer = [], cx.in_pipeline
    if isinstance(node, c_ast.AttributedStatement):
        attributes, node = node.attributes, node.stmt
    hints = loop_hints.read(cx, attributes)
    cx.in_pipeline |= any(attribute.name == "xcl_pipeline_loop" for attribute in attributes)
    with cx.block_scope():
        if isinstance(node, c_ast.For) and node.init is not None:
            declares = isinstance(node.init, c_ast.DeclList)
            statements.lower_items(cx, node.init.decls if declares else [node.init])
        if _runs_once(node):
            _lower_body(cx, node)
        else:
            _lower_iterations(cx, node, hints)
        cx.locate(node.coord)
        cx.paths.arrive((node, "break"))
    cx.in_pipeline = outer


def _lower_iterations(cx: Context, node: Node, hints: LoopHints) -> None:
    tests_first = not isinstance(node, c_ast.DoWhile)
    rotated = tests_first and _is_cheap(cx, node)
    if rotated:
        _leave_unless_condition(cx, node)
    cx.locate(node.coord)
    with cx.paths.loop(node, hints):
        if tests_first and not rotated:
            _leave_unless_condition(cx, node)
        _lower_body(cx, node)
        if isinstance(node, c_ast.For) and node.next is not None:
            statements.lower_items(cx, [node.next])
        if rotated or not tests_first:
            _leave_unless_condition(cx, node)


def _lower_body(cx: Context, node: Node) -> None:
    assert cx.frame is not None
    cx.frame.breaks.append((node, "break"))
    cx.frame.continues.append((node, "continue"))
    statements.lower_block(cx, node.stmt)
    cx.frame.breaks.pop()
    cx.locate(node.coord)
    cx.paths.arrive(cx.frame.continues.pop())


def _leave_unless_condition(cx: Context, node: Node) -> None:
    holds = TRUE if node.cond is None else statements.test(cx, node.cond)
    cx.paths.jump_unless(holds, (node, "break"))


def _runs_once(node: Node) -> bool:
    """Whether this is the `do { ... } while (0)` of macros."""
    if not isinstance(node, c_ast.DoWhile):
        return False
    return isinstance(node.cond, c_ast.Constant) and node.cond.value == "0"


def _is_cheap(cx: Context, node: Node) -> bool:
    """Work that is the same in every iteration does not count: passes do it once."""
    if node.cond is None or not cx.reachable:
        return node.cond is None
    with cx.paths.rehearsal(node) as (varying, operations):
        expressions.condition(cx, node.cond)
    for op in operations:
        if op.opcode in _EFFECTS or (op.opcode == "load" and op.attr.volatile):
            return False
        if op.opcode == "load" or any(arg in varying for arg in op.args):
            if _is_costly(op):
                return False
            varying.update(op.results)
    return True


def _is_costly(op: Op) -> bool:
    divides = op.opcode in _DIVISIONS and not isinstance(op.args[1], Const)
    return divides or op.opcode in _FLOAT_ARITHMETIC
