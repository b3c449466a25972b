"""Shares one control port and one memory port among a design's kernels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Elaboratable, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.logic import named, one_hot_select
from clweave.hdl.memory.master import CACHE_ATTRIBUTES, INCR, OPEN_BURSTS, AddressChannel


class ControlSplit(Elaboratable):
    """Gives each of `slaves` a block of `bits` address bits of `bus`, and the last all the rest.

    The slaves take address and data together, and answer in the next cycle.
    """

    def __init__(self, bus: Any, slaves: Sequence[Any], bits: int) -> None:
        self._bus, self._slaves, self._bits = bus, slaves, bits

    def elaborate(self, platform: Any) -> Module:
        m, bus, slaves = Module(), self._bus, self._slaves
        for request, answer in (("aw", "b"), ("ar", "r")):
            address = getattr(bus, f"{request}addr")
            # One at a time, or two slaves could answer at once.
            asks = getattr(bus, f"{request}valid") & ~getattr(bus, f"{answer}valid")
            for number, slave in enumerate(slaves):
                block, is_last = address[self._bits :], slave is slaves[-1]
                here = block >= number if is_last else block == number
                m.d.comb += getattr(slave, f"{request}valid").eq(asks & here)
                m.d.comb += getattr(slave, f"{request}addr").eq(address - (number << self._bits))
        for name in ("wdata", "wstrb", "wvalid", "bready", "rready"):
            m.d.comb += (getattr(slave, name).eq(getattr(bus, name)) for slave in slaves)
        for name in ("awready", "wready", "arready", "bvalid", "rvalid"):
            m.d.comb += getattr(bus, name).eq(reduce(or_, (getattr(s, name) for s in slaves)))
        for name in ("bresp", "rresp", "rdata"):
            choices = ((getattr(s, f"{name[0]}valid"), getattr(s, name)) for s in slaves)
            m.d.comb += getattr(bus, name).eq(one_hot_select(choices))
        return m


class MemoryMerge(Elaboratable):
    """Lets `masters` take turns on `axi`, a burst at a time and at its full rate.

    They keep RREADY and BREADY high, and their bursts are INCR and of full width.
    """

    def __init__(self, axi: Any, masters: Sequence[Any]) -> None:
        self._axi, self._masters = axi, masters

    def elaborate(self, platform: Any) -> Module:
        m, axi, masters = Module(), self._axi, self._masters
        if len(masters) == 1:
            wiring.connect(m, masters[0], wiring.flipped(axi))
            return m
        m.d.comb += [axi.rready.eq(1), axi.bready.eq(1)]
        if not masters:
            return m
        reads, writes = self._addresses(m, "ar"), self._addresses(m, "aw")
        m.d.comb += [reads.finished.eq(axi.rvalid & axi.rlast), writes.finished.eq(axi.bvalid)]
        for index, master in enumerate(masters):
            m.d.comb += [
                master.rvalid.eq(axi.rvalid & (reads.oldest == index)),
                master.bvalid.eq(axi.bvalid & (writes.oldest == index)),
                *(
                    getattr(master, n).eq(getattr(axi, n))
                    for n in ("rdata", "rresp", "rlast", "bresp")
                ),
            ]
        self._send_beats(m, writes)
        return m

    def _addresses(self, m: Module, prefix: str) -> AddressChannel:
        m.submodules[prefix] = channel = AddressChannel(len(self._masters))

        def pins(axi: Any) -> list[Any]:
            return [getattr(axi, prefix + name) for name in ("valid", "addr", "len", "ready")]

        for master, burst in zip(self._masters, channel.bursts, strict=True):
            valid, address, length, ready = pins(master)
            m.d.comb += [burst.valid.eq(valid), ready.eq(burst.ready)]
            m.d.comb += [burst.payload.address.eq(address), burst.payload.length.eq(length)]
        (valid, address, length, ready), issued = pins(self._axi), channel.issued
        m.d.comb += [valid.eq(issued.valid), issued.ready.eq(ready)]
        m.d.comb += [address.eq(issued.payload.address), length.eq(issued.payload.length)]
        fixed = {"size": exact_log2(len(self._axi.wstrb)), "burst": INCR, "cache": CACHE_ATTRIBUTES}
        m.d.comb += (getattr(self._axi, prefix + name).eq(value) for name, value in fixed.items())
        return channel

    def _send_beats(self, m: Module, writes: AddressChannel) -> None:
        axi, masters = self._axi, self._masters
        # No more bursts are unsent than unanswered, so this has room whenever the channel has.
        m.submodules.senders = senders = Queue(len(masters), OPEN_BURSTS)
        advance = named(m, ~axi.wvalid | axi.wready, "advance")
        sender = named(m, Mux(senders.head.valid, senders.head.payload, 0), "sender")
        offers = (Cat(each.wvalid, each.wlast, each.wstrb, each.wdata) for each in masters)
        offer = named(m, one_hot_select(zip(sender, offers, strict=True)), "offer")
        beat = Signal(len(offer) - 1, reset_less=True)
        m.d.comb += [
            senders.push.eq(writes.taken.any()),
            senders.entry.eq(writes.taken),
            senders.head.ready.eq(advance & offer[:2].all()),
            Cat(each.wready for each in masters).eq(Mux(advance, sender, 0)),
            Cat(axi.wlast, axi.wstrb, axi.wdata).eq(beat),
        ]
        with m.If(advance):
            m.d.sync += [axi.wvalid.eq(offer[0]), beat.eq(offer[1:])]
