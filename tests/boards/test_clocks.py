import re
import subprocess

import pytest

from clweave.boards.clocks import fastest_clock
from clweave.boards.ice40_timing import fastest_mhz
from clweave.sim.tools import find_tool


@pytest.mark.parametrize(("family", "oscillator"), [("ecp5", 25), ("ice40", 12), ("xc7", 100)])
def test_a_clock_is_close_and_never_too_fast(family, oscillator):
    for wanted in range(17, 130, 7):
        assert 0.96 * wanted < fastest_clock(family, oscillator, wanted).mhz <= wanted + 1e-6


def test_ice40_falls_back_on_its_oscillator():
    assert not fastest_clock("ice40", 12, 15.9).needs_pll
    assert fastest_clock("ice40", 12, 11.9) is None


@pytest.mark.parametrize("mhz", [24, 16.875, 49.5])
def test_ice40_settings_are_those_of_icepll(mhz):
    command = [find_tool("yowasp-icepll").path, "-i", "12", "-o", str(mhz)]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    divr, divf, divq = (int(re.search(rf"DIV{name}: +(\d+)", said)[1]) for name in "RFQ")
    clock = fastest_clock("ice40", 12, mhz)
    assert (clock.input_divider, clock.multiplier) == (divr + 1, divf + 1)
    assert clock.output_divider == 1 << divq


# A register, 10 ns of wire, a multiplier, 20 ns of wire, and a register.
DELAYS = r"""
  (CELL
    (INSTANCE )
        (INTERCONNECT pll/OUT a\$1/CLK (900:900:900) (900:900:900))
        (INTERCONNECT a\$1/O m_DSP/A_0 (10000:10000:10000) (10000:10000:10000))
        (INTERCONNECT m_DSP/O_0 b/I0 (20000:20000:20000) (20000:20000:20000))
  (CELL
    (INSTANCE a\$1)
        (IOPATH CLK O (1000:1000:1000) (1000:1000:1000))
  (CELL
    (INSTANCE m_DSP)
        (IOPATH CLK O_0 (100:100:100) (100:100:100))
      (SETUPHOLD (posedge A_0) (posedge CLK) (100:100:100) (0:0:0))
  (CELL
    (INSTANCE b)
      (SETUPHOLD (posedge I0) (posedge CLK) (500:500:500) (0:0:0))
"""
HELD = {"TOPOUTPUT_SELECT": "01", "BOTOUTPUT_SELECT": "01"}


@pytest.mark.parametrize(
    ("settings", "nanoseconds"),
    [({}, 11 + 11.3 + 20.5), ({"A_REG": "1"}, 11.3 + 20.5), (HELD, 4.9 + 20.5)],
)
def test_an_ice40_path_goes_through_a_multiplier_up_to_a_register(settings, nanoseconds):
    cells = {"m": {"type": "SB_MAC16", "parameters": settings}}
    assert fastest_mhz(DELAYS, cells) == pytest.approx(1000 / nanoseconds)
