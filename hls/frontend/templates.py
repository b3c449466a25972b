"""Lowers a library function once for each pattern of constant arguments, and copies the result.

A math function is hundreds of small calls, most of them on constants. Copying its operations is
many times faster than walking its source again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from clweave.hls.frontend.c_types import Operand, PointerTo
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Function
from clweave.hls.ir.nodes import Const, Op, Value, Var
from clweave.hls.ir.operations import PURE

Walk = Callable[[Context, Function, Sequence[Operand]], Operand]


@dataclass(frozen=True)
class _Template:
    inputs: list[Value]
    operations: list[Op]
    result: Operand


def inline(cx: Context, function: Function, arguments: Sequence[Operand], walk: Walk) -> Operand:
    """`walk` lowers a function's source. One that loops or has effects is walked each time."""
    if any(isinstance(type, PointerTo) for type in function.signature):
        return walk(cx, function, arguments)
    values = [value for argument in arguments for value in argument.values]
    key = function, *(value if isinstance(value, Const) else None for value in values)
    if key not in cx.templates:
        cx.templates[key] = _record(cx, function, arguments, walk)
    template = cx.templates[key]
    return _copy(cx, template, values) if template else walk(cx, function, arguments)


def _record(
    cx: Context, function: Function, arguments: Sequence[Operand], walk: Walk
) -> _Template | None:
    formals = [
        Operand(each.type, tuple(v if isinstance(v, Const) else Var(v.type) for v in each.values))
        for each in arguments
    ]
    with cx.paths.aside() as operations:
        result = walk(cx, function, formals)
    needed, kept = set(result.values), []
    for op in reversed(operations):
        if op.opcode not in PURE and op.opcode != "load":
            return None
        if not needed.isdisjoint(op.results):
            needed.update(op.args)
            kept.append(op)
    return _Template([value for each in formals for value in each.values], kept[::-1], result)


def _copy(cx: Context, template: _Template, values: list[Value]) -> Operand:
    builder, copies = cx.builder, dict(zip(template.inputs, values, strict=True))
    for op in template.operations:
        args = [copies.get(arg, arg) if isinstance(arg, Var) else arg for arg in op.args]
        if op.opcode == "load":
            predicate = builder.emit("and", cx.paths.predicate, args[0])
            loaded = builder.load(predicate, args[1], [each.type for each in op.results], op.attr)
            copies.update(zip(op.results, loaded, strict=True))
        else:
            copies[op.result] = builder.emit(op.opcode, *args, type=op.result.type, attr=op.attr)
    result = template.result
    return Operand(result.type, tuple(copies.get(value, value) for value in result.values))
