"""Several kernels as a user's design sees them: one control port, one memory port, and streams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, ClockDomain, DomainRenamer, Elaboratable, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from clweave.hdl.datapath import Datapath
from clweave.hdl.debug.bursts import OpenBursts
from clweave.hdl.joint.buses import ControlSplit, MemoryMerge
from clweave.hdl.joint.fifos import Fifos
from clweave.hdl.library import Library
from clweave.hdl.register_port import Axi4Lite, RegisterPort
from clweave.hdl.top import Top, top_members
from clweave.hls.joint import Joint, Link
from clweave.hls.manifest import identifier
from clweave.hls.network.model import Network

# Each kernel has a `sync` of its own, and Amaranth lets no domain hide another.
DOMAIN = "joint"
# Longer than a kernel takes to start or to flush its memory units, in which nothing shows.
_LEAST_QUIET_CYCLES = 2048


class JointTop(wiring.Component):
    """`networks` are those of the members of `joint`."""

    def __init__(self, joint: Joint, networks: Sequence[Network], library: Library) -> None:
        self._joint, self._networks, self._library = joint, networks, library
        streams = {link.port: _stream_member(link) for link in joint.links if link.port}
        super().__init__(top_members(joint.ports) | streams)

    def elaborate(self, platform: Any) -> Module:
        m, shared, joint = Module(), Module(), self._joint
        m.domains += (domain := ClockDomain(DOMAIN))
        domain.clk = self.ap_clk
        m.d.comb += domain.rst.eq(~self.ap_rst_n)

        datapaths = [Datapath(network, self._library) for network in self._networks]
        tops, masters, readable = [], [], {}
        piped = [d for d, n in zip(datapaths, self._networks, strict=True) if n.design.ends]
        moves = [datapath.moves for datapath in piped]
        for number, (member, datapath) in enumerate(zip(joint.members, datapaths, strict=True)):
            name = f"kernel{number}_{identifier(member.manifest.kernel)}"
            if member.base is None:
                m.submodules[name] = Autorun(datapath, self.ap_clk)
                readable[f"fault_{number}"] = datapath.fault
                continue
            m.submodules[name] = top = Top(member.manifest, datapath)
            top.ap_clk = self.ap_clk
            m.d.comb += top.ap_rst_n.eq(self.ap_rst_n)
            tops.append(top)
            design, was_idle = self._networks[number].design, Signal()
            masters += [top.m_axi_gmem] * bool(design.memory.units or design.instruments.prints)
            shared.d.sync += was_idle.eq(top.idle)
            moves.append(was_idle != top.idle if design.ends else ~top.idle)

        pins = {link.port: getattr(self, link.port) for link in joint.links if link.port}
        fifos = Fifos(joint, lambda at: getattr(datapaths[at.member], f"pipe{at.end}"), pins)
        shared.submodules.fifos = fifos
        shared.submodules.memory = MemoryMerge(self.m_axi_gmem, masters)
        shared.submodules.bursts = bursts = OpenBursts(self.m_axi_gmem)
        m.d.comb += self.interrupt.eq(Cat(top.interrupt for top in tops).any())

        readable["stalled"] = self._time_silence(shared, [*moves, fifos.moved, ~bursts.quiet])
        readable["waiting"] = Cat(datapath.waiting for datapath in piped)
        self._add_registers(shared, tops, readable | fifos.levels, fifos.settings)
        m.submodules.shared = DomainRenamer(DOMAIN)(shared)
        return m

    def _add_registers(
        self, m: Module, tops: Sequence[Top], readable: dict[str, Value], settings: dict[str, Value]
    ) -> None:
        joint = self._joint
        bus = Axi4Lite(joint.ports.control_address).flip().create(path=("design",))
        slaves = [*(top.s_axi_control for top in tops), bus]
        m.submodules.control = ControlSplit(self.s_axi_control, slaves, joint.block_bits)
        offsets = {register.name: register.offset - joint.base for register in joint.registers}
        port = RegisterPort(m, bus, sum(register.size for register in joint.registers))
        port.store((offsets[name], value) for name, value in settings.items())
        port.answer((offsets[name], value) for name, value in readable.items() if name in offsets)

    def _time_silence(self, m: Module, moves: Sequence[Value]) -> Value:
        """Whether nothing has moved for longer than any token can be on its way unseen."""
        longest = max(each.design.settle + each.design.unseen_cycles for each in self._networks)
        moving, silence = Signal(), Signal(ceil_log2(_LEAST_QUIET_CYCLES + longest) + 1)
        m.d.sync += moving.eq(Cat(moves).any())
        with m.If(moving):
            m.d.sync += silence.eq(0)
        with m.Elif(~silence[-1]):
            m.d.sync += silence.eq(silence + 1)
        return silence[-1]


class Autorun(Elaboratable):
    """Runs a datapath as one work-item from the reset on, and again whenever it ends well."""

    def __init__(self, datapath: Datapath, clock: Signal) -> None:
        self._datapath, self._clock = datapath, clock

    def elaborate(self, platform: Any) -> Module:
        m, datapath = Module(), self._datapath
        m.domains.sync = own = ClockDomain(local=True)
        m.submodules.datapath = datapath
        resting = Signal(2, init=0b11)
        m.d[DOMAIN] += resting.eq(resting >> 1)
        with m.If(datapath.finished & ~datapath.fault.any() & ~resting.any()):
            m.d[DOMAIN] += resting.eq(0b11)
        own.clk = self._clock
        m.d.comb += [own.rst.eq(resting[0]), datapath.work_dim.eq(1)]
        for name in ("global_size", "local_size", "num_groups"):
            m.d.comb += (size.eq(1) for size in getattr(datapath, name))
        return m


def _stream_member(link: Link) -> wiring.Member:
    signature = wiring.Signature({"tdata": Out(8 * link.size), "tvalid": Out(1), "tready": In(1)})
    return Out(signature) if link.writer else In(signature)
