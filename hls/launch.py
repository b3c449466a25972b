"""What every device needs to know about a launch."""

from __future__ import annotations

import math
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.profile import Profile

Sizes = tuple[int, int, int]
Memory = Mapping[int, NDArray[np.uint8]]

BARRIER_DIVERGENCE = "only some work-items of a work-group reached this barrier"
DEADLOCK = "deadlock: this loop waits for a change in memory that no running work-item will make"
ENDLESS_LOOP = "this loop will never finish: nothing that its condition depends on can change"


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


def write_to_standard_output(text: bytes) -> None:
    """A kernel may print any bytes, and a notebook's output takes only text."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:
        sys.stdout.write(text.decode(errors="replace"))
    sys.stdout.flush()


@dataclass(frozen=True)
class Launch:
    """One run of a kernel.

    `values` holds each argument's little-endian bytes: a pointer's 8-byte address, or a local
    pointer's size; a pipe's are 4 bytes that tell it from the others, and 4 with its capacity in
    packets. `memory` maps base addresses to contiguous arrays of bytes that do not overlap,
    and is changed in place. `extents` has, by argument index, the size of each buffer that ends
    before its array does.

    The launch is ended after `timeout` seconds, or when `stop` is set. `wave` names a VCD file.
    `output` is given what the kernel printed, even if the launch fails. A launch that can only go
    on once another is made keeps asking whether it is `forsaken`: whether the host is waiting, and
    has nothing under way but such launches.
    """

    geometry: Geometry
    values: Sequence[bytes]
    memory: Memory
    extents: Mapping[int, int] = field(default_factory=dict)
    timeout: float | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    wave: str | PathLike[str] | None = None
    output: Callable[[bytes], object] = write_to_standard_output
    forsaken: Callable[[], bool] = lambda: True

    def address(self, index: int) -> int:
        return int.from_bytes(self.values[index], "little")

    def extent(self, index: int) -> int:
        """The bytes of the buffer that an argument points to, which are 0 for a null pointer."""
        start = self.address(index)
        ends = (b + array.size for b, array in self.memory.items() if 0 <= start - b < array.size)
        return self.extents.get(index, next(ends, start) - start)


@dataclass(frozen=True)
class Outcome:
    """`cycles` is the hardware's own count. There is a `profile` if it was built for one.

    `clock_mhz` is a board's real clock, which may be slower than the one that was scheduled for.
    """

    cycles: int | None = None
    profile: Profile | None = None
    clock_mhz: float | None = None


def name_work_item(ids: Sequence[int]) -> str:
    """By its global id in each dimension of the launch."""
    return f"work-item ({', '.join(map(str, ids))})"


def why_ended(launch: Launch) -> str:
    """What is said of a kernel or work-item that is `Unfinished`."""
    if launch.stop.is_set() or launch.timeout is None:
        return "was stopped while still running"
    return f"was still running after {launch.timeout:g} s"


class KernelFault(Exception):
    """A running kernel did something that OpenCL leaves undefined, and the launch was ended.

    `work_item` is the global id that the message names. `notes` point to other places involved.
    """

    def __init__(
        self,
        message: str,
        location: Location | None = None,
        work_item: tuple[int, ...] | None = None,
        notes: Sequence[Diagnostic] = (),
    ) -> None:
        super().__init__(message, location, work_item, tuple(notes))
        self.message, self.location = message, location
        self.work_item, self.notes = work_item, tuple(notes)

    def __str__(self) -> str:
        heading = f"{self.location}: error: {self.message}" if self.location else self.message
        return "\n".join([heading, *map(str, self.notes)])


class Unfinished(KernelFault):
    """The launch was ended by its `timeout` or `stop`. `location` is where it was running."""
