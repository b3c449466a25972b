"""Reads the pragmas and attributes before a loop."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pycparser import c_ast

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.frontend import declarators, expressions
from clweave.hls.frontend.c_types import Array, PointerTo
from clweave.hls.frontend.context import Context, Promise
from clweave.hls.frontend.symbols import Attribute, Node, Variable
from clweave.hls.frontend.vendors import UNROLL
from clweave.hls.ir.nodes import Buffer, Const, Kernel, Loop, LoopHints, Value, producer, walk
from clweave.hls.ir.types import Pointer
from clweave.hls.options import MAX_INTERVAL


def read(cx: Context, attributes: Sequence[Attribute]) -> LoopHints:
    unroll, ii = 0 if cx.unrolls_loops else None, None
    promised: list[tuple[Attribute, Buffer | None]] = []
    for attribute in attributes:
        if attribute.name == UNROLL:
            unroll = _unroll_factor(cx, attribute)
        elif attribute.name == "ivdep":
            promised += ((attribute, buffer) for buffer in _independent(cx, attribute))
        else:
            ii = _interval(cx, attribute)
            if attribute.name == "xcl_pipeline_loop" and all(a.name != UNROLL for a in attributes):
                unroll = None
    hints = LoopHints(unroll, ii, tuple(dict.fromkeys(b.name if b else "*" for _, b in promised)))
    cx.promises += (Promise(hints.ivdep, buffer, a.coord) for a, buffer in promised if buffer)
    for attribute in attributes if unroll == 0 else ():
        if attribute.name != UNROLL:
            cx.remark(
                "note", f"'{attribute.name}' has no effect once the loop is unrolled", attribute
            )
    return hints


def withdraw_ambiguous_promises(cx: Context, kernel: Kernel) -> None:
    """The IR names buffers, and a promise about one must not reach another of the same name."""
    reached = find_buffers(kernel) if cx.promises else {}
    for loop in (op for op in walk(kernel.body) if isinstance(op, Loop)):
        promises = [promise for promise in cx.promises if promise.names is loop.attr.ivdep]
        meant = {promise.buffer for promise in promises}
        others = {b.name for op in walk(loop.body) for b in reached.get(op, ()) if b not in meant}
        for _, buffer, place in (p for p in promises if p.buffer.name in others):
            message = f"'ivdep' is ignored: the loop uses another array named '{buffer.name}' too"
            cx.unit.diagnostics.append(Diagnostic("warning", place, message))
            kept = tuple(name for name in loop.attr.ivdep if name != buffer.name)
            loop.attr = replace(loop.attr, ivdep=kept)


def _unroll_factor(cx: Context, attribute: Attribute) -> int:
    """0 asks for complete unrolling."""
    if not attribute.arguments:
        return 0
    factor = expressions.integer_constant(cx, attribute.arguments[0], "the unroll factor")
    if factor < 0 or len(attribute.arguments) > 1:
        cx.fail("the unroll factor must be one positive number", attribute)
    # Clang reads `#pragma unroll 0` as "do not unroll".
    return factor or 1


def _interval(cx: Context, attribute: Attribute) -> int:
    counts = (1,) if attribute.name == "ii" else (0, 1)
    (interval,) = declarators.attribute_numbers(cx, attribute, *counts) or [1]
    if interval > MAX_INTERVAL:
        message = f"an interval of {interval} is lowered to the limit of {MAX_INTERVAL}"
        cx.remark("warning", message, attribute)
    return min(interval, MAX_INTERVAL)


def _independent(cx: Context, attribute: Attribute) -> Sequence[Buffer | None]:
    """The buffers of an `ivdep`, where None stands for all. A weaker promise gives none."""

    def ignored(reason: str) -> list[Buffer]:
        cx.remark("warning", f"'ivdep' is ignored: {reason}", attribute)
        return []

    found: list[Buffer] = []
    for clause in attribute.arguments:
        name, operand = _split_clause(clause)
        if name == "safelen":
            return ignored("'safelen' allows distant dependences, so every one is kept")
        if name != "array":
            return ignored("its clauses are written array(NAME) and safelen(N)")
        symbol = cx.find(operand.name) if isinstance(operand, c_ast.ID) else None
        if not (isinstance(symbol, Variable) and isinstance(symbol.type, Array | PointerTo)):
            return ignored("array() needs the plain name of an array or a pointer")
        if cx.reachable:
            buffers = _buffers_behind(cx, expressions.value_of(cx, operand).value)
            if buffers is None:
                return ignored(f"it is not known which buffer '{operand.name}' points into")
            found += buffers
    return found if attribute.arguments else [None]


def _split_clause(clause: Node) -> tuple[str, Node]:
    if isinstance(clause, c_ast.FuncCall) and isinstance(clause.name, c_ast.ID):
        operands = getattr(clause.args, "exprs", [])
        if len(operands) == 1:
            return clause.name.name, operands[0]
    return "", None


def _buffers_behind(cx: Context, pointer: Value) -> list[Buffer] | None:
    assert cx.kernel is not None
    found: list[Buffer] = []
    pending = [pointer]
    for value in pending:
        if isinstance(value, Const) or producer(value, "undefined"):
            continue
        op = producer(value, "address", "argument", "offset", "bitcast", "select")
        if op is None or not isinstance(value.type, Pointer):
            return None
        if op.opcode in ("address", "argument"):
            found.append(op.attr if op.opcode == "address" else cx.kernel.arguments[op.attr[0]])
        sources = op.args[1:] if op.opcode == "select" else op.args[:1]
        pending += (source for source in sources if source not in pending)
    return found
