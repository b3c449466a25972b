"""Works out each loop's initiation interval, and says why it is what it is."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.nodes import Op, Var
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.manifest import LoopSummary
from clweave.hls.network.model import BackEdge, Design, LoopUnit, Region
from clweave.hls.network.ram import plan_ram


def summarise_loops(design: Design) -> list[LoopSummary]:
    return list(_region(design, design.region, is_single_work_item(design.kernel)))


def _region(design: Design, region: Region, single: bool) -> Iterator[LoopSummary]:
    """With `single`, only one token at a time is expected in `region`."""
    for unit in (unit for step in region.steps for unit in step.units):
        if not isinstance(unit, LoopUnit):
            continue
        limits = [_recurrence(design, unit, single), *_ports(design, unit)]
        interval, reason = max(limits, key=lambda limit: limit[0])
        if gated := [op for op in unit.op.body if op.opcode == "load" and op.attr.gate]:
            reason += f"; a load ({_lines(gated)}) waits only when it meets an unfinished store"
        place = unit.op.location
        yield LoopSummary(place.file, place.line, interval, reason, unit.threads)
        serial = any(edge.reader != edge.writer for edge in unit.back_edges)
        yield from _region(design, unit.body, single and serial)


def _recurrence(design: Design, loop: LoopUnit, single: bool) -> tuple[int, str]:
    edge = max(loop.back_edges, key=lambda edge: edge.recurrence)
    cause = f"a recurrence of {edge.recurrence} cycles through {_describe(loop, edge)}"
    if loop.threads == 1 and not single:
        return edge.recurrence, (
            f"{cause}; its exit depends on an atomic or volatile read, so threads take turns"
        )
    if edge.recurrence == 1:
        return 1, "every recurrence takes one cycle"
    if single:
        return edge.recurrence, f"{cause}, and no other work-item to hide it"
    threads = min(loop.threads, design.copies.items or loop.threads)
    if any(isinstance(unit, LoopUnit) for unit in loop.body.units()) or edge.recurrence <= threads:
        return 1, f"{threads} interleaved threads hide {cause}"
    return math.ceil(edge.recurrence / threads), f"{threads} threads are too few to hide {cause}"


def _describe(loop: LoopUnit, edge: BackEdge) -> str:
    body = set(loop.op.body)
    named = [
        f"'{var.name}' (line {sent.op.location.line})"
        for var, sent in zip(edge.received, edge.sent, strict=True)
        if var.name and isinstance(sent, Var) and sent.op and sent.op in body
    ]
    if named:
        return ", ".join(list(dict.fromkeys(named))[:3])
    ordered = any(isinstance(sent, Var) and not sent.type.width for sent in edge.sent)
    return "the order of its memory accesses" if ordered else "its exit test"


def _ports(design: Design, loop: LoopUnit) -> Iterator[tuple[int, str]]:
    """The limit that each memory with several of the loop's own accesses sets."""
    memory = design.memory
    ops = [u.op for step in loop.body.steps for u in step.units if u.op.opcode in ACCESSES]
    for home, count in Counter(memory.ports[op][0] for op in ops).items():
        users = [op for op in ops if memory.ports[op][0] == home]
        if not isinstance(home, int):
            plan, mine = plan_ram(memory.rams[home]), {memory.ports[op][1] for op in users}
            banks = (*plan.write_banks, *plan.replicas)
            count = max(len(mine.intersection(bank.ports)) for bank in banks)
        what = "the coherent memory unit" if isinstance(home, int) else f"a port of '{home.name}'"
        yield count, f"up to {count} accesses ({_lines(users)}) take turns at {what}"


def _lines(ops: list[Op]) -> str:
    lines = sorted({op.location.line for op in ops})
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
