"""Each family's PLL."""

from __future__ import annotations

import bisect
from typing import Any

from amaranth.hdl import ClockSignal, Const, Elaboratable, Instance, Module, Signal, Value
from amaranth.lib import io
from amaranth.utils import exact_log2

from clweave.boards.clocks import Clock
from clweave.hls.target import Family

# SDRAM takes each command this long before the next leaves the FPGA. Its data is then steady at
# the FPGA's edge at any clock that it can run at, which a fixed angle would not give.
SDRAM_LEAD_NS = 4.0

# These pins are wired to a PLL, which cannot be used beside their input buffer.
_ICE40_PLL_PADS = {("SG48", "35")}
_ICE40_FILTER_MHZ = (17, 26, 44, 66, 101)


class Pll(Elaboratable):
    """Drives the clock of `sync` from the platform's oscillator; on ECP5 also `early`."""

    def __init__(self, family: Family, clock: Clock) -> None:
        self._family, self._clock = family, clock
        self.locked, self.early = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pin = platform.request(platform.default_clk, dir="-")
        if not self._clock.needs_pll:
            m.d.comb += [ClockSignal().eq(_buffered(m, pin)), self.locked.eq(1)]
        elif self._family == "ecp5":
            self._ecp5(m, _buffered(m, pin))
        elif self._family == "xc7":
            self._xc7(m, _buffered(m, pin))
        elif (platform.package, pin.io.metadata[0].name) in _ICE40_PLL_PADS:
            self._ice40(m, "SB_PLL40_PAD", i_PACKAGEPIN=pin.io)
        else:
            self._ice40(m, "SB_PLL40_CORE", i_REFERENCECLK=_buffered(m, pin))
        return m

    def _ecp5(self, m: Module, reference: Value) -> None:
        clock, feedback = self._clock, Signal()
        lead = min(SDRAM_LEAD_NS * clock.vco_mhz / 1000, clock.output_divider / 2)
        # Each output's divider, and its delay in eighths of the VCO's period.
        outputs = {
            "CLKOP": (clock.multiplier, 0),
            "CLKOS": (clock.output_divider, 0),
            "CLKOS2": (clock.output_divider, round(8 * (clock.output_divider - lead))),
        }
        settings: dict[str, Any] = {}
        for name, (divider, delay) in outputs.items():
            settings |= {
                f"p_{name}_ENABLE": "ENABLED",
                f"p_{name}_DIV": divider,
                f"p_{name}_CPHASE": divider - 1 + delay // 8,
                f"p_{name}_FPHASE": delay % 8,
            }
        m.submodules.pll = Instance(
            "EHXPLLL",
            # The loop filter that Project Trellis's ecppll chooses.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=clock.input_divider,
            p_CLKFB_DIV=1,
            p_FEEDBK_PATH="CLKOP",
            **settings,
            i_RST=Const(0),
            i_STDBY=Const(0),
            i_CLKI=reference,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=ClockSignal(),
            o_CLKOS2=self.early,
            o_LOCK=self.locked,
        )

    def _ice40(self, m: Module, primitive: str, **reference: Any) -> None:
        clock = self._clock
        m.submodules.pll = Instance(
            primitive,
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(clock.input_divider - 1, 4),
            p_DIVF=Const(clock.multiplier - 1, 7),
            p_DIVQ=Const(exact_log2(clock.output_divider), 3),
            p_FILTER_RANGE=Const(1 + bisect.bisect(_ICE40_FILTER_MHZ, clock.detector_mhz), 3),
            **reference,
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTGLOBAL=ClockSignal(),
            o_LOCK=self.locked,
        )

    def _xc7(self, m: Module, reference: Value) -> None:
        clock, feedback, output = self._clock, Signal(), Signal()
        m.submodules.pll = Instance(
            "MMCME2_BASE",
            p_CLKIN1_PERIOD=1000 / clock.oscillator_mhz,
            p_DIVCLK_DIVIDE=clock.input_divider,
            p_CLKFBOUT_MULT_F=float(clock.multiplier),
            p_CLKOUT0_DIVIDE_F=float(clock.output_divider),
            i_RST=Const(0),
            i_PWRDWN=Const(0),
            i_CLKIN1=reference,
            i_CLKFBIN=feedback,
            o_CLKFBOUT=feedback,
            o_CLKOUT0=output,
            o_LOCKED=self.locked,
        )
        m.submodules.driver = Instance("BUFG", i_I=output, o_O=ClockSignal())


def _buffered(m: Module, pin: Any) -> Value:
    m.submodules.oscillator = buffer = io.Buffer("i", pin)
    return buffer.i
