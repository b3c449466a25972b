"""Which buffers each access may reach, before pointers are lowered."""

from __future__ import annotations

from collections import defaultdict

import networkx as nx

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
    flow, origins = _flow(kernel)
    reached = {buffer: {var, *nx.descendants(flow, var)} for buffer, var in origins.items()}
    derived = set().union(*reached.values())
    ops = list(walk(kernel.body))
    stored = {value for op in ops if op.opcode in ACCESSES for value in op.args[2:]}
    escaped = [
        buffer
        for buffer, values in reached.items()
        if isinstance(buffer, Argument)
        or any(value in stored or not isinstance(value.type, Pointer) for value in values)
    ]
    wild = [var for var in flow if _is_wild(var, derived) or _may_be_replaced(var, flow, derived)]
    lost = set().union(*nx.bfs_layers(flow, wild)) if wild else set()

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


def _is_wild(var: Var, derived: set[Var]) -> bool:
    if not isinstance(var.type, Pointer):
        return False
    cast = producer(var, "bitcast")
    return bool(producer(var, "load") or (cast and cast.args[0] not in derived))


def _may_be_replaced(var: Var, flow: nx.DiGraph[Var], derived: set[Var]) -> bool:
    """Whether an integer holds a known address on some paths, and any number on others."""
    is_choice = var.op is None or var.op.opcode == "select"
    others = (source for source in flow.pred[var] if source not in derived)
    return is_choice and var.type == I64 and var in derived and any(o.type == I64 for o in others)


def _flow(kernel: Kernel) -> tuple[nx.DiGraph[Var], dict[Buffer, Var]]:
    flow: nx.DiGraph[Var] = nx.DiGraph()
    origins: dict[Buffer, Var] = {}
    for op in walk(kernel.body):
        flow.add_nodes_from(op.results)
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
        flow.add_edges_from((source, sink) for source, sink in pairs if isinstance(source, Var))
    return flow, origins
