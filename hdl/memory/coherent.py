"""The unit for accesses that must see each other's writes."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Queue, Tally
from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.atomics import operate
from clweave.hdl.memory.directory import HashedDirectory
from clweave.hdl.memory.lines import LineReader, LineWriter, store_layout
from clweave.hdl.memory.links import unit_members
from clweave.hdl.memory.logic import delayed, named, one_hot_select, overlay, placed, ram
from clweave.hdl.memory.marks import LineMarks, mark_stores
from clweave.hdl.memory.words import WordLoads, WordStores
from clweave.hls.network.ports import MemoryUnit, Port, plan_ring, word_bytes
from clweave.hls.target import Target

REQUESTS_IN_FLIGHT = 128


class CoherentUnit(wiring.Component):
    """A non-blocking cache that carries out one access a cycle, in the order it accepts them.

    That order is final, so a store is answered as soon as it is accepted. Lines as they were
    fetched and the bytes stored since then lie in separate RAMs, and a load overlays the two. Fills
    and write-backs thus take no cycle from accesses. A line is retired only when its write-back has
    been acknowledged, so it is never fetched again too early.
    """

    def __init__(self, unit: MemoryUnit, target: Target) -> None:
        self._ports, self._target = unit.ports, target
        self._ring = ring = plan_ring(unit, target)
        self._reads = any(port.kind != "store" for port in unit.ports)
        self._writes = any(port.kind != "load" for port in unit.ports)
        exchanges = any(port.atomic == "cmpxchg" for port in unit.ports)
        self._note = data.StructLayout(
            {
                "port": len(unit.ports),
                "byte": range(ring.word),
                "strobe": ring.word // ring.granule,
                "data": 8 * ring.word if self._writes else 0,
                "expected": 8 * ring.word if exchanges else 0,
            }
        )
        super().__init__(unit_members(unit, target.beat_bytes))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ring = self._ring
        m.submodules.directory = directory = HashedDirectory(ring, self._note, exact=True)
        commit = Signal(store_layout(ring))
        closing = Signal()
        answers, accepting = self._accept(m, directory.request)
        update = None
        if self._reads:
            update = self._execute(m, directory, commit, closing, answers)
        else:
            token = directory.token
            self._commit(m, commit, token, token.valid, token.note.strobe, token.note.data)
            m.d.sync += closing.eq(token.close)
        if self._writes:
            self._write_back(m, directory, commit, update, closing)
        else:
            m.d.comb += directory.retire.eq(closing)
        m.d.sync += directory.evict.eq(self.flush)
        m.d.comb += self.busy.eq(accepting | directory.searching | directory.holding)
        return m

    def _accept(self, m: Module, request: Any) -> tuple[dict[int, Queue], Value]:
        """Lets the ports take turns. Gives their answers' queues, and whether a request is held."""
        m.submodules.arbiter = arbiter = Arbiter(len(self._ports))
        offers, answers, adapters = [], {}, []
        for index, port in enumerate(self._ports):
            offer = Signal(request.payload.shape(), name=f"offer{index}")
            wants, served = arbiter.requests[index], arbiter.grant[index] & request.ready
            m.d.comb += [
                offer.enable.eq(1),
                offer.note.port.eq(1 << index),
                offer.note.byte.eq(offer.address),
            ]
            if port.kind == "store":
                stores = WordStores(port, self._target, granule=self._ring.granule, chain=False)
                self._accept_stores(m, port, stores, offer, wants, served)
                adapters.append(stores)
            else:
                loads = WordLoads(port, self._target, chain=False)
                answers[index] = self._accept_loads(m, index, loads, offer, wants, served)
                adapters.append(loads)
            m.submodules[f"adapter{index}"] = adapters[-1]
            wiring.connect(m, wiring.flipped(getattr(self, f"port{index}")), adapters[-1].port)
            offers.append((arbiter.grant[index], offer.as_value()))
        m.d.comb += [
            arbiter.ready.eq(request.ready),
            request.valid.eq((arbiter.requests & arbiter.grant).any()),
            request.payload.eq(one_hot_select(offers)),
        ]
        return answers, Cat(adapter.busy for adapter in adapters).any()

    def _lane(self, port: Port, address: Value) -> Value:
        """Which of the port's words, within one of the unit's, holds `address`."""
        return address[exact_log2(word_bytes(port, self._target)) : exact_log2(self._ring.word)]

    def _accept_stores(
        self, m: Module, port: Port, adapter: WordStores, offer: Any, wants: Value, served: Value
    ) -> None:
        word = adapter.words.payload
        m.d.comb += [
            wants.eq(adapter.words.valid),
            adapter.words.ready.eq(served),
            offer.address.eq(word.address),
            offer.note.strobe.eq(placed(word.strobe, self._lane(port, word.address))),
            offer.note.data.eq(word.data.replicate(self._ring.word // adapter.word)),
        ]

    def _accept_loads(
        self, m: Module, index: int, adapter: WordLoads, offer: Any, wants: Value, served: Value
    ) -> Queue:
        port, ring = self._ports[index], self._ring
        words = adapter.words
        # Disabled requests wait here alone. Each enabled one has a place kept in `answers`.
        owed = Queue(data.StructLayout({"enable": 1, "note": adapter.note}), REQUESTS_IN_FLIGHT)
        answers = Queue(8 * adapter.word, 2 * REQUESTS_IN_FLIGHT)
        m.submodules[f"owed{index}"], m.submodules[f"answers{index}"] = owed, answers
        oldest = owed.head.payload
        complete = named(m, ~oldest.enable | answers.head.valid, f"complete{index}")
        m.d.comb += [
            wants.eq(words.valid & words.payload.enable & owed.room),
            words.ready.eq(owed.room & (served | ~words.payload.enable)),
            offer.address.eq(words.payload.address),
            owed.push.eq(words.valid & words.ready),
            owed.entry.enable.eq(words.payload.enable),
            owed.entry.note.eq(words.payload.note),
            adapter.answers.valid.eq(owed.head.valid & complete),
            adapter.answers.payload.data.eq(answers.head.payload),
            adapter.answers.payload.note.eq(oldest.note),
            owed.head.ready.eq(adapter.answers.ready & complete),
            answers.head.ready.eq(adapter.answers.ready & owed.head.valid & oldest.enable),
        ]
        if port.kind == "atomic":
            request, copies = adapter.port.request.payload, ring.word // port.size
            whole = Const(-1, port.size // ring.granule).as_unsigned()
            m.d.comb += [
                offer.note.strobe.eq(placed(whole, self._lane(port, request.address))),
                offer.note.data.eq(request.data.replicate(copies)),
            ]
            if port.atomic == "cmpxchg":
                m.d.comb += offer.note.expected.eq(request.expected.replicate(copies))
        return answers

    def _execute(
        self, m: Module, directory: Any, commit: Any, closing: Signal, answers: dict[int, Queue]
    ) -> Any:
        """Tokens address the RAMs (0), wait for them (1), overlay (2) and operate (3).

        Gives the marks that go with each `commit`, if there are stores.
        """
        m.submodules.reader = reader = LineReader(self._ring)
        assert reader.latency == 2
        m.submodules.tokens = tokens = Queue(
            directory.token.shape(), 2 * REQUESTS_IN_FLIGHT, reserve=directory.reserve
        )
        wiring.connect(m, reader.link, wiring.flipped(self.read))
        head = tokens.head.payload
        served = named(m, tokens.head.valid & tokens.head.ready, "served")
        m.d.comb += [
            tokens.push.eq(directory.issue),
            tokens.entry.eq(directory.token),
            directory.room.eq(tokens.room),
            tokens.head.ready.eq(~head.miss | reader.arrived),
            reader.claim.eq(served & head.miss),
            reader.slot.eq(head.slot),
            reader.offset.eq(head.offset),
        ]
        m.d.sync += [reader.miss.eq(directory.token.miss), reader.line.eq(directory.line)]
        stages, live = [head], [served]
        for stage in (1, 2, 3):
            stages.append(delayed(m, stages[-1], f"token{stage}"))
            live.append(delayed(m, live[-1], f"live{stage}", reset=True))
        token, valid = stages[3], named(m, live[3] & stages[3].valid, "valid")
        m.d.sync += closing.eq(live[3] & token.close)
        if self._writes:
            m.submodules.line_marks = marks = LineMarks(self._ring)
            old = self._current_word(m, reader.word, marks.earlier, commit, stages)
            note, update = token.note, marks.update
            strobe, new = operate(
                m, self._ports, note.port, old, note.data, note.expected, note.strobe
            )
            self._commit(m, commit, token, valid, strobe, new)
            m.d.comb += [
                marks.valid.eq(served & head.valid),
                marks.fresh.eq(head.miss),
                marks.slot.eq(head.slot),
                marks.changed.eq(placed(strobe, token.offset)),
            ]
        else:
            old, update = delayed(m, reader.word, "old"), None
        for index, queue in answers.items():
            lane = self._lane(self._ports[index], token.note.byte)
            m.d.comb += [
                queue.push.eq(valid & token.note.port[index]),
                queue.entry.eq(old.word_select(lane if len(lane) else 0, len(queue.entry))),
            ]
        return update

    def _current_word(
        self, m: Module, fetched: Value, marks: Value, commit: Any, stages: list[Any]
    ) -> Value:
        """The word of the token in stage 3, with every earlier store in it.

        The RAMs lack the stores of the four tokens ahead. Each of those passes through `commit`
        while this token is in one of its four stages, and is picked up there.
        """
        ring, head = self._ring, stages[0]
        m.submodules.stored = stored = ram(
            8 * ring.word, ring.slots * ring.line // ring.word, block=True
        )
        write, read = stored.write_port(granularity=8 * ring.granule), stored.read_port()
        m.d.comb += [
            write.addr.eq(Cat(commit.offset, commit.slot)),
            write.data.eq(commit.data),
            write.en.eq(commit.strobe),
            read.addr.eq(Cat(head.offset, head.slot)),
        ]
        ahead = [commit, *stages[:0:-1]]
        same_word = Cat((each.slot == head.slot) & (each.offset == head.offset) for each in ahead)

        strobes = []
        for stage in range(4):
            strobes.append(named(m, Mux(same_word[0], commit.strobe, 0), f"forwarded{stage}"))
            if stage < 3:
                same_word = delayed(m, same_word[1:], f"same_word{stage + 1}")
        patch = delayed(m, commit.data, "patch1")
        patch = delayed(m, overlay(patch, commit.data, strobes[1]), "patch2")
        patched = delayed(m, delayed(m, strobes[0], "patched1") | strobes[1], "patched2")
        marked = named(m, marks.word_select(stages[2].offset, len(patched)), "word_marks")
        word = named(m, overlay(fetched, delayed(m, read.data, "stored_word"), marked), "in_ram")
        word = named(m, overlay(word, patch, patched), "patched_word")
        word = delayed(m, overlay(word, commit.data, strobes[2]), "word3")
        return named(m, overlay(word, commit.data, strobes[3]), "old")

    def _commit(
        self, m: Module, commit: Any, token: Any, valid: Value, strobe: Value, word: Value
    ) -> None:
        m.d.sync += [
            commit.fresh.eq(valid & token.miss),
            commit.slot.eq(token.slot),
            commit.offset.eq(token.offset),
            commit.strobe.eq(Mux(valid, strobe, 0)),
            commit.data.eq(word),
        ]

    def _write_back(
        self, m: Module, directory: Any, commit: Any, update: Any, closing: Value
    ) -> None:
        m.submodules.writer = writer = LineWriter(self._ring)
        m.submodules.written = written = Queue(1, self._ring.slots)
        m.submodules.acknowledged = acknowledged = Tally(self._ring.slots)
        wiring.connect(m, writer.link, wiring.flipped(self.write))
        taken = named(m, writer.link.burst.valid & writer.link.burst.ready, "taken")
        retiring = named(m, written.head.valid & written.head.ready, "retiring")
        m.d.comb += [
            writer.store.eq(commit),
            acknowledged.up.eq(self.write.acknowledged),
            acknowledged.down.eq(retiring & written.head.payload),
            written.head.ready.eq(~written.head.payload | acknowledged.any),
        ]
        if update is None:
            mark_stores(m, self._ring, writer, closing)
        else:
            m.d.comb += [writer.update.eq(update), writer.close.eq(closing)]
        m.d.sync += [
            writer.miss.eq(directory.token.miss),
            writer.line.eq(directory.line),
            written.push.eq(taken | writer.skipped),
            written.entry.eq(taken),
            directory.retire.eq(retiring),
        ]
