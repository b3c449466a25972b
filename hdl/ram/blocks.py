"""The memories themselves, and the replicas that loads read."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth.hdl import Cat, Elaboratable, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from clweave.hdl.library import Library
from clweave.hdl.memory.logic import delayed_by, named, ram
from clweave.hdl.ram.addresses import gather, lies_in, pick
from clweave.hdl.ram.gate import Gate, Turns
from clweave.hls.network.banks import AddressSet, Bank
from clweave.hls.network.ram import Block, Ram, RamPlan


class WriteBus:
    """A write bank's registers, which all its blocks write at the end of the cycle.

    `data` holds the `lanes` side by side, and `strobe` has a bit for each of the `grains`:
    the parts that are only ever written whole.
    """

    def __init__(self, array: Ram, bank: Bank) -> None:
        self.grain_size = min([bank.size, *(array.ports[index].size for index in bank.ports)])
        self.lanes = bank.region.split(bank.size - array.lane_size)
        self.grains = bank.region.split(bank.size - self.grain_size)
        self.address = Signal(array.address_bits, name="write_address", reset_less=True)
        self.strobe = Signal(len(self.grains), name="write_strobe", reset_less=True)
        self.data = Signal(8 * bank.width, name="write_data", reset_less=True)

    def data_of(self, lane: AddressSet) -> Value:
        return self._part(self.data, self.lanes, lane)

    def writes(self, grain: AddressSet) -> Value:
        strobe = self._part(self.strobe, self.grains, grain)
        # A block may hold just a part of a grain, which the address says nothing about.
        return strobe & lies_in(self.address, grain, ~self.grains[0].mask & -self.grain_size)

    @staticmethod
    def _part(word: Value, parts: Sequence[AddressSet], inner: AddressSet) -> Value:
        index = next(index for index, part in enumerate(parts) if part.overlaps(inner))
        return word.word_select(index, len(word) // len(parts))


class _Memory(wiring.Component):
    """Gives a row a cycle after its address. Bits that were being written read as anything."""

    def __init__(self, width: int, rows: int, grains: int, block: bool) -> None:
        # Verilog has no way to write an address of no bits.
        self._rows = max(rows, 2)
        self._block = block
        super().__init__(
            {
                "write_row": In(range(self._rows)),
                "write_strobe": In(grains),
                "write_data": In(width),
                "read_row": In(range(self._rows)),
                "read_data": Out(width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = len(self.read_data)
        m.submodules.rows = rows = ram(width, self._rows, block=self._block)
        write = rows.write_port(granularity=width // len(self.write_strobe))
        read = rows.read_port()
        m.d.comb += [
            write.addr.eq(self.write_row),
            write.en.eq(self.write_strobe),
            write.data.eq(self.write_data),
            read.addr.eq(self.read_row),
            self.read_data.eq(read.data),
        ]
        return m


class Storage:
    """The `buses` of a plan's write banks, and the blocks that hang on them."""

    def __init__(self, plan: RamPlan, library: Library) -> None:
        self.plan = plan
        self.buses = [WriteBus(plan.ram, bank) for bank in plan.write_banks]
        self._library = library

    def add_block(self, m: Module, block: Block, address: Value) -> Value:
        """The block's lanes, side by side, a cycle after `address`."""
        array, bus = self.plan.ram, self.buses[block.write_bank]
        lanes = block.region.split(block.size - array.lane_size)
        grains = block.region.split(block.size - bus.grain_size)
        shape = (8 * block.width, block.rows, len(grains), block.brams > 0)
        memory = self._library.instantiate("ram_block", shape, partial(_Memory, *shape))
        m.submodules[f"block{block.write_bank}"] = memory
        m.d.comb += [
            memory.write_row.eq(gather(bus.address, block.row_mask)),
            memory.write_strobe.eq(Cat(map(bus.writes, grains))),
            memory.write_data.eq(Cat(map(bus.data_of, lanes))),
            memory.read_row.eq(gather(address, block.row_mask)),
        ]
        return memory.read_data


class Replica(Elaboratable):
    """Reads one `word` a cycle for its gates, from whichever of its blocks holds it."""

    def __init__(self, storage: Storage, bank: Bank, gates: Sequence[Gate], word: Signal) -> None:
        self._storage, self._bank, self._gates, self._word = storage, bank, gates, word

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan, size = self._storage.plan, self._bank.size
        lane_size, stages = plan.ram.lane_size, plan.read_stages(self._bank.ports[0])
        turns = Turns(m, self._bank, self._gates)
        address = named(m, turns.select(lambda gate: gate.address), "address")
        sources: dict[int, list[tuple[AddressSet, Value]]] = {
            offset: [] for offset in range(0, size, lane_size)
        }
        for block in plan.blocks_of(self._bank):
            data = self._storage.add_block(m, block, address)
            data = delayed_by(m, data, stages - 1, f"block{block.write_bank}_data")
            for index, lane in enumerate(block.region.split(block.size - lane_size)):
                sources[lane.bits % size].append((lane, data.word_select(index, 8 * lane_size)))
        address = delayed_by(m, address, stages, "address")
        m.d.comb += self._word.eq(Cat(pick(address, choices) for choices in sources.values()))
        return m
