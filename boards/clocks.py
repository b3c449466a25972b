"""The clocks that each family's PLL can make from a board's oscillator."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from clweave.hls.target import Family


@dataclass(frozen=True)
class Clock:
    """The oscillator's frequency, divided, multiplied in the VCO, and divided again."""

    oscillator_mhz: float
    input_divider: int = 1
    multiplier: int = 1
    output_divider: int = 1

    @property
    def detector_mhz(self) -> float:
        return self.oscillator_mhz / self.input_divider

    @property
    def vco_mhz(self) -> float:
        return self.detector_mhz * self.multiplier

    @property
    def mhz(self) -> float:
        return self.vco_mhz / self.output_divider

    @property
    def needs_pll(self) -> bool:
        return self.multiplier > 1


@dataclass(frozen=True)
class _Pll:
    """The limits of the data sheet. Frequencies are in MHz."""

    least_detector: float
    vco: tuple[float, float]
    most_multiplier: int
    output_dividers: tuple[int, ...]
    least_output: float


_PLLS = {
    # Beyond a divider of 64 the phase of the SDRAM's clock is out of reach.
    "ecp5": _Pll(10, (400, 800), 128, tuple(range(2, 65)), 3.125),
    "ice40": _Pll(10, (533, 1066), 128, (2, 4, 8, 16, 32, 64), 16),
    "xc7": _Pll(10, (600, 1200), 64, tuple(range(2, 129)), 4.69),
}


def fastest_clock(family: Family, oscillator_mhz: float, most_mhz: float) -> Clock | None:
    """Of those up to `most_mhz`. Among equals it has a fast detector and a VCO in mid-range."""
    middle = sum(_PLLS[family].vco) / 2

    def merit(clock: Clock) -> tuple[float, ...]:
        off_middle = abs(clock.vco_mhz - middle)
        return round(clock.mhz, 6), not clock.needs_pll, clock.detector_mhz, -off_middle

    clocks = (each for each in _clocks(family, oscillator_mhz) if each.mhz <= most_mhz + 1e-9)
    return max(clocks, key=merit, default=None)


def _clocks(family: Family, oscillator_mhz: float) -> Iterator[Clock]:
    pll = _PLLS[family]
    if family == "ice40":
        yield Clock(oscillator_mhz)
    for divider in range(1, math.floor(oscillator_mhz / pll.least_detector) + 1):
        for multiplier in range(2, pll.most_multiplier + 1):
            vco = oscillator_mhz / divider * multiplier
            for output in pll.output_dividers if pll.vco[0] <= vco <= pll.vco[1] else ():
                if vco / output >= pll.least_output:
                    yield Clock(oscillator_mhz, divider, multiplier, output)
