"""A kernel as a user's design sees it: the datapath, its control registers and the two buses."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import ClockDomain, DomainRenamer, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.control import Control, launch_members, status_members
from clweave.hdl.debug.bursts import OpenBursts
from clweave.hdl.memory.axi import Axi4
from clweave.hdl.register_port import Axi4Lite
from clweave.hls.manifest import ABORTED, BUS_ERROR, GEOMETRY, Manifest, Ports

# A halted datapath that has left the bus alone for this many cycles has nothing more to write.
_PATIENCE = 1024


def top_members(ports: Ports) -> dict[str, wiring.Member]:
    return {
        "ap_clk": In(1),
        "ap_rst_n": In(1, init=1),
        "interrupt": Out(1),
        "s_axi_control": In(Axi4Lite(ports.control_address)),
        "m_axi_gmem": Out(Axi4(ports.memory_data)),
    }


class Top(wiring.Component):
    """`datapath` has the members of `clweave.hdl.control.datapath_signature`.

    There are two domains on `ap_clk`. `shell` is reset by `ap_rst_n`. `sync`, the datapath's, is
    reset whenever the kernel is idle.
    """

    def __init__(self, manifest: Manifest, datapath: Any) -> None:
        self._manifest = manifest
        self._datapath = datapath
        self._control = Control(manifest)
        self.idle = self._control.idle
        super().__init__(top_members(manifest.ports))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        control, datapath, axi = self._control, self._datapath, self.m_axi_gmem
        m.submodules.control = DomainRenamer("shell")(control)
        m.submodules.datapath = datapath

        m.domains.shell = shell = ClockDomain(local=True)
        m.domains.sync = sync = ClockDomain(local=True)
        shell.clk = sync.clk = self.ap_clk
        m.d.comb += [shell.rst.eq(~self.ap_rst_n), sync.rst.eq(control.idle)]

        wiring.connect(m, wiring.flipped(self.s_axi_control), control.bus)
        m.d.comb += self.interrupt.eq(control.interrupt)
        for name in launch_members(self._manifest, In):
            source, sink = getattr(control, name), getattr(datapath, name)
            pairs = zip(source, sink, strict=True) if name in GEOMETRY else [(source, sink)]
            m.d.comb += [port.eq(value) for value, port in pairs]
        for name in status_members(self._manifest, Out):
            m.d.comb += getattr(control, name).eq(getattr(datapath, name))

        wiring.connect(m, wiring.flipped(axi), datapath.axi)
        # The reset takes a cycle to act, in which a read-ahead could still be offered.
        m.d.comb += axi.arvalid.eq(datapath.axi.arvalid & ~control.idle)
        m.submodules.bursts = bursts = OpenBursts(axi)

        bus_error, stopping = Signal(), Signal()
        failed = axi.rvalid & axi.rresp[1] | axi.bvalid & axi.bresp[1]
        m.d.sync += bus_error.eq(bus_error | failed)
        m.d.sync += stopping.eq(bus_error | control.abort | datapath.fault.any())

        # A memory unit whose answers nobody takes any more never says that it has finished.
        quiet = Signal(range(_PATIENCE + 1))
        m.d.sync += quiet.eq(Mux(stopping & bursts.quiet, quiet + 1, 0))
        outside = Mux(bus_error, BUS_ERROR, Mux(stopping, ABORTED, 0))
        m.d.comb += [
            datapath.abort.eq(stopping),
            # An answer that outlived its launch would be taken for one of the next.
            control.finished.eq(datapath.finished & ~bursts.reading | quiet[-1]),
            control.fault.eq(Mux(datapath.fault.any(), datapath.fault, outside)),
        ]
        return m
