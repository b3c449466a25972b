"""Adapters from a port's accesses, of any size and alignment, to accesses of aligned words."""

from __future__ import annotations

import math
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Queue
from clweave.hdl.memory.links import port_signature, respond
from clweave.hdl.memory.logic import named, overlay, spread
from clweave.hls.network.ports import Port, slides, straddles, word_bytes
from clweave.hls.target import ADDRESS_BITS, Target


class _Adapter(wiring.Component):
    """If accesses may `chain`, one shares the words that the last one began or ended with.

    A rising sequence then needs each word once, even if its accesses overlap. Ports that must see
    each other cannot do so.
    """

    def _measure(self, port: Port, target: Target, chain: bool) -> None:
        self.word = word_bytes(port, target)
        self._size, self._parts = port.size, port.parts
        self._align = min(port.align, self.word)
        self._straddles = straddles(port, target)
        self._most_words = math.ceil((port.size + self.word - self._align) / self.word)
        self._chain = chain and (self._align < self.word or slides(port))

    def _first_word(self, address: Value) -> Value:
        return address[exact_log2(self.word) :]

    def _place(self, address: Value) -> Value:
        """Where `address` lies in its word, in steps of the alignment."""
        return address[exact_log2(self._align) : exact_log2(self.word)]

    def _wanted_words(self, m: Module, enable: Value, address: Value) -> Value:
        """A bit for each word from the first on: whether an enabled part lies in it."""
        byte, part = address[: exact_log2(self.word)], self._size // self._parts

        def overlaps(start: int) -> Value:
            """Whether a part meets a word if it begins `start + byte` bytes into it."""
            if not -self.word - part + 1 < start < self.word:
                return Const(0)
            return (byte < self.word - start) & (byte > -start - part)

        wanted = (
            Cat(bit & overlaps(index * part - word) for index, bit in enumerate(enable)).any()
            for word in range(0, self._most_words * self.word, self.word)
        )
        return named(m, Cat(wanted), "wanted")

    def _wants(self, held: Any, index: Value | int) -> Value:
        """Whether word `index` of an enabled request, which reaches that far, is to be touched."""
        return held.wanted.bit_select(index, 1) if self._parts > 1 else Const(1)

    def _hold(self, m: Module, done: Value) -> Any:
        """Registers each request until it is `done`, with what it takes to go through its words.

        It `joins` the last enabled request if it begins in the word where that one ended, and
        `repeats` it if both have the same words. Either needs those words to have been wanted.
        """
        request = self.port.request
        fields = {
            "valid": 1,
            "enable": 1,
            "known": 1,
            "joins": 1,
            "repeats": 1,
            "wanted": self._most_words if self._parts > 1 else 0,
            "further": range(self._most_words),
            "address": ADDRESS_BITS,
            "end": ADDRESS_BITS,
        }
        held = Signal(data.StructLayout(fields))
        low = exact_log2(self._align)
        address = named(m, Cat(Const(0, low), request.payload.address[low:]), "address")
        m.d.comb += request.ready.eq(~held.valid | done)
        enable = request.payload.enable
        wanted = self._wanted_words(m, enable, address) if self._parts > 1 else None
        with m.If(request.ready):
            m.d.sync += [held.valid.eq(request.valid), held.enable.eq(enable.any())]
            with m.If(request.valid & enable.any()):
                reach = address[: exact_log2(self.word)] + (self._size - 1)
                further = named(m, self._first_word(reach), "further")
                m.d.sync += [
                    held.known.eq(1),
                    held.address.eq(address),
                    held.end.eq(address + (self._size - 1)),
                    held.further.eq(further),
                ]
                if wanted is not None:
                    m.d.sync += held.wanted.eq(wanted)
                if self._chain:
                    first = self._first_word(address)
                    joins = (first == self._first_word(held.end)) & self._wants(held, held.further)
                    repeats = (first == self._first_word(held.address)) & (further == held.further)
                    for index in range(self._most_words if self._parts > 1 else 0):
                        repeats &= self._wants(held, index) | (held.further < index)
                    m.d.sync += [
                        held.joins.eq(held.known & joins),
                        held.repeats.eq(held.known & repeats),
                    ]
        return held


def word_load_members(word: int, note: Any) -> dict[str, Any]:
    """The side of an adapter that asks for `words`, whose `answers` must bring each `note` back."""
    words = data.StructLayout({"enable": 1, "address": ADDRESS_BITS, "note": note})
    answers = data.StructLayout({"data": 8 * word, "note": note})
    return {
        "words": Out(stream.Signature(words)),
        "answers": In(stream.Signature(answers)),
        "busy": Out(1),
    }


class WordLoads(_Adapter):
    """Serves a load or atomic `port` by `words`.

    An access that lies in one word passes through wires. Others take a cycle for each word. With
    `late`, every answer is taken, and that many may come after `answers.ready` has fallen; the port
    then has a forecast.
    """

    def __init__(self, port: Port, target: Target, *, chain: bool, late: int = 0) -> None:
        self._measure(port, target, chain)
        self._late = late
        end = range(self.word // self._align)
        self.note = data.StructLayout(
            {"take": 1, "final": 1, "end": end} if self._straddles else {}
        )
        members = word_load_members(self.word, self.note)
        super().__init__({"port": In(port_signature(port, forecast=late > 0))} | members)

    @property
    def ports(self) -> list[Any]:
        return [self.port]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self._straddles:
            self._take_apart(m)
            self._put_together(m)
            return m
        request, response = self.port.request, self.port.response
        m.d.comb += [
            self.words.valid.eq(request.valid),
            self.words.payload.enable.eq(request.payload.enable.any()),
            self.words.payload.address.eq(request.payload.address),
            request.ready.eq(self.words.ready),
        ]
        if self._late:
            results = self._results(m, reserve=self._late)
            m.d.comb += [
                results.push.eq(self.answers.valid),
                results.entry.eq(self.answers.payload.data),
            ]
        else:
            m.d.comb += [
                response.valid.eq(self.answers.valid),
                response.payload.eq(self.answers.payload.data),
                self.answers.ready.eq(response.ready),
            ]
        return m

    def _take_apart(self, m: Module) -> None:
        words, done = self.words, Signal()
        held = self._hold(m, done)
        step = Signal.like(held.further)
        index = named(m, step + held.joins, "index")
        needless = ~held.enable | held.repeats | held.joins & (held.further == 0)
        needless = named(m, needless, "needless")
        final = named(m, needless | (index == held.further), "final")
        m.d.comb += self.busy.eq(held.valid | words.valid)
        with m.If(~words.valid | words.ready):
            m.d.comb += done.eq(final)
            m.d.sync += [
                step.eq(Mux(held.valid & ~final, step + 1, 0)),
                words.valid.eq(held.valid),
                words.payload.enable.eq(~needless & self._wants(held, index)),
                self._first_word(words.payload.address).eq(self._first_word(held.address) + index),
                words.payload.note.take.eq(~needless),
                words.payload.note.final.eq(final),
                words.payload.note.end.eq(self._place(held.end)),
            ]

    def _results(self, m: Module, reserve: int) -> Queue:
        m.submodules.results = results = Queue(8 * self._size, 8, reserve=reserve)
        if self._late:
            respond(m, self.port, results)
        else:
            wiring.connect(m, results.head, wiring.flipped(self.port.response))
        m.d.comb += self.answers.ready.eq(results.room)
        return results

    def _put_together(self, m: Module) -> None:
        answer, results = self.answers.payload, self._results(m, reserve=1 + self._late)
        # Words enter at the top, so an access ends in the top word however many it touches.
        window = Signal(8 * self.word * self._most_words, reset_less=True)
        end = Signal.like(answer.note.end)
        arrives = named(m, self.answers.valid & (1 if self._late else results.room), "arrives")
        with m.If(arrives & answer.note.take):
            m.d.sync += window.eq(Cat(window[8 * self.word :], answer.data))
        m.d.sync += [results.push.eq(arrives & answer.note.final), end.eq(answer.note.end)]
        lowest = (self._most_words - 1) * self.word - (self._size - 1) // self._align * self._align
        shift = Cat(Const(0, exact_log2(8 * self._align)), end)
        m.d.comb += results.entry.eq(window[8 * lowest :] >> shift)


class WordStores(_Adapter):
    """Serves a store `port` by `words`, with a strobe bit for each `granule` bytes.

    Unless it may `chain`, a store is answered only when its last word has been taken.
    """

    def __init__(self, port: Port, target: Target, *, granule: int, chain: bool) -> None:
        self._measure(port, target, chain)
        self._granules = port.size // granule
        self._granule = granule
        words = {"address": ADDRESS_BITS, "strobe": self.word // granule, "data": 8 * self.word}
        super().__init__(
            {
                "port": In(port_signature(port)),
                "words": Out(stream.Signature(data.StructLayout(words))),
                "busy": Out(1),
            },
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.responses = responses = Queue(0, 4, reserve=self._straddles)
        wiring.connect(m, responses.head, wiring.flipped(self.port.response))
        if self._straddles:
            self._take_apart(m, responses)
            return m
        request, words = self.port.request, self.words
        enabled = request.payload.enable.any()
        m.d.comb += [
            words.valid.eq(request.valid & enabled & responses.room),
            words.payload.address.eq(request.payload.address),
            words.payload.strobe.eq(self._strobe()),
            words.payload.data.eq(request.payload.data),
            request.ready.eq(responses.room & (words.ready | ~enabled)),
            responses.push.eq(request.valid & request.ready),
        ]
        return m

    def _strobe(self) -> Value:
        """The granules that an enabled request stores."""
        enable = self.port.request.payload.enable if self._parts > 1 else Const(1)
        return spread(enable, self._granules // self._parts)

    def _take_apart(self, m: Module, responses: Queue) -> None:
        request, words, done = self.port.request, self.words, Signal()
        held = self._hold(m, done)
        all_data = Signal(len(words.payload.data) * self._most_words, reset_less=True)
        all_strobes = Signal(len(words.payload.strobe) * self._most_words, reset_less=True)
        with m.If(request.ready):
            place = self._place(request.payload.address)
            m.d.sync += [
                all_data.eq(
                    request.payload.data << Cat(Const(0, exact_log2(8 * self._align)), place)
                ),
                all_strobes.eq(
                    self._strobe() << Cat(Const(0, exact_log2(self._align // self._granule)), place)
                ),
            ]

        def piece(index: Value, word: Value, name: str) -> Any:
            result = Signal(words.payload.shape(), name=name)
            m.d.comb += [
                self._first_word(result.address).eq(word),
                result.strobe.eq(all_strobes.word_select(index, len(result.strobe))),
                result.data.eq(all_data.word_select(index, len(result.data))),
            ]
            return result

        step = Signal.like(held.further)
        current = piece(step, self._first_word(held.address) + step, "current")
        free = named(m, ~words.valid | words.ready, "free")
        active = named(m, held.valid & responses.room, "active")
        storing = named(m, active & held.enable, "storing")
        final = Signal()
        if self._chain:
            tail = piece(held.further, self._first_word(held.end), "tail")
            proceeds = self._chain_words(m, held, current, tail, step, free, storing, final)
            m.d.comb += responses.push.eq(done)
        else:
            proceeds = storing
            answerable = Signal()
            m.d.comb += [final.eq(step == held.further), responses.push.eq(answerable & free)]
            with m.If(free):
                m.d.sync += [
                    words.valid.eq(storing & self._wants(held, step)),
                    words.payload.eq(current),
                    answerable.eq(done),
                ]
            m.d.comb += self.busy.eq(held.valid | words.valid)
        m.d.comb += done.eq(free & (active & ~held.enable | proceeds & final))
        with m.If(free & proceeds):
            m.d.sync += step.eq(Mux(final, 0, step + 1))

    def _chain_words(
        self,
        m: Module,
        held: Any,
        current: Any,
        tail: Any,
        step: Value,
        free: Value,
        storing: Value,
        final: Signal,
    ) -> Value:
        """Carries an access's last word over to the next one, and tells when `current` leaves."""
        words = self.words
        carry, carrying = Signal(words.payload.shape(), reset_less=True), Signal()
        proceeds = named(m, storing & (~carrying | held.joins), "proceeds")
        m.d.comb += [
            final.eq(step + 1 >= held.further),
            self.busy.eq(held.valid | carrying | words.valid),
        ]
        strobe = named(m, Mux(proceeds, current.strobe, 0), "strobe")
        has_tail = (held.further != 0) & self._wants(held, held.further)
        with m.If(free):
            m.d.sync += [
                words.valid.eq(proceeds & self._wants(held, step) | carrying),
                words.payload.address.eq(Mux(carrying, carry.address, current.address)),
                words.payload.strobe.eq(strobe | Mux(carrying, carry.strobe, 0)),
                words.payload.data.eq(overlay(carry.data, current.data, strobe)),
                carrying.eq(proceeds & final & has_tail),
                carry.eq(tail),
            ]
        return proceeds
