"""Where buffers lie in the device's address space."""

from __future__ import annotations

import bisect
import threading
from collections import deque

from clweave.hls.target import ADDRESS_BITS

PAGE = 4096
# Nothing lies near null, so that indexing a null pointer faults.
FIRST_ADDRESS = 1 << 20
CAPACITY = (1 << ADDRESS_BITS) - FIRST_ADDRESS


def footprint(size: int) -> int:
    """Whole pages, and an empty one after them, so that an overrun cannot reach a neighbour."""
    return -(-size // PAGE) * PAGE + PAGE


class AddressSpace:
    """A first-fit allocator."""

    def __init__(self) -> None:
        self._holes = [(FIRST_ADDRESS, FIRST_ADDRESS + CAPACITY)]
        self._freed: deque[tuple[int, int]] = deque()
        self._lock = threading.Lock()

    def allocate(self, size: int) -> int | None:
        """The address of `size` unused bytes, or None if no hole is large enough."""
        length = footprint(size)
        with self._lock:
            while self._freed:
                self._add_hole(*self._freed.popleft())
            for index, (start, end) in enumerate(self._holes):
                if start + length <= end:
                    rest = [(start + length, end)] if start + length < end else []
                    self._holes[index : index + 1] = rest
                    return start
        return None

    def free(self, address: int, size: int) -> None:
        # The garbage collector may call this in the middle of `allocate`, so it takes no lock.
        self._freed.append((address, address + footprint(size)))

    def _add_hole(self, start: int, end: int) -> None:
        index = bisect.bisect(self._holes, (start, end))
        if index < len(self._holes) and self._holes[index][0] == end:
            end = self._holes.pop(index)[1]
        if index and self._holes[index - 1][1] == start:
            index -= 1
            start = self._holes.pop(index)[0]
        self._holes.insert(index, (start, end))
