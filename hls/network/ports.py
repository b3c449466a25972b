"""The memory plan: which units stand between a kernel's accesses and global memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from clweave.hls.ir.nodes import AtomicKind


@dataclass(frozen=True)
class Port:
    """One access of `size` bytes (1 to 128) whose address is a multiple of `align`."""

    kind: Literal["load", "store", "atomic"]
    size: int
    align: int
    atomic: AtomicKind | None = None


UnitKind = Literal["stream", "cache", "coalescer", "combiner", "coherent"]


@dataclass(frozen=True)
class MemoryUnit:
    """A unit and its ports. Every kind is right for any addresses; they differ in speed and area.

    | kind | ports | for |
    |---|---|---|
    | `stream` | one load | neighbouring tokens read the same or neighbouring addresses |
    | `cache` | one load | interleaved streams, reuse and gathers |
    | `coalescer` | one store | neighbouring tokens write the same or neighbouring addresses |
    | `combiner` | one store | interleaved streams and scatters |
    | `coherent` | any | accesses that must see each other's writes |
    """

    kind: UnitKind
    ports: tuple[Port, ...]
