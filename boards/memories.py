"""The kinds of global memory that a board can have, as its description gives them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from clweave.hls.manifest import Area
from clweave.hls.target import BUS_WIDTHS, Family

SPRAM_BYTES = 32768
BLOCK_RAM_BYTES = {"ecp5": 2048, "ice40": 512, "xc7": 2048}
_LEAST_BYTES = 4096


class Timing(NamedTuple):
    """As a kernel sees it, in cycles: a usual wait for an answer, and the time of each beat."""

    latency: int
    beat_cycles: int


@dataclass(frozen=True)
class Sdram:
    """Single data rate SDRAM. The times are those of its data sheet, in nanoseconds."""

    banks: int
    rows: int
    columns: int
    data_bits: int
    t_rp: float
    t_rcd: float
    t_wr: float
    t_rfc: float
    t_ras: float
    t_rrd: float
    t_refi: float
    fastest_mhz = 125

    def __post_init__(self) -> None:
        _require("memory.banks", self.banks, 2, 4)
        # A10 is the flag for all banks: rows must reach it, and columns must not.
        _require("memory.rows", self.rows, 2048, 8192)
        _require("memory.columns", self.columns, 256, 1024)
        _require("memory.data_bits", self.data_bits, 8, 32)
        longest = max(self.t_rp, self.t_rcd, self.t_wr, self.t_rfc, self.t_ras, self.t_rrd)
        if self.t_refi < max(1000, 10 * longest):
            raise ValueError("memory.t_refi is in nanoseconds, and far longer than the other times")

    @property
    def size(self) -> int:
        return self.banks * self.rows * self.columns * self.data_bits // 8

    @property
    def bus_widths(self) -> tuple[int, ...]:
        """A beat of the bus is one burst."""
        return tuple(width for width in BUS_WIDTHS if width // self.data_bits in (2, 4, 8))

    def timing(self, bus_width: int) -> Timing:
        return Timing(latency=16, beat_cycles=max(3, bus_width // self.data_bits))

    def area(self, family: Family) -> Area:
        return Area(luts=320, ffs=545)


@dataclass(frozen=True)
class Spram:
    """The single-port RAMs of an iCE40 UltraPlus, in pairs."""

    size: int
    bus_widths = (32,)

    def __post_init__(self) -> None:
        _require("memory.size", self.size, 2 * SPRAM_BYTES, 4 * SPRAM_BYTES)

    def timing(self, bus_width: int) -> Timing:
        return Timing(latency=2, beat_cycles=1)

    def area(self, family: Family) -> Area:
        return Area(luts=35, ffs=3)


@dataclass(frozen=True)
class BlockRam:
    size: int
    bus_widths = BUS_WIDTHS

    def __post_init__(self) -> None:
        _require("memory.size", self.size, _LEAST_BYTES, 1 << 24)

    def timing(self, bus_width: int) -> Timing:
        return Timing(latency=4, beat_cycles=1)

    def area(self, family: Family) -> Area:
        return Area(luts=80, ffs=305, brams=self.size // BLOCK_RAM_BYTES[family])


BoardMemory = Sdram | Spram | BlockRam
KINDS: dict[str, type[BoardMemory]] = {"sdram": Sdram, "spram": Spram, "bram": BlockRam}


def _require(key: str, value: int, least: int, most: int) -> None:
    if value.bit_count() != 1 or not least <= value <= most:
        raise ValueError(f"{key} must be a power of two from {least:,} to {most:,}, not {value:,}")
