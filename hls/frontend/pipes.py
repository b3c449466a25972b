"""Declares pipes and channels.

The value of one is the number of its entry in `Unit.pipes`, which stays a constant wherever it is
passed since calls are inlined, and the element of an array of them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from pycparser import c_ast

from clweave.hls.frontend import conversions, declarators, expressions, literals
from clweave.hls.frontend.c_types import INT, Operand, PipeOf, is_integer, number
from clweave.hls.frontend.context import Context, DeclaredPipe
from clweave.hls.frontend.symbols import Attribute, Node
from clweave.hls.ir.nodes import Const, Pipe
from clweave.hls.ir.types import I32
from clweave.hls.options import MAX_PIPE_DEPTH

MOST_ELEMENTS = 4096


def declare(cx: Context, node: Node, type: PipeOf) -> None:
    noun = type.noun
    if cx.frame is not None:
        cx.fail(f"a {noun} can only be declared at program scope, or as a parameter")
    if node.init is not None:
        cx.fail(f"a {noun} cannot have an initialiser: it starts empty", node.init)
    if math.prod(type.shape) > MOST_ELEMENTS:
        cx.fail(f"an array may have at most {MOST_ELEMENTS:,} {noun}s")
    declared = handle(cx, node, type)
    *others, own = cx.unit.pipes
    # The IR tells pipes apart by name, in all the sources of a program.
    for other in (each for each in others if each.pipe.argument is None):
        if other.pipe.name == node.name and (other != own or "static" in node.storage):
            cx.fail(f"another {noun} '{node.name}' is declared at {other.pipe.location}")
    earlier = cx.scope.names.get(node.name)
    if not (isinstance(earlier, Operand) and earlier.type == type):
        cx.define(node.name, declared)


def handle(cx: Context, node: Node, type: PipeOf, argument: int | None = None) -> Operand:
    """Enter a variable's pipe, or that of a kernel's argument."""
    attributes = declarators.attributes_of(node)
    name = node.name or f"argument{argument}"
    depth = _depth(cx, attributes)
    pipe = Pipe(name, type.packet.size, type.noun, type.shape, depth, None, argument, node.coord)
    if attribute := cx.heed(attributes, "io"):
        pipe = replace(pipe, io=_port(cx, pipe, attribute))
    cx.unit.pipes.append(DeclaredPipe(pipe, cx.heed(attributes, "blocking") is not None))
    return Operand(type, (number(INT, len(cx.unit.pipes) - 1).value, Const(I32, 0)))


def subscript(cx: Context, whole: Operand, index: Operand) -> Operand:
    type = whole.type
    assert isinstance(type, PipeOf)
    if not type.shape:
        cx.fail(f"this {type.noun} is not an array")
    if not is_integer(index.type):
        cx.fail(f"an index must be an integer, not '{index.type}'")
    length, builder = type.shape[0], cx.builder
    if cx.reachable and index.integer is not None and not 0 <= index.integer < length:
        assert cx.kernel is not None
        cx.fail(
            f"'{cx.kernel.name}' uses index {index.integer} of an array of {length} {type.noun}s"
        )
    entry, element = whole.values
    first = builder.emit("mul", element, Const(I32, length))
    element = builder.emit("add", first, conversions.implicit(cx, index, INT).value)
    return Operand(replace(type, shape=type.shape[1:]), (entry, element))


def _depth(cx: Context, attributes: Mapping[str, Attribute]) -> int:
    attribute = cx.heed(attributes, "depth") or cx.heed(attributes, "xcl_reqd_pipe_depth")
    if attribute is None:
        return 0
    what = f"the argument of '{attribute.name}'"
    depths = [expressions.integer_constant(cx, node, what) for node in attribute.arguments]
    if len(depths) != 1 or not 0 <= depths[0] <= MAX_PIPE_DEPTH:
        cx.fail(f"'{attribute.name}' takes one number from 0 to {MAX_PIPE_DEPTH:,}", attribute)
    return depths[0]


def _port(cx: Context, pipe: Pipe, attribute: Attribute) -> str:
    match attribute.arguments:
        case (c_ast.Constant(type="string", value=pieces),):
            port = literals.read_string(cx, pieces)[:-1].decode(errors="replace")
        case _:
            port = ""
    if not port:
        cx.fail("'io' takes the name of a port, as a string", attribute)
    if pipe.argument is not None:
        cx.fail("'io' applies only at program scope: the host joins a kernel's argument", attribute)
    if pipe.shape:
        cx.fail(f"an array of {pipe.noun}s cannot share the port '{port}'", attribute)
    for other, _ in cx.unit.pipes:
        if other.io == port and other.name != pipe.name:
            cx.fail(f"the {other.noun} '{other.name}' already has the port '{port}'", attribute)
    return port
