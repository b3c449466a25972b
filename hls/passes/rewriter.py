"""The base of most passes: copies a kernel, and tidies it on the way.

Every copy folds constants, applies `algebra`, shares equal operations, lifts each pure
operation out of the loops that it does not depend on, and drops dead code.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import FALSE, TRUE, Const, Kernel, Loop, LoopHints, Op, Value, Var
from clweave.hls.ir.operations import PURE, SOURCES
from clweave.hls.ir.types import Type
from clweave.hls.passes.algebra import RULES
from clweave.hls.passes.dead_code import remove_dead_code


class SimplifyingBuilder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._depths: dict[Value, int] = {}
        # An entry can only be found while its operands are in scope, and then it is too.
        self._made: dict[tuple[Any, ...], Value] = {}

    def depth(self, value: Value) -> int:
        """How many loops enclose the definition of `value`."""
        return self._depths.get(value, 0)

    def variable(self, type: Type, name: str = "") -> Var:
        """A new value of the open body, for a loop to carry."""
        var = Var(type, name)
        self._depths[var] = len(self._bodies) - 1
        return var

    def is_invariant(self, value: Value) -> bool:
        return self.depth(value) < len(self._bodies) - 1

    def _append(self, op: Op) -> None:
        depth = max(map(self.depth, op.args)) if op.opcode in PURE else len(self._bodies) - 1
        self._bodies[depth].append(op)
        self._depths.update((result, depth) for result in op.results)

    def _pure(self, opcode: str, args: tuple[Value, ...], type: Type, attr: Any) -> Value:
        key = (opcode, frozenset(args) if PURE[opcode].commutative else args, type, attr)
        if key not in self._made:
            simpler = RULES[opcode](self, opcode, args, type) if opcode in RULES else None
            self._made[key] = simpler or super()._pure(opcode, args, type, attr)
        return self._made[key]


@dataclass
class LoopDraft:
    """A loop whose body is being written. A pass may add carried values and change the ends."""

    builder: SimplifyingBuilder
    predicate: Value
    hints: LoopHints
    outer_guard: Value
    inits: dict[Var, Value] = field(default_factory=dict)
    nexts: dict[Var, Value] = field(default_factory=dict)
    # The new variable of each carried value of the original loop that still needs one.
    copies: dict[int, Var] = field(default_factory=dict)

    def carry(self, init: Value, name: str = "") -> Var:
        var = self.builder.variable(init.type, name)
        self.inits[var], self.nexts[var] = init, var
        return var


class Rewriter:
    """Subclasses override `rewrite`. `self[value]` is the new form of an old value.

    `guard` is a predicate that is added to every effect and loop that is copied.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.b = SimplifyingBuilder()
        self.guard: Value = TRUE
        self._new: dict[Value, Value] = {}

    def run(self) -> Kernel:
        self.rewrite_body(self.kernel.body)
        return remove_dead_code(replace(self.kernel, body=self.b.finish()))

    def __getitem__(self, value: Value) -> Value:
        return value if isinstance(value, Const) else self._new[value]

    def all(self, values: Sequence[Value]) -> list[Value]:
        return [self[value] for value in values]

    def bind(self, old: Sequence[Var], new: Sequence[Value]) -> None:
        for var, value in zip(old, new, strict=True):
            self._new[var] = value
            if isinstance(value, Var) and not value.name:
                value.name = var.name

    def rewrite_body(self, body: Sequence[Op]) -> None:
        for op in body:
            self.b.location = op.location
            self.bind(op.results, self.rewrite(op))

    def rewrite(self, op: Op) -> Sequence[Value]:
        """Emit what replaces `op`, and return what replaces its results."""
        return self.copy(op)

    def copy(self, op: Op) -> Sequence[Value]:
        args, types = self.all(op.args), [result.type for result in op.results]
        if op.opcode in PURE:
            return [self.b.emit(op.opcode, *args, type=types[0], attr=op.attr)]
        if op.opcode in SOURCES:
            return [self.b.source(op.opcode, types[0], op.attr)]
        if not isinstance(op, Loop):
            return self.effect(op.opcode, args, types, op.attr)
        if self.guarded(args[0]) == FALSE:
            return self._skipped([*args, *self.all(op.captures)], types)
        draft = self.open_loop(op)
        self.rewrite_body(op.body)
        return self.close_loop(op, draft)

    def guarded(self, predicate: Value) -> Value:
        return self.b.emit("and", self.guard, predicate)

    def effect(
        self, opcode: str, args: Sequence[Value], types: Sequence[Type], attr: Any
    ) -> Sequence[Value]:
        predicate = self.guarded(args[0])
        if predicate == FALSE:
            return self._skipped(args, types)
        return self.b.effect(opcode, [predicate, *args[1:]], types, attr)

    def _skipped(self, args: Sequence[Value], types: Sequence[Type]) -> list[Value]:
        """What was ordered after something that never runs must still follow what came before."""
        before = [arg for arg in args if arg.type.width == 0]
        order = self.b.emit("join", *before) if before else None
        return [order if order and t.width == 0 else Const(t, 0) for t in types]

    def begin_loop(self, loop: Loop) -> LoopDraft:
        """Open a body for a copy of `loop`, which carries nothing yet."""
        draft = LoopDraft(self.b, self.guarded(self[loop.predicate]), loop.attr, self.guard)
        self.guard = TRUE
        self.b.begin_loop()
        return draft

    def end_loop(
        self, loop: Loop, draft: LoopDraft, again: Value, exits: Sequence[Value]
    ) -> list[Value]:
        """Close the body, and return what each of `exits` is after the loop."""
        draft.nexts.update((var, self[loop.nexts[i]]) for i, var in draft.copies.items())
        varying = [value for value in dict.fromkeys(exits) if not self.b.is_invariant(value)]
        carried = [(var, init, draft.nexts[var]) for var, init in draft.inits.items()]
        self.b.location, self.guard = loop.location, draft.outer_guard
        results = self.b.end_loop(draft.predicate, carried, again, varying, draft.hints)
        after: dict[Value, Value] = dict(zip(varying, results, strict=True))
        return [after.get(value, value) for value in exits]

    def open_loop(self, loop: Loop) -> LoopDraft:
        """Open a body that carries what `loop` does."""
        draft = self.begin_loop(loop)
        for index, (var, init) in enumerate(zip(loop.carried, loop.inits, strict=True)):
            if loop.nexts[index] in (var, init):
                self.bind([var], [self[init]])
            else:
                draft.copies[index] = draft.carry(self[init], var.name)
                self.bind([var], [draft.copies[index]])
        return draft

    def close_loop(self, loop: Loop, draft: LoopDraft, extra: Sequence[Value] = ()) -> list[Value]:
        """Close what `open_loop` began. The results of `extra` exits follow the loop's own."""
        return self.end_loop(loop, draft, self[loop.again], [*self.all(loop.exits), *extra])


def simplify(kernel: Kernel) -> Kernel:
    return Rewriter(kernel).run()
