"""The memories themselves, and the replicas that loads read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Elaboratable, Module, Signal, Value

from clweave.hdl.memory.logic import named, ram
from clweave.hdl.ram.addresses import byte_slice, gather, lies_in, pick
from clweave.hdl.ram.gate import Gate, Turns, delayed_by
from clweave.hls.network.banks import Bank, Region
from clweave.hls.network.ram import Block, Ram, RamPlan


class WriteBus:
    """A write bank's registers, which all its blocks write at the end of the cycle.

    `data` holds the `lanes` side by side, and `strobe` has a bit for each of the `grains`:
    the parts that are only ever written whole.
    """

    def __init__(self, array: Ram, bank: Bank) -> None:
        self.size = bank.size
        self.grain_size = min([bank.size, *(array.ports[index].size for index in bank.ports)])
        self.lanes = bank.region.split(bank.size - array.lane_size)
        self.grains = bank.region.split(bank.size - self.grain_size)
        self.address = Signal(array.address_bits, name="write_address", reset_less=True)
        self.strobe = Signal(len(self.grains), name="write_strobe", reset_less=True)
        self.data = Signal(8 * bank.width, name="write_data", reset_less=True)

    def data_of(self, lane: Region) -> Value:
        return self._part(self.data, self.lanes, lane)

    def writes(self, grain: Region) -> Value:
        strobe = self._part(self.strobe, self.grains, grain)
        return strobe & lies_in(self.address, grain, ~self.grains[0].mask)

    @staticmethod
    def _part(word: Value, parts: Sequence[Region], inner: Region) -> Value:
        index = next(index for index, part in enumerate(parts) if part.overlaps(inner))
        return word.word_select(index, len(word) // len(parts))


def add_block(
    m: Module, array: Ram, block: Block, bus: WriteBus, address: Value
) -> tuple[list[Region], Value]:
    """The block's lanes, and their data a cycle after `address`.

    Bytes that were being written in that very cycle read as anything.
    """
    lanes = block.region.split(block.size - array.lane_size)
    grains = block.region.split(block.size - bus.grain_size)
    row = (array.size - block.size) & ~block.region.mask
    # Verilog has no way to write an address of no bits.
    memory = ram(8 * block.width, max(block.rows, 2), block=block.brams > 0)
    m.submodules[f"block{block.write_bank}"] = memory
    write = memory.write_port(granularity=8 * block.width // len(grains))
    read = memory.read_port()
    m.d.comb += [
        write.addr.eq(gather(bus.address, row)),
        write.data.eq(Cat(map(bus.data_of, lanes))),
        write.en.eq(Cat(map(bus.writes, grains))),
        read.addr.eq(gather(address, row)),
    ]
    return lanes, read.data


class Replica(Elaboratable):
    """Reads one `word` a cycle for its gates, from whichever of its blocks holds it."""

    def __init__(
        self,
        plan: RamPlan,
        bank: Bank,
        gates: Sequence[Gate],
        buses: Sequence[WriteBus],
        word: Signal,
    ) -> None:
        self._plan, self._bank, self._gates = plan, bank, gates
        self._buses, self._word = buses, word

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        array, size = self._plan.ram, self._bank.size
        stages = self._plan.read_stages(self._bank.ports[0])
        address = named(m, Turns(m, self._bank, self._gates).select(lambda g: g.address), "address")
        sources: dict[int, list[tuple[Region, Value]]] = {
            offset: [] for offset in range(0, size, array.lane_size)
        }
        for block in self._plan.blocks_of(self._bank):
            lanes, data = add_block(m, array, block, self._buses[block.write_bank], address)
            data = delayed_by(m, data, stages - 1, f"block{block.write_bank}_data")
            for index, lane in enumerate(lanes):
                part = byte_slice(data, index * array.lane_size, array.lane_size)
                sources[lane.bits % size].append((lane, part))
        address = delayed_by(m, address, stages, "address")
        m.d.comb += self._word.eq(Cat(pick(address, choices) for choices in sources.values()))
        return m
