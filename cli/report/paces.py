"""Why each loop has its II, and what would lower it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from clweave.cli.report.advice import Adviser
from clweave.cli.report.listings import Listings
from clweave.cli.report.model import Link, Obstacle, Pace
from clweave.cli.report.rewrites import is_far
from clweave.cli.report.trials import Trials
from clweave.cli.report.words import counted, does_work, operation_name
from clweave.hls.analysis.overlap import accesses
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.nodes import Loop
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.network.intervals import (
    Cause,
    Limit,
    active_threads,
    kernel_limits,
    loop_interval,
    loop_limits,
)
from clweave.hls.network.model import Design, LoopUnit
from clweave.hls.network.ram import plan_ram
from clweave.hls.network.recurrences import Recurrence, holdups
from clweave.hls.options import BuildOptions

_MOST_LINKS = 12


def explain_paces(
    design: Design, options: BuildOptions, listings: Listings, trials: Trials
) -> dict[LoopUnit | None, Pace]:
    """In the order of the source. The kernel's own comes first, unless it has one work-item."""
    loops = [unit for unit in design.region.units() if isinstance(unit, LoopUnit)]
    loops.sort(key=lambda loop: listings.place(loop.op.location))
    regions: list[LoopUnit | None] = [] if is_single_work_item(design.kernel) else [None]
    return {each: _pace(design, options, listings, trials, each) for each in (*regions, *loops)}


def _pace(
    design: Design, options: BuildOptions, listings: Listings, trials: Trials, loop: LoopUnit | None
) -> Pace:
    limits = loop_limits(design, loop) if loop else kernel_limits(design, options.ii)
    interval = loop_interval(design, loop) if loop else limits[0].cycles
    brief = loop is not None and _gathers_partial_sums(loop.op, options)
    adviser, slow = Adviser(design, options, loop, interval), limits[0].cycles > 1 and not brief
    advice, futile = adviser.advise(limits, trials) if slow else ([], [])
    notes = ["It adds up at most 32 partial sums, once, after the loop that makes them."] * brief
    return Pace(
        place=listings.place((loop.op if loop else design.kernel).location),
        ii=interval,
        latency=(loop.body if loop else design.region).latency,
        threads=active_threads(loop, design.copies) if loop else None,
        obstacles=tuple(_obstacle(listings, loop, limit) for limit in limits),
        notes=(*notes, *dict.fromkeys(_notes(design, loop, limits))),
        advice=tuple(advice),
        futile=tuple(futile),
        brief=brief,
    )


def _gathers_partial_sums(loop: Loop, options: BuildOptions) -> bool:
    """Whether `passes/sums.py` has made this loop, which it puts in the place of the addition."""
    added = any(op.opcode == "fadd" and op.location == loop.location for op in loop.body)
    return options.unsafe_math_optimizations and loop.attr.unroll == 1 and added


def _obstacle(listings: Listings, loop: LoopUnit | None, limit: Limit) -> Obstacle:
    reason = (
        limit.reason if limit.reason.startswith("-") else limit.reason[0].upper() + limit.reason[1:]
    )
    if loop and limit.recurrence:
        chain = _shortened(list(_links(listings, loop, limit.recurrence)))
        places = tuple(sorted({link.place for link in chain if link.place}))
        return Obstacle(limit.cycles, f"{reason}.", places, chain)
    return Obstacle(limit.cycles, f"{reason}.", listings.places(limit.accesses), ())


def _links(listings: Listings, loop: LoopUnit, recurrence: Recurrence) -> Iterator[Link]:
    """The cycles add up to the recurrence, unless it takes several iterations to come round."""
    waits, spent = holdups(loop, recurrence), 0
    for op, _, latency in recurrence.path:
        # The choice between a variable's first and its carried value is in every recurrence.
        if does_work(op) and not (op.opcode == "select" and op.location == loop.op.location):
            spent += latency
            name = "one trip of a loop" if isinstance(op, Loop) else operation_name(op)
            yield Link(name, latency, listings.place(op.location))
        if op in waits:
            cycles, other = waits[op]
            spent += cycles
            yield Link(f"wait for {operation_name(other)}", cycles, listings.place(other.location))
    if (rest := recurrence.edge.recurrence - spent) > 0:
        yield Link("registers", rest, None)


def _shortened(chain: Sequence[Link]) -> tuple[Link, ...]:
    """A long chain has one link for each stretch of it on one line."""
    if len(chain) <= _MOST_LINKS:
        return tuple(chain)
    links = []
    for place, stretch in itertools.groupby(chain, lambda link: link.place):
        first, *others = each = list(stretch)
        what = f"{len(each)} operations" if others else first.what
        links.append(Link(what, sum(link.cycles for link in each), place))
    return tuple(links)


def _notes(design: Design, loop: LoopUnit | None, limits: Sequence[Limit]) -> Iterator[str]:
    body = loop.op.body if loop else design.kernel.body
    region, serial = loop.body if loop else design.region, design.memory.serial
    if serial and any(op.opcode in ACCESSES for op in body):
        yield "A lean design makes one access at a time, and the wait for each comes on top."
    if any(isinstance(op, Loop) for op in body):
        token = "iteration" if loop else "work-item"
        yield f"Each {token} also makes all the trips of the loops inside, which set the real rate."
    items, groups = design.copies.items, design.copies.groups
    if loop is None and items and items * limits[0].cycles < region.latency:
        yield (
            f"The private arrays have copies for only {counted(items, 'work-item')} at once, too "
            "few to fill the pipeline."
        )
    if loop is None and groups:
        yield f"The local arrays let up to {counted(groups, 'work-group')} be in flight."
    for limit in limits:
        if limit.recurrence and limit.cause is not Cause.HIDDEN_RECURRENCE:
            if (
                sum(each.latency for each in limit.recurrence.path)
                > limit.recurrence.edge.recurrence
            ):
                yield "These operations are spread over several iterations."
            ops = accesses([each.op for each in limit.recurrence.path])
            if not serial and any(is_far(unit) and unit.ops[0] in ops for unit in region.units()):
                yield "Global accesses are counted as misses. With hits the loop is faster."
        if limit.home is not None and not isinstance(limit.home, int) and not serial:
            plan = plan_ram(design.memory.rams[limit.home])
            if max(len(plan.banks_of(design.memory.ports[op][1])) for op in limit.accesses) > 1:
                yield "That is the worst case: accesses that fall in different banks go together."
    if any(op.opcode == "printf" for op in body):
        yield "The II leaves out the time that `printf` takes whenever it prints."
    if any(op.opcode == "load" and op.attr.watch for op in body):
        yield "A load also waits whenever it meets an unfinished store of an earlier iteration."
    operators = (each for step in region.steps for each in step.cluster.operators)
    if shared := [len(each.ops) for each in operators if each.computes and len(each.ops) > 1]:
        yield f"{sum(shared):,} operations share {counted(len(shared), 'operator')}."
