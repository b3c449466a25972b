"""A write bank: one store or atomic a cycle."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from clweave.hdl.memory.atomics import atomic_update
from clweave.hdl.memory.logic import delayed, delayed_by, named, one_hot_select, overlay, spread
from clweave.hdl.ram.addresses import byte_slice, gather, lies_in
from clweave.hdl.ram.blocks import Storage
from clweave.hdl.ram.gate import Gate, Turns
from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.network.ram import ATOMIC_STAGES


class Writer(Elaboratable):
    """Drives a bank's bus, and gives atomics the `old` word two cycles after their turn.

    Where there are atomics, stores take the same path, as exchanges of some of a word's bytes:

    | stage | |
    |---|---|
    | 0 | read the bank's own block; compare the address with those of stages 1 to 3 |
    | 1 | only register the block's word, which comes too late for any logic |
    | 2 | take the word from the youngest of those that matched, or else from the block; compute |
    | 3 | write, from the bus |
    """

    def __init__(self, storage: Storage, number: int, gates: Sequence[Gate], old: Signal) -> None:
        self._storage, self._plan = storage, storage.plan
        self._bank, self._bus = storage.plan.write_banks[number], storage.buses[number]
        self._gates, self._old = gates, old

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, stages = self._bus, self._plan.write_stages
        turns = Turns(m, self._bank, self._gates)
        grains = turns.select(self._grains) if len(bus.grains) > 1 else Const(1)
        addresses = [named(m, turns.select(lambda gate: gate.address), "address")]
        strobes = [named(m, Mux(turns.used, grains, 0), "strobe")]
        for stage in range(1, stages + 1):
            addresses.append(delayed(m, addresses[-1], f"address{stage}"))
            strobes.append(delayed(m, strobes[-1], f"strobe{stage}"))
        data = turns.select(lambda gate: self._in_lanes(gate.request.data))
        data = delayed_by(m, data, stages, "data")
        if self._plan.has_atomics(self._bank):
            data = named(m, self._compute(m, turns, data, strobes[-1]), "new")
            self._fetch(m, [*addresses, bus.address], [*strobes, bus.strobe])
        m.d.sync += [bus.address.eq(addresses[-1]), bus.strobe.eq(strobes[-1]), bus.data.eq(data)]
        return m

    def _grains(self, gate: Gate) -> Value:
        """Which of the bus's grains a gate's request writes, if it is in this bank at all."""
        unknown = gate.varying & ~self._bank.region.mask
        return Cat(
            lies_in(gate.address, grain, unknown) if grain.overlaps(gate.region) else Const(0)
            for grain in self._bus.grains
        )

    def _in_lanes(self, value: Value) -> Value:
        """A narrow access's `value` in every place that it may go, or this bank's part of it."""
        size, lane_size = len(value) // 8, self._plan.ram.lane_size
        return Cat(byte_slice(value, lane.bits % size, lane_size) for lane in self._bus.lanes)

    def _fetch(self, m: Module, addresses: Sequence[Value], strobes: Sequence[Value]) -> None:
        """Drives `old`. Every write carries its whole word along, so one source is enough."""
        bus = self._bus
        (block,) = self._plan.blocks_of(self._bank)
        stored = self._storage.add_block(m, block, addresses[0])
        # How many cycles ahead the youngest write to this word is, or 0.
        distance = Signal(2, reset_less=True)
        m.d.sync += distance.eq(0)
        for stage in (3, 2, 1):
            differences = gather(addresses[0] ^ addresses[stage], block.row_mask)
            with m.If(strobes[stage].any() & ~differences.any()):
                m.d.sync += distance.eq(stage)
        earlier = Mux(distance[0], delayed(m, bus.data, "written"), bus.data)
        older = Mux(
            delayed(m, distance[1], "follows_closely"),
            delayed(m, earlier, "earlier"),
            delayed(m, stored, "stored"),
        )
        m.d.comb += self._old.eq(Mux(delayed(m, distance == 1, "follows_at_once"), bus.data, older))

    def _compute(self, m: Module, turns: Turns, operand: Value, strobe: Value) -> Value:
        """Stage 2: the word after the operation."""
        ports = [gate.port for gate in self._gates]
        operations = dict.fromkeys((port.atomic, port.size) for port in ports if port.atomic)
        expected = turns.select(
            lambda g: self._in_lanes(g.request.expected) if g.port.atomic == "cmpxchg" else None
        )
        expected = delayed_by(m, expected, ATOMIC_STAGES, "expected")
        results = []
        for kind, size in operations:
            name = f"{kind}{8 * size}"
            chosen = turns.select(partial(_performs, kind, size))
            chosen = delayed_by(m, chosen, ATOMIC_STAGES, f"is_{name}_")
            values, stores = zip(
                *(
                    atomic_update(
                        kind, *(byte_slice(v, at, size) for v in (self._old, operand, expected))
                    )
                    for at in range(0, self._bank.size, size)
                ),
                strict=True,
            )
            refused = spread(~Cat(stores), size // self._bus.grain_size)
            strobe = strobe & ~Mux(chosen, refused, 0)
            if values[0] is not None:
                results.append((chosen, Cat(values)))
        if results:
            computed = Cat(chosen for chosen, _ in results).any()
            operand = Mux(computed, one_hot_select(results), operand)
        return overlay(self._old, operand, strobe)


def _performs(kind: AtomicKind, size: int, gate: Gate) -> Value:
    return Const(gate.port.atomic == kind and gate.port.size == size)
