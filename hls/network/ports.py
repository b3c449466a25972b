"""The memory plan: which units stand between a kernel's accesses and global memory."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.network.queues import power_of_two
from clweave.hls.target import Target

AccessKind = Literal["load", "store", "atomic"]

MAX_BURST_BEATS = 8
# The widest access that passes make, and the most bits in its mask.
MAX_PORT_BYTES, MAX_PARTS = 128, 64
FEW_SLOTS = 4
_LOAD_TOKENS = 64
_STORE_TOKENS = 4
_LUT_RAM_ROWS = 16


@dataclass(frozen=True)
class Port:
    """One access of `size` bytes (1 to 128) whose address is a multiple of `align`.

    An atomic has 4 or 8 bytes and, as OpenCL demands, lies at a multiple of its size. A load or
    store may have several equal `parts`, each with its own bit of `enable`. `step` is how far the
    address usually moves from one request to the next, if the unit is to be fitted to that.
    """

    kind: AccessKind
    size: int
    align: int
    atomic: AtomicKind | None = None
    parts: int = 1
    step: int = 0


UnitKind = Literal["stream", "cache", "coalescer", "combiner", "coherent", "serial"]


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
    | `serial` | any | all accesses of a lean design, one word at a time and with no storage |

    A `stream` or `cache` with a `word` size has several loads, which lie near each other. None may
    straddle words, and all must be given their requests together. `long_lines` halves the bursts.

    A `coherent` unit that is `fixed` is right only if all enabled requests of a launch are for the
    same aligned word of up to 8 bytes, whole. It keeps that word in a register.
    """

    kind: UnitKind
    ports: tuple[Port, ...]
    word: int = 0
    long_lines: bool = False
    fixed: bool = False


def straddles(port: Port, target: Target) -> bool:
    """Whether an access may touch more than one word, so that it has to be taken apart."""
    if port.kind == "atomic":
        return False
    return power_of_two(port.size) > min(port.align, _widest_word(target))


def word_bytes(port: Port, target: Target) -> int:
    """The size of the aligned words in which a unit serves `port`."""
    span = power_of_two(port.size)
    if not straddles(port, target):
        return span
    # A window that slides needs only to lie in two words, and to enter one at a time.
    word = power_of_two(max(port.size - port.align, port.step)) if slides(port) else 2 * span
    return min(word, _widest_word(target))


def slides(port: Port) -> bool:
    """Whether each load usually overlaps the one before."""
    return port.kind == "load" and 0 < port.step < port.size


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

    @property
    def row(self) -> int:
        """The width of the data RAM in bytes."""
        return max(self.beat, self.word)

    @property
    def rows(self) -> int:
        return self.slots * self.line // self.row

    @property
    def marks(self) -> int:
        """The granules of a line."""
        return self.line // self.granule

    @property
    def fits_lut_ram(self) -> bool:
        return self.rows <= _LUT_RAM_ROWS


def plan_ring(unit: MemoryUnit, target: Target) -> Ring:
    """The storage with which `unit` keeps up with the reference memory."""
    word = unit.word or max(word_bytes(port, target) for port in unit.ports)
    size = max(port.step or port.size for port in unit.ports)
    stores = [port for port in unit.ports if port.kind != "load"]
    granule = math.gcd(word, *(math.gcd(port.size // port.parts, port.align) for port in stores))
    # Sixteen open bursts fill the bus only if each has four beats, which wide accesses need.
    line = min(128 if size >= 16 or unit.long_lines else 64, MAX_BURST_BEATS * target.beat_bytes)
    if unit.kind == "stream":
        in_flight = math.ceil(_LOAD_TOKENS * min(size, word) / line)
        # Four long lines still fit LUT RAM, and are enough for narrow accesses.
        few = line == 128 and size <= 4
        slots, window = FEW_SLOTS if few else power_of_two(in_flight + 4), 1
    elif unit.kind == "coalescer":
        # Eight slots are enough if that spares a block RAM for every four bytes of the bus.
        slots, window = 8 if 8 * line == _LUT_RAM_ROWS * max(word, target.beat_bytes) else 16, 1
    else:
        slots = min(256, 16384 // line)
        # Open lines that may be dirty are written when the launch ends, so more is not better.
        window = {"cache": slots * 3 // 4, "combiner": 80, "coherent": slots * 5 // 8}[unit.kind]
    return Ring(slots, window, line, word, granule, target.beat_bytes)


def port_latency(unit: MemoryUnit, index: int | None = None) -> int:
    """The tokens in flight that keep port `index`, or any, at one a cycle on reference memory."""
    return _STORE_TOKENS if unit.fixed or _only_stores(unit, index) else _LOAD_TOKENS


def hit_latency(unit: MemoryUnit, index: int | None = None) -> int:
    """Cycles from an accepted request to its response, for one word of a line that is at hand."""
    if unit.fixed:
        return 2
    return 1 if _only_stores(unit, index) else {"stream": 4, "cache": 8, "coherent": 10}[unit.kind]


def _only_stores(unit: MemoryUnit, index: int | None) -> bool:
    ports = unit.ports if index is None else [unit.ports[index]]
    return all(port.kind == "store" for port in ports)


class Area(NamedTuple):
    luts: int
    ffs: int
    brams: int


# What does not grow with the sizes: the directory, the queues and a share of the master.
_FIXED_AREA = {
    "stream": Area(380, 150, 0),
    "cache": Area(520, 420, 4),
    "coalescer": Area(230, 290, 0),
    "combiner": Area(380, 590, 3),
    "coherent": Area(620, 790, 6),
}


def unit_area(unit: MemoryUnit, target: Target) -> Area:
    """An estimate for ECP5, fitted to synthesis. `luts` counts carry chains and LUT RAM too."""
    if unit.fixed:
        return _cell_area(unit, target)
    ring = plan_ring(unit, target)
    luts, ffs, brams = _FIXED_AREA[unit.kind]
    reads = any(port.kind != "store" for port in unit.ports)
    writes = any(port.kind != "load" for port in unit.ports)
    data_brams = max(ring.row // 4, ring.slots * ring.line // 2048)
    marks, hashed = ring.marks, ring.window > 1
    if reads:
        luts += 4 * (ring.row - ring.word) + 12 * ring.row * ring.fits_lut_ram
        luts += 12 * (ring.word if unit.kind == "coherent" else sum(p.size for p in unit.ports))
        ffs += 12 * ring.row
        brams += (0 if ring.fits_lut_ram else data_brams) + unit.long_lines
    if writes:
        luts += (4 + 3 * hashed) * marks + 12 * ring.row * ring.fits_lut_ram
        ffs += 8 * ring.beat + (5 + 4 * hashed) * marks + 8 * ring.row * ring.fits_lut_ram
        brams += (0 if ring.fits_lut_ram else data_brams) + 2 * hashed * math.ceil(marks / 36)
    if unit.kind == "coherent" and reads:
        luts += 520 + 33 * ring.word * writes
        ffs += 450 + 70 * ring.word
        brams += 2 + (ring.word // 4 + data_brams) * writes
    if unit.word:
        luts += 150 + len(unit.ports) * (95 + 8 * ring.word)
        ffs += 60 + 32 * len(unit.ports) + 16 * ring.word
    for port in unit.ports:
        word = word_bytes(port, target)
        if straddles(port, target):
            shifts = (word // min(port.align, word)).bit_length() - 1
            luts += 200 + port.size * (12 * (port.kind == "store") + 14 * shifts)
            ffs += 150 + (word + port.size) * (28 if port.kind == "store" else 7)
        if unit.kind == "coherent":
            luts += 15 + (14 if port.atomic else 4) * ring.word
            if port.kind != "store":
                luts, ffs, brams = luts + 150, ffs + 80, brams + 1 + math.ceil(word / 4)
    return Area(luts, ffs, brams)


def _cell_area(unit: MemoryUnit, target: Target) -> Area:
    size = unit.ports[0].size
    luts = 60 + 5 * target.beat_bytes + 8 * size + len(unit.ports) * (25 + 24 * size)
    return Area(luts, 40 + target.beat_bytes + 32 * size + 10 * len(unit.ports), 0)
