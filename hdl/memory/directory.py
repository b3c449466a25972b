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
# A miss shows in the RAMs only to requests that come more than this many cycles after it.
BLIND_CYCLES = 3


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
    """What one way says about the request that is being decided."""

    slot: Value
    is_open: Value
    occupied: Value
    matches: Value
    claim: Signal


class HashedDirectory(Directory):
    """Keeps `ring.window` lines open. Latency 3, or 4 if `exact`.

    A table indexed by a hash of the line names a slot, and a second one tells whose that slot is.
    The first is only a hint, checked against the second and the ring's pointers. So neither needs
    clearing, and a stale entry cannot give a false hit.

    If two lines have the same hash the older is forgotten, and may get a second slot. An `exact`
    directory never forgets a line before it is retired, and never holds one twice: it has two ways,
    and sends a request round again, with all behind it, until it can be served. It takes only
    requests that are enabled.
    """

    def __init__(self, ring: Ring, note: Any, *, exact: bool) -> None:
        self._exact = exact
        self.reserve = 5 if exact else 3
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
        for stage in range(1, 2 + BLIND_CYCLES):
            keys.append(delayed(m, keys[-1], f"key{stage}"))
        # A slot's owner can be read only a cycle after it was written.
        visible = delayed(m, self._next, "visible", reset=True)
        ways = [self._way(m, index, keys, visible) for index in range(1 + self._exact)]
        recent, recent_slot, conflict = self._recent_misses(m, keys)

        self._describe(m, requests[3])
        found = Cat(way.matches & way.is_open for way in ways).any()
        hit = named(m, recent | found & ~conflict, "hit")
        slot = Mux(ways[0].matches, ways[0].slot, ways[-1].slot)
        m.d.comb += [
            token.slot.eq(Mux(recent, recent_slot, Mux(token.miss, self._next, slot))),
            self.searching.eq(Cat(valids[0 if self._exact else 1 :]).any()),
        ]
        draining = self.evict & ~self.searching
        if self._exact:
            issued, crowded = self._replay(m, ways, valids[3], hit, recent | conflict, again)
            draining |= crowded
        else:
            issued = valids[3]
            m.d.comb += [
                token.valid.eq(valids[3]),
                token.miss.eq(valids[3] & requests[3].enable & ~hit),
                ways[0].claim.eq(token.miss),
            ]
        draining = named(m, draining & opened.any & self.room, "draining")
        m.d.comb += [
            token.close.eq(token.miss & ~opened.room | draining),
            self.issue.eq(issued | draining),
        ]
        return m

    def _pipeline(self, m: Module, again: Signal) -> tuple[list[Any], list[Any]]:
        """The requests that read the hint (0), the owner (1), compare (2) and are decided (3)."""
        accepted = self.request.valid & self.request.ready
        if self._exact:
            valids = [Signal(name="valid0")]
            requests = [Signal(self.request.payload.shape(), name="request0", reset_less=True)]
        else:
            valids, requests = [accepted], [self.request.payload]
        for stage in range(1, 4 + self._exact):
            valids.append(delayed(m, valids[-1], f"valid{stage}", reset=True))
            requests.append(delayed(m, requests[-1], f"request{stage}"))
        if self._exact:
            m.d.sync += [
                valids[0].eq(again & valids[4] | accepted),
                requests[0].eq(Mux(again, requests[4], self.request.payload)),
            ]
        return valids, requests

    def _way(self, m: Module, index: int, keys: list[Any], visible: Value) -> _Way:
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
            new_hint.addr.eq(keys[3]),
            new_hint.data.eq(self._next),
            new_owner.en.eq(self.token.miss),
            new_owner.addr.eq(self._next),
            # A stale hint must not occupy this way with a line that the other way has claimed.
            new_owner.data.eq(Cat(keys[3], new_hint.en)),
        ]
        slot = delayed(m, hint.data, f"hinted{index}")

        def held_from(oldest: Value) -> Value:
            return (slot >= oldest) ^ (slot >= visible) ^ (visible < oldest)

        closing = self.token.close & (slot == self._oldest_open)
        is_open = delayed(m, held_from(self._oldest_open) & ~closing, f"open{index}")
        held = is_open
        if self._exact:
            held = delayed(m, held_from(self._oldest_held) & owner.data[-1], f"held{index}")
        # Block RAM leaves time for one LUT, which compares two bits.
        difference = named(m, owner.data[:-1] ^ keys[2], f"difference{index}")
        pairs = Cat(difference[bit : bit + 2].any() for bit in range(0, len(difference), 2))
        differs = delayed(m, pairs, f"differs{index}")
        return _Way(
            slot=delayed(m, slot, f"slot{index}"),
            is_open=is_open,
            occupied=named(m, held & ~differs[: SET_BITS // 2].any(), f"occupied{index}"),
            matches=named(m, held & ~differs.any(), f"matches{index}"),
            claim=new_hint.en,
        )

    def _recent_misses(self, m: Module, keys: list[Any]) -> tuple[Value, Value, Value]:
        """Whether a miss that the RAMs did not show had this line, its slot, or had this hash."""
        missed, slot = self.token.miss, self._next
        same_lines, same_sets = [], []
        for age in range(1, 1 + BLIND_CYCLES):
            ahead = keys[1 + age]
            same_set = delayed(m, keys[1][:SET_BITS] == ahead[:SET_BITS], f"same_set{age}")
            same_tag = delayed(m, keys[1][SET_BITS:] == ahead[SET_BITS:], f"same_tag{age}")
            same_sets.append(missed & same_set)
            same_lines.append((missed & same_set & same_tag, slot))
            if age < BLIND_CYCLES:
                missed = delayed(m, missed, f"missed{age}", reset=True)
                slot = delayed(m, slot, f"missed_slot{age}")
        return (
            delayed(m, Cat(same for same, _ in same_lines).any(), "recent"),
            delayed(m, one_hot_select(same_lines), "recent_slot"),
            delayed(m, Cat(same_sets).any(), "conflict"),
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
        # One bit for each of the four places behind a request that was sent round again.
        behind = Signal(4)
        deciding = ~behind[0]
        known = Cat(way.matches for way in ways).any()
        full = Cat(way.occupied for way in ways).all()
        absent = named(m, ~unsure & ~known, "absent")
        issued = named(m, deciding & valid & self.room, "issued")
        blocked = named(m, deciding & valid & ~token.valid, "blocked")
        m.d.comb += [
            token.valid.eq(issued & hit | token.miss),
            token.miss.eq(issued & absent & ~full),
            ways[0].claim.eq(token.miss & ~ways[0].occupied),
            ways[1].claim.eq(token.miss & ways[0].occupied),
        ]
        m.d.sync += [
            behind.eq(Mux(blocked, Const(-1, len(behind)), behind >> 1)),
            again.eq(blocked | ~deciding),
        ]
        crowded = Signal()
        with m.If(deciding):
            m.d.sync += crowded.eq(absent & full & Cat(way.is_open for way in ways).all())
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
