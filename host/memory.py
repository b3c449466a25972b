"""The bytes behind a buffer, which outlast it for as long as commands need them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

_BLOCK = 1 << 16


class Mirror(Protocol):
    """Host memory that stands for an allocation, but cannot be shared with it."""

    def fetch(self, offset: int, into: Bytes) -> None: ...

    def store(self, offset: int, data: Bytes) -> None: ...


@dataclass(eq=False)
class Allocation:
    """Bytes at an address of the device. While it has a `mirror`, that holds the true contents."""

    address: int
    data: Bytes
    mirror: Mirror | None = None


@dataclass(frozen=True, eq=False)
class Span:
    """A part of an allocation. It keeps alive the span that it was cut from."""

    allocation: Allocation
    start: int
    size: int
    whole: Span | None = None

    @property
    def address(self) -> int:
        return self.allocation.address + self.start

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def data(self) -> Bytes:
        return self.allocation.data[self.start : self.end]

    def part(self, offset: int, size: int) -> Span:
        return Span(self.allocation, self.start + offset, size, self)

    @contextlib.contextmanager
    def held(self) -> Iterator[Bytes]:
        """The bytes, for a command to work on. A mirror is given only what has changed."""
        data, mirror = self.data, self.allocation.mirror
        if mirror is None:
            yield data
            return
        mirror.fetch(self.start, data)
        before = data.copy()
        try:
            yield data
        finally:
            for block in range(0, self.size, _BLOCK):
                part = slice(block, block + _BLOCK)
                if (changed := np.flatnonzero(data[part] != before[part]) + block).size:
                    first, last = int(changed[0]), int(changed[-1])
                    mirror.store(self.start + first, data[first : last + 1])


def merge_spans(spans: list[Span]) -> list[Span]:
    """The same bytes, in spans that do not overlap."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda each: each.address):
        if merged and (last := merged[-1]).allocation is span.allocation and span.start < last.end:
            merged[-1] = Span(span.allocation, last.start, max(last.end, span.end) - last.start)
        else:
            merged.append(span)
    return merged
