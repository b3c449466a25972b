"""Checks that a kernel is well formed. A failure is a fault of the compiler, never of the user."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.nodes import (
    Access,
    Const,
    Fence,
    Kernel,
    Loop,
    Op,
    Transfer,
    Trap,
    Value,
    Var,
    payload,
)
from clweave.hls.ir.operations import ACCESSES, EFFECTS, PURE, SOURCES
from clweave.hls.ir.types import BOOL, ORDER, Int, Pointer
from clweave.hls.printing import Format

_ATTRIBUTES = {"trap": Trap, "printf": Format, "push": Transfer, "pop": Transfer}


class InvalidIR(Exception):
    pass


def verify(kernel: Kernel) -> None:
    _verify_body(kernel.body, set(), set(), top=True)


def _require(condition: object, op: Op, problem: str) -> None:
    if not condition:
        raise InvalidIR(f"{op.location}: {op.opcode}: {problem}")


def _verify_body(body: Sequence[Op], visible: set[Var], defined: set[Var], top: bool) -> None:
    for op in body:
        _verify_uses(op, op.args, visible)
        if isinstance(op, Loop):
            _verify_loop(op, visible, defined)
        elif op.opcode in PURE:
            _require(len(op.results) == 1, op, "must have one result")
            types = [arg.type for arg in op.args]
            described = f"({', '.join(map(str, types))}) -> {op.result.type}"
            _require(PURE[op.opcode].rule(types, op.result.type), op, f"cannot be {described}")
        elif op.opcode in SOURCES:
            _require(top and not op.args, op, "must stand outside loops, without operands")
        elif op.opcode in ACCESSES:
            _verify_access(op)
        else:
            _require(op.opcode in EFFECTS, op, "is not an operation")
            kind = _ATTRIBUTES.get(op.opcode, Fence)
            _require(isinstance(op.attr, kind), op, f"needs a {kind.__name__}")
            _require(op.args[0].type == BOOL, op, "needs a predicate")
        _require(all(result.op is op for result in op.results), op, "does not own its results")
        _define(op, op.results, visible, defined)


def _verify_uses(op: Op, values: Sequence[Value], visible: set[Var]) -> None:
    for value in values:
        if isinstance(value, Const):
            _require(0 <= value.bits < 1 << value.type.width, op, f"{value} is out of range")
        else:
            _require(value in visible, op, f"uses {value} where it is not defined")


def _define(op: Op, values: Sequence[Var], visible: set[Var], defined: set[Var]) -> None:
    for value in values:
        _require(value not in defined, op, f"defines {value} a second time")
        _require(value.type == ORDER or 1 <= value.type.width <= 64, op, f"{value}: bad width")
        defined.add(value)
        visible.add(value)


def _verify_loop(loop: Loop, visible: set[Var], defined: set[Var]) -> None:
    def types(values: Sequence[Value]) -> list[object]:
        return [value.type for value in values]

    _require(loop.predicate.type == loop.again.type == BOOL, loop, "conditions must be i1")
    _require(
        types(loop.inits) == types(loop.carried) == types(loop.nexts),
        loop,
        "first, carried and next values differ in type",
    )
    _require(types(loop.exits) == types(loop.results), loop, "exits and results differ in type")
    _define(loop, loop.carried, visible, defined)
    _verify_body(loop.body, visible, defined, top=False)
    _verify_uses(loop, loop.yields, visible)
    visible.difference_update(loop.carried, *(op.results for op in loop.body))


def _verify_access(op: Op) -> None:
    _require(isinstance(op.attr, Access), op, "needs an Access")
    _require(len(op.args) >= 2 and op.args[0].type == BOOL, op, "needs a predicate and an address")
    _require(
        isinstance(op.args[1].type, Pointer) or op.attr.buffers,
        op,
        "an integer address needs its buffers",
    )
    _require(op.attr.align > 0 and op.attr.align.bit_count() == 1, op, "bad alignment")
    elements = payload(op)
    _require(elements, op, "has no elements")
    _require(all(v.type.width in (8, 16, 32, 64) for v in elements), op, "bad element size")
    if op.attr.parts > 1:
        _require(op.args[2].type == Int(op.attr.parts), op, "needs a mask")
        _require(len(elements) % op.attr.parts == 0, op, "its parts are not equal")
    _require((op.attr.atomic is not None) == (op.opcode == "atomic"), op, "bad atomic kind")
    if op.opcode == "atomic":
        data = [value.type for value in op.args[2:] if value.type != ORDER]
        count = 2 if op.attr.atomic == "cmpxchg" else 1
        _require(data == [value.type for value in elements] * count, op, "bad operands")
