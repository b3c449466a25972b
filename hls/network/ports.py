"""The memory plan: which units stand between a kernel's accesses and global memory."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.target import Target

MAX_BURST_BEATS = 8
_LOAD_TOKENS = 64
_STORE_TOKENS = 4


@dataclass(frozen=True)
class Port:
    """One access of `size` bytes (1 to 128) whose address is a multiple of `align`.

    An atomic has 4 or 8 bytes and, as OpenCL demands, lies at a multiple of its size.
    """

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


def _power_of_two_from(count: int) -> int:
    return 1 << (count - 1).bit_length()


def straddles(port: Port, target: Target) -> bool:
    """Whether an access may touch more than one word, so that it has to be taken apart."""
    if port.kind == "atomic":
        return False
    return _power_of_two_from(port.size) > min(port.align, _widest_word(target))


def word_bytes(port: Port, target: Target) -> int:
    """The size of the aligned words in which a unit serves `port`."""
    span = _power_of_two_from(port.size)
    return min(2 * span, _widest_word(target)) if straddles(port, target) else span


def _widest_word(target: Target) -> int:
    # An 8-byte atomic has to be one word even on a 32-bit bus.
    return max(target.beat_bytes, 8)


@dataclass(frozen=True)
class Ring:
    """The storage of a unit: `slots` lines, which are handed out and taken back in order.

    The youngest `window` lines can be hit. A `word` is read or written each cycle, and stores
    change whole `granule`s of it. `line`, `word`, `granule` and `beat` count bytes.
    """

    slots: int
    window: int
    line: int
    word: int
    granule: int
    beat: int


def plan_ring(unit: MemoryUnit, target: Target) -> Ring:
    """The storage with which `unit` keeps up with the reference memory."""
    word = max(word_bytes(port, target) for port in unit.ports)
    size = max(port.size for port in unit.ports)
    stores = [port for port in unit.ports if port.kind != "load"]
    granule = math.gcd(word, *(math.gcd(port.size, port.align) for port in stores))
    # Sixteen open bursts fill the bus only if each has four beats, which wide accesses need.
    line = min(128 if size >= 16 else 64, MAX_BURST_BEATS * target.beat_bytes)
    if unit.kind == "stream":
        in_flight = math.ceil(_LOAD_TOKENS * min(size, word) / line)
        slots, window = _power_of_two_from(in_flight + 4), 1
    elif unit.kind == "coalescer":
        slots, window = 16, 1
    else:
        slots = min(256, 16384 // line)
        # Open lines that may be dirty are written when the launch ends, so more is not better.
        window = {"cache": slots * 3 // 4, "combiner": 80, "coherent": slots * 5 // 8}[unit.kind]
    return Ring(slots, window, line, word, granule, target.beat_bytes)


def port_latency(unit: MemoryUnit, index: int | None = None) -> int:
    """The tokens in flight that keep port `index`, or any, at one a cycle on reference memory."""
    return _STORE_TOKENS if _only_stores(unit, index) else _LOAD_TOKENS


def hit_latency(unit: MemoryUnit, index: int | None = None) -> int:
    """Cycles from an accepted request to its response, for one word of a line that is at hand."""
    return 1 if _only_stores(unit, index) else {"stream": 4, "cache": 7, "coherent": 9}[unit.kind]


def _only_stores(unit: MemoryUnit, index: int | None) -> bool:
    ports = unit.ports if index is None else [unit.ports[index]]
    return all(port.kind == "store" for port in ports)


class Area(NamedTuple):
    luts: int
    flip_flops: int
    block_rams: int


def unit_area(unit: MemoryUnit, target: Target) -> Area:
    """An estimate for ECP5, counting carry chains and LUT RAM as LUT4."""
    ring = plan_ring(unit, target)
    blocks = ring.beat // 4
    return Area(400 + 16 * ring.beat + 40 * ring.word, 300 + 8 * ring.beat, blocks)
