"""Where a port's requests enter and its responses leave, and how ports take turns at a bank."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Signal, Value

from clweave.hdl.fifo import Queue, Tally
from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.links import respond
from clweave.hdl.memory.logic import delayed_by, named, one_hot_select
from clweave.hdl.ram.addresses import byte_slice, lies_in, pick
from clweave.hls.network.banks import Bank
from clweave.hls.network.ram import RamPlan


class Gate(Elaboratable):
    """Issues one port's requests to its banks, and picks each answer from their `words`.

    A request is accepted only when there is room for its response, so nothing behind the gate
    ever stalls. Where ports contend, a request is held for at least a cycle: the arbiters then
    decide in the cycle before the multiplexers switch, and `ready` depends on registers alone.
    """

    def __init__(self, plan: RamPlan, index: int, port: Any, words: Mapping[Bank, Value]) -> None:
        self.port = plan.ram.ports[index]
        self.region = plan.ram.regions[index]
        self.varying = plan.ram.varying(index)
        self.holds = plan.contends(index)
        self._latency = plan.latency(index)
        self._banks = plan.banks_of(index)
        self._interface = port
        self._words = words

        # The request that the banks see.
        self.request = port.request.payload
        if self.holds:
            self.request = Signal(self.request.shape(), name="held", reset_less=True)
        self.address = Signal(plan.ram.address_bits)

        def flags(name: str) -> dict[Bank, Signal]:
            return {bank: Signal(name=f"{name}{n}") for n, bank in enumerate(self._banks)}

        # The banks that the request needs now, and those that will be needed in the next cycle.
        self.needs, self.bids = flags("needs"), flags("bids")
        self.grants = flags("grant")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, response = self._interface.request, self._interface.response
        # A credit is back a cycle after its response has left.
        depth = 1 << self._latency.bit_length()
        m.submodules.owed = owed = Tally(depth)
        m.submodules.responses = responses = Queue(response.payload.shape(), depth)
        respond(m, self._interface, responses)

        accepted = named(m, request.valid & request.ready, "accepted")
        enabled = named(m, accepted & request.payload.enable, "enabled")
        hits = {
            bank: enabled & lies_in(request.payload.address, bank.region, self.varying)
            for bank in self._banks
        }
        m.d.comb += [
            owed.up.eq(accepted),
            owed.down.eq(response.valid & response.ready),
            self.address.eq(self.request.address & self.varying | self.region.bits),
        ]
        if self.holds:
            issued, free = self._hold(m, accepted, hits)
            m.d.comb += request.ready.eq(owed.room & free)
        else:
            issued = accepted
            m.d.comb += request.ready.eq(owed.room)
            m.d.comb += [self.needs[bank].eq(hit) for bank, hit in hits.items()]

        stages = self._latency - 1 - self.holds
        m.d.comb += responses.push.eq(delayed_by(m, issued, stages, "issued", reset=True))
        if self.port.kind != "store":
            address = delayed_by(m, self.address, stages, "address")
            m.d.comb += responses.entry.eq(self._answer(address))
        return m

    def _hold(self, m: Module, accepted: Value, hits: Mapping[Bank, Value]) -> tuple[Value, Value]:
        """Whether the held request is issued, and whether another may take its place.

        A wide store may need several banks, and gets each when its turn comes there.
        """
        waits = {bank: self.needs[bank] & ~self.grants[bank] for bank in self._banks}
        for bank, hit in hits.items():
            m.d.comb += self.bids[bank].eq(waits[bank] | hit)
            m.d.sync += self.needs[bank].eq(self.bids[bank])
        free = named(m, ~Cat(waits.values()).any(), "free")
        occupied = Signal()
        with m.If(free):
            m.d.sync += [occupied.eq(accepted), self.request.eq(self._interface.request.payload)]
        return occupied & free, free

    def _answer(self, address: Value) -> Value:
        size = self.port.size
        choices = [
            (part, byte_slice(self._words[bank], part.bits % bank.size, size))
            for bank in self._banks
            for part in bank.region.split(bank.size - size)
            if part.overlaps(self.region)
        ]
        return pick(address, choices)


class Turns:
    """Which of `gates` has `bank` in this cycle. They take turns in a round robin."""

    def __init__(self, m: Module, bank: Bank, gates: Sequence[Gate]) -> None:
        self.gates = gates
        self._bank = bank
        self.used = Cat(gate.needs[bank] for gate in gates).any()
        if len(gates) > 1:
            m.submodules.arbiter = arbiter = Arbiter(len(gates))
            m.d.comb += [
                arbiter.requests.eq(Cat(gate.bids[bank] for gate in gates)),
                arbiter.ready.eq(1),
                Cat(gate.grants[bank] for gate in gates).eq(arbiter.grant),
            ]
            # Only then may the grant rest on a gate that needs nothing while another one waits.
            if arbiter.is_late:
                self.used = Cat(gate.needs[bank] & gate.grants[bank] for gate in gates).any()
        else:
            m.d.comb += [gate.grants[bank].eq(1) for gate in gates]

    def select(self, field: Callable[[Gate], Value | None]) -> Value:
        """The holder's `field`. Where that is None, any value will do."""
        choices = [(gate.grants[self._bank], field(gate)) for gate in self.gates]
        choices = [(grant, value) for grant, value in choices if value is not None]
        if len(choices) > 1:
            return one_hot_select(choices)
        return choices[0][1] if choices else Const(0)
