"""The adapter that serves several loads of neighbouring addresses, such as a row of a stencil."""

from __future__ import annotations

import itertools
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In
from amaranth.utils import ceil_log2, exact_log2

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.links import port_signature, respond
from clweave.hdl.memory.logic import delayed, named, one_hot_select
from clweave.hdl.memory.words import word_load_members
from clweave.hls.network.ports import Port, Ring


class NeighbourLoads(wiring.Component):
    """Takes a request from all `ports` at once, and serves them by `words` like `WordLoads`.

    Consecutive ports whose addresses lie in one word form a run, and each run takes a cycle. The
    last two words are kept, so a first run that is one of them takes none. No access may straddle
    words. `late` answers may still come after `answers.ready` has fallen.
    """

    def __init__(self, ports: tuple[Port, ...], ring: Ring, *, late: int) -> None:
        self._ports, self._ring, self._late = ports, ring, late
        # `newer` and `older` mark the ports that are answered from the one word or the other.
        note = {"take": 1, "newer": len(ports), "older": len(ports) - 1}
        for index, port in enumerate(ports):
            note[f"place{index}"] = exact_log2(ring.word) - ceil_log2(port.size)
        self.note = data.StructLayout(note)
        members = {
            f"port{index}": In(port_signature(port, forecast=True))
            for index, port in enumerate(ports)
        }
        super().__init__(members | word_load_members(ring.word, self.note))

    @property
    def ports(self) -> list[Any]:
        return [getattr(self, f"port{index}") for index in range(len(self._ports))]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        done = Signal()
        self._go_through_runs(m, self._hold(m, done), done)
        self._hand_out(m)
        return m

    def _word(self, address: Value) -> Value:
        return address[exact_log2(self._ring.word) :]

    def _hold(self, m: Module, done: Value) -> Any:
        """Registers the requests until they are `done`. Wholly disabled ones leave no trace.

        They `join` the last ones if they begin in the word where those ended, and `repeat` them
        if they also had two runs, and begin and end in the same words.
        """
        requests, count = [port.request for port in self.ports], len(self._ports)
        addresses = [request.payload.address for request in requests]
        flags = dict.fromkeys(("valid", "enable", "joins", "repeats"), 1)
        held = Signal(data.StructLayout(flags | {"wanted": count}))
        self._addresses = [Signal.like(a, name="address", reset_less=True) for a in addresses]
        # A bit for each port that starts a run: all of them, and those not yet reached.
        starts, self._ahead = Signal(count, reset_less=True), Signal(count, reset_less=True)
        one_line = Signal()

        low, line = exact_log2(self._ring.word), exact_log2(self._ring.line)
        pairs = list(itertools.pairwise(addresses))
        new_line = named(m, Cat(a[line:] != b[line:] for a, b in pairs), "new_line")
        new_word = new_line | Cat(a[low:line] != b[low:line] for a, b in pairs)
        new_word = named(m, Cat(0, new_word), "new_word")
        enables = named(m, Cat(request.payload.enable.any() for request in requests), "enables")
        offered = named(m, Cat(request.valid for request in requests).all(), "offered")
        free = named(m, ~held.valid | done, "free")
        m.d.comb += [request.ready.eq(offered & free) for request in requests]

        # A line that one port may read is there for all of them.
        self._wanted = named(m, held.wanted | one_line.replicate(count), "wanted")
        first, last = self._word(addresses[0]), self._word(addresses[-1])
        was_first, was_last = (self._word(self._addresses[at]) for at in (0, -1))
        last_run = Cat(~starts[index + 1 :].any() for index in range(count))
        has_last = named(m, (self._wanted & last_run).any(), "has_last")
        has_first = (self._wanted & ~_from_lowest(starts)).any()
        has_both = has_first & has_last & ~_without_lowest(starts).any()
        with m.If(free):
            m.d.sync += [
                held.valid.eq(offered),
                held.enable.eq(enables.any()),
                held.joins.eq(has_last & (first == was_last)),
                held.repeats.eq(has_both & (first == was_first) & (last == was_last)),
                self._ahead.eq(new_word),
            ]
            m.d.sync += map(Signal.eq, self._addresses[1:-1], addresses[1:-1])
            with m.If(offered & enables.any()):
                m.d.sync += [
                    self._addresses[0].eq(addresses[0]),
                    self._addresses[-1].eq(addresses[-1]),
                    held.wanted.eq(enables),
                    one_line.eq(~new_line.any()),
                    starts.eq(new_word),
                ]
        return held

    def _go_through_runs(self, m: Module, held: Any, done: Signal) -> None:
        words, ahead, count = self.words, self._ahead, len(self._ports)
        served = Signal(count)
        further = named(m, _without_lowest(ahead), "further")
        second = named(m, _from_lowest(ahead), "from_second_run")
        third = named(m, _from_lowest(further), "from_third_run")
        repeats = named(m, held.repeats & ~further.any(), "repeats")
        skips = named(m, ahead.any() & (held.joins | repeats), "skips")
        final = ~held.enable | ~ahead.any() | (held.joins | held.repeats) & ~further.any()
        final = named(m, final, "final")
        run = named(m, Mux(skips, second & ~third, ~second & ~served), "run")
        take = named(m, held.enable & ~Mux(ahead.any(), repeats, held.joins), "take")

        note = words.payload.note
        m.d.comb += self.busy.eq(held.valid | words.valid)
        with m.If(~words.valid | words.ready):
            m.d.comb += done.eq(final)
            word = one_hot_select(zip(run, map(self._word, self._addresses), strict=True))
            m.d.sync += [
                words.valid.eq(held.valid),
                words.payload.enable.eq(take & (run & self._wanted).any()),
                self._word(words.payload.address).eq(word),
                note.take.eq(take),
                note.newer.eq(run | (~held.enable).replicate(count)),
                note.older.eq(Mux(skips, ~second, 0)),
                served.eq(0),
            ]
            for index, (port, address) in enumerate(zip(self._ports, self._addresses, strict=True)):
                m.d.sync += note[f"place{index}"].eq(address[ceil_log2(port.size) :])
            with m.If(held.valid & ~final):
                m.d.sync += [
                    served.eq(~Mux(skips, third, second)),
                    ahead.eq(Mux(skips, _without_lowest(further), further)),
                    held.joins.eq(0),
                    held.repeats.eq(0),
                ]

    def _hand_out(self, m: Module) -> None:
        answer = self.answers.payload
        newer, older = (Signal.like(answer.data, name=n, reset_less=True) for n in ("new", "old"))
        with m.If(self.answers.valid & answer.note.take):
            m.d.sync += [newer.eq(answer.data), older.eq(newer)]
        note = delayed(m, answer.note, "note")
        marked = answer.note.newer | answer.note.older
        pushes = delayed(m, Mux(self.answers.valid, marked, 0), "pushes", reset=True)
        rooms = []
        for index, (port, pins) in enumerate(zip(self._ports, self.ports, strict=True)):
            results = Queue(8 * port.size, 8, reserve=self._late + 2)
            m.submodules[f"results{index}"] = results
            respond(m, pins, results)
            word = Mux(note.older[index], older, newer) if index < len(note.older) else newer
            place = note[f"place{index}"]
            m.d.comb += [
                results.push.eq(pushes[index]),
                results.entry.eq(
                    word.word_select(place if len(place) else 0, 8 << ceil_log2(port.size))
                ),
            ]
            rooms.append(results.room)
        m.d.sync += self.answers.ready.eq(Cat(rooms).all())


def _from_lowest(bits: Value) -> Value:
    """Ones from the lowest set bit upwards."""
    return Cat(bits[: index + 1].any() for index in range(len(bits)))


def _without_lowest(bits: Value) -> Value:
    return bits & Cat(0, _from_lowest(bits[:-1]))
