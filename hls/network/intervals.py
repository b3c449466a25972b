"""Works out each loop's initiation interval, and says why it is what it is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from clweave.hls.ir.nodes import Op, Var
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.manifest import LoopSummary
from clweave.hls.network.copies import Copies
from clweave.hls.network.layout import Layout
from clweave.hls.network.model import BackEdge, Design, LoopUnit, MemoryPlan
from clweave.hls.network.pacing import certain_limit, port_limits

# Cycles for each token, and why.
Limit = tuple[int, str]


def summarise_loops(design: Design) -> list[LoopSummary]:
    loops = (unit for unit in design.region.units() if isinstance(unit, LoopUnit))
    return [_summary(design, loop) for loop in loops]


def unmet_interval(
    layout: Layout, loop: LoopUnit | None, memory: MemoryPlan, copies: Copies
) -> str | None:
    """Why a loop, or else the kernel, is slower than it is asked to be, if it is."""
    if not layout.asked or not layout.sets_pace:
        return None
    recurrences = [_recurrence(loop, copies)] if loop else []
    interval, reason = _slowest([*recurrences, *_ports(memory, layout.accesses), (1, "")])
    if interval <= layout.asked:
        return None
    certain = max([certain_limit(memory, layout.accesses, layout), *(n for n, _ in recurrences)])
    if interval > certain:
        return f"an II of {layout.asked} may not be met, and may rise to {interval}: {reason}"
    return f"an II of {layout.asked} cannot be met, and is relaxed to {interval}: {reason}"


def _slowest(limits: Sequence[Limit]) -> Limit:
    return max(limits, key=lambda limit: limit[0])


def _summary(design: Design, loop: LoopUnit) -> LoopSummary:
    own = [op for op in loop.op.body if op.opcode in ACCESSES]
    limits = [_recurrence(loop, design.copies), *_ports(design.memory, own)]
    built, asker = loop.body.interval, "its annotation" if loop.op.attr.ii else "--ii"
    if loop.asked and built > 1:
        wish = min(built, loop.asked), f"{asker} asks for an II of {loop.asked}"
        limits.insert(0, wish)
    interval, reason = _slowest(limits)
    operators = [each for step in loop.body.steps for each in step.cluster.operators]
    if shared := [each for each in operators if each.computes and len(each.ops) > 1]:
        served = sum(len(each.ops) for each in shared)
        reason += f"; {served} operations share {len(shared)} operator{'s' * (len(shared) > 1)}"
    if gated := [op for op in own if op.opcode == "load" and op.attr.gate]:
        reason += f"; a load ({_lines(gated)}) waits only when it meets an unfinished store"
    place = loop.op.location
    return LoopSummary(place.file, place.line, max(interval, built), reason, loop.threads)


def _recurrence(loop: LoopUnit, copies: Copies) -> Limit:
    def period(edge: BackEdge) -> int:
        return loop.body.steps[edge.reader].cluster.next_start(edge.recurrence)

    edge = max(loop.back_edges, key=lambda edge: (period(edge), edge.recurrence))
    cause = f"a recurrence of {edge.recurrence} cycles through {_describe(loop, edge)}"
    if loop.threads == 1 and not loop.lone:
        return period(edge), (
            f"{cause}; its exit depends on an atomic or volatile read, so threads take turns"
        )
    if edge.recurrence == 1:
        return 1, "every recurrence takes one cycle"
    if loop.lone:
        return period(edge), f"{cause}, and no other work-item to hide it"
    threads = min(loop.threads, copies.items or loop.threads)
    if any(isinstance(unit, LoopUnit) for unit in loop.body.units()) or period(edge) <= threads:
        return 1, f"{threads} interleaved threads hide {cause}"
    return math.ceil(period(edge) / threads), f"{threads} threads are too few to hide {cause}"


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


def _ports(memory: MemoryPlan, accesses: Sequence[Op]) -> Iterator[Limit]:
    for cycles, home, users in port_limits(memory, accesses):
        if isinstance(home, int):
            what = f"the {memory.units[home].kind} memory unit"
        else:
            what = f"a port of '{home.name}'"
        yield cycles, f"up to {cycles} accesses ({_lines(users)}) take turns at {what}"


def _lines(ops: list[Op]) -> str:
    lines = sorted({op.location.line for op in ops})
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
