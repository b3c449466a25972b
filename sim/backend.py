"""All that the driver asks of a device: registers, memory and a way to wait."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Memory = Mapping[int, NDArray[np.uint8]]


class StrayAccess(Exception):
    """The kernel's bus reached an address that belongs to no buffer it may use that way."""

    def __init__(self, address: int, write: bool) -> None:
        super().__init__(address, write)
        self.address, self.write = address, write


class Stuck(Exception):
    """The hardware has been shown never to finish."""


class Backend(Protocol):
    """One kernel's hardware, out of reset. After any exception it can only be closed."""

    def write_register(self, offset: int, value: int) -> None: ...

    def read_register(self, offset: int) -> int: ...

    def attach(self, memory: Memory) -> None:
        """Put these buffers, by base address, behind the kernel's memory port."""

    def detach(self) -> None:
        """Bring the attached arrays up to date, and let go of them."""

    def wait(self, seconds: float) -> bool:
        """Whether the interrupt came within about that time."""

    def close(self) -> None: ...
