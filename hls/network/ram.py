"""On-chip RAM for one local or private array: what is asked of it, and the plan that meets it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from clweave.hls.ir.nodes import AtomicKind


@dataclass(frozen=True)
class RamPort:
    """One naturally aligned access of `size` bytes, a power of two up to 64.

    In every enabled request, the address bits in `known_mask` equal those of `known_bits`.
    """

    kind: Literal["load", "store", "atomic"]
    size: int
    atomic: AtomicKind | None = None
    known_mask: int = 0
    known_bits: int = 0


@dataclass(frozen=True)
class Ram:
    """One array with all its copies: `size` bytes, a power of two."""

    size: int
    ports: tuple[RamPort, ...]
