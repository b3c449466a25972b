"""What the hardware is built for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

ADDRESS_BITS = 32
BUS_WIDTHS = (32, 64, 128, 256, 512)

Family = Literal["ecp5", "ice40", "xc7"]
FAMILIES: tuple[Family, ...] = get_args(Family)


class Fabric(NamedTuple):
    """What a family of FPGA is made of, and how Yosys uses it."""

    # The delay of logic over that on ECP5 speed grade 6.
    slowness: float
    # The bits of each factor of a DSP block, and of the narrowest product that gets one.
    multiplier: int
    least_product: int
    # A block RAM at its widest, and how often it can halve that width.
    ram_rows: int
    ram_width: int
    ram_halvings: int
    # The smallest memory: a cell of LUT RAM, or a flip-flop if it takes no LUTs.
    cell_rows: int
    cell_width: int
    cell_luts: int
    # A memory goes into block RAM if it would take this many cells for each block.
    cells_per_block: int


# Artix-7 is no slower than ECP5, but no open tool can say by how much it is faster.
FABRICS: dict[Family, Fabric] = {
    "ecp5": Fabric(1.0, 18, 4, 512, 36, 5, 16, 4, 6, 32),
    "ice40": Fabric(3.5, 16, 11, 256, 16, 3, 1, 1, 0, 64),
    "xc7": Fabric(1.0, 17, 9, 512, 36, 5, 32, 6, 4, 16),
}


@dataclass(frozen=True)
class Target:
    """The clock to schedule for, the AXI4 master's data width, and the kind of FPGA.

    `lean` gives up speed for area wherever there is a choice.
    """

    clock_mhz: float = 100.0
    bus_width: int = 256
    family: Family = "ecp5"
    lean: bool = False

    @property
    def fabric(self) -> Fabric:
        return FABRICS[self.family]

    @property
    def period(self) -> float:
        """The clock period in nanoseconds."""
        return 1000 / self.clock_mhz

    @property
    def beat_bytes(self) -> int:
        return self.bus_width // 8
