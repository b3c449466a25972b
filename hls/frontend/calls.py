"""Finds the function that a call means: the user's, or a built-in."""

from __future__ import annotations

from functools import partial

from pycparser import c_ast

from clweave.hls.diagnostics import CompileError, LimitError
from clweave.hls.frontend import expressions, functions
from clweave.hls.frontend.builtins import catalog
from clweave.hls.frontend.builtins.overloads import Overload, call_best, fits_without_loss
from clweave.hls.frontend.c_types import Operand
from clweave.hls.frontend.context import Context, suggestion
from clweave.hls.frontend.symbols import Function, Node
from clweave.hls.frontend.unsupported import explain_unsupported


def lower_call(cx: Context, node: Node) -> Operand:
    """A user's function hides a built-in of the same name, unless only the built-in fits."""
    if not isinstance(node.name, c_ast.ID):
        cx.fail("only a function can be called, by its name: OpenCL C has no function pointers")
    name, nodes = node.name.name, getattr(node.args, "exprs", [])
    own = None if cx.in_library else cx.find(name)
    if own is not None and not isinstance(own, list):
        cx.fail(f"'{name}' is not a function here")
    builtin = catalog.find(cx, name)
    if not own and builtin is None:
        cx.fail(_explain_unknown(cx, name))
    if own and len(own) == 1 and builtin is None:
        return _call_only(cx, own[0], nodes)
    arguments = [expressions.value_of(cx, each) for each in nodes]
    if builtin and not own:
        return builtin(cx, arguments)
    overloads = [_overload(function) for function in own or ()]
    if builtin and not any(fits_without_loss(overload, arguments) for overload in overloads):
        try:
            return builtin(cx, arguments)
        except LimitError:
            raise
        except CompileError:
            pass
    return call_best(name, overloads, cx, arguments)


def _overload(function: Function) -> Overload:
    return Overload(function.signature, partial(functions.call, function=function))


def _call_only(cx: Context, function: Function, nodes: list[Node]) -> Operand:
    wanted = len(function.parameters)
    if len(nodes) != wanted:
        cx.fail(f"'{function.name}' takes {wanted} argument{'s' * (wanted != 1)}, not {len(nodes)}")
    arguments = [
        expressions.converted(cx, node, type, f" for argument {position} of '{function.name}'")
        for position, (node, type) in enumerate(zip(nodes, function.signature, strict=True), 1)
    ]
    return functions.call(cx, arguments, function)


def _explain_unknown(cx: Context, name: str) -> str:
    if reason := explain_unsupported(name):
        return reason
    if catalog.needs_opencl_2(name):
        return f"'{name}' needs OpenCL C 2.0; build with -cl-std=CL2.0"
    known = [*(function.name for function in cx.unit.functions), *catalog.names()]
    return f"the function '{name}' is not defined{suggestion(name, known)}"
