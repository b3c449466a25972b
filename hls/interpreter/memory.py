"""Where each buffer lies during a launch, and the bytes behind it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clweave.hls.elements import Elements
from clweave.hls.interpreter.program import Program
from clweave.hls.ir.nodes import Argument, Buffer, Storage
from clweave.hls.ir.types import Space
from clweave.hls.launch import Launch
from clweave.hls.network.ram import MAX_ACCESS

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Span:
    """A buffer has `size` bytes at the address `base`, which is `start` bytes into its region.

    Each run of `sharers` lanes has its own copy; 0 means that there is one for all.
    """

    buffer: Buffer
    base: int
    size: int
    start: int = 0
    sharers: int = 0

    @property
    def block(self) -> int:
        """The address of its region, which arguments that may overlap have in common."""
        return self.base - self.start

    @property
    def elements(self) -> Elements:
        if isinstance(self.buffer, Argument):
            return Elements(self.buffer.name, self.size, element_size=self.buffer.size)
        return Elements(self.buffer.name, self.buffer.size, self.buffer.shape)

    def position(self, index: int) -> int:
        """The offset in the buffer of a byte of its region."""
        return index % self.size if self.sharers else index - self.start


class Region:
    """Bytes, and what the checks keep about them.

    `unset` has a bit for each bit that is uninitialised. `origins` has, for such a byte that was
    copied here, where it came from. `history` belongs to the check for races.
    """

    def __init__(self, data: Bytes, *, starts_unset: bool = False) -> None:
        self.data = data
        self.unset = np.full_like(data, 0xFF) if starts_unset else None
        self.origins: NDArray[np.uint64] | None = None
        self.history: Any = None

    def copies(self, size: int) -> list[NDArray[Any]]:
        """All that is kept for each byte but its history, with a row for each copy."""
        arrays = (self.data, self.unset, self.origins)
        return [array.reshape(-1, size) for array in arrays if array is not None]


def words(data: Bytes, size: int) -> NDArray[Any]:
    """A view with a number of `size` bytes starting at every byte."""
    return np.ndarray((data.size - size + 1,), _WORDS[size], data, strides=(1,))


_WORDS = {size: np.dtype(f"<u{size}") for size in (1, 2, 4, 8)}


class Memory:
    """`spans` are those of the program's buffers. `changes` grows whenever a byte changes."""

    def __init__(self, program: Program, launch: Launch) -> None:
        self.changes = 0
        self._program, self._launch = program, launch
        self._common = {base: Region(data) for base, data in launch.memory.items()}
        self.spans = [self._place(buffer) for buffer in program.buffers]

    def regions(self, lanes: int, *, track_unset: bool) -> list[Region]:
        """The region of each buffer for a new batch, which has its own on-chip memory."""
        regions = []
        for span in self.spans:
            if span.sharers:
                data = _fill(span, lanes // span.sharers)
                is_blank = isinstance(span.buffer, Argument) or span.buffer.contents is None
                regions.append(Region(data, starts_unset=track_unset and is_blank))
            else:
                if span.block not in self._common:
                    self._common[span.block] = Region(_fill(span, 1))
                regions.append(self._common[span.block])
        return regions

    def _place(self, buffer: Buffer) -> Span:
        launch, kernel = self._launch, self._program.kernel
        if isinstance(buffer, Storage):
            size = buffer.size
        else:
            size = address = launch.address(index := kernel.arguments.index(buffer))
            if buffer.space is not Space.LOCAL:
                for base, data in launch.memory.items():
                    if 0 <= (start := address - base) < data.size:
                        size = min(launch.extent(index), data.size - start)
                        return Span(buffer, address, size, start)
                return Span(buffer, address, 0)
        # The lanes of a token read whole words, even where only some of them are live.
        size += -size % MAX_ACCESS if kernel.packing.lanes > 1 else 0
        sharers = {Space.PRIVATE: 1, Space.LOCAL: launch.geometry.group_size}
        base = self._program.bases[buffer]
        return Span(buffer, base, size, 0, sharers.get(buffer.space or Space.CONSTANT, 0))


def _fill(span: Span, copies: int) -> Bytes:
    data = np.zeros((copies, span.size), np.uint8)
    if isinstance(span.buffer, Storage) and span.buffer.contents:
        data[:, : len(span.buffer.contents)] = np.frombuffer(span.buffer.contents, np.uint8)
    return data.reshape(-1)
