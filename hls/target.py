"""What the hardware is built for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

ADDRESS_BITS = 32
BUS_WIDTHS = (32, 64, 128, 256, 512)

Family = Literal["ecp5", "ice40", "xc7"]
FAMILIES: tuple[Family, ...] = get_args(Family)


class Fabric(NamedTuple):
    """`slowness` is the delay of logic over that on ECP5 speed grade 6. `multiplier` is the
    width of both factors of a DSP block."""

    slowness: float
    multiplier: int


# Artix-7 is no slower than ECP5, but no open tool can say by how much it is faster.
FABRICS: dict[Family, Fabric] = {
    "ecp5": Fabric(1.0, 18),
    "ice40": Fabric(3.5, 16),
    "xc7": Fabric(1.0, 17),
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
