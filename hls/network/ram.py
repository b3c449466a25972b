"""On-chip RAM for one local or private array: what is asked of it, and the plan that meets it.

The addresses are divided into write banks, each of which takes one store or atomic a cycle.
Loads are served by replicas, each of which takes one load a cycle. Wherever a write bank and
a replica overlap there is a block: a memory with one write port and one read port.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from clweave.hls.ir.nodes import ArrayHints, AtomicKind
from clweave.hls.network.banks import (
    AddressSet,
    Bank,
    expected_cycles,
    read_bankings,
    replicate,
    write_bankings,
)
from clweave.hls.network.ports import AccessKind

MAX_ACCESS = 64
# An atomic reads, then computes, and only then writes.
ATOMIC_STAGES = 2

# What more banks may add to a plan's logic, for each port of four bytes.
_BANKING_LUTS_PER_PORT = 150
# The assumed share of kernels whose strides send every access to the same bank.
_BAD_STRIDES = 0.25
# LUT RAM's data has time for no wider multiplexer. Block RAM's comes too late for any logic.
_UNREGISTERED_WAYS = 2

# ECP5: a block RAM without its parity bits, and a 16 x 4 cell of LUT RAM.
_BRAM_BITS, _BRAM_WIDTH = 16384, 32
_CELL_ROWS, _CELL_WIDTH, _CELL_LUTS = 16, 4, 6
_CELLS_PER_BRAM = 32
_MUX_LUTS_PER_INPUT = 0.7


@dataclass(frozen=True)
class RamPort:
    """One naturally aligned access of `size` bytes, a power of two up to 64.

    In every enabled request, the address bits in `known_mask` equal those of `known_bits`.
    """

    kind: AccessKind
    size: int
    atomic: AtomicKind | None = None
    known_mask: int = 0
    known_bits: int = 0

    def __post_init__(self) -> None:
        if self.size.bit_count() != 1 or not 0 < self.size <= MAX_ACCESS:
            raise ValueError(f"a port's size is a power of two up to {MAX_ACCESS}, not {self.size}")
        if (self.kind == "atomic") != (self.atomic is not None):
            raise ValueError(f"a port of kind {self.kind} cannot have atomic={self.atomic}")
        if self.atomic and self.size not in ((1, 2, 4, 8) if self.atomic == "xchg" else (4, 8)):
            raise ValueError(f"an atomic has 4 or 8 bytes, not {self.size}")


@dataclass(frozen=True)
class Ram:
    """One array with all its copies: `size` bytes, a power of two.

    Loads share replicas where one each would take more than `bram_budget` 18-kbit blocks.
    There are at least the banks that `hints` ask for.
    """

    size: int
    ports: tuple[RamPort, ...]
    bram_budget: int = 48
    hints: ArrayHints = field(default_factory=ArrayHints)

    def __post_init__(self) -> None:
        if self.size.bit_count() != 1 or self.size < 0:
            raise ValueError(f"a RAM's size is a power of two, not {self.size}")
        for port in self.ports:
            if port.size > self.size:
                raise ValueError(f"a port of {port.size} bytes exceeds a RAM of {self.size}")

    @property
    def address_bits(self) -> int:
        return self.size.bit_length() - 1

    @property
    def bank_bits(self) -> int:
        """The mask of the address bits that the source wants to choose a bank."""
        return ((self.hints.banks or 1) - 1) * (self.hints.bank_width or 1)

    @cached_property
    def lane_size(self) -> int:
        """The bytes that always move together."""
        return min((port.size for port in self.ports), default=1)

    @cached_property
    def regions(self) -> tuple[AddressSet, ...]:
        """The bytes that each port can reach."""
        masks = [port.known_mask & self.size - port.size for port in self.ports]
        return tuple(
            AddressSet(m, p.known_bits & m) for m, p in zip(masks, self.ports, strict=True)
        )

    def varying(self, index: int) -> int:
        """The mask of the address bits in which a port's requests can differ."""
        return (self.size - self.ports[index].size) & ~self.regions[index].mask


@dataclass(frozen=True)
class Block:
    """The memory for `region`. A row holds the region's bytes in an aligned `size`.

    The address bits in `row_mask` choose the row.
    """

    write_bank: int
    region: AddressSet
    size: int
    row_mask: int

    @property
    def width(self) -> int:
        return self.region.bytes_in(self.size)

    @property
    def rows(self) -> int:
        return 1 << self.row_mask.bit_count()

    @property
    def cells(self) -> int:
        """The cells of LUT RAM that would hold it."""
        return -(-self.rows // _CELL_ROWS) * 8 * self.width // _CELL_WIDTH

    @property
    def brams(self) -> int:
        """The block RAMs that hold it, or 0 if it is better off in LUT RAM."""
        bits = 8 * self.width
        count = max(-(-bits // _BRAM_WIDTH), self.rows * bits // _BRAM_BITS)
        return count if self.cells >= count * _CELLS_PER_BRAM else 0


@dataclass(frozen=True)
class RamPlan:
    """The banks and replicas of `ram`. Areas are estimates for ECP5."""

    ram: Ram
    write_banks: tuple[Bank, ...]
    replicas: tuple[Bank, ...]

    def banks_of(self, index: int) -> tuple[Bank, ...]:
        """The replicas of a load, or the write banks of a store or an atomic."""
        banks = self.replicas if self.ram.ports[index].kind == "load" else self.write_banks
        return tuple(bank for bank in banks if index in bank.ports)

    def has_atomics(self, bank: Bank) -> bool:
        return any(self.ram.ports[index].atomic for index in bank.ports)

    def blocks_of(self, reader: Bank) -> tuple[Block, ...]:
        """The blocks of a replica, or the one that a write bank keeps for its atomics."""
        blocks = []
        for number, bank in enumerate(self.write_banks):
            if bank.region.overlaps(reader.region):
                region, size = bank.region & reader.region, max(bank.size, reader.size)
                blocks.append(Block(number, region, size, (self.ram.size - size) & ~region.mask))
        return tuple(blocks)

    def contends(self, index: int) -> bool:
        """Whether a port has to win a bank from others, which takes a cycle."""
        return any(len(bank.ports) > 1 for bank in self.banks_of(index))

    @cached_property
    def write_stages(self) -> int:
        """Cycles that each write waits, so that it stays in order with any atomics."""
        return ATOMIC_STAGES if any(port.atomic for port in self.ram.ports) else 0

    def read_stages(self, index: int) -> int:
        """Cycles from a load's address at its replica to its data at the response queue."""
        return self._shared_read_stages if self.contends(index) else self._read_stages(index)

    def latency(self, index: int) -> int:
        """Cycles from a request's acceptance to its response, if no other port is in its way."""
        load = self.ram.ports[index].kind == "load"
        return self.contends(index) + (self.read_stages(index) if load else self.write_stages) + 1

    @property
    def cycles_per_token(self) -> int:
        """The worst case: every token uses every port, and all that can meet in a bank do."""
        return max(1, *(len(bank.ports) for bank in self.write_banks + self.replicas))

    @property
    def shares_replicas(self) -> bool:
        return any(len(replica.ports) > 1 for replica in self.replicas)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        readers = (*self.replicas, *filter(self.has_atomics, self.write_banks))
        return tuple(block for reader in readers for block in self.blocks_of(reader))

    @property
    def brams(self) -> int:
        return sum(block.brams for block in self.blocks)

    @property
    def storage(self) -> float:
        """What counts against the budget: block RAMs, and LUT RAM by what it is worth in them."""
        return sum(block.brams or block.cells / _CELLS_PER_BRAM for block in self.blocks)

    @cached_property
    def luts(self) -> int:
        ram = self.ram
        total = sum(block.cells * _CELL_LUTS for block in self.blocks if not block.brams)
        inputs = 0
        for block in self.blocks:
            if not block.brams:
                inputs += 8 * block.width * _inputs(block.rows // _CELL_ROWS)
        for bank in self.write_banks:
            inputs += _inputs(len(bank.ports)) * (ram.address_bits + 8 * bank.width + 12)
            operations = {ram.ports[index].atomic for index in bank.ports} - {None}
            total += bool(operations) * 8 * bank.width * (4 + 2 * len(operations))
        for replica in self.replicas:
            inputs += _inputs(len(replica.ports)) * (ram.address_bits + 12)
            inputs += _inputs(self._ways(replica, replica.size)) * 8 * replica.size
        for index, port in enumerate(ram.ports):
            total += 20
            if port.kind != "store":
                total += 8 * port.size // _CELL_WIDTH * _CELL_LUTS
                inputs += _inputs(self._choices(index)) * 8 * port.size
        return round(total + inputs * _MUX_LUTS_PER_INPUT)

    @property
    def ffs(self) -> int:
        ram = self.ram
        total = sum(8 * block.width for block in self.blocks if not block.brams)
        for bank in self.write_banks:
            stages = 1 + self.write_stages + 3 * self.has_atomics(bank)
            total += stages * (ram.address_bits + 8 * bank.width) + 3 * _inputs(len(bank.ports))
        for replica in self.replicas:
            total += 3 * _inputs(len(replica.ports))
            if self.read_stages(replica.ports[0]) > 1:
                total += sum(8 * block.width for block in self.blocks_of(replica))
        for index, port in enumerate(ram.ports):
            held = ram.address_bits + 8 * port.size * (port.kind != "load")
            total += 8 + self.latency(index) + self.contends(index) * held
        return total

    def _ways(self, replica: Bank, size: int) -> int:
        """How many places in a replica's blocks the bytes of a load of `size` can come from."""
        return -(-sum(block.width for block in self.blocks_of(replica)) // size)

    def _choices(self, index: int) -> int:
        """How many places in its banks' words a port's answer can come from."""
        varying = self.ram.varying(index)
        return sum(1 << (varying & bank.size - 1).bit_count() for bank in self.banks_of(index))

    def _read_stages(self, index: int) -> int:
        ways = sum(self._ways(bank, self.ram.ports[index].size) for bank in self.banks_of(index))
        late = any(block.brams for bank in self.banks_of(index) for block in self.blocks_of(bank))
        return 2 if late or ways > _UNREGISTERED_WAYS else 1

    @cached_property
    def _shared_read_stages(self) -> int:
        """Loads that share replicas must agree on when their data comes."""
        loads = {index for replica in self.replicas for index in replica.ports}
        return max(self._read_stages(index) for index in loads if self.contends(index))


def _inputs(ways: int) -> int:
    return ways if ways > 1 else 0


@lru_cache(maxsize=64)
def plan_ram(ram: Ram) -> RamPlan:
    """The best trade of logic for speed that keeps to the budget."""
    allowance = _BANKING_LUTS_PER_PORT * sum(max(port.size / 4, 1) for port in ram.ports)
    first, *finer = write_bankings(ram)
    best = _plan_loads(ram, first, allowance)
    most_luts, most_storage = best.luts + allowance, max(best.storage, ram.bram_budget)
    for write_banks in finer:
        plan = _plan_loads(ram, write_banks, allowance)
        if plan.luts > most_luts or plan.storage > most_storage:
            break
        if plan.shares_replicas and not best.shares_replicas:
            # Loads give up their certain speed only for a certain gain.
            if plan.cycles_per_token < best.cycles_per_token:
                best = plan
        elif _cost(plan) < _cost(best):
            best = plan
    return best


def _cost(plan: RamPlan) -> float:
    """Twice the speed is worth four times the logic, since the rest of the kernel gains too."""
    cycles = max(
        (1 - _BAD_STRIDES) * expected_cycles(plan.ram, bank) + _BAD_STRIDES * len(bank.ports)
        for bank in plan.write_banks + plan.replicas
    )
    return max(cycles, 1) * math.sqrt(plan.luts)


def _plan_loads(ram: Ram, write_banks: tuple[Bank, ...], allowance: float) -> RamPlan:
    """A replica for each load if they fit, else the best mix of fewer replicas and more banks."""
    plans: list[RamPlan] = []
    for banks in read_bankings(ram):
        most = max(len(bank.ports) for bank in banks)
        for sharers in sorted({1} | {-(-most // count) for count in range(1, most + 1)}):
            plan = RamPlan(ram, write_banks, replicate(ram, banks, sharers))
            if plan.storage <= ram.bram_budget:
                break
        if not plans and not plan.shares_replicas:
            return plan
        if len(plans) > bool(ram.bank_bits) and plan.luts > plans[0].luts + allowance:
            break
        plans.append(plan)
    # An array that is itself over the budget still gets its one replica.
    most_storage = max(ram.bram_budget, min(plan.storage for plan in plans))
    return min((plan for plan in plans if plan.storage <= most_storage), key=_cost)
