"""The memory of a lean design: all ports take turns, and one word is on its way at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.atomics import atomic_update
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.memory.links import port_signature
from clweave.hdl.memory.logic import named, one_hot_select, ram
from clweave.hdl.memory.master import CACHE_ATTRIBUTES, INCR
from clweave.hls.network.lean import WORD_BYTES, piece_bytes, ram_ports
from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.network.ram import Ram
from clweave.hls.target import ADDRESS_BITS, Target


class _Client:
    """One port's view of its request at `step`. An atomic reads its pieces, then writes them."""

    def __init__(self, port: Port, interface: Any, step: Value) -> None:
        self.port, self.interface = port, interface
        self.size = piece_bytes(port)
        self.pieces = port.size // self.size
        self.steps = self.pieces * (2 if port.atomic else 1)
        self.piece = step[: ceil_log2(self.pieces)]
        self.address = interface.request.payload.address
        self.old = Signal(len(interface.response.payload), reset_less=True)
        self.writes = step[len(self.piece)] if port.atomic else Const(port.kind == "store")
        self.last = step == self.steps - 1 if self.steps > 1 else Const(1)

    def contribution(self, word: int) -> tuple[Value, Value]:
        """Whether this step touches memory, and the word that it would write."""
        request, each = self.interface.request.payload, self.pieces // self.port.parts
        enables = Cat(request.enable[n // each] for n in range(self.pieces))
        enabled = enables.bit_select(self.piece, 1) if self.port.parts > 1 else Const(1)
        if self.port.kind == "load":
            return enabled, Const(0)
        data = request.data
        if self.port.atomic:
            expected = request.expected if self.port.atomic == "cmpxchg" else data
            new, stores = atomic_update(self.port.atomic, self.old, data, expected)
            enabled, data = ~self.writes | stores, data if new is None else new
        return enabled, data.word_select(self.piece, 8 * self.size).replicate(word // self.size)


class Sequencer(Elaboratable):
    """Cuts the requests of `interfaces` into accesses to a memory with words of `word` bytes.

    1. `start` is high for a cycle, with `write`, `address`, `data` and `strobe`.
    2. The memory raises `done` in a later cycle, with the `answer` to a read.
    3. A request is accepted when its last access is done, so it is never copied. Once begun it
       is finished, even if `valid` falls. Its response waits in a register of the port's own.
    """

    def __init__(self, ports: Sequence[Port], interfaces: Sequence[Any], word: int) -> None:
        self._ports, self._interfaces, self._word = ports, interfaces, word
        self.start, self.write, self.done, self.active = Signal(), Signal(), Signal(), Signal()
        self.address = Signal.like(interfaces[0].request.payload.address)
        self.data, self.answer, self.strobe = Signal(8 * word), Signal(8 * word), Signal(word)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = Signal(range(max(2 * port.size // piece_bytes(port) for port in self._ports)))
        clients = [_Client(*pair, step) for pair in zip(self._ports, self._interfaces, strict=True)]
        m.submodules.turns = turns = Arbiter(len(clients))

        def chosen(field: Callable[[_Client], Any]) -> Value:
            values = [Value.cast(field(client)) for client in clients]
            if all(isinstance(v, Const) and v.value == values[0].value for v in values):
                return values[0]
            return one_hot_select(zip(turns.grant, values, strict=True))

        contributions = {client: client.contribution(self._word) for client in clients}
        enabled = named(m, chosen(lambda client: contributions[client][0]), "enabled")
        offset = chosen(lambda c: c.piece << exact_log2(c.size) if c.pieces > 1 else 0)
        smallest = min(client.size for client in clients)
        place = self.address[: exact_log2(self._word)] & self._word - smallest
        m.d.comb += [
            self.write.eq(chosen(lambda client: client.writes)),
            self.address.eq(chosen(lambda client: client.address) + offset),
            self.data.eq(chosen(lambda client: contributions[client][1])),
            self.strobe.eq(chosen(lambda client: (1 << client.size) - 1) << place),
        ]

        wanted, begun, waiting = Signal(len(clients)), Signal(), Signal()
        advance = named(m, self.done | self.active & ~waiting & ~enabled, "advance")
        finish = named(m, advance & chosen(lambda client: client.last), "finish")
        m.d.comb += [
            self.active.eq(begun | (wanted & turns.grant).any()),
            self.start.eq(self.active & ~waiting & enabled),
            turns.requests.eq(wanted | Mux(begun, turns.grant, 0)),
            turns.ready.eq(finish),
        ]
        m.d.sync += [begun.eq(self.active & ~finish), waiting.eq(self.start | waiting & ~self.done)]
        if any(client.steps > 1 for client in clients):
            with m.If(advance):
                m.d.sync += step.eq(Mux(finish, 0, step + 1))
        for client, wants, granted in zip(clients, wanted, turns.grant, strict=True):
            m.d.comb += wants.eq(self._answer(m, client, granted, finish))
        return m

    def _answer(self, m: Module, client: _Client, granted: Value, finish: Value) -> Value:
        """Returns whether the port needs a turn. A request that is switched off needs none."""
        request, response = client.interface.request, client.interface.response
        offered, enabled = request.valid & ~response.valid, request.payload.enable.any()
        m.d.comb += [
            request.ready.eq(offered & ~enabled | granted & finish),
            response.payload.eq(client.old),
        ]
        m.d.sync += response.valid.eq(request.ready | response.valid & ~response.ready)
        if client.port.kind != "store":
            place = self.address[exact_log2(client.size) : exact_log2(self._word)]
            piece = self.answer.word_select(place, 8 * client.size)
            for index in range(client.pieces):
                with m.If(granted & self.done & ~client.writes & (client.piece == index)):
                    m.d.sync += client.old.word_select(index, len(piece)).eq(piece)
        return offered & enabled


class SerialMemory(wiring.Component):
    """Like `GlobalMemory`, whatever the kinds of `units`. Each access is a burst of one beat, and
    the next waits for its answer, so ports see each other's writes and atomics are atomic."""

    def __init__(self, units: Sequence[MemoryUnit], target: Target) -> None:
        self._units, self._beat_bytes = units, target.beat_bytes
        super().__init__(
            {"axi": Out(Axi4(target.bus_width)), "flush": In(1), "idle": Out(1), "error": Out(1)}
        )
        self.ports = [_interfaces(unit.ports, ADDRESS_BITS) for unit in units]

    def elaborate(self, platform: Any) -> Module:
        m, axi = Module(), self.axi
        m.d.comb += [axi.rready.eq(1), axi.bready.eq(1), axi.wlast.eq(1)]
        if not self._units:
            m.d.comb += self.idle.eq(self.flush)
            return m
        ports = [port for unit in self._units for port in unit.ports]
        m.submodules.turns = turns = Sequencer(ports, list(chain(*self.ports)), WORD_BYTES)

        address = Signal(ADDRESS_BITS, reset_less=True)
        data = Signal.like(turns.data, reset_less=True)
        strobe = Signal.like(turns.strobe, reset_less=True)
        with m.If(turns.start):
            m.d.sync += [address.eq(turns.address), data.eq(turns.data), strobe.eq(turns.strobe)]
        for channel, starts in (("ar", ~turns.write), ("aw", turns.write), ("w", turns.write)):
            valid, ready = getattr(axi, f"{channel}valid"), getattr(axi, f"{channel}ready")
            m.d.sync += valid.eq(turns.start & starts | valid & ~ready)

        size = exact_log2(self._beat_bytes)
        fields = {"addr": address[size:] << size, "size": size, "burst": INCR}
        for name, value in (fields | {"cache": CACHE_ATTRIBUTES}).items():
            m.d.comb += [getattr(axi, channel + name).eq(value) for channel in ("ar", "aw")]
        lane, lanes = address[exact_log2(WORD_BYTES) : size], self._beat_bytes // WORD_BYTES
        m.d.comb += [
            axi.wdata.eq(data.replicate(lanes)),
            axi.wstrb.eq(Cat(Mux(lane == n, strobe, 0) for n in range(lanes))),
            turns.done.eq(axi.rvalid | axi.bvalid),
            turns.answer.eq(axi.rdata.word_select(lane, len(data))),
        ]
        failed = axi.rvalid & axi.rresp[1] | axi.bvalid & axi.bresp[1]
        m.d.sync += [self.error.eq(self.error | failed), self.idle.eq(self.flush & ~turns.active)]
        return m


class SerialRam(Elaboratable):
    """Like `OnChipRam`, with one copy of the array. Each word takes two cycles."""

    def __init__(self, array: Ram) -> None:
        self._size, self._ports = array.size, ram_ports(array)
        self.ports = _interfaces(self._ports, array.address_bits)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes = [piece_bytes(port) for port in self._ports]
        word, grain = max(sizes), min(sizes)
        m.submodules.turns = turns = Sequencer(self._ports, self.ports, word)
        # Verilog has no way to write an address of no bits.
        m.submodules.rows = rows = ram(8 * word, max(self._size // word, 2), block=False)
        writer, reader = rows.write_port(granularity=8 * grain), rows.read_port()
        row = turns.address[exact_log2(word) :]
        m.d.comb += [
            writer.addr.eq(row),
            writer.data.eq(turns.data),
            writer.en.eq(Mux(turns.start & turns.write, turns.strobe[::grain], 0)),
            reader.addr.eq(row),
            turns.answer.eq(reader.data),
        ]
        m.d.sync += turns.done.eq(turns.start)
        return m


def _interfaces(ports: Sequence[Port], address_bits: int) -> list[Any]:
    return [
        port_signature(port, address_bits).flip().create(path=(f"{port.kind}{place}",))
        for place, port in enumerate(ports)
    ]
