"""Which buffers each access may reach, before pointers are lowered."""

from __future__ import annotations

from collections import defaultdict

from clweave.hls.analysis.uniformity import reachable
from clweave.hls.ir.nodes import (
    Argument,
    Buffer,
    Kernel,
    Loop,
    Op,
    Storage,
    Value,
    Var,
    producer,
    walk,
)
from clweave.hls.ir.operations import ACCESSES, PURE
from clweave.hls.ir.types import BOOL, I64, Pointer, Space


def find_buffers(kernel: Kernel) -> dict[Op, tuple[Buffer, ...]]:
    """Follow each buffer's address through the operations that derive others from it.

    A pointer read from memory, or made from an integer that came from no pointer, may be into
    any buffer of its space whose address was ever stored or turned into an integer.
    """
    sources, origins = _flow(kernel)
    users: dict[Value, list[Var]] = defaultdict(list)
    for var, inputs in sources.items():
        for source in inputs:
            users[source].append(var)
    reached = {buffer: reachable(users, [var]) for buffer, var in origins.items()}
    derived = set().union(*reached.values())
    ops = list(walk(kernel.body))
    stored = {value for op in ops if op.opcode in ACCESSES for value in op.args[2:]}
    escaped = [
        buffer
        for buffer, values in reached.items()
        if isinstance(buffer, Argument)
        or any(value in stored or not isinstance(value.type, Pointer) for value in values)
    ]
    wild = [v for v in sources if _is_wild(v, derived) or _may_be_replaced(v, sources[v], derived)]
    lost = reachable(users, wild)

    found: dict[Op, tuple[Buffer, ...]] = {}
    by_pointer: dict[Value, list[Buffer]] = defaultdict(list)
    for buffer, values in reached.items():
        for value in values:
            by_pointer[value].append(buffer)
    for op in ops:
        if op.opcode in ACCESSES and isinstance(type := (pointer := op.args[1]).type, Pointer):
            candidates = dict.fromkeys(by_pointer[pointer] + escaped * (pointer in lost))
            found[op] = tuple(b for b in candidates if _may_reach(op, type.space, b))
    return found


def _may_reach(op: Op, space: Space, buffer: Buffer) -> bool:
    """A `const` array of any space may be a table. A constant that holds addresses is private."""
    if isinstance(buffer, Storage) and buffer.space is Space.CONSTANT:
        return op.opcode == "load" and space is not Space.LOCAL
    return space in (buffer.space, Space.GENERIC) or (space, buffer.space) == (
        Space.CONSTANT,
        Space.PRIVATE,
    )


def _is_wild(var: Var, derived: set[Value]) -> bool:
    if not isinstance(var.type, Pointer):
        return False
    cast = producer(var, "bitcast")
    return bool(producer(var, "load") or (cast and cast.args[0] not in derived))


def _may_be_replaced(var: Var, sources: list[Var], derived: set[Value]) -> bool:
    """Whether an integer holds a known address on some paths, and any number on others."""
    is_choice = var.op is None or var.op.opcode == "select"
    others = (source for source in sources if source not in derived)
    return is_choice and var.type == I64 and var in derived and any(o.type == I64 for o in others)


def _flow(kernel: Kernel) -> tuple[dict[Var, list[Var]], dict[Buffer, Var]]:
    """What each value is made from, and the address of each buffer."""
    sources: dict[Var, list[Var]] = {}
    origins: dict[Buffer, Var] = {}
    for op in walk(kernel.body):
        sources.update((result, []) for result in op.results)
        pairs: list[tuple[Value, Var]] = []
        if isinstance(op, Loop):
            ends = (op.inits, op.carried), (op.nexts, op.carried), (op.exits, op.results)
            pairs = [pair for sources, sinks in ends for pair in zip(sources, sinks, strict=True)]
        elif op.opcode == "address":
            origins[op.attr] = op.result
        elif op.opcode == "argument" and kernel.arguments[op.attr[0]].space:
            origins[kernel.arguments[op.attr[0]]] = op.result
        elif op.opcode in PURE and op.result.type != BOOL:
            pairs = [(arg, op.result) for arg in op.args[: 1 if op.opcode == "offset" else None]]
        for source, sink in pairs:
            if isinstance(source, Var):
                sources.setdefault(sink, []).append(source)
    return sources, origins
