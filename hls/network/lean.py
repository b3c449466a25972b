"""What a lean design does otherwise: its memory is serial, and its FIFOs hold what they must."""

from __future__ import annotations

import math

from clweave.hls.ir.nodes import Buffer
from clweave.hls.network.layout import with_bits
from clweave.hls.network.model import Channel, LoopUnit, MemoryPlan, Region
from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.network.queues import power_of_two
from clweave.hls.network.ram import Ram

WORD_BYTES = 4


def piece_bytes(port: Port) -> int:
    """The size of the pieces in which a serial unit serves `port`. Each lies in one word."""
    return math.gcd(port.size // port.parts, port.align, WORD_BYTES)


def ram_ports(ram: Ram) -> list[Port]:
    return [Port(port.kind, port.size, port.size, port.atomic) for port in ram.ports]


def make_serial(plan: MemoryPlan) -> MemoryPlan:
    """`plan` with all global ports, of all compute units, on one unit."""
    ports = tuple(port for unit in plan.units for port in unit.ports)

    def moved(home: int | Buffer, place: int) -> tuple[int | Buffer, int]:
        if not isinstance(home, int):
            return home, place
        return 0, place + sum(len(unit.ports) for unit in plan.units[:home])

    units = [MemoryUnit("serial", ports)] if ports else []
    places = {op: moved(*place) for op, place in plan.ports.items()}
    return MemoryPlan(units, plan.rams, places, set(range(len(units))), serial=True)


def size_exactly(region: Region) -> None:
    """Give each FIFO one word, unless it passes a unit that keeps tokens until more have come.

    Those wait only for their own work-group, and what has left one such unit never holds up
    the rest of its group. So a path past several needs room for just the most that any keeps.
    """
    holds = [max((unit.holds for unit in step.units), default=0) for step in region.steps]
    for step, need in zip(region.steps, holds, strict=True):
        for unit in step.units:
            if need > unit.holds:
                unit.answers = Channel(tuple(with_bits(unit.op.results)))
                _make_exact(unit.answers, need)
            _make_exact(unit.request, 1)
            if isinstance(unit, LoopUnit):
                _make_exact(unit.exit, 1)
    for bypass in region.bypasses:
        _make_exact(bypass, max(holds[bypass.source : bypass.sink]))


def _make_exact(channel: Channel, tokens: int) -> None:
    channel.depth, channel.exact = power_of_two(tokens), True
