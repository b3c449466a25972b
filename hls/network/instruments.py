"""Plans what a design can tell its user: its faults, its `printf`s and its counters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

from clweave.hls.analysis.stuck_loops import find_stuck_loops
from clweave.hls.analysis.uniformity import static_ops
from clweave.hls.diagnostics import Location
from clweave.hls.ir.nodes import Kernel, Loop, Op, Storage, walk
from clweave.hls.ir.operations import ACCESSES, PURE, TRANSFERS
from clweave.hls.ir.types import I32, Float, Int
from clweave.hls.launch import BARRIER_DIVERGENCE, DEADLOCK, ENDLESS_LOOP
from clweave.hls.manifest import AXES, POINTER_BYTES, FaultSite
from clweave.hls.network.costs import is_wiring
from clweave.hls.network.model import Instruments, MemoryPlan
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import end_of
from clweave.hls.profile import Site, SiteKind

_FLOAT_OPERATIONS = {"fadd": 1, "fsub": 1, "fmul": 1, "fdiv": 1, "fsqrt": 1, "fma": 2}


def plan_instruments(kernel: Kernel, memory: MemoryPlan, options: BuildOptions) -> Instruments:
    ops, stuck = list(walk(kernel.body)), find_stuck_loops(kernel, options.may_alias)
    faults = {op: _fault(op, options.checked) for op in ops if op.opcode in ("barrier", "trap")}
    for loop, polls in stuck.items():
        at = loop.location
        faults[loop] = FaultSite(at.file, at.line, at.column, DEADLOCK if polls else ENDLESS_LOOP)

    static = set(static_ops(kernel))
    per_token = (op for op in kernel.body if op not in static)
    sites: dict[Site, list[Op]] = {_region_site("kernel", kernel.location, per_token): []}
    for op in ops:
        if site := _site(op):
            sites.setdefault(site, []).append(op)
    numbers = {op: number for number, own in enumerate(sites.values()) for op in own}
    caches: dict[int, int] = {}
    for op, (home, _) in memory.ports.items() if options.profile and not memory.serial else ():
        if isinstance(home, int) and op.opcode != "store":
            caches.setdefault(home, numbers[op])
    prints = tuple(op for op in ops if op.opcode == "printf")
    extents = tuple(op.attr for op in kernel.body if op.opcode == "extent")
    return Instruments(faults, sites, prints, extents, options.profile, caches)


def list_registers(instruments: Instruments) -> Iterator[tuple[str, int, str]]:
    """The name, size and access of each register that only some datapaths have."""
    if axes := max((site.axes or 0 for site in instruments.faults.values()), default=0):
        yield from ((f"fault_id_{axis}", 4, "r") for axis in AXES[:axes])
    if any(site.buffer for site in instruments.faults.values()):
        yield "fault_offset", 8, "r"
    yield from ((f"extent_{index}", 4, "w") for index in sorted(instruments.extents))
    if instruments.prints:
        yield from (("printf_address", POINTER_BYTES, "w"), ("printf_capacity", 4, "w"))
        yield from (("printf_used", 4, "r"), ("printf_lost", 4, "r"))
    if instruments.profile:
        names = ["read_beats", "write_beats"]
        for number in range(len(instruments.sites)):
            cached = number in instruments.caches.values()
            kinds = ("active", "stalled", *(("lookups", "misses") if cached else ()))
            names += (f"{kind}_{number}" for kind in kinds)
        yield from ((name, 8, "r") for name in names)


def _fault(op: Op, checked: bool) -> FaultSite:
    at, axes = op.location, sum(arg.type == I32 for arg in op.args)
    if op.opcode == "barrier":
        return FaultSite(at.file, at.line, at.column, BARRIER_DIVERGENCE, axes if checked else None)
    site, buffer = FaultSite(at.file, at.line, at.column, op.attr.message, axes), op.attr.buffer
    if isinstance(buffer, Storage):
        site = replace(site, size=buffer.size, shape=buffer.shape)
    return replace(site, buffer=buffer and buffer.name)


def _site(op: Op) -> Site | None:
    at = op.location
    if isinstance(op, Loop):
        return _region_site("loop", at, op.body)
    if op.opcode == "barrier":
        return Site("barrier", at.file, at.line, at.column)
    if op.opcode in TRANSFERS and (end := end_of(op)):
        return Site("write" if end.writes else "read", at.file, at.line, at.column, end.name)
    if op.opcode not in ACCESSES:
        return None
    names = ", ".join(dict.fromkeys(buffer.name for buffer in op.attr.buffers))
    return Site(cast(SiteKind, op.opcode), at.file, at.line, at.column, names)


def _region_site(kind: SiteKind, at: Location, body: Iterable[Op]) -> Site:
    counts: Counter[type] = Counter()
    for op in body:
        if op.opcode in _FLOAT_OPERATIONS:
            counts[Float] += _FLOAT_OPERATIONS[op.opcode]
        elif op.opcode in PURE and isinstance(op.result.type, Int) and op.result.type.width > 1:
            counts[Int] += not is_wiring(op) and op.opcode != "select"
    return Site(kind, at.file, at.line, at.column, "", counts[Float], counts[Int])
