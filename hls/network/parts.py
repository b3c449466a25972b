"""Lists the parts of a design, each with its cause and its cost before calibration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from clweave.hls.analysis.uniformity import needs_groups
from clweave.hls.diagnostics import NOWHERE, Location
from clweave.hls.ir.nodes import Buffer, Loop, Op, holds_barrier
from clweave.hls.ir.operations import ACCESSES, ITEM_IDS, PURE, TRANSFERS
from clweave.hls.limits import MAX_ID, max_group_tokens
from clweave.hls.network.costs import MUX_LUTS, Cost, is_wiring
from clweave.hls.network.fabric import operation, storage
from clweave.hls.network.instruments import list_registers
from clweave.hls.network.interlocks import interlock_cost
from clweave.hls.network.inventory import DelayLine, cluster_items
from clweave.hls.network.lean import WORD_BYTES, piece_bytes, ram_ports
from clweave.hls.network.model import Channel, Cluster, Design, LoopUnit, Region, SharedPort, Unit
from clweave.hls.network.ports import MemoryUnit, Port, unit_area
from clweave.hls.network.queues import LEAST_DEPTH, SHALLOW_DEPTH, depth_for, power_of_two
from clweave.hls.network.ram import Ram, plan_ram
from clweave.hls.network.units import UNIT_OPCODES
from clweave.hls.target import ADDRESS_BITS, FABRICS

Kind = Literal["control", "logic", "arithmetic", "queues", "memory"]

_ID_BITS = MAX_ID.bit_length()
# The registers that every kernel has, and what watches the bus.
_CONTROL = Cost(0, 260, ffs=150)
_PRINTER = Cost(0, 330, ffs=230)
_WATCHDOG = Cost(0, 70, ffs=35)
# A counter of a profile, and what tells whether a unit is stalled.
_COUNTER, _PROBE = Cost(0, 80, ffs=52), Cost(0, 35, ffs=14)
# A counter over one dimension of the range, with the register of its size.
_AXIS = Cost(0, 70, ffs=3 * _ID_BITS)
_FEEDER = Cost(0, 90, ffs=30)


class Part(NamedTuple):
    place: Location
    kind: Kind
    cost: Cost


def list_parts(design: Design) -> list[Part]:
    return list(_Lister(design).parts())


class _Lister:
    def __init__(self, design: Design) -> None:
        self._design, self._fabric = design, design.target.fabric
        self._group_bits = max_group_tokens(design.kernel).bit_length()

    def parts(self) -> Iterator[Part]:
        design = self._design
        yield from (Part(NOWHERE, "control", part) for part in (_CONTROL, *self._dispatcher()))
        for op in design.static:
            if op.opcode in PURE:
                yield self._operation(op)
            if op.opcode not in UNIT_OPCODES and not (op.args and is_wiring(op)):
                yield Part(op.location, "logic", Cost(0, ffs=op.result.type.width))
        yield from list(self._region(design.region, NOWHERE)) * design.compute_units
        yield from self._global_memory()
        yield from self._instruments()
        for end, ops in design.ends.items():
            # A FIFO between two kernels counts for its writer.
            costs = self._fifo(end.depth, 8 * end.size) if end.writes or end.io else ()
            yield from (Part(ops[0].location, "queues", part) for part in costs)
        for buffer, ram in design.memory.rams.items():
            parts = [Part(buffer.location, "memory", part) for part in self._array(ram)]
            yield from parts * design.compute_units

    def _dispatcher(self) -> Iterator[Cost]:
        design, kernel = self._design, self._design.kernel
        ids = [v for v in design.region.entry if v.op and v.op.opcode in ITEM_IDS]
        wide = [v for v in ids if v.op and v.op.opcode == "global_id"]
        units = design.compute_units
        yield from [_AXIS] * 3 + [_FEEDER] * units
        yield Cost(0, ffs=units * sum(v.type.width for v in design.region.entry))
        # An offset, a sum, and the count that they are added to.
        yield from [Cost(0, _ID_BITS, ffs=2 * _ID_BITS)] * len(wide)
        share = sum(v.type.width for v in ids if v.op and v.op.opcode != "local_id")
        if needs_groups(kernel):
            yield from [Cost(0, 2 * _ID_BITS)] * len(wide)
            bits = self._group_bits
            free = not kernel.reqd_work_group_size
            yield from [Cost(0, (9 + 12 * free) * bits, ffs=(4 + 8 * free) * bits)] * units
            if free and (design.copies.groups or any(map(holds_barrier, kernel.body))):
                on_block = bits >= self._fabric.least_product
                yield from [
                    Cost(0, 0 if on_block else bits * bits, ffs=bits, dsps=int(on_block))
                ] * 2
            if units == 1:
                depth = 1 if design.target.lean else LEAST_DEPTH
                yield from self._fifo(depth, share, design.target.lean)
        elif design.strips or units > 1:
            yield Cost(0, 130 + 60 * units, ffs=90 + 30 * units)
        if units > 1:
            yield Cost(0, 40 * units, ffs=share * units)
        if kernel.packing.lanes > 1:
            yield Cost(0, 90, ffs=70)

    def _region(self, region: Region, place: Location) -> Iterator[Part]:
        for bypass in region.bypasses:
            passed = (u for step in region.steps[bypass.source : bypass.sink] for u in step.units)
            cause = max(passed, key=lambda unit: (unit.holds, unit.capacity))
            yield from (Part(cause.op.location, "queues", part) for part in self._channel(bypass))
        for step in region.steps:
            yield from self._cluster(step.cluster, place)
            for unit in step.units:
                yield from (Part(unit.op.location, "queues", part) for part in self._unit(unit))
                if isinstance(unit, LoopUnit):
                    yield from self._region(unit.body, unit.op.location)

    def _cluster(self, cluster: Cluster, place: Location) -> Iterator[Part]:
        yield Part(place, "logic", Cost(0, 5, ffs=1 + cluster.capacity))
        for cause, item in cluster_items(cluster):
            cause = place if cause == NOWHERE else cause
            if isinstance(item, Op):
                yield self._operation(item)._replace(place=cause)
            elif isinstance(item, DelayLine):
                rows = power_of_two(item.cycles - 1)
                yield Part(cause, "queues", Cost(0, 2 * rows.bit_length(), ffs=8 + item.width))
                yield Part(cause, "queues", storage(self._fabric, rows, item.width, clocked=True))
            else:
                yield Part(cause, "logic", item)

    def _operation(self, op: Op) -> Part:
        kind: Kind = "arithmetic" if op.opcode in UNIT_OPCODES else "logic"
        return Part(op.location, kind, operation(self._fabric, op))

    def _unit(self, unit: Unit) -> Iterator[Cost]:
        for channel in filter(None, (unit.request, unit.answers)):
            yield from self._channel(channel)
        if isinstance(unit, LoopUnit):
            yield from self._loop(unit)
        elif isinstance(unit, SharedPort):
            width = sum(value.type.width for value in unit.op.results)
            yield from (*self._fifo(LEAST_DEPTH, 0), *self._fifo(depth_for(len(unit.ops)), width))
        elif unit.op.opcode == "printf":
            yield Cost(0, 10 + MUX_LUTS * sum(arg.type.width for arg in unit.op.args), ffs=3)
        elif unit.op.opcode in TRANSFERS:
            yield from self._fifo(LEAST_DEPTH, sum(value.type.width for value in unit.op.results))
        elif unit.op.opcode not in ACCESSES:
            yield from (Cost(0, 6 * self._group_bits, ffs=25), *self._fifo(LEAST_DEPTH, 1))
        elif unit.op.opcode == "load" and unit.op.attr.watch:
            yield interlock_cost(unit.op)

    def _loop(self, loop: LoopUnit) -> Iterator[Cost]:
        credits = loop.threads.bit_length() + loop.slots.bit_length()
        yield Cost(0, credits * (10 if loop.whole_groups else 4), ffs=2 * credits)
        if loop.slots:
            yield from (Cost(0, 50 + loop.slots // 8), *self._fifo(loop.slots, loop.exit.width))
            yield storage(self._fabric, LEAST_DEPTH, loop.slots // LEAST_DEPTH, clocked=False)
        else:
            yield from self._channel(loop.exit)
        for edge in loop.back_edges:
            yield from self._fifo(max(loop.threads, power_of_two(edge.distance)), edge.width)

    def _channel(self, channel: Channel) -> Iterator[Cost]:
        return self._fifo(channel.depth, channel.width, channel.exact)

    def _fifo(self, depth: int, width: int, exact: bool = False) -> Iterator[Cost]:
        if depth == 1:
            yield Cost(0, 3, ffs=1 + width)
            return
        bits, deep = depth.bit_length(), depth > SHALLOW_DEPTH
        yield Cost(0, (7 if deep or exact else 5) * bits, ffs=3 * bits + width * (deep > exact))
        yield storage(self._fabric, depth, width, clocked=deep or exact)

    def _global_memory(self) -> Iterator[Part]:
        design, plan = self._design, self._design.memory
        users: dict[int | Buffer, dict[int, Location]] = defaultdict(dict)
        for op, (home, port) in plan.ports.items():
            users[home].setdefault(port, op.location)
        for number, unit in enumerate(plan.units):
            places = [users[number].get(port, NOWHERE) for port in range(len(unit.ports))]
            if plan.serial:
                lanes = design.target.beat_bytes // WORD_BYTES - 1
                yield Part(NOWHERE, "memory", Cost(0, 20 + 25 * lanes, ffs=75))
                costs = _serial_ports(unit.ports * design.compute_units, ADDRESS_BITS)
                pairs = zip(places * design.compute_units, costs, strict=True)
                yield from (Part(place, "memory", part) for place, part in pairs)
                continue
            count = 1 if number in plan.shared else design.compute_units
            yield from [Part(places[0], "memory", self._memory_unit(unit))] * count

    def _array(self, ram: Ram) -> Iterator[Cost]:
        if self._design.memory.serial:
            ports = ram_ports(ram)
            word = max(map(piece_bytes, ports))
            yield from (Cost(0, 15, ffs=4), *_serial_ports(ports, ram.address_bits))
            yield storage(self._fabric, max(ram.size // word, 2), 8 * word, clocked=True)
        else:
            plan = plan_ram(ram)
            yield Cost(0, plan.luts, ffs=plan.ffs, brams=self._own_blocks(plan.brams))

    def _instruments(self) -> Iterator[Part]:
        design, instruments = self._design, self._design.instruments
        if instruments.prints:
            log = MemoryUnit("coalescer", (Port("store", WORD_BYTES, WORD_BYTES),))
            unit = Cost(0, 60) if design.memory.serial else self._memory_unit(log)
            yield from (Part(instruments.prints[0].location, "memory", c) for c in (_PRINTER, unit))
        if any(isinstance(op, Loop) for op in instruments.faults):
            yield Part(NOWHERE, "control", _WATCHDOG)
        for name, size, _ in list_registers(instruments):
            if name.startswith("fault"):
                yield Part(NOWHERE, "control", Cost(0, 4 * size, ffs=8 * size))
            elif not name.startswith(("extent", "printf")):
                yield Part(NOWHERE, "control", _COUNTER)
        probes = len(list(design.region.units())) * design.compute_units * instruments.profile
        yield from [Part(NOWHERE, "control", _PROBE)] * probes

    def _memory_unit(self, unit: MemoryUnit) -> Cost:
        luts, ffs, brams = unit_area(unit, self._design.target)
        return Cost(0, luts, ffs=ffs, brams=self._own_blocks(brams))

    def _own_blocks(self, count: int) -> int:
        """As many bits as `count` block RAMs of ECP5 hold."""
        usual, own = (each.ram_rows * each.ram_width for each in (FABRICS["ecp5"], self._fabric))
        return count * (usual // own)


def _serial_ports(ports: Sequence[Port], address_bits: int) -> Iterator[Cost]:
    """Each port's share of a serial unit: its inputs of the multiplexers, and its response."""
    writers = sum(port.kind != "load" for port in ports)
    for port in ports:
        bits, piece = 8 * port.size, piece_bytes(port)
        inputs = address_bits * (len(ports) > 1) + 16 * (port.size > piece)
        if port.kind != "load" and (writers > 1 or port.size > piece):
            inputs += max(bits, 8 * WORD_BYTES)
        if port.kind != "store" and piece < WORD_BYTES:
            inputs += 8 * WORD_BYTES
        luts = 10 + MUX_LUTS * inputs + 1.5 * bits * bool(port.atomic)
        yield Cost(0, luts, ffs=2 + bits * (port.kind != "store"))
