"""The FIFOs between a design's kernels, and the choice of reader for those of pipe arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from amaranth.hdl import Cat, Elaboratable, Module, Signal, Value

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.logic import one_hot_select
from clweave.hls.joint import Joint, Link, Place, source_register
from clweave.hls.manifest import identifier


class Fifos(Elaboratable):
    """`stream_at` gives a kernel's stream of packets, and `pins` an AXI4-Stream port's signals.

    `settings` and `levels` are the registers that the bus writes and reads. A `source` holds one
    more than the number of the FIFO that a pipe argument reads, or 0.
    """

    def __init__(
        self, joint: Joint, stream_at: Callable[[Place], Any], pins: Mapping[str, Any]
    ) -> None:
        self._joint, self._stream_at, self._pins = joint, stream_at, pins
        self.settings: dict[str, Signal] = {}
        self.levels: dict[str, Signal] = {}
        self.moved = Signal()
        links = joint.links
        for number, link in enumerate(links):
            if link.readers:
                self.settings[f"limit_{number}"] = Signal(32, init=link.depth, name="limit")
                self.levels[f"level_{number}"] = Signal(range(link.depth + 1), name="level")
        for place in dict.fromkeys(reader for link in links for reader in link.readers):
            first = next(number for number, link in enumerate(links, 1) if link.reader == place)
            self.settings[source_register(place)] = Signal(16, init=first, name="source")

    def elaborate(self, platform: Any) -> Module:
        m, moves = Module(), []
        offers: dict[Place, list[tuple[Value, Any]]] = {}
        for number, link in enumerate(self._joint.links):
            queue = self._fill(m, number, link)
            taken: list[Value] = []
            for place in link.readers or filter(None, [link.reader]):
                source = self.settings.get(source_register(place))
                chosen = Signal(init=place == link.reader, name="chosen")
                if source is not None:
                    m.d.sync += chosen.eq(source == number + 1)
                offers.setdefault(place, []).append((chosen, queue.head))
                taken.append(chosen & self._stream_at(place).ready)
            if link.port and link.writer:
                pins = self._pins[link.port]
                m.d.comb += [pins.tvalid.eq(queue.head.valid), pins.tdata.eq(queue.head.payload)]
                taken.append(pins.tready)
            m.d.comb += queue.head.ready.eq(Cat(taken).any())
            moves += [queue.push, queue.head.valid & queue.head.ready]
            if (level := self.levels.get(f"level_{number}")) is not None:
                m.d.sync += level.eq(level + moves[-2] - moves[-1])
        for place, heads in offers.items():
            reader = self._stream_at(place)
            packets = [(chosen, head.payload) for chosen, head in heads]
            m.d.comb += reader.valid.eq(Cat(chosen & head.valid for chosen, head in heads).any())
            m.d.comb += reader.payload.eq(one_hot_select(packets) if heads[1:] else packets[0][1])
        m.d.sync += self.moved.eq(Cat(moves).any())
        return m

    def _fill(self, m: Module, number: int, link: Link) -> Queue:
        queue = Queue(8 * link.size, link.depth, bypass=False)
        m.submodules[f"fifo{number}_{identifier(link.name)}"] = queue
        if link.writer:
            writer = self._stream_at(link.writer)
            valid, packet, ready = writer.valid, writer.payload, writer.ready
        elif link.port:
            pins = self._pins[link.port]
            valid, packet, ready = pins.tvalid, pins.tdata, pins.tready
        else:
            return queue
        room = queue.room
        if link.readers:
            level = self.levels[f"level_{number}"]
            room &= level != self.settings[f"limit_{number}"][: len(level)]
        m.d.comb += [ready.eq(room), queue.push.eq(valid & room), queue.entry.eq(packet)]
        return queue
