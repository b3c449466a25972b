"""How a simulated device behaves. None of this changes what is built."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from clweave.sim.errors import SettingsError

_VARIABLES = {
    "CLWEAVE_MEMORY_LATENCY": ("memory_latency", int, "a whole number of cycles"),
    "CLWEAVE_STALLS": ("stalls", float, "a probability, such as 0.3"),
    "CLWEAVE_SEED": ("seed", int, "a whole number"),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults describe the reference memory.

    `memory_latency` counts cycles from a read address to its first beat, and from a burst's last
    write beat to its response. `outstanding` limits the bursts in flight each way. `stalls` is
    the chance that an AXI channel pauses in a cycle, drawn from `seed`. `simulator` overrides
    the choice of one: `sim` runs on verilator or amaranth, `cocotb` on verilator or icarus.
    Unless `beat_cycles` is 0, reads and writes on `sim` share one data path, as in a board's
    memory, and each beat takes it for that many cycles.
    """

    memory_latency: int = 40
    outstanding: int = 16
    beat_cycles: int = 0
    stalls: float = 0.0
    seed: int = 0
    simulator: Literal["verilator", "amaranth", "icarus"] | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.memory_latency <= 1_000_000:
            raise SettingsError(
                f"the memory latency must be 1 to 1,000,000 cycles, not {self.memory_latency}"
            )
        if not 1 <= self.outstanding <= 256:
            raise SettingsError(f"1 to 256 bursts may be outstanding, not {self.outstanding}")
        if not 0 <= self.stalls < 1:
            raise SettingsError(
                f"the chance of a stall must be at least 0 and below 1, not {self.stalls}"
            )
        if not 0 <= self.seed < 1 << 64:
            raise SettingsError(f"the seed must be at least 0 and below 2**64, not {self.seed}")

    @property
    def stall_threshold(self) -> int:
        """A channel stalls when 32 random bits are below this."""
        return int(self.stalls * 2**32)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Settings:
        settings = cls()
        for variable, (field, convert, expected) in _VARIABLES.items():
            if text := environment.get(variable, "").strip():
                try:
                    settings = replace(settings, **{field: convert(text)})
                except SettingsError as error:
                    raise SettingsError(f"{variable}: {error}") from None
                except ValueError:
                    raise SettingsError(f"{variable} must be {expected}, not {text!r}") from None
        return settings
