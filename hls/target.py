"""What the hardware is built for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

ADDRESS_BITS = 32
BUS_WIDTHS = (32, 64, 128, 256, 512)

Family = Literal["ecp5", "ice40", "xc7"]
FAMILIES: tuple[Family, ...] = get_args(Family)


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
    def period(self) -> float:
        """The clock period in nanoseconds."""
        return 1000 / self.clock_mhz

    @property
    def beat_bytes(self) -> int:
        return self.bus_width // 8
