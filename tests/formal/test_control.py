"""The control registers, and the split of their port among kernels, against any AXI4-Lite host."""

import pytest
from amaranth.hdl import Cat, Mux, Signal

from clweave.hdl.control import Control, argument_ports
from clweave.hdl.joint.buses import ControlSplit
from clweave.hdl.register_port import OKAY, SLVERR, Axi4Lite, RegisterPort
from tests.formal.axi import handshake, lite
from tests.sim.toy import toy_manifest

pytestmark = pytest.mark.conformance
MANIFEST = toy_manifest()


class Host:
    """Any master that keeps the rules. Of its data, only the bits in `varying` may be set."""

    def __init__(self, b, bus, varying):
        self._b, self._bus = b, bus
        b.free(bus.awvalid, bus.awaddr, bus.wvalid, bus.wstrb, bus.bready)
        b.free(bus.arvalid, bus.araddr, bus.rready, *(bus.wdata[bit] for bit in varying))
        lite(b, bus, b.assume, b.check)
        b.check("address and data are taken together", handshake(bus, "aw") == handshake(bus, "w"))

    def writes(self, offset, lane=0):
        bus = self._bus
        return self._b.wire(
            handshake(bus, "aw") & (bus.awaddr[2:] == offset // 4) & bus.wstrb[lane]
        )

    def reads(self, offset):
        return self._b.wire(handshake(self._bus, "ar") & (self._bus.araddr[2:] == offset // 4))

    def sees(self, rule, offset, value, low=0):
        """A read at `offset` gives `value`, as of its handshake, from bit `low` on."""
        same = self._bus.rdata[low : low + len(value)] == self._b.past(value)
        self._b.check(rule, same, when=self._b.past(self.reads(offset)))

    def gets(self, rule, response, write):
        self._b.check(rule, self._bus.bresp == response, when=self._b.past(write))


def offset(name):
    return MANIFEST.register(name).offset


def control(b):
    """Return the registers, their host, and when a launch begins and ends."""
    part = b.add(Control(MANIFEST))
    host = Host(b, part.bus, varying=(0, 1, 7, 31))
    b.free(part.finished, part.fault[0])
    return part, host, b.wire(b.past(part.idle) & ~part.idle), b.wire(part.finished & ~part.idle)


def launches(b):
    part, host, begins, ends = control(b)
    data, commands = part.bus.wdata, host.writes(offset("control"))
    aborts = host.writes(offset("abort")) & data[0]
    # An abort that comes with the end of a launch counts as coming before it.
    restarts = b.register(1, lambda on: Mux(commands, data[7], on & ~aborts))
    wanted = b.register(1, lambda on: Mux(ends, restarts & ~aborts, on | commands & data[0]))
    b.check("a launch runs only if it is wanted", wanted, when=~part.idle)
    b.at_most("a launch begins in time", 2, wanted & part.idle)
    b.check("a launch lasts until it has finished", part.idle == b.past(ends), b.past(~part.idle))
    b.check("launches are two cycles apart", b.past(part.idle, 2), when=begins)
    aborted = b.register(1, lambda on: (on | aborts & wanted) & ~ends)
    b.check("an abort lasts until the end", part.abort == aborted)

    polls = host.reads(offset("control"))
    done = b.register(1, lambda done: done & ~polls | ends)
    host.sees("each end is reported once", offset("control"), Cat(wanted, done, ~wanted, done))
    host.sees("the fault is that of the last end", offset("fault"), b.kept(part.fault[0], ends))
    b.reach("a restart is aborted", b.ever(ends) & begins & part.abort)
    b.reach("an end comes with a poll", ends & polls)


def interrupts(b):
    part, host, _, ends = control(b)
    data = part.bus.wdata[:2]
    allowed = b.kept(data[0], host.writes(offset("global_interrupt_enable")))
    enabled = b.kept(data, host.writes(offset("interrupt_enable")))
    toggled = Mux(host.writes(offset("interrupt_status")), data, 0)
    pending = b.register(2, lambda pending: pending ^ toggled | Mux(ends, enabled, 0))
    host.sees("no event or toggle is lost", offset("interrupt_status"), pending)
    b.check("the interrupt follows its status", part.interrupt == b.past(allowed & pending.any()))
    b.reach("an interrupt is cleared", b.ever(ends) & b.past(part.interrupt) & ~part.interrupt)


def parameters(b):
    """The first bit of the first argument and the last bit of the last size stand for all."""
    part, host, _, _ = control(b)
    first = MANIFEST.arguments[0].offset, 0, argument_ports(part, MANIFEST)[0]
    for place, bit, port in (first, (offset("global_offset_z"), 31, part.global_offset[2])):
        writes, value = host.writes(place, bit // 8), port[bit]
        accepted = b.past(writes) & (part.bus.bresp == OKAY)
        wanted = Mux(accepted, b.past(part.bus.wdata[bit]), b.past(value))
        b.check("just the accepted writes take effect", value == wanted)
        settled = (value == b.past(value)) & (value == b.past(value, 2))
        b.check("parameters are steady for a launch", settled, when=~part.idle)
        host.gets("a write is refused during a launch", SLVERR, writes & ~part.idle)
        started = b.ever(host.writes(offset("control")))
        host.gets("a write is accepted before a launch", OKAY, writes & ~started)
    b.reach("a write meets a launch", writes & ~part.idle & value)


def split(b):
    """Three blocks of 16 bytes, each with one register."""
    bus, *slaves = (Axi4Lite(7).create() for _ in range(4))
    b.add(ControlSplit(bus, slaves, 4))
    host = Host(b, bus, varying=(0,))
    for number, slave in enumerate(slaves):
        port, register, place = RegisterPort(b.m, slave, 4), Signal(8), 16 * number
        port.store([(0, register)])
        port.answer([(0, register)])
        writes = host.writes(place)
        written = b.kept(bus.wdata[0], writes)
        b.check("a write reaches its slave alone", register == written)
        host.sees("a read comes from its slave alone", place, written)
        host.gets("the response is that of the slave", OKAY, writes)
    beyond = handshake(bus, "aw") & (bus.awaddr >= 16 * len(slaves))
    host.gets("the response is that of the slave", SLVERR, beyond)
    b.reach("the last slave is read back", b.past(host.reads(place)) & bus.rdata[0])
    b.reach("a request meets a stalled answer", bus.bvalid & ~bus.bready & bus.awvalid & bus.wvalid)


@pytest.mark.parametrize("build", [launches, interrupts, parameters, split])
def test_contract(bench, verify, build):
    build(bench)
    verify()


FAULTS = {
    "a launch runs only if it is wanted": (launches, Control.elaborate, " & ~aborts", ""),
    "no event or toggle is lost": (interrupts, Control.elaborate, "(toggled |", "(status |"),
    "launches are two cycles apart": (launches, Control.elaborate, "start & rested", "start"),
    "parameters are steady for a launch": (
        parameters,
        Control.elaborate,
        ", ~start)",
        ", self.idle)",
    ),
    "B is steady": (split, RegisterPort.__init__, "self.writing | bus.bready", "1"),
    "R is steady": (split, ControlSplit.elaborate, ' & ~getattr(bus, f"{answer}valid")', ""),
}


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, plant, refute, rule):
    build, *fault = FAULTS[rule]
    plant(*fault)
    build(bench)
    refute(rule)
