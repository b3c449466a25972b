"""A kernel in the form that the interpreter runs: steps over numbered slots.

Order values are gone, every address is absolute, and an access of several parts is a step for
each. Beside a pointer that may be into several buffers goes its root, which says into which.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.interpreter.shuffles import Shuffle, find_shuffle
from clweave.hls.interpreter.waiting import Waiting
from clweave.hls.ir.layout import named_buffers, on_chip_bases
from clweave.hls.ir.nodes import (
    Buffer,
    Const,
    Kernel,
    Loop,
    Op,
    Value,
    holds_barrier,
    payload,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, PURE, Signature
from clweave.hls.ir.types import BOOL, I64, ORDER, Pointer, Type
from clweave.hls.pipework import is_joined

Slots = tuple[int, ...]


@dataclass(eq=False)
class Step:
    """`number` is the step's place in `Program.steps`. A pure step has a `signature`."""

    op: Op
    number: int
    args: Slots
    results: Slots
    signature: Signature | None = None


@dataclass(eq=False, kw_only=True)
class AccessStep(Step):
    """`args` are the predicate, the address, its root, and the data.

    A root is 1 more than the number of a buffer, or 0 if only the address tells which of
    `buffers` is meant. `sizes` are the bytes of each element.
    """

    buffers: tuple[int, ...]
    sizes: tuple[int, ...]
    align: int

    @property
    def writes(self) -> bool:
        return self.op.opcode != "load"

    @property
    def verb(self) -> str:
        return {"load": "reads", "store": "writes", "atomic": "updates"}[self.op.opcode]

    @property
    def grain(self) -> int:
        """A number of bytes at whose multiples all its elements start and end."""
        return math.gcd(self.align, *self.sizes)


@dataclass(eq=False, kw_only=True)
class LoopStep(Step):
    """As a `Loop`. `live` has all that an iteration starts with, constants too.

    `declared` are the buffers that are new in each iteration. An innermost loop has `depth` 1.
    """

    body: tuple[Step, ...]
    carried: Slots
    again: int
    nexts: Slots
    exits: Slots
    live: Slots
    declared: tuple[int, ...]
    depth: int
    holds_barrier: bool


@dataclass(eq=False, kw_only=True)
class ShuffleStep(Step):
    """A loop that only moves the elements of a private array about."""

    buffer: int
    shuffle: Shuffle


@dataclass(eq=False, kw_only=True)
class Section(Step):
    """Steps that lanes run one after another. Its slots are theirs."""

    body: tuple[Step, ...]


def walk_steps(body: Sequence[Step]) -> Iterator[Step]:
    for step in body:
        yield step
        if isinstance(step, LoopStep | Section):
            yield from walk_steps(step.body)


def inputs(body: Sequence[Step]) -> set[int]:
    """The slots that some steps read and do not define."""
    used = {slot for step in body for slot in step.args}
    used.update(*(set(s.live) - set(s.carried) for s in body if isinstance(s, LoopStep)))
    return used.difference(*(step.results for step in body))


class Program:
    """`constants` has the bits of each slot that no step defines."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.bases = kernel, on_chip_bases(kernel)
        pointers = (argument for argument in kernel.arguments if argument.space)
        self.buffers: list[Buffer] = list(dict.fromkeys([*pointers, *named_buffers(kernel)]))
        self.reached = find_buffers(kernel)
        self._needs_roots = any(len(buffers) > 1 for buffers in self.reached.values())
        lowered = (op for op in walk(kernel.body) if op.opcode in ACCESSES and op.attr.buffers)
        self.reached.update((op, op.attr.buffers) for op in lowered)
        self.waiting = Waiting(kernel, self.reached)
        self.has_pipes = is_joined(kernel)
        self.constants: dict[int, int] = {}
        self.steps: dict[int, Step] = {}
        self._numbers = {buffer: number for number, buffer in enumerate(self.buffers)}
        self._slots: dict[object, int] = {}
        self._roots: dict[Value, int] = {}
        self._count = 0
        self.body = self._convert(kernel.body)
        self.steps.update((step.number, step) for step in walk_steps(self.body))
        self.accesses = [step for step in self.steps.values() if isinstance(step, AccessStep)]

    def _slot(self, key: object) -> int:
        slot = self._slots.setdefault(key, len(self._slots))
        if isinstance(key, Const):
            self.constants[slot] = key.bits
        return slot

    def _all(self, values: Sequence[Value]) -> Slots:
        return tuple(self._slot(value) for value in values if value.type != ORDER)

    def _constant(self, bits: int) -> int:
        return self._slot(Const(I64, bits))

    def _next_number(self) -> int:
        self._count += 1
        return self._count

    def _convert(self, body: Sequence[Op]) -> tuple[Step, ...]:
        steps: list[Step] = []
        for op in body:
            if isinstance(op, Loop):
                steps.append(self._loop(op))
            elif op.opcode in ACCESSES:
                self._access(op, steps)
            elif op.opcode not in PURE or op.result.type != ORDER:
                signature = Signature.of(op) if op.opcode in PURE else None
                slots = self._all(op.args), self._all(op.results)
                steps.append(Step(op, self._next_number(), *slots, signature))
                self._follow_root(op, steps)
        return tuple(steps)

    def _compute(self, steps: list[Step], op: Op, opcode: str, type: Type, *args: int) -> int:
        """Add a pure step on behalf of `op`."""
        types = (BOOL, type, type) if opcode == "select" else (type,) * len(args)
        result, signature = self._slot(object()), Signature(opcode, types, type)
        steps.append(Step(op, self._next_number(), args, (result,), signature))
        return result

    def _is_rooted(self, value: Value) -> bool:
        return self._needs_roots and isinstance(value.type, Pointer)

    def _root(self, value: Value) -> int:
        return self._roots.get(value, self._constant(0))

    def _follow_root(self, op: Op, steps: list[Step]) -> None:
        if not op.results or not self._is_rooted(op.result):
            return
        if op.opcode in ("address", "argument"):
            buffer = op.attr if op.opcode == "address" else self.kernel.arguments[op.attr[0]]
            self._roots[op.result] = self._constant(self._numbers[buffer] + 1)
        elif op.opcode in ("offset", "bitcast"):
            self._roots[op.result] = self._root(op.args[0])
        elif op.opcode == "select":
            args = self._slot(op.args[0]), *map(self._root, op.args[1:])
            self._roots[op.result] = self._compute(steps, op, "select", I64, *args)

    def _with_roots(self, values: Sequence[Value]) -> Slots:
        return (*self._all(values), *map(self._root, filter(self._is_rooted, values)))

    def _loop(self, loop: Loop) -> Step:
        if shuffle := find_shuffle(loop, self.reached):
            slots = self._all([loop.predicate]), self._all(loop.results)
            buffer = self._numbers[shuffle.storage]
            return ShuffleStep(loop, self._next_number(), *slots, buffer=buffer, shuffle=shuffle)
        for var in filter(self._is_rooted, (*loop.carried, *loop.results)):
            self._roots[var] = self._slot(object())
        body = self._convert(loop.body)
        carried, again = self._with_roots(loop.carried), self._slot(loop.again)
        nexts, exits = self._with_roots(loop.nexts), self._with_roots(loop.exits)
        inner = [step for step in body if isinstance(step, LoopStep)]
        used = {again, *nexts, *exits, *carried, *inputs(body)}
        nested = {storage for step in inner for storage in step.op.attr.declared}
        declared = (s for s in loop.attr.declared if s in self._numbers and s not in nested)
        return LoopStep(
            loop,
            self._next_number(),
            self._with_roots(loop.args),
            self._with_roots(loop.results),
            body=body,
            carried=carried,
            again=again,
            nexts=nexts,
            exits=exits,
            live=tuple(sorted(used.difference(*(step.results for step in body)))),
            declared=tuple(self._numbers[storage] for storage in declared),
            depth=1 + max((step.depth for step in inner), default=0),
            holds_barrier=holds_barrier(loop),
        )

    def _access(self, op: Op, steps: list[Step]) -> None:
        elements, parts, type = payload(op), op.attr.parts, op.args[1].type
        count = len(elements) // parts
        for part in range(parts):
            own = elements[part * count : (part + 1) * count]
            sizes = tuple(value.type.width // 8 for value in own)
            (predicate, address), offset = self._all(op.args[:2]), part * sum(sizes)
            if parts > 1:
                mask = op.args[2]
                bit = self._compute(
                    steps, op, "lshr", mask.type, self._slot(mask), self._constant(part)
                )
                predicate = self._compute(steps, op, "and", BOOL, predicate, bit)
                address = self._compute(steps, op, "add", type, address, self._constant(offset))
            if not isinstance(type, Pointer) and (base := self.bases.get(op.attr.buffers[0])):
                address = self._compute(steps, op, "add", I64, address, self._constant(base))
            data = {"load": (), "store": own, "atomic": op.args[2:]}[op.opcode]
            step = AccessStep(
                op,
                self._next_number(),
                (predicate, address, self._root(op.args[1]), *self._all(data)),
                () if op.opcode == "store" else self._all(own),
                buffers=tuple(self._numbers[buffer] for buffer in self.reached[op]),
                sizes=sizes,
                align=math.gcd(op.attr.align, offset),
            )
            steps.append(step)
