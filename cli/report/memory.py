"""The memory plan, for people."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from clweave.cli.report.listings import Listings
from clweave.cli.report.model import Array, GlobalUnit, Memory
from clweave.cli.report.words import buffer_names, counted
from clweave.hls.diagnostics import NOWHERE
from clweave.hls.ir.layout import capacity
from clweave.hls.ir.nodes import Argument, Buffer, Op
from clweave.hls.manifest import Manifest
from clweave.hls.network.model import Design, Network
from clweave.hls.network.ports import plan_ring
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.ram import plan_ram

_PURPOSES = {
    "stream": "reads addresses in order",
    "cache": "reads many streams, or gathers",
    "coalescer": "writes addresses in order",
    "combiner": "writes many streams, or scatters",
    "coherent": "lets accesses see each other's writes",
    "serial": "makes one access at a time",
}


def describe_memory(network: Network, listings: Listings) -> Memory:
    design = network.design
    users: dict[int | Buffer, list[Op]] = defaultdict(list)
    for op, (home, _) in design.memory.ports.items():
        users[home].append(op)
    units: Counter[GlobalUnit] = Counter()
    for number in range(len(design.memory.units)):
        built = 1 if number in design.memory.shared else design.compute_units
        units[_unit(design, number, users[number], listings)] += built
    return Memory(
        aliasing=_aliasing(network.manifest),
        bus_bits=design.target.bus_width,
        units=tuple(units.items()),
        arrays=tuple(_array(design, each, users[each], listings) for each in design.memory.rams),
    )


def _aliasing(manifest: Manifest) -> str:
    buffers = [slot for slot in manifest.arguments if slot.is_buffer]
    written = ", ".join(f"`{slot.name}`" for slot in buffers if slot.written)
    if manifest.may_alias:
        return "Built with `--may-alias`: buffer arguments may overlap in any way."
    if len(buffers) < 2 or not written:
        return "The design assumes nothing about overlap: no buffer is written beside another."
    return (
        f"The design assumes that no other buffer argument overlaps {written}. The host checks "
        "each launch, and switches to a `--may-alias` build if one does."
    )


def _accesses(ops: Sequence[Op]) -> str:
    return ", ".join(counted(n, kind) for kind, n in Counter(op.opcode for op in ops).items())


def _unit(design: Design, number: int, ops: Sequence[Op], listings: Listings) -> GlobalUnit:
    unit = design.memory.units[number]
    if unit.kind == "serial" or unit.fixed:
        storage = "one word"
    else:
        ring = plan_ring(unit, design.target)
        storage = f"{ring.slots} lines of {ring.line} B"
    return GlobalUnit(
        kind=unit.kind,
        purpose=_PURPOSES[unit.kind],
        buffers=", ".join(buffer_names(ops)),
        accesses=_accesses(ops),
        places=listings.places(ops),
        storage=storage,
    )


def _array(design: Design, buffer: Buffer, ops: Sequence[Op], listings: Listings) -> Array:
    ram, size = design.memory.rams[buffer], capacity(buffer)
    plan, copies = plan_ram(ram), design.copies.sizes[buffer] // power_of_two(max(size, 4))
    at_launch = isinstance(buffer, Argument) and (design.copies.groups or 1) > copies
    assert buffer.space
    return Array(
        name=buffer.name,
        space=buffer.space.value,
        place=listings.place(buffer.location) if buffer.location != NOWHERE else None,
        size=size,
        copies=f"{copies} to {design.copies.groups}" if at_launch else str(copies),
        banks=1 if design.memory.serial else len(plan.write_banks),
        replicas=1 if design.memory.serial else len(plan.replicas),
        accesses=_accesses(ops),
        places=listings.places(ops),
    )
