"""The AXI4 master of a kernel, and the merge of several, against any slave that keeps the rules."""

import pytest
from amaranth.hdl import Cat, Mux

from clweave.hdl.joint.buses import MemoryMerge
from clweave.hdl.memory.arbiter import Arbiter
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.memory.logic import one_hot_select
from clweave.hdl.memory.master import INCR, AddressChannel, Master
from tests.formal.axi import Bursts, handshake, pin
from tests.formal.bench import Ledger

pytestmark = pytest.mark.conformance
OPEN = 2
# Only this bit of an address varies, and the lowest of the data; the others take the same paths.
ADDRESS_BIT = 7


@pytest.fixture(autouse=True)
def few_bursts(shrink):
    shrink(OPEN_BURSTS=OPEN)


def any_slave(b, axi, bits, patience=None):
    b.free(axi.arready, axi.rvalid, axi.rlast, axi.rdata[0], axi.rresp[1])
    b.free(axi.awready, axi.wready, axi.bvalid, axi.bresp[1])
    return Bursts(b, axi, b.check, b.assume, most=OPEN, bits=bits, patience=patience)


def addresses(b, axi, channel, offers, finished, *, bits, free=1, late=0):
    """`offers` has each client's valid, ready, address and length. Return the open bursts' owners.

    The channel must be `free` to take a burst. It notices an offer `late`.
    """
    takes = b.wire(Cat(valid & ready for valid, ready, _, _ in offers))
    bursts = [Cat(address[ADDRESS_BIT], length[:bits]) for _, _, address, length in offers]
    b.check("one burst is taken at a time", (takes & (takes - 1)) == 0)
    chosen = one_hot_select(zip(takes, bursts, strict=True))
    sent = Ledger(b, "the address", 1, push=takes.any(), pop=handshake(axi, channel), word=chosen)
    offered = Cat(pin(axi, channel, "addr")[ADDRESS_BIT], pin(axi, channel, "len")[:bits])
    b.check("each burst is offered once, at once", pin(axi, channel, "valid") == sent.any)
    b.check("a burst is unchanged", offered == sent.head, when=sent.any)

    owner = one_hot_select((take, number) for number, take in enumerate(takes))
    owners = Ledger(b, "the owners' queue", OPEN, push=takes.any(), pop=finished, word=owner)
    idle = free & ~sent.any & (owners.count < OPEN) & ~takes.any()
    for valid, ready, _, _ in offers:
        waits = valid & ~ready
        b.at_most("clients take turns", len(offers) - 1 + late, waits, counts=takes.any())
    b.at_most("a burst is taken in time", 1 + late, Cat(offer[0] for offer in offers).any() & idle)
    b.reach("full, then empty", b.ever(owners.count == OPEN) & ~owners.any)
    return owners


def units(b, links, bits):
    offers = []
    for burst in (link.burst for link in links):
        address, length = burst.payload.address, burst.payload.length
        b.free(burst.valid, address[ADDRESS_BIT], length[:bits])
        b.steady(b.assume, "a unit's offer", burst.valid, burst.ready)
        offers.append((burst.valid, burst.ready, address, length))
    return offers


def status(b, part, owners):
    axi = part.axi
    b.check("it is busy while a burst is open", part.busy == owners.any)
    failed = axi.rvalid & axi.rresp[1] | axi.bvalid & axi.bresp[1]
    b.check("an error is remembered", part.error == b.ever(failed))


def reads(b, readers, *, many=False):
    """`many` readers are served through branches, and noticed a cycle later."""
    part = b.add(Master(readers=readers, writers=0, beat_bytes=1))
    axi = part.axi
    bus = any_slave(b, axi, 1)
    owners = addresses(b, axi, "ar", units(b, part.reads, 1), bus.read, bits=1, late=int(many))
    beat = b.past(Cat(axi.rdata[0], axi.rlast), 1 + many)
    for number, link in enumerate(part.reads):
        own = b.past(axi.rvalid & (owners.head == number), 1 + many)
        b.check("a beat goes to its owner", link.valid == own)
        b.check("a beat is unchanged", Cat(link.data[0], link.last) == beat, when=own)
    status(b, part, owners)
    b.reach("the last reader gets a beat", part.reads[-1].valid & ~part.reads[-1].last)


def writes(b, writers, bits):
    part = b.add(Master(readers=0, writers=writers, beat_bytes=1))
    axi, links, stages = part.axi, part.writes, 2 + (writers > 1)
    bus = any_slave(b, axi, bits, patience=stages)
    offers = units(b, links, bits)
    fetched = b.past(Cat(link.fetch for link in links))
    words, owed = [], []
    for link, (valid, ready, _, length), fresh in zip(links, offers, fetched, strict=True):
        word, chosen = Cat(link.data[0], link.strobe), b.any().replicate(2)
        b.m.d.comb += word.eq(Mux(fresh, chosen, b.kept(chosen, fresh)))
        words.append(word)
        added = Mux(valid & ready, length[:bits] + 1, 0)
        owed.append(b.count(1 << bits, added, link.fetch))
        b.check("each beat is fetched once", owed[-1], when=link.fetch)
        b.check("each beat is fetched once", Cat(owed[-1] == link.fetch), when=valid & ready)
        b.check("the final fetch is marked", link.last == (owed[-1] == 1), when=link.fetch)

    word = one_hot_select(zip(fetched, words, strict=True))
    beats = Ledger(b, "W", stages, push=fetched.any(), pop=handshake(axi, "w"), word=word[0])
    right = beats.any & (Cat(axi.wdata[0], axi.wstrb) == beats.head.replicate(2))
    b.check("write data is in order", right, when=axi.wvalid)
    owners = addresses(b, axi, "aw", offers, bus.written, bits=bits, free=~bus.unsent.any)
    for number, link in enumerate(links):
        own = b.past(axi.bvalid & (owners.head == number))
        b.check("a response goes to its owner", link.acknowledged == own)
    status(b, part, owners)
    b.reach("data goes before its address", axi.awvalid & b.past(axi.awvalid) & ~bus.unsent.any)
    b.reach("a stall holds all stages", (beats.count == stages - 1) & ~axi.wready & fetched.any())


def merge(b, channel):
    """Two masters use one `channel`, `ar` or `aw`."""
    axi, *masters = (Axi4(8).create() for _ in range(3))
    b.add(MemoryMerge(axi, masters))
    bus, offers = any_slave(b, axi, 1), []
    for own in masters:
        offers.append([pin(own, channel, name) for name in ("valid", "ready", "addr", "len")])
        valid, _, address, length = offers[-1]
        b.free(valid, length[0])
        b.m.d.comb += [own.rready.eq(1), own.bready.eq(1), pin(own, channel, "burst").eq(INCR)]
        # Both channels are built alike, so the addresses need to vary on one only.
        b.free(
            *(own.wvalid, own.wlast, own.wdata[0]) if channel == "aw" else [address[ADDRESS_BIT]]
        )
        Bursts(b, own, b.assume, b.check, most=OPEN, bits=1)
    finished = bus.read if channel == "ar" else bus.written
    owners = addresses(b, axi, channel, offers, finished, bits=1)

    for number, own in enumerate(masters):
        for answer, names in (("r", ("data", "last", "resp")), ("b", ("resp",))):
            due = pin(axi, answer, "valid") & (owners.head == number)
            same = Cat(pin(own, answer, name) == pin(axi, answer, name) for name in names).all()
            b.check("an answer goes to its owner", pin(own, answer, "valid") == due)
            b.check("an answer is unchanged", same, when=due)
    if channel == "aw":
        merged_beats(b, axi, masters)


def merged_beats(b, axi, masters):
    asked, sent = (b.wire(Cat(handshake(own, each) for own in masters)) for each in ("aw", "w"))
    beat = one_hot_select(zip(sent, (Cat(m.wlast, m.wdata[0]) for m in masters), strict=True))
    turns = Ledger(b, "W", OPEN, push=asked.any(), pop=beat[0], word=asked[1])
    b.check("bursts do not interleave", turns.any & (sent == 1 << turns.head), when=sent.any())
    due = turns.any & Cat(own.wvalid for own in masters).bit_select(turns.head, 1)
    b.check("write data does not wait for AWREADY", sent, when=due & (~axi.wvalid | axi.wready))
    held = Ledger(b, "W", 1, push=sent.any(), pop=handshake(axi, "w"), word=beat)
    b.check("write data is in order", axi.wvalid == held.any)
    b.check("write data is in order", Cat(axi.wlast, axi.wdata[0]) == held.head, when=held.any)
    b.reach("a master's data waits its turn", sent[0] & masters[1].wvalid & (turns.count == 2))


def few_readers(b, shrink):
    reads(b, 2)


def many_readers(b, shrink):
    shrink(_READERS_PER_BRANCH=1, _FEW=2)
    reads(b, 3, many=True)


CHECKS = {
    "few readers": few_readers,
    "many readers": many_readers,
    "one writer": lambda b, shrink: writes(b, 1, bits=2),
    "two writers": lambda b, shrink: writes(b, 2, bits=1),
    "merged reads": lambda b, shrink: merge(b, "ar"),
    "merged writes": lambda b, shrink: merge(b, "aw"),
}
FAULTS = {
    "AR is steady": ("few readers", AddressChannel.elaborate, "m.If(free)", "m.If(1)"),
    "the owners' queue does not overflow": (
        "few readers",
        AddressChannel.elaborate,
        " & owners.room",
        "",
    ),
    "clients take turns": ("few readers", Arbiter.elaborate, "self.ready | ", ""),
    "write data does not wait for AWREADY": (
        "one writer",
        Master._send_writes,
        "~axi.wvalid | axi.wready",
        "(~axi.wvalid | axi.wready) & ~axi.awvalid",
    ),
    "WLAST ends the burst": (
        "two writers",
        Master._send_writes,
        'delayed(m, last, "held_last")',
        "last",
    ),
    "bursts do not interleave": ("merged writes", MemoryMerge._send_beats, "[:2].all()", "[0]"),
}


@pytest.mark.parametrize("name", CHECKS)
def test_contract(bench, shrink, verify, name):
    CHECKS[name](bench, shrink)
    verify()


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, shrink, plant, refute, rule):
    name, *fault = FAULTS[rule]
    plant(*fault)
    CHECKS[name](bench, shrink)
    refute(rule)
