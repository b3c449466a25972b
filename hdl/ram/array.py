"""One array's gates, write banks and replicas, put together."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from clweave.hdl.library import Library
from clweave.hdl.memory.links import port_signature
from clweave.hdl.ram.blocks import Replica, Storage
from clweave.hdl.ram.gate import Gate
from clweave.hdl.ram.writer import Writer
from clweave.hls.network.ports import Port
from clweave.hls.network.ram import Ram, plan_ram


class OnChipRam(wiring.Component):
    """Serves `ports[i]`, also called `port<i>`, each with a `request` and a `response` stream.

    1. Every request gets one response, in order: `plan.latency(i)` cycles after it is accepted,
       or later if it has to wait for other ports. An atomic answers with the old value.
    2. A request whose `enable` is low touches nothing and delays no other port.
    3. Responses may be stalled for any time without holding up another port.
    4. An access that is accepted in a later cycle than another's response sees or overwrites
       that one. A load of bytes that are being written meanwhile gives anything.
    5. A port's accesses take effect in order. Atomics are atomic against all other writes.

    No output but a `forecast` depends on an input of the same cycle. A reset leaves the contents
    as they are. With a `library`, equal blocks are emitted once, initial zeros and all.
    """

    def __init__(self, ram: Ram, library: Library | None = None) -> None:
        self.plan = plan_ram(ram)
        self._library = library or Library(shared=False)
        members = {
            f"port{index}": In(
                port_signature(
                    Port(port.kind, port.size, port.size, port.atomic),
                    ram.address_bits,
                    forecast=True,
                )
            )
            for index, port in enumerate(ram.ports)
        }
        super().__init__(members)
        self.ports = [getattr(self, name) for name in members]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan = self.plan
        words = {
            bank: Signal(8 * bank.size, name="word", reset_less=True)
            for bank in plan.write_banks + plan.replicas
        }
        gates = [Gate(plan, index, port, words) for index, port in enumerate(self.ports)]
        for index, gate in enumerate(gates):
            m.submodules[f"{gate.port.kind}{index}"] = gate
        storage = Storage(plan, self._library)
        for number, bank in enumerate(plan.write_banks):
            if bank.ports:
                users = [gates[index] for index in bank.ports]
                m.submodules[f"bank{number}"] = Writer(storage, number, users, words[bank])
        for number, bank in enumerate(plan.replicas):
            users = [gates[index] for index in bank.ports]
            m.submodules[f"replica{number}"] = Replica(storage, bank, users, words[bank])
        return m
