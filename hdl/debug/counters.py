"""The counters of a `--profile` build."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, ResetSignal, Signal, Value

from clweave.hdl.debug.probes import Probes, Traffic
from clweave.hls.ir.nodes import Op
from clweave.hls.network.model import Design, LoopUnit, Unit

# A month at 100 MHz.
_COUNTER_BITS = 48
# More tokens than any unit holds.
_TOKEN_BITS = 14


class Counters(Elaboratable):
    """Drives the registers of `datapath` that the profile is read from. They outlast the reset.

    For each compute unit there are its `probes` and the stream of its work-items' `tokens`.
    `fetches` has, for each memory unit of the plan, its copies' requests for a line.
    """

    def __init__(
        self,
        design: Design,
        datapath: Any,
        units: Sequence[tuple[Probes, Any]],
        fetches: dict[int, list[Value]],
    ) -> None:
        self._design, self._datapath, self._units, self._fetches = design, datapath, units, fetches
        own = design.instruments.sites.values()
        self._numbers = {op: number for number, ops in enumerate(own) for op in ops}

    def elaborate(self, platform: Any) -> Module:
        m, axi, caches = Module(), self._datapath.axi, self._design.instruments.caches
        events: dict[str, list[Value]] = defaultdict(list)
        events["read_beats"].append(axi.rvalid & axi.rready)
        events["write_beats"].append(axi.wvalid & axi.wready)
        for cache, number in caches.items():
            events[f"misses_{number}"] += self._fetches[cache]
        for probes, tokens in self._units:
            events["active_0"].append(tokens.valid & tokens.ready)
            stalls = defaultdict(list, {0: [tokens.valid & ~tokens.ready]})
            for unit in self._design.region.units():
                traffic = probes.traffic.get(unit.ops[0])
                for op, active, stalled in _watch(m, unit, traffic) if traffic else ():
                    events[f"active_{self._numbers[op]}"].append(active)
                    stalls[self._numbers[op]].append(stalled)
                    if op.opcode in ("load", "atomic"):
                        home = self._design.memory.ports[op][0]
                        if isinstance(home, int) and home in caches:
                            events[f"lookups_{caches[home]}"].append(active)
            for number, flags in stalls.items():
                events[f"stalled_{number}"].append(Cat(flags).any())

        begun = Signal()
        m.d.sync += begun.eq(1)
        for name, flags in events.items():
            seen, step = Signal(len(flags), name=f"{name}_seen"), Signal(range(len(flags) + 1))
            total = Signal(_COUNTER_BITS, name=f"{name}_count", reset_less=True)
            m.d.sync += [seen.eq(Cat(flags)), step.eq(_sum(list(seen)))]
            with m.If(~ResetSignal()):
                m.d.sync += total.eq(Mux(begun, total + step, 0))
            m.d.comb += getattr(self._datapath, name).eq(total)
        return m


def _watch(m: Module, unit: Unit, traffic: Traffic) -> list[tuple[Op, Value, Value]]:
    """When each of a unit's operations is active, and when it is stalled."""
    inside = Signal(_TOKEN_BITS)
    m.d.sync += inside.eq(inside + traffic.enters - traffic.leaves)
    stalled = (traffic.offered | inside.any()) & ~traffic.busy
    if isinstance(unit, LoopUnit):
        return [(unit.op, traffic.busy, stalled)]
    entering, leaving = (
        _turns(m, len(unit.ops), step) for step in (traffic.enters, traffic.leaves)
    )
    return [
        (op, traffic.counts & entering[index], stalled & leaving[index])
        for index, op in enumerate(unit.ops)
    ]


def _turns(m: Module, count: int, step: Value) -> Value:
    """Accesses that share a port use it one after another. This has the bit of the next."""
    if count == 1:
        return Const(1)
    turn = Signal(count, init=1)
    with m.If(step):
        m.d.sync += turn.eq(turn.rotate_left(1))
    return turn


def _sum(bits: list[Value]) -> Value:
    half = len(bits) // 2
    return _sum(bits[:half]) + _sum(bits[half:]) if half else bits[0]
