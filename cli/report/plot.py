"""Lays out a roofline on two logarithmic axes."""

from __future__ import annotations

import math
from dataclasses import dataclass

from clweave.cli.report.model import Roofline

_MOST_TICKS = 7


@dataclass(frozen=True)
class Axis:
    """The powers of ten from `low` to `high`, drawn from `start` to `end`."""

    low: int
    high: int
    start: float
    end: float

    @classmethod
    def around(cls, values: list[float], start: float, end: float) -> Axis:
        low, high = math.log10(min(values) / 3), math.log10(max(values) * 2)
        return cls(math.floor(low), math.ceil(high), start, end)

    def at(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        step = math.ceil((self.high - self.low) / _MOST_TICKS)
        return [10.0**power for power in range(self.low, self.high + 1, step)]


class Plot:
    WIDTH, HEIGHT = 540, 280

    def __init__(self, roofline: Roofline) -> None:
        self._slope = roofline.bus_bytes
        ridges = [roofline.peak / self._slope, roofline.scheduled / self._slope]
        self.x = Axis.around([roofline.intensity, *ridges], 58, self.WIDTH - 18)
        rates = [roofline.achieved, roofline.peak, roofline.scheduled]
        self.y = Axis.around(rates, self.HEIGHT - 42, 12)

    def roof(self, rate: float) -> str:
        """The path of the bus's slope, and then of a ceiling at `rate`."""
        start = max(10.0**self.x.low, 10.0**self.y.low / self._slope)
        corners = [
            (start, start * self._slope),
            (rate / self._slope, rate),
            (10**self.x.high, rate),
        ]
        return "M" + "L".join(f"{self.x.at(x)} {self.y.at(y)}" for x, y in corners)
