"""Dividing an on-chip RAM's addresses into banks that work in the same cycle."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clweave.hls.network.ram import Ram

# The most banks that the source may ask for.
MAX_BANKS = 64


def single_bits(mask: int) -> list[int]:
    """The powers of two that add up to `mask`, lowest first."""
    return [1 << position for position in range(mask.bit_length()) if mask >> position & 1]


@dataclass(frozen=True)
class AddressSet:
    """The byte addresses whose bits in `mask` equal those of `bits`."""

    mask: int = 0
    bits: int = 0

    def overlaps(self, other: AddressSet) -> bool:
        return not (self.bits ^ other.bits) & self.mask & other.mask

    def __and__(self, other: AddressSet) -> AddressSet:
        assert self.overlaps(other)
        return AddressSet(self.mask | other.mask, self.bits | other.bits)

    def bytes_in(self, size: int) -> int:
        """How many of its bytes lie in an aligned `size` that holds any."""
        return size >> (self.mask & size - 1).bit_count()

    def split(self, mask: int) -> list[AddressSet]:
        """One part for each value of the bits in `mask` that are still free, lowest first."""
        values = [self.bits]
        for bit in single_bits(mask & ~self.mask):
            values += [value | bit for value in values]
        return [AddressSet(self.mask | mask, value) for value in values]


def hull(regions: Sequence[AddressSet]) -> AddressSet:
    """The smallest region that holds all of `regions`."""
    first, mask = regions[0], regions[0].mask
    for region in regions:
        mask &= region.mask & ~(region.bits ^ first.bits)
    return AddressSet(mask, first.bits & mask)


@dataclass(frozen=True)
class Bank:
    """Serves one of `ports` a cycle, with the bytes of an aligned `size` that lie in `region`."""

    region: AddressSet
    size: int
    ports: tuple[int, ...]

    @property
    def width(self) -> int:
        """How many bytes it moves at once."""
        return self.region.bytes_in(self.size)


def make_bank(ram: Ram, region: AddressSet, candidates: Iterable[int]) -> Bank:
    """The bank for `region`, with those of the candidate ports that can reach it."""
    ports = tuple(index for index in candidates if ram.regions[index].overlaps(region))
    size = max((ram.ports[index].size for index in ports), default=ram.lane_size)
    while region.mask & size >> 1:
        size >>= 1
    return Bank(region, size, ports)


def expected_cycles(ram: Ram, bank: Bank) -> float:
    """The cycles that a token takes in `bank` if addresses spread evenly.

    Stores beside atomics nearly always just clear the array first, so the two do not add up.
    """
    load: dict[str, float] = defaultdict(float)
    for index in bank.ports:
        load[ram.ports[index].kind] += 0.5 ** (bank.region.mask & ram.varying(index)).bit_count()
    return max(load.values(), default=0.0)


def write_bankings(ram: Ram) -> Iterator[tuple[Bank, ...]]:
    """Ever finer ways to bank the stores and atomics."""
    writers = [index for index, port in enumerate(ram.ports) if port.kind != "load"]

    def indivisible(bank: Bank) -> int:
        return _atomic_size(ram, bank) or 1

    banks = _fit_atomics(ram, make_bank(ram, AddressSet(), writers))
    return _refine(ram, _as_asked(ram, banks, indivisible), indivisible)


def read_bankings(ram: Ram) -> Iterator[tuple[Bank, ...]]:
    """Ever finer ways to bank the loads. No load is ever spread over two banks."""
    loads = [index for index, port in enumerate(ram.ports) if port.kind == "load"]
    whole = [make_bank(ram, AddressSet(), loads)]
    asked = _as_asked(ram, whole, lambda bank: bank.size)
    if asked != whole:
        # A replica for each load is faster than any banks, if there is room for that.
        yield tuple(whole)
    yield from _refine(ram, asked, lambda bank: bank.size)


def _as_asked(ram: Ram, banks: list[Bank], indivisible: Callable[[Bank], int]) -> list[Bank]:
    return [
        make_bank(ram, region, bank.ports)
        for bank in banks
        for region in bank.region.split(ram.bank_bits & ram.size - 1 & -indivisible(bank))
    ]


def replicate(ram: Ram, banks: Iterable[Bank], sharers: int) -> tuple[Bank, ...]:
    """Replicas of `banks` with at most `sharers` ports each, holding only what those can reach."""
    replicas = []
    for bank in banks:
        # Ports that are alike become neighbours, so that their replica stays small and narrow.
        ports = sorted(
            bank.ports,
            key=lambda i: (ram.ports[i].size, ram.regions[i].mask, ram.regions[i].bits),
        )
        count = -(-len(ports) // sharers)
        for number in range(count):
            group = ports[number * len(ports) // count : (number + 1) * len(ports) // count]
            region = bank.region & hull([ram.regions[index] for index in group])
            replicas.append(make_bank(ram, region, sorted(group)))
    return tuple(replicas)


def _atomic_size(ram: Ram, bank: Bank) -> int:
    return max((ram.ports[i].size for i in bank.ports if ram.ports[i].atomic), default=0)


def _halves(ram: Ram, bank: Bank, bit: int) -> list[Bank]:
    return [make_bank(ram, region, bank.ports) for region in bank.region.split(bit)]


def _fit_atomics(ram: Ram, bank: Bank) -> list[Bank]:
    """Keep banks as narrow as their atomics: forwarding has no time for a wide multiplexer."""
    if not 0 < _atomic_size(ram, bank) < bank.size:
        return [bank]
    return [part for half in _halves(ram, bank, bank.size >> 1) for part in _fit_atomics(ram, half)]


def _refine(
    ram: Ram, banks: list[Bank], indivisible: Callable[[Bank], int]
) -> Iterator[tuple[Bank, ...]]:
    while True:
        yield tuple(banks)
        finer = []
        for bank in banks:
            bit = _bit_to_split(ram, bank, (ram.size - 1) & -indivisible(bank) & ~bank.region.mask)
            finer += _halves(ram, bank, bit) if bit else [bank]
        if len(finer) == len(banks):
            return
        banks = finer


def _bit_to_split(ram: Ram, bank: Bank, allowed: int) -> int:
    """The address bit that best relieves `bank`, or 0."""
    regions = [ram.regions[index] for index in bank.ports]

    def separated(bit: int) -> int:
        """The ports that even the busier half is sure to lose."""
        values = Counter(region.bits & bit for region in regions if region.mask & bit)
        return min(values[0], values[bit])

    def spread(bit: int) -> int:
        return sum(bool(ram.varying(index) & bit) for index in bank.ports)

    bits = single_bits(allowed)
    if any(map(separated, bits)):
        return max(bits, key=separated)
    if any(map(spread, bits)) and expected_cycles(ram, bank) > 1:
        # Of equals, the lowest wins: it is the one in which neighbouring work-items differ.
        return max(bits, key=spread)
    return 0
