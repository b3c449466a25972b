"""All that the driver asks of a device: registers, memory and a way to wait."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from clweave.hls.launch import KernelFault, Memory


class StrayAccess(Exception):
    """The kernel's bus reached an address that belongs to no buffer it may use that way."""

    def __init__(self, address: int, write: bool) -> None:
        super().__init__(address, write)
        self.address, self.write = address, write


class Stuck(Exception):
    """The hardware has been shown never to finish. It may come with the `fault` to report."""

    def __init__(self, fault: KernelFault | None = None) -> None:
        super().__init__(fault)
        self.fault = fault


class Backend(Protocol):
    """One kernel's hardware, out of reset. After a `DeviceError` it can only be closed."""

    def write_register(self, offset: int, value: int) -> None: ...

    def read_register(self, offset: int) -> int: ...

    def attach(self, memory: Memory) -> Mapping[int, int]:
        """Put these arrays behind the kernel's memory port.

        For each that is not at its own base address there, the result has the one it got.
        """

    def detach(self) -> None:
        """Bring the attached arrays that are writeable up to date, and let go of them.

        A simulated memory then raises `StrayAccess` for the first access that it refused.
        """

    def wait(self, seconds: float) -> bool:
        """Whether the interrupt came within about that time."""

    def close(self) -> None: ...
