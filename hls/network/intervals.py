"""Works out each loop's initiation interval, and says why it is what it is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from clweave.hls.analysis.overlap import accesses
from clweave.hls.analysis.predicates import disjoint
from clweave.hls.ir.nodes import Buffer, Op, walk
from clweave.hls.ir.operations import ACCESSES, TRANSFERS
from clweave.hls.manifest import LoopSummary
from clweave.hls.network.copies import Copies
from clweave.hls.network.costs import is_wiring
from clweave.hls.network.layout import Layout
from clweave.hls.network.model import Design, LoopUnit, MemoryPlan, Region
from clweave.hls.network.pacing import certain_limit, port_limits
from clweave.hls.network.recurrences import Recurrence, longest_recurrence, period
from clweave.hls.pipework import MOST_SKIPPED, find_ends

_CALLS = TRANSFERS | {"printf"}


class Cause(Enum):
    NOTHING = auto()
    ASKED = auto()
    HIDDEN_RECURRENCE = auto()
    LONE_RECURRENCE = auto()
    FEW_THREADS = auto()
    SPINNING = auto()
    PORT = auto()
    PIPE = auto()


class Limit(NamedTuple):
    """Cycles for each token, and why. At a port, `accesses` take turns at `home`."""

    cycles: int
    cause: Cause
    reason: str
    recurrence: Recurrence | None = None
    home: int | Buffer | None = None
    accesses: Sequence[Op] = ()


def summarise_loops(design: Design) -> list[LoopSummary]:
    loops = (unit for unit in design.region.units() if isinstance(unit, LoopUnit))
    return [_summary(design, loop) for loop in loops]


def loop_limits(design: Design, loop: LoopUnit) -> list[Limit]:
    """All that holds a loop up, slowest first. If nothing does, the first says why not."""
    limits = [
        _recurrence(loop, design.memory, design.copies),
        *_ports(design.memory, _own_accesses(loop.op.body)),
        *_pipes(loop.body),
    ]
    if any(op.attr.turn for op in _own_accesses(loop.op.body)):
        # The schedule stretches recurrences to the time that the turns take anyway.
        limits.append(limits.pop(0))
    built, asker = loop.body.interval, "its annotation" if loop.op.attr.ii else "--ii"
    if loop.asked and built > 1:
        wish = f"{asker} asks for an II of {loop.asked}"
        limits.insert(0, Limit(min(built, loop.asked), Cause.ASKED, wish))
    return _slowest_first(limits)


def loop_interval(design: Design, loop: LoopUnit) -> int:
    return max(loop_limits(design, loop)[0].cycles, loop.body.interval)


def kernel_limits(design: Design, asked: int | None) -> list[Limit]:
    """The same for work-items, outside all loops. `asked` is the value of --ii."""
    limits = [
        Limit(
            1, Cause.NOTHING, "a work-item can start in every cycle, since no accesses take turns"
        )
    ]
    if asked and (built := design.region.interval) > 1:
        limits.append(Limit(min(built, asked), Cause.ASKED, f"--ii asks for an II of {asked}"))
    limits += _ports(design.memory, _own_accesses(design.kernel.body))
    return _slowest_first([*limits, *_pipes(design.region)])


def unmet_interval(
    layout: Layout, loop: LoopUnit | None, memory: MemoryPlan, copies: Copies
) -> str | None:
    """Why a loop, or else the kernel, is slower than it is asked to be, if it is."""
    if not layout.asked or not layout.sets_pace:
        return None
    recurrences = [_recurrence(loop, memory, copies)] if loop else []
    limits = _slowest_first([*recurrences, *_ports(memory, layout.accesses)])
    if not limits or limits[0].cycles <= layout.asked:
        return None
    interval, reason = limits[0].cycles, limits[0].reason
    certain = max(
        [certain_limit(memory, layout.accesses, layout), *(r.cycles for r in recurrences)]
    )
    if interval > certain:
        return f"an II of {layout.asked} may not be met, and may rise to {interval}: {reason}"
    return f"an II of {layout.asked} cannot be met, and is relaxed to {interval}: {reason}"


def active_threads(loop: LoopUnit, copies: Copies) -> int:
    """Each thread needs its own copy of the private arrays in RAM."""
    return min(loop.threads, copies.items or loop.threads)


def _own_accesses(body: Sequence[Op]) -> list[Op]:
    return [op for op in body if op.opcode in ACCESSES]


def _slowest_first(limits: Iterable[Limit]) -> list[Limit]:
    ranked = sorted(limits, key=lambda limit: -limit.cycles)
    return [limit for limit in ranked if limit.cycles > 1] or ranked[:1]


def _summary(design: Design, loop: LoopUnit) -> LoopSummary:
    slowest = loop_limits(design, loop)[0]
    interval, reason = max(slowest.cycles, loop.body.interval), slowest.reason
    operators = [each for step in loop.body.steps for each in step.cluster.operators]
    if shared := [each for each in operators if each.computes and len(each.ops) > 1]:
        served = sum(len(each.ops) for each in shared)
        reason += f"; {served} operations share {len(shared)} operator{'s' * (len(shared) > 1)}"
    if watching := [op for op in loop.op.body if op.opcode == "load" and op.attr.watch]:
        reason += f"; a load ({_lines(watching)}) waits only when it meets an unfinished store"
    if design.memory.serial and _own_accesses(loop.op.body):
        reason += "; the wait for each access comes on top"
    place = loop.op.location
    return LoopSummary(place.file, place.line, interval, reason, loop.threads)


def _recurrence(loop: LoopUnit, memory: MemoryPlan, copies: Copies) -> Limit:
    spins = loop.threads == 1 and not loop.lone
    if loop.recurrence == 1 and not spins:
        return Limit(1, Cause.NOTHING, "every recurrence takes one cycle")
    longest = longest_recurrence(loop)
    cycles, threads = period(loop, longest.edge), active_threads(loop, copies)
    what = f"a recurrence of {longest.edge.recurrence} cycles through {_describe(longest)}"
    if spins:
        reason = f"{what}; its exit depends on an atomic or volatile read, so threads take turns"
        return Limit(cycles, Cause.SPINNING, reason, longest)
    if loop.lone:
        lack = "a lean design has no threads" if memory.serial else "no other work-item"
        reason = f"{what}, and {lack} to hide it"
        return Limit(cycles, Cause.LONE_RECURRENCE, reason, longest)
    if any(isinstance(unit, LoopUnit) for unit in loop.body.units()) or cycles <= threads:
        reason = f"{threads} interleaved threads hide {what}"
        return Limit(1, Cause.HIDDEN_RECURRENCE, reason, longest)
    reason = f"{threads} threads are too few to hide {what}"
    return Limit(math.ceil(cycles / threads), Cause.FEW_THREADS, reason, longest)


def _describe(recurrence: Recurrence) -> str:
    ops = [each.op for each in recurrence.path]
    if recurrence.value is None:
        return "its exit test"
    if recurrence.through_memory:
        ordered, what = accesses(ops), "memory accesses"
        if not ordered and (calls := [op for op in walk(ops) if op.opcode in _CALLS]):
            ordered, what = calls, "calls"
        return f"the order of its {what}" + f" ({_lines(ordered)})" * bool(ordered)
    last = next((op for op in reversed(ops) if not is_wiring(op)), ops[-1])
    name = f"'{recurrence.value.name}'" if recurrence.value.name else "a value"
    return f"{name} (line {last.location.line})"


def _ports(memory: MemoryPlan, ops: Sequence[Op]) -> Iterator[Limit]:
    for cycles, home, users in port_limits(memory, ops):
        if isinstance(home, int):
            # A row of neighbouring loads is served together.
            cycles = 1 if memory.units[home].word else cycles
            what = f"the {memory.units[home].kind} memory unit"
        else:
            what = f"a port of '{home.name}'"
        reason = f"up to {cycles} accesses ({_lines(users)}) take turns at {what}"
        yield Limit(cycles, Cause.PORT, reason, home=home, accesses=users)


def _pipes(region: Region) -> Iterator[Limit]:
    """A token keeps an end from its first transfer there until its last."""
    steps = {unit.op: index for index, step in enumerate(region.steps) for unit in step.units}
    for end, ops in find_ends([op for op in steps if op.opcode in TRANSFERS]).items():
        turns: list[Op] = []
        for op in ops:
            if len(ops) > MOST_SKIPPED or not any(disjoint(op.args[0], t.args[0]) for t in turns):
                turns.append(op)
        cycles = len(turns) + region.cycles(steps[ops[0]] + 1, steps[ops[-1]] + 1)
        what = f"{len(ops)} {'writes' if end.writes else 'reads'} ({_lines(ops)})"
        yield Limit(cycles, Cause.PIPE, f"{what} take turns at the {end.pipe.noun} '{end.name}'")


def _lines(ops: list[Op]) -> str:
    lines = sorted({op.location.line for op in ops})
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
