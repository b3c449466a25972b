"""Where buffers lie in a board's memory, and what they hold there.

The link is slow, so a buffer stays on the board between launches and only its changes are sent.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from clweave.hls.limits import POINTER_ALIGNMENT
from clweave.hls.manifest import WORD_BYTES

Bytes = NDArray[np.uint8]


def footprint(size: int) -> int:
    return size + -size % POINTER_ALIGNMENT


def whole_words(array: Bytes) -> Bytes:
    """A copy."""
    return np.pad(array, (0, -array.size % WORD_BYTES))


class Residency:
    """Buffers are known by their base address on the host."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._end = capacity, 0
        self._places: dict[tuple[int, int], int] = {}
        self._contents: dict[int, Bytes] = {}

    def place(self, sizes: Mapping[int, int]) -> dict[int, int]:
        """The offset of each buffer. Together they must fit; others may be forgotten."""
        new = [buffer for buffer in sizes.items() if buffer not in self._places]
        if self._end + sum(footprint(size) for _, size in new) > self._capacity:
            self.forget()
            new = list(sizes.items())
        for base, size in new:
            self._places[base, size] = self._end
            self._end += footprint(size)
        return {base: self._places[base, size] for base, size in sizes.items()}

    def changes(self, offset: int, wanted: Bytes) -> Iterator[tuple[int, memoryview]]:
        """What to write at which offset, so that the buffer at `offset` holds `wanted`."""
        held = self._contents.get(offset)
        if held is None or held.size != wanted.size or not wanted.size:
            yield offset, wanted.data
            return
        blocks = np.arange(0, wanted.size, POINTER_ALIGNMENT)
        differs = np.logical_or.reduceat(held != wanted, blocks)
        edges = np.flatnonzero(np.diff(differs, prepend=False, append=False)) * POINTER_ALIGNMENT
        for start, end in edges.reshape(-1, 2).tolist():
            yield offset + start, wanted[start:end].data

    def record(self, offset: int, contents: Bytes) -> None:
        self._contents[offset] = contents

    def forget(self) -> None:
        self._places, self._contents, self._end = {}, {}, 0
