"""The AXI4 master that all memory units share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.memory.links import BURST, read_link, write_link
from clweave.hdl.memory.logic import delayed, named, one_hot_select
from clweave.hls.network.queues import SHALLOW_DEPTH

# An answer may come two cycles after its burst was taken, so the owners' queue must be shallow.
OPEN_BURSTS = SHALLOW_DEPTH
# One register cannot reach many units across the chip within a cycle.
_READERS_PER_BRANCH = 4
INCR = 0b01
# Normal memory, modifiable and not bufferable: a write is acknowledged by the memory itself.
CACHE_ATTRIBUTES = 0b0010


class AddressChannel(wiring.Component):
    """Takes the units' bursts in turn, and remembers whose they are until they are `finished`.

    `taken` has the bit of the unit whose burst, `chosen`, moves to `issued` in this cycle.
    """

    def __init__(self, count: int) -> None:
        super().__init__(
            {
                "bursts": In(stream.Signature(BURST)).array(count),
                "allowed": In(1, init=1),
                "taken": Out(count),
                "chosen": Out(BURST),
                "issued": Out(stream.Signature(BURST)),
                "finished": In(1),
                "oldest": Out(range(count)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.arbiter = arbiter = Arbiter(len(self.bursts))
        m.submodules.owners = owners = Queue(self.oldest.shape(), OPEN_BURSTS)
        free = ~self.issued.valid | self.issued.ready
        m.d.comb += [
            arbiter.requests.eq(Cat(burst.valid for burst in self.bursts)),
            arbiter.ready.eq(free & self.allowed & owners.room),
            self.taken.eq(Mux(arbiter.ready, arbiter.requests & arbiter.grant, 0)),
            self.chosen.eq(
                one_hot_select(
                    (granted, burst.payload.as_value())
                    for granted, burst in zip(arbiter.grant, self.bursts, strict=True)
                )
            ),
            owners.push.eq(self.taken.any()),
            owners.entry.eq(one_hot_select((bit, i) for i, bit in enumerate(arbiter.grant))),
            owners.head.ready.eq(self.finished),
            self.oldest.eq(owners.head.payload),
            self.busy.eq(owners.head.valid),
        ]
        for granted, burst in zip(arbiter.grant, self.bursts, strict=True):
            m.d.comb += burst.ready.eq(granted & arbiter.ready)
        with m.If(free):
            m.d.sync += [self.issued.valid.eq(owners.push), self.issued.payload.eq(self.chosen)]
        return m


class Master(wiring.Component):
    """Joins the units' read and write links to one AXI4 port.

    Every output comes from a register, and RREADY and BREADY are always high. A burst stays inside
    one aligned line, so it cannot cross a 4 KiB boundary.
    """

    def __init__(self, *, readers: int, writers: int, beat_bytes: int) -> None:
        self._beat_bytes = beat_bytes
        super().__init__(
            {
                "axi": Out(Axi4(8 * beat_bytes)),
                "reads": In(read_link(beat_bytes)).array(readers),
                "writes": In(write_link(beat_bytes)).array(writers),
                "busy": Out(1),
                "error": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi = self.axi
        m.d.comb += [axi.rready.eq(1), axi.bready.eq(1)]
        channels = []
        if self.reads:
            channels.append(self._address_channel(m, "ar", self.reads))
            self._deliver_reads(m, channels[-1])
        if self.writes:
            channels.append(self._address_channel(m, "aw", self.writes))
            self._send_writes(m, channels[-1])
            self._deliver_acknowledgements(m, channels[-1])
        m.d.comb += self.busy.eq(Cat(channel.busy for channel in channels).any())
        with m.If(axi.rvalid & axi.rresp[1] | axi.bvalid & axi.bresp[1]):
            m.d.sync += self.error.eq(1)
        return m

    def _address_channel(self, m: Module, prefix: str, links: Sequence[Any]) -> AddressChannel:
        m.submodules[prefix] = channel = AddressChannel(len(links))
        for link, burst in zip(links, channel.bursts, strict=True):
            wiring.connect(m, wiring.flipped(link.burst), burst)
        outputs = {
            "valid": channel.issued.valid,
            "addr": channel.issued.payload.address,
            "len": channel.issued.payload.length,
            "size": exact_log2(self._beat_bytes),
            "burst": INCR,
            "cache": CACHE_ATTRIBUTES,
        }
        m.d.comb += [getattr(self.axi, prefix + name).eq(value) for name, value in outputs.items()]
        m.d.comb += channel.issued.ready.eq(getattr(self.axi, prefix + "ready"))
        return channel

    def _deliver_reads(self, m: Module, channel: AddressChannel) -> None:
        axi = self.axi
        data = Signal.like(axi.rdata, reset_less=True)
        with m.If(axi.rvalid):
            m.d.sync += data.eq(axi.rdata)
        m.d.comb += channel.finished.eq(axi.rvalid & axi.rlast)
        last = delayed(m, channel.finished, "last")
        owners = Cat(axi.rvalid & (channel.oldest == index) for index in range(len(self.reads)))
        valids = delayed(m, owners, "valids", reset=True)
        many = len(self.reads) > 2 * _READERS_PER_BRANCH
        size = _READERS_PER_BRANCH if many else len(self.reads)
        for start in range(0, len(self.reads), size):
            links, branch = self.reads[start : start + size], valids[start : start + size]
            beat = Cat(data, last)
            if many:
                # The enable also keeps synthesis from merging the copies again.
                with m.If(branch.any()):
                    beat = delayed(m, beat, f"branch{start}")
                branch = delayed(m, branch, f"branch_valids{start}", reset=True)
            for link, valid in zip(links, branch, strict=True):
                m.d.comb += [link.valid.eq(valid), Cat(link.data, link.last).eq(beat)]

    def _deliver_acknowledgements(self, m: Module, channel: AddressChannel) -> None:
        m.d.comb += channel.finished.eq(self.axi.bvalid)
        for index, link in enumerate(self.writes):
            m.d.sync += link.acknowledged.eq(self.axi.bvalid & (channel.oldest == index))

    def _send_writes(self, m: Module, channel: AddressChannel) -> None:
        axi = self.axi
        advance = named(m, ~axi.wvalid | axi.wready, "advance")
        sender = Signal(len(self.writes))
        remaining = Signal.like(channel.chosen.length)
        final = named(m, remaining == 0, "final")
        m.d.comb += channel.allowed.eq(advance & final)
        with m.If(channel.allowed):
            m.d.sync += [
                sender.eq(channel.taken),
                remaining.eq(Mux(channel.taken.any(), channel.chosen.length, 0)),
            ]
        with m.Elif(advance):
            m.d.sync += remaining.eq(remaining - 1)
        for sending, link in zip(sender, self.writes, strict=True):
            m.d.comb += [link.fetch.eq(sending & advance), link.last.eq(final)]

        with m.If(advance):
            source = delayed(m, sender, "source", reset=True)
            last = delayed(m, final, "fetched_last")
            valid = source.any()
            beats = [
                Mux(selected, Cat(link.data, link.strobe), 0)
                for selected, link in zip(source, self.writes, strict=True)
            ]
            if len(beats) > 1:
                # Block RAM leaves no time for a multiplexer across the chip.
                beats = [delayed(m, beat, f"beat{index}") for index, beat in enumerate(beats)]
                valid = delayed(m, valid, "held_valid", reset=True)
                last = delayed(m, last, "held_last")
            beat = delayed(m, one_hot_select((1, beat) for beat in beats), "beat")
            m.d.sync += [axi.wvalid.eq(valid), axi.wlast.eq(last)]
        m.d.comb += Cat(axi.wdata, axi.wstrb).eq(beat)
