"""A kernel as a user's design sees it: the datapath, its control registers and the two buses."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import ClockDomain, DomainRenamer, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.control import Axi4Lite, Control, launch_members
from clweave.hdl.memory.axi import Axi4
from clweave.hls.manifest import BUS_ERROR, GEOMETRY, Manifest


class Top(wiring.Component):
    """`datapath` has the members of `clweave.hdl.control.datapath_signature`.

    There are two domains on `ap_clk`. `shell` is reset by `ap_rst_n`. `sync`, the datapath's, is
    reset whenever the kernel is idle.
    """

    def __init__(self, manifest: Manifest, datapath: Any) -> None:
        self._manifest = manifest
        self._datapath = datapath
        super().__init__(
            {
                "ap_clk": In(1),
                "ap_rst_n": In(1, init=1),
                "interrupt": Out(1),
                "s_axi_control": In(Axi4Lite(manifest.ports.control_address)),
                "m_axi_gmem": Out(Axi4(manifest.ports.memory_data)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        control, datapath, axi = Control(self._manifest), self._datapath, self.m_axi_gmem
        m.submodules.control = DomainRenamer("shell")(control)
        m.submodules.datapath = datapath

        m.domains.shell = shell = ClockDomain()
        m.domains.sync = sync = ClockDomain()
        shell.clk = sync.clk = self.ap_clk
        m.d.comb += [shell.rst.eq(~self.ap_rst_n), sync.rst.eq(control.idle)]

        wiring.connect(m, wiring.flipped(self.s_axi_control), control.bus)
        m.d.comb += self.interrupt.eq(control.interrupt)
        for name in launch_members(self._manifest, In):
            source, sink = getattr(control, name), getattr(datapath, name)
            pairs = zip(source, sink, strict=True) if name in GEOMETRY else [(source, sink)]
            m.d.comb += [port.eq(value) for value, port in pairs]

        wiring.connect(m, wiring.flipped(axi), datapath.axi)
        # The reset takes a cycle to act, in which a read-ahead could still be offered.
        m.d.comb += axi.arvalid.eq(datapath.axi.arvalid & ~control.idle)

        # An answer that outlived its launch would be taken for one of the next.
        reads = Signal(10)
        asked, answered = axi.arvalid & axi.arready, axi.rvalid & axi.rready & axi.rlast
        with m.If(asked != answered):
            m.d.sync += reads.eq(reads + Mux(asked, 1, -1))

        bus_error = Signal()
        failed = axi.rvalid & axi.rresp[1] | axi.bvalid & axi.bresp[1]
        m.d.sync += bus_error.eq(bus_error | failed)

        m.d.comb += [
            control.finished.eq(datapath.finished & (reads == 0) & ~axi.arvalid),
            control.fault.eq(Mux(bus_error, BUS_ERROR, datapath.fault)),
        ]
        return m
