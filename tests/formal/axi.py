"""The rules of AXI4 and AXI4-Lite. `master` and `slave` assume, or check, that side's."""

from amaranth.hdl import Cat, Mux
from amaranth.utils import exact_log2

from tests.formal.bench import Ledger

CHANNELS = ("aw", "w", "b", "ar", "r")
INCR = 1


def pin(bus, channel, name):
    return getattr(bus, channel + name)


def handshake(bus, channel):
    return pin(bus, channel, "valid") & pin(bus, channel, "ready")


def handshakes(b, bus, master, slave):
    """No offer is made in the first cycle after the reset, and none is changed or withdrawn."""
    for channel in CHANNELS:
        rule, valid = slave if channel in "br" else master, pin(bus, channel, "valid")
        names = (name for name in bus.signature.members if name.startswith(channel))
        payload = Cat(getattr(bus, name) for name in names if not name.endswith("ready"))
        rule("nothing is offered out of reset", b.past(1), when=valid)
        b.steady(rule, channel.upper(), valid, pin(bus, channel, "ready"), payload)


def lite(b, bus, master, slave):
    """For a slave that has one read and one write open at a time."""
    handshakes(b, bus, master, slave)
    for request, answer in (("aw", "b"), ("w", "b"), ("ar", "r")):
        unanswered = b.count(1, handshake(bus, request), handshake(bus, answer))
        slave("each answer follows its request", unanswered, when=pin(bus, answer, "valid"))
        slave("each request is answered in the next cycle", unanswered == pin(bus, answer, "valid"))
    asks = (bus.awvalid & bus.wvalid & ~bus.bvalid, "aw"), (bus.arvalid & ~bus.rvalid, "ar")
    for offered, channel in asks:
        waits = offered & ~pin(bus, channel, "ready")
        b.at_most("a request is taken in time", 1, waits, rule=slave)


class Bursts:
    """AXI4 with one ID, at most `most` bursts open each way, and lengths of `bits` bits.

    AXI would let write data come before its address is offered; no master here does that. With
    `patience`, it must come within that many cycles, whether or not the address is taken.
    """

    def __init__(self, b, bus, master, slave, *, most, bits, patience=None):
        handshakes(b, bus, master, slave)
        for channel in ("ar", "aw"):
            names = ("size", "burst", "id", "lock")
            wanted = (exact_log2(len(bus.wstrb)), INCR, 0, 0)
            plain = Cat(pin(bus, channel, n) == w for n, w in zip(names, wanted, strict=True)).all()
            plain &= pin(bus, channel, "len")[bits:] == 0
            master("a burst is INCR, of full width", plain, when=pin(bus, channel, "valid"))
        master("answers are always taken", bus.rready & bus.bready)

        def beat(channel):
            step, last = handshake(bus, channel), pin(bus, channel, "last")
            return b.register(bits, lambda n: Mux(step, Mux(last, 0, n + 1), n))

        def ledger(push, pop, length):
            return Ledger(b, "the bus", most, push=push, pop=pop, word=length[:bits], rule=master)

        self.read = b.wire(handshake(bus, "r") & bus.rlast)
        reads = ledger(handshake(bus, "ar"), self.read, bus.arlen)
        slave("read data follows its address", reads.any, when=bus.rvalid)
        slave("RLAST ends the burst", bus.rlast == (beat("r") == reads.head), when=bus.rvalid)

        sent, self.written = b.wire(handshake(bus, "w") & bus.wlast), handshake(bus, "b")
        fresh = b.wire(bus.awvalid & ~b.past(bus.awvalid & ~bus.awready))
        self.unsent = unsent = ledger(fresh, sent, bus.awlen)
        length = Mux(unsent.any, unsent.head, bus.awlen[:bits])
        master("write data has an address", unsent.any | fresh, when=bus.wvalid)
        master("WLAST ends the burst", bus.wlast == (beat("w") == length), when=bus.wvalid)
        if patience:
            waits = unsent.any & ~bus.wvalid
            b.at_most("write data does not wait for AWREADY", patience, waits, rule=master)
        for done in (handshake(bus, "aw"), sent):
            unanswered = b.count(most, done, self.written)
            master("the bus does not overflow", unanswered <= most)
            slave("a response follows address and data", unanswered, when=bus.bvalid)
