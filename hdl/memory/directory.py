"""Directories: they decide, in request order, which slot of a ring holds each access's line.

A miss opens the next slot. Only open slots can be hit, and the oldest is the one to be closed.
The unit later `retire`s closed slots, in order, and only then are they used again. Closing is
marked on a token, so whoever handles tokens in order is done with a slot when that token arrives.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from clweave.hdl.fifo import Tally
from clweave.hdl.memory.logic import delayed, named, one_hot_select, ram
from clweave.hls.network.ports import FEW_SLOTS, Ring
from clweave.hls.target import ADDRESS_BITS

SET_BITS = 10
# The stage in which a hashed directory decides. A miss shows in its RAMs only to requests that come
# more than this many cycles later.
DECISION = 4


def line_bits(ring: Ring) -> int:
    return ADDRESS_BITS - exact_log2(ring.line)


class Directory(wiring.Component):
    """Each request becomes a `token`, with its `note` unchanged, in a cycle with `issue`.

    A token cannot be stalled, but at most `reserve` follow the fall of `room`. While `evict` is
    high and no request comes, tokens that are not `valid` close the open slots. `line` is the
    number of the token's line in memory, and `offset` that of its word in the line.
    """

    reserve: int

    def __init__(self, ring: Ring, note: Any) -> None:
        self._ring = ring
        offset = range(ring.line // ring.word)
        request = {"enable": 1, "address": ADDRESS_BITS, "note": note}
        token = {"valid": 1, "miss": 1, "close": 1, "slot": range(ring.slots), "offset": offset}
        super().__init__(
            {
                "request": In(stream.Signature(data.StructLayout(request))),
                "room": In(1, init=1),
                "issue": Out(1),
                "token": Out(data.StructLayout(token | {"note": note})),
                "line": Out(line_bits(ring)),
                "evict": In(1),
                "retire": In(1),
                "searching": Out(1),
                "holding": Out(1),
            }
        )

    def _count_slots(self, m: Module, reserve: int) -> Value:
        """Drives `holding`, and tells whether more than `reserve` slots are free."""
        m.submodules.used = used = Tally(self._ring.slots, reserve=reserve)
        m.d.comb += [
            used.up.eq(self.token.miss),
            used.down.eq(self.retire),
            self.holding.eq(used.any),
        ]
        return used.room

    def _line_of(self, request: Any) -> Value:
        return request.address[exact_log2(self._ring.line) :]

    def _describe(self, m: Module, request: Any) -> None:
        m.d.comb += [
            self.line.eq(self._line_of(request)),
            self.token.offset.eq(request.address[exact_log2(self._ring.word) :]),
            self.token.note.eq(request.note),
        ]


class LastLine(Directory):
    """Keeps one line open. Latency 1.

    A request comes in only if a slot is free for it. A ring of few slots cannot spare one, so there
    a miss waits inside instead, which costs `ready` a level of logic.
    """

    reserve = 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        token, incoming = self.token, self.request.payload
        valid, enabled, is_open, waits = Signal(), Signal(), Signal(), Signal()
        request, same = Signal(incoming.shape(), reset_less=True), Signal(reset_less=True)
        absent = named(m, enabled & ~(is_open & same), "absent")
        if self._ring.slots > FEW_SLOTS:
            m.d.comb += self.request.ready.eq(self.room & self._count_slots(m, self.reserve))
        else:
            m.d.comb += [
                waits.eq(absent & ~self._count_slots(m, 0)),
                self.request.ready.eq(self.room & ~waits),
            ]
        accepted = named(m, self.request.valid & self.request.ready, "accepted")
        with m.If(~waits):
            m.d.sync += [
                valid.eq(accepted),
                enabled.eq(accepted & incoming.enable),
                request.note.eq(incoming.note),
                same.eq(self._line_of(incoming) == self._line_of(request)),
            ]
        with m.If(accepted & incoming.enable):
            m.d.sync += request.address.eq(incoming.address)

        slot = Signal.like(token.slot)
        self._describe(m, request)
        m.d.comb += [
            token.valid.eq(valid & ~waits),
            token.miss.eq(absent & ~waits),
            token.close.eq(is_open & Mux(enabled, ~same & ~waits, self.evict & self.room)),
            # The first line has to get slot 0, and `slot` is where the next one goes.
            token.slot.eq(slot - ~token.miss),
            self.issue.eq(token.valid | token.close),
            self.searching.eq(valid),
        ]
        m.d.sync += is_open.eq(token.miss | is_open & ~token.close)
        with m.If(token.miss):
            m.d.sync += slot.eq(slot + 1)
        return m


@dataclass
class _Way:
    """What one way says about the request that is a cycle from being decided."""

    slot: Value
    is_open: Value
    occupied: Value
    matches: Value


class HashedDirectory(Directory):
    """Keeps `ring.window` lines open. Latency 4, or 5 if `exact`.

    A table indexed by a hash of the line names a slot, and a second one tells whose that slot is.
    The first is only a hint, checked against the second and the ring's pointers. So neither needs
    clearing, and a stale entry cannot give a false hit.

    If two lines have the same hash the older is forgotten, and may get a second slot. An `exact`
    directory never forgets a line before it is retired, and never holds one twice: it has two ways,
    and sends a request round again, with all behind it, until it can be served. It takes only
    requests that are enabled.

    A decision reaches RAMs that lie far apart, so it is made from a few registers.
    """

    def __init__(self, ring: Ring, note: Any, *, exact: bool) -> None:
        self._exact = exact
        self.reserve = DECISION + 2 * exact
        super().__init__(ring, note)
        self._next = Signal(range(ring.slots), name="next_slot")
        self._oldest_open = Signal(range(ring.slots), name="oldest_open")
        self._oldest_held = Signal(range(ring.slots), name="oldest_held")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        token = self.token
        m.submodules.opened = opened = Tally(self._ring.window)
        m.d.comb += [opened.up.eq(token.miss), opened.down.eq(token.close)]
        for pointer, step in (
            (self._next, token.miss),
            (self._oldest_open, token.close),
            (self._oldest_held, self.retire),
        ):
            with m.If(step):
                m.d.sync += pointer.eq(pointer + 1)

        again = Signal()
        m.d.comb += self.request.ready.eq(self.room & self._count_slots(m, self.reserve) & ~again)
        valids, requests = self._pipeline(m, again)
        keys = [named(m, _hashed(self._line_of(requests[0])), "key0")]
        for stage in range(1, 2 * DECISION - 1):
            keys.append(delayed(m, keys[-1], f"key{stage}"))
        valid, request = valids[DECISION], requests[DECISION]
        # A slot's owner can be read only a cycle after it was written.
        visible = delayed(m, self._next, "visible", reset=True)
        chosen = Signal(1 + self._exact, init=1, reset_less=True)
        ways = [self._way(m, n, keys, visible, valid, bit) for n, bit in enumerate(chosen)]
        recent, recent_slot, conflict = self._recent_misses(m, keys)

        self._describe(m, request)
        found = Cat(way.matches & way.is_open for way in ways).any()
        hit = delayed(m, recent | found & ~conflict, "hit")
        slot = Mux(recent, recent_slot, Mux(ways[0].matches, ways[0].slot, ways[-1].slot))
        m.d.comb += [
            token.slot.eq(Mux(hit, delayed(m, slot, "hit_slot"), self._next)),
            self.searching.eq(Cat(valids[0 if self._exact else 1 :]).any()),
        ]
        draining = self.evict & delayed(m, ~Cat(valids[:-1]).any(), "deserted")
        if self._exact:
            m.d.sync += chosen.eq(Cat(~ways[0].occupied, ways[0].occupied))
            issued, crowded = self._replay(m, ways, valid, hit, recent | conflict, again)
            draining |= crowded
        else:
            issued = valid
            m.d.comb += [token.valid.eq(valid), token.miss.eq(valid & request.enable & ~hit)]
        draining = named(m, draining & opened.any & self.room, "draining")
        m.d.comb += [
            token.close.eq(token.miss & ~opened.room | draining),
            self.issue.eq(issued | draining),
        ]
        return m

    def _pipeline(self, m: Module, again: Signal) -> tuple[list[Any], list[Any]]:
        """The requests that read the hint (0), the owner (1), compare (2, 3) and are decided."""
        accepted = self.request.valid & self.request.ready
        if self._exact:
            valids = [Signal(name="valid0")]
            requests = [Signal(self.request.payload.shape(), name="request0", reset_less=True)]
        else:
            valids, requests = [accepted], [self.request.payload]
        for stage in range(1, 1 + DECISION + self._exact):
            valids.append(delayed(m, valids[-1], f"valid{stage}", reset=True))
            requests.append(delayed(m, requests[-1], f"request{stage}"))
        if self._exact:
            m.d.sync += [
                valids[0].eq(again & valids[-1] | accepted),
                requests[0].eq(Mux(again, requests[-1], self.request.payload)),
            ]
        return valids, requests

    def _way(
        self, m: Module, index: int, keys: list[Any], visible: Value, valid: Value, chosen: Value
    ) -> _Way:
        """If the `valid` request that is being decided misses, the `chosen` way gets it."""
        slot_bits = len(self._next)
        m.submodules[f"hints{index}"] = hints = ram(slot_bits, 1 << SET_BITS, block=True)
        m.submodules[f"owners{index}"] = owners = ram(
            len(keys[0]) + 1, self._ring.slots, block=True
        )
        hint, new_hint = hints.read_port(), hints.write_port()
        owner, new_owner = owners.read_port(), owners.write_port()
        m.d.comb += [
            hint.addr.eq(keys[0]),
            owner.addr.eq(hint.data),
            new_hint.en.eq(self.token.miss & chosen),
            new_hint.addr.eq(keys[DECISION]),
            new_hint.data.eq(self._next),
            # The next slot is kept free for this request, so a hit may write its owner too.
            new_owner.en.eq(valid),
            new_owner.addr.eq(self._next),
            # A stale hint must not occupy this way with a line that the other way has claimed.
            new_owner.data.eq(Cat(keys[DECISION], chosen)),
        ]
        slot = delayed(m, hint.data, f"hinted{index}")

        def held_from(oldest: Value) -> Value:
            return (slot >= oldest) ^ (slot >= visible) ^ (visible < oldest)

        def closing(slot: Value) -> Value:
            return self.token.close & (slot == self._oldest_open)

        is_open = delayed(m, held_from(self._oldest_open) & ~closing(slot), f"open{index}")
        held = is_open
        if self._exact:
            held = delayed(m, held_from(self._oldest_held) & owner.data[-1], f"held{index}")
        # Block RAM leaves time for one LUT, which compares two bits.
        difference = named(m, owner.data[:-1] ^ keys[2], f"difference{index}")
        pairs = Cat(difference[bit : bit + 2].any() for bit in range(0, len(difference), 2))
        differs = delayed(m, pairs, f"differs{index}")
        compared = delayed(m, slot, f"slot{index}")
        return _Way(
            slot=compared,
            is_open=named(m, is_open & ~closing(compared), f"still_open{index}"),
            occupied=named(m, held & ~differs[: SET_BITS // 2].any(), f"occupied{index}"),
            matches=named(m, held & ~differs.any(), f"matches{index}"),
        )

    def _recent_misses(self, m: Module, keys: list[Any]) -> tuple[Value, Value, Value]:
        """Whether a miss that the RAMs did not show had this line, its slot, or had this hash."""
        missed, slot = self.token.miss, self._next
        same_lines, same_sets = [], []
        key = keys[DECISION - 2]
        for age, ahead in enumerate(keys[DECISION - 1 :], start=1):
            same_set = delayed(m, key[:SET_BITS] == ahead[:SET_BITS], f"same_set{age}")
            same_tag = delayed(m, key[SET_BITS:] == ahead[SET_BITS:], f"same_tag{age}")
            same_sets.append(missed & same_set)
            same_lines.append((missed & same_set & same_tag, slot))
            if age < DECISION:
                missed = delayed(m, missed, f"missed{age}", reset=True)
                slot = delayed(m, slot, f"missed_slot{age}")
        return (
            named(m, Cat(same for same, _ in same_lines).any(), "recent"),
            named(m, one_hot_select(same_lines), "recent_slot"),
            named(m, Cat(same_sets).any(), "conflict"),
        )

    def _replay(
        self,
        m: Module,
        ways: list[_Way],
        valid: Value,
        hit: Value,
        unsure: Value,
        again: Signal,
    ) -> tuple[Value, Value]:
        """Decides for an exact directory. Tells when to issue, and when to close to free a way.

        A request that is sent round again issues an empty token, so `issue` need not wait for the
        comparison.
        """
        token = self.token
        # One bit for each place behind a request that was sent round again.
        behind = Signal(DECISION + 1)
        deciding = ~behind[0]
        known = Cat(way.matches for way in ways).any()
        full = Cat(way.occupied for way in ways).all()
        absent = named(m, ~unsure & ~known, "absent")
        fits = delayed(m, absent & ~full, "fits")
        stuck = delayed(m, absent & full & Cat(way.is_open for way in ways).all(), "stuck")
        issued = named(m, deciding & valid & self.room, "issued")
        blocked = named(m, deciding & valid & ~token.valid, "blocked")
        m.d.comb += [
            token.valid.eq(issued & hit | token.miss),
            token.miss.eq(issued & fits),
        ]
        m.d.sync += [
            behind.eq(Mux(blocked, Const(-1, len(behind)), behind >> 1)),
            again.eq(blocked | ~deciding),
        ]
        crowded = Signal()
        with m.If(deciding):
            m.d.sync += crowded.eq(stuck)
        return issued, crowded & ~deciding


def _hashed(line: Value) -> Value:
    """`line` with its upper bits folded into the lowest, which choose the set. It is reversible.

    Up to 512 lines that lie a power of two apart get different sets, unless they span a multiple
    of 2**19 times that distance.
    """
    folded = line[:SET_BITS]
    for start in range(SET_BITS, len(line), SET_BITS):
        folded ^= line[start : start + SET_BITS]
    return Cat(folded, line[SET_BITS:])
