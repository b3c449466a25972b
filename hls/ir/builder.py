"""Appends operations to a body, folding constants and trivial logic on the way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from clweave.hls.diagnostics import NOWHERE
from clweave.hls.ir.nodes import (
    NO_HINTS,
    TRUE,
    Access,
    Const,
    Loop,
    LoopHints,
    Op,
    Value,
    Var,
)
from clweave.hls.ir.operations import PURE, Signature, evaluate
from clweave.hls.ir.types import Int, Type, mask


def constant(type: Type, number: int) -> Const:
    """The constant of `type` with the low bits of `number`, which may be negative."""
    return Const(type, number & mask(type.width))


class Builder:
    """New operations get the current `location`. `created` counts them."""

    def __init__(self) -> None:
        self.location = NOWHERE
        self.created = 0
        self._sources: dict[tuple[str, Type, Any], Op] = {}
        self._bodies: list[list[Op]] = [[]]

    def finish(self) -> tuple[Op, ...]:
        (body,) = self._bodies
        return (*self._sources.values(), *body)

    def source(self, opcode: str, type: Type, attr: Any = None, name: str = "") -> Var:
        """An operation without operands. There is one of each, at the top of the kernel."""
        key = (opcode, type, attr)
        if key not in self._sources:
            self._sources[key] = self._create(opcode, (), [type], attr)
            self._sources[key].result.name = name
        return self._sources[key].result

    def emit(self, opcode: str, *args: Value, type: Type | None = None, attr: Any = None) -> Value:
        """A pure operation. `type` is needed where the operands do not determine it."""
        types = tuple(arg.type for arg in args)
        if type is None:
            infer = PURE[opcode].result
            assert infer is not None, f"{opcode} needs a result type"
            type = infer(types)
        assert PURE[opcode].rule(types, type), f"{opcode} {types} -> {type}"
        bits = [arg.bits for arg in args if isinstance(arg, Const)]
        if len(bits) == len(args):
            with np.errstate(all="ignore"):
                arrays = np.array(bits, np.uint64)[:, None]
                return Const(type, int(evaluate(Signature(opcode, types, type, attr), *arrays)[0]))
        if PURE[opcode].commutative and isinstance(args[0], Const):
            args = args[::-1]
        return _identity(opcode, args, type) or self._pure(opcode, args, type, attr)

    def invert(self, value: Value) -> Value:
        return self.emit("xor", value, constant(value.type, -1))

    def resize(self, value: Value, width: int, *, signed: bool = False) -> Value:
        """Truncate or extend an integer, whichever gives `width` bits."""
        if width == value.type.width:
            return value
        opcode = "trunc" if width < value.type.width else "sext" if signed else "zext"
        return self.emit(opcode, value, type=Int(width))

    def cast(self, value: Value, type: Type) -> Value:
        return self.emit("bitcast", value, type=type)

    def load(
        self, predicate: Value, address: Value, types: Sequence[Type], access: Access
    ) -> tuple[Var, ...]:
        return self.effect("load", (predicate, address), types, access)

    def store(
        self, predicate: Value, address: Value, elements: Sequence[Value], access: Access
    ) -> None:
        self.effect("store", (predicate, address, *elements), (), access)

    def effect(
        self, opcode: str, args: Sequence[Value], types: Sequence[Type], attr: object
    ) -> tuple[Var, ...]:
        op = self._create(opcode, args, types, attr)
        self._append(op)
        return op.results

    def begin_loop(self) -> None:
        """Open a body. The caller makes a `Var` for each carried value, before or within it."""
        self._bodies.append([])

    def abandon_loop(self) -> list[Op]:
        """Close the open body without adding a loop, and return its operations."""
        return self._bodies.pop()

    def end_loop(
        self,
        predicate: Value,
        carried: Sequence[tuple[Var, Value, Value]],
        again: Value,
        exits: Sequence[Value],
        hints: LoopHints = NO_HINTS,
    ) -> tuple[Var, ...]:
        """Close the open body. Each of `carried` is a variable, its first value and its next."""
        results = tuple(Var(v.type, v.name if isinstance(v, Var) else "") for v in exits)
        loop = Loop(
            "loop",
            (predicate, *(first for _, first, _ in carried)),
            results,
            hints,
            self.location,
            carried=tuple(var for var, _, _ in carried),
            body=tuple(self.abandon_loop()),
            again=again,
            nexts=tuple(following for _, _, following in carried),
            exits=tuple(exits),
        )
        for result in results:
            result.op = loop
        self._append(loop)
        return results

    def _append(self, op: Op) -> None:
        self._bodies[-1].append(op)

    def _pure(self, opcode: str, args: tuple[Value, ...], type: Type, attr: Any) -> Value:
        op = self._create(opcode, args, [type], attr)
        self._append(op)
        return op.result

    def _create(self, opcode: str, args: Sequence[Value], types: Sequence[Type], attr: Any) -> Op:
        self.created += 1
        op = Op(opcode, tuple(args), tuple(Var(type) for type in types), attr, self.location)
        for result in op.results:
            result.op = op
        return op


def _identity(opcode: str, args: tuple[Value, ...], type: Type) -> Value | None:
    """The operand that an operation trivially equals, if there is one."""
    if opcode == "bitcast":
        return args[0] if args[0].type == type else None
    if opcode == "select":
        condition, chosen, other = args
        if isinstance(condition, Const) or chosen == other:
            return chosen if condition == TRUE else other
        return None
    last = args[-1]
    if not isinstance(last, Const):
        return None
    if last.bits == 0:
        if opcode in ("add", "sub", "or", "xor", "shl", "lshr", "ashr", "offset"):
            return args[0]
        return last if opcode in ("and", "mul") else None
    if last.bits == mask(type.width) and opcode in ("and", "or"):
        return args[0] if opcode == "and" else last
    return args[0] if last.bits == 1 and opcode == "mul" else None
