"""Which values are the same for a whole launch or a whole group, and what depends on what."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from clweave.hls.ir.layout import named_buffers
from clweave.hls.ir.nodes import Kernel, Loop, Op, Value, Var, holds_barrier, operands, walk
from clweave.hls.ir.operations import ITEM_IDS, PURE, SLOTS, SOURCES
from clweave.hls.ir.types import Space
from clweave.hls.pipework import is_joined, transfers

_PER_TOKEN = (*ITEM_IDS, *SLOTS, "live_lanes")


def static_ops(kernel: Kernel) -> list[Op]:
    """The operations whose result is fixed once a launch's arguments and sizes are."""
    static: set[Value] = set()
    for op in kernel.body:
        computable = op.opcode in PURE or op.opcode in SOURCES
        if computable and op.opcode not in _PER_TOKEN and static.issuperset(operands(op)):
            static.add(op.result)
    return [op for op in kernel.body if op.results and op.result in static]


def is_single_work_item(kernel: Kernel) -> bool:
    """Whether all of a kernel's work-items do the same, so that a launch most likely has one."""
    return not any(op.opcode in ITEM_IDS for op in kernel.body)


def needs_groups(kernel: Kernel) -> bool:
    """Whether the kernel can tell its work-groups apart. Pipes show their order."""
    return (
        kernel.packing.by_group
        or any(op.opcode in ("local_id", "group_id") or holds_barrier(op) for op in kernel.body)
        or any(buffer.space is Space.LOCAL for buffer in named_buffers(kernel))
        or (is_joined(kernel) and not is_single_work_item(kernel))
    )


def dependents(body: Sequence[Op], seeds: Iterable[Value]) -> set[Value]:
    """`seeds`, and every value of `body` that can differ when they do."""
    users: dict[Value, list[Var]] = defaultdict(list)
    for op in walk(body):
        if not isinstance(op, Loop):
            for arg in () if op.opcode == "vote" else op.args:
                if arg.type.width:
                    users[arg] += op.results
            continue
        for var, init, following in zip(op.carried, op.inits, op.nexts, strict=True):
            users[init].append(var)
            users[following].append(var)
        for result, value in zip(op.results, op.exits, strict=True):
            users[value].append(result)
        users[op.again] += op.results
        users[op.predicate] += op.results
    return reachable(users, seeds)


def reachable(users: Mapping[Value, Sequence[Var]], seeds: Iterable[Value]) -> set[Value]:
    found: set[Value] = set()
    pending: list[Value] = [seed for seed in seeds if isinstance(seed, Var)]
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += users.get(value, ())
    return found


def unstable_reads(kernel: Kernel, may_alias: bool) -> list[Var]:
    """The results of reads and transfers that may differ for the same operands."""
    ops = list(walk(kernel.body))
    written = {b for op in ops if op.opcode in ("store", "atomic") for b in op.attr.buffers}
    reads = [
        op
        for op in ops
        if op.opcode in ("load", "atomic")
        if op.attr.volatile or may_alias or not written.isdisjoint(op.attr.buffers)
    ]
    return [result for op in (*reads, *transfers(kernel.body)) for result in op.results]


def varying_in_group(kernel: Kernel, may_alias: bool) -> set[Value]:
    """The values that may differ between the work-items of a group at the same iteration."""
    own = ("global_id", "local_id", "item_slot", "live_lanes")
    ids = [op.result for op in kernel.body if op.opcode in own]
    return dependents(kernel.body, [*ids, *unstable_reads(kernel, may_alias)])
