"""The bytes behind a buffer, which outlast it for as long as commands need them."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clweave.host.claims import Claim
from clweave.host.constants import mem_info
from clweave.host.info import Counted

Bytes = NDArray[np.uint8]

_BLOCK = 1 << 16


class MemoryObject(Counted):
    """What OpenCL calls a `cl_mem`."""

    _queries = mem_info


class Mirror(Protocol):
    """Host memory that stands for an allocation, but cannot be shared with it."""

    def fetch(self, offset: int, into: Bytes) -> None: ...

    def store(self, offset: int, data: Bytes) -> None: ...


@dataclass(eq=False)
class Allocation:
    """Bytes at an address of the device. While it has a `mirror`, that holds the true contents.

    Commands may be at work on `data` meanwhile, so only what has changed is carried either way.
    """

    address: int
    data: Bytes
    mirror: Mirror | None = None
    # What `data` and the mirror had when they were last the same.
    _agreed: Bytes | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def show_in(self, mirror: Mirror) -> None:
        """Fill `mirror` and keep to it from now on, unless there is one already."""
        with self._lock:
            if self.mirror is None:
                self._agreed = self.data.copy()
                mirror.store(0, self._agreed)
                self.mirror = mirror

    def fetch_changes(self, start: int, end: int) -> None:
        with self._lock:
            if self.mirror is not None:
                if self._agreed is None:
                    self._agreed = self.data.copy()
                self.mirror.fetch(start, theirs := np.empty(end - start, np.uint8))
                np.copyto(self.data[start:end], theirs, where=theirs != self._agreed[start:end])
                self._agreed[start:end] = theirs

    def store_changes(self, start: int, end: int) -> None:
        with self._lock:
            if self.mirror is None or self._agreed is None:
                return
            for block in range(start, end, _BLOCK):
                part = slice(block, min(block + _BLOCK, end))
                if (changed := np.flatnonzero(self.data[part] != self._agreed[part])).size:
                    part = slice(block + int(changed[0]), block + int(changed[-1]) + 1)
                    self._agreed[part] = self.data[part]
                    self.mirror.store(part.start, self._agreed[part])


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

    def claim(self, *, writes: bool, party: object = None) -> Claim:
        return Claim(self.allocation, writes, self.start, self.end, party)

    @contextlib.contextmanager
    def held(self) -> Iterator[Bytes]:
        """The bytes, for a command to work on."""
        self.allocation.fetch_changes(self.start, self.end)
        try:
            yield self.data
        finally:
            self.allocation.store_changes(self.start, self.end)

    @contextlib.contextmanager
    def copied(self) -> Iterator[Bytes]:
        """For a device that writes back whole buffers, while others change other bytes of them."""
        with self.held() as data:
            before = data.copy()
            own = before.copy()
            try:
                yield own
            finally:
                np.copyto(data, own, where=own != before)


def merge_spans(spans: list[Span]) -> list[Span]:
    """The same bytes, in spans that do not overlap."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda each: each.address):
        if merged and (last := merged[-1]).allocation is span.allocation and span.start < last.end:
            merged[-1] = Span(span.allocation, last.start, max(last.end, span.end) - last.start)
        else:
            merged.append(span)
    return merged
