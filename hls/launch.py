"""What every device needs to know about a launch."""

from __future__ import annotations

import math
from dataclasses import dataclass

from clweave.hls.diagnostics import Location

Sizes = tuple[int, int, int]

BARRIER_DIVERGENCE = "only some work-items of a work-group reached this barrier"


@dataclass(frozen=True)
class Geometry:
    """An NDRange. Unused dimensions have size 1 and offset 0; local sizes divide global ones."""

    global_size: Sizes
    local_size: Sizes = (1, 1, 1)
    global_offset: Sizes = (0, 0, 0)
    work_dim: int = 1

    @property
    def num_groups(self) -> Sizes:
        x, y, z = (a // b for a, b in zip(self.global_size, self.local_size, strict=True))
        return x, y, z

    @property
    def group_size(self) -> int:
        return math.prod(self.local_size)


class KernelFault(Exception):
    """A running kernel did something that OpenCL leaves undefined, and the launch was ended."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location)
        self.message, self.location = message, location

    def __str__(self) -> str:
        return f"{self.location}: error: {self.message}" if self.location else self.message
