"""What the hardware is built for."""

from __future__ import annotations

from dataclasses import dataclass

ADDRESS_BITS = 32
BUS_WIDTHS = (32, 64, 128, 256, 512)


@dataclass(frozen=True)
class Target:
    """The clock to schedule for, on ECP5 speed grade 6, and the AXI4 master's data width."""

    clock_mhz: float = 100.0
    bus_width: int = 256

    @property
    def period(self) -> float:
        """The clock period in nanoseconds."""
        return 1000 / self.clock_mhz

    @property
    def beat_bytes(self) -> int:
        return self.bus_width // 8
