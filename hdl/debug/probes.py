"""The signals through which a compute unit's regions are watched."""

from __future__ import annotations

from dataclasses import dataclass, field

from amaranth.hdl import Signal

from clweave.hdl.network.calls import Call
from clweave.hls.ir.nodes import Loop, Op, walk
from clweave.hls.network.idling import find_idling_loops
from clweave.hls.network.model import Design, LoopUnit, Region


class Alarm:
    """`details` are the operands of a trap or barrier, other than flags, while it `fires`."""

    def __init__(self, op: Op) -> None:
        self.fires = Signal(name=f"{op.opcode}_fires")
        self.details = Signal(sum(arg.type.width for arg in op.args if arg.type.width > 1))


class Traffic:
    """A token is `offered` to a unit, `enters` it and later `leaves`.

    A loop is `busy` when it starts an iteration, and any other unit while it has an answer to
    give. A token `counts` as it enters, unless it is switched off.
    """

    def __init__(self) -> None:
        self.offered, self.enters, self.leaves = Signal(), Signal(), Signal()
        self.busy, self.counts = Signal(), Signal()


@dataclass
class Probes:
    """Regions drive those that are here. `moves` is high a cycle after a region's cluster takes a
    token. A loop that may go round in vain has none, and nor has an autorun kernel. The loops
    `within_idling` ones count as moving only from their second iteration."""

    alarms: dict[Op, Alarm] = field(default_factory=dict)
    traffic: dict[Op, Traffic] = field(default_factory=dict)
    moves: dict[Region, Signal] = field(default_factory=dict)
    calls: dict[Op, Call] = field(default_factory=dict)
    within_idling: list[Loop] = field(default_factory=list)

    @classmethod
    def of(cls, design: Design) -> Probes:
        instruments, units = design.instruments, list(design.region.units())
        called = (*instruments.prints, *(op for ops in design.ends.values() for op in ops))
        probes = cls(calls={op: Call(op) for op in called})
        probes.alarms = {op: Alarm(op) for op in instruments.faults if not isinstance(op, Loop)}
        for unit in units:
            counted = instruments.profile and unit.op.opcode not in ("vote", "printf")
            if counted or isinstance(unit, LoopUnit):
                probes.traffic[unit.ops[0]] = Traffic()
        if design.ends or len(probes.alarms) < len(instruments.faults):
            kernel, idling = design.kernel, find_idling_loops(design.kernel)
            # An autorun kernel keeps nothing when it starts again, so it is one idling loop.
            repeated = kernel.body if kernel.autorun else idling
            inner = dict.fromkeys(op for op in walk(repeated) if isinstance(op, Loop))
            probes.within_idling = [loop for loop in inner if loop not in idling]
            vain = inner.keys() | instruments.faults.keys()
            free = (u for u in units if isinstance(u, LoopUnit) and u.op not in vain)
            regions = [design.region] * (not kernel.autorun) + [unit.body for unit in free]
            probes.moves = {region: Signal(name="moves") for region in regions}
        return probes
