"""The interpreter's memory: finds the buffer behind each address and checks its bounds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clweave.hls.ir.floats import Bits
from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.ir.types import mask, to_signed

Lanes = NDArray[np.intp]


class BadAccess(Exception):
    def __init__(self, lane: int, reason: str) -> None:
        self.lane, self.reason = lane, reason


@dataclass(frozen=True)
class Region:
    """`size` bytes at `base`. Each run of `sharers` lanes has its own copy; 0 means one copy."""

    name: str
    base: int
    size: int
    data: NDArray[np.uint8]
    sharers: int = 0

    def elements(self, size: int) -> NDArray[Any]:
        """A view with an element of `size` bytes starting at every byte."""
        return np.ndarray((self.data.size - size + 1,), f"<u{size}", self.data, strides=(1,))


class Memory:
    def __init__(self, regions: Sequence[Region]) -> None:
        self._regions = sorted(regions, key=lambda region: region.base)
        self._bases = np.array([region.base for region in self._regions], np.uint64)

    def load(self, lanes: Lanes, addresses: Bits, sizes: Sequence[int], align: int) -> list[Bits]:
        results = [np.zeros(lanes.size, np.uint64) for _ in sizes]
        for region, chosen, offsets in self._locate(lanes, addresses, sum(sizes), align):
            for result, size in zip(results, sizes, strict=True):
                result[chosen] = region.elements(size)[offsets]
                offsets = offsets + size
        return results

    def store(
        self, lanes: Lanes, addresses: Bits, sizes: Sequence[int], align: int, data: Sequence[Bits]
    ) -> None:
        for region, chosen, offsets in self._locate(lanes, addresses, sum(sizes), align):
            for values, size in zip(data, sizes, strict=True):
                region.elements(size)[offsets] = values[chosen]
                offsets = offsets + size

    def atomic(
        self, lanes: Lanes, addresses: Bits, size: int, kind: AtomicKind, operands: Sequence[Bits]
    ) -> Bits:
        result = np.zeros(lanes.size, np.uint64)
        combine, width = _ATOMICS[kind], 8 * size
        for region, chosen, offsets in self._locate(lanes, addresses, size, size):
            cells, olds = region.elements(size), []
            columns = [operand[chosen].tolist() for operand in operands]
            for offset, *values in zip(offsets.tolist(), *columns, strict=True):
                olds.append(int(cells[offset]))
                cells[offset] = combine(width, olds[-1], *values) & mask(width)
            result[chosen] = np.array(olds, np.uint64)
        return result

    def _locate(
        self, lanes: Lanes, addresses: Bits, size: int, align: int
    ) -> Iterator[tuple[Region, Any, Lanes]]:
        """For each region that is reached: the accesses that do, and where in its data."""
        lowest, highest = self._bases.searchsorted([addresses.min(), addresses.max()], "right")
        if lowest == 0:
            raise BadAccess(int(lanes[addresses.argmin()]), self._describe(int(addresses.min())))
        for index in range(lowest, highest + 1):
            chosen: Any = slice(None)
            if lowest != highest:
                chosen = self._bases.searchsorted(addresses, "right") == index
                if not chosen.any():
                    continue
            region, here = self._regions[index - 1], addresses[chosen]
            offsets = here - np.uint64(region.base)
            if int(offsets.max()) + size > region.size:
                lane = int(lanes[chosen][offsets.argmax()])
                raise BadAccess(lane, self._describe(int(here.max())))
            if (odd := offsets & np.uint64(align - 1)).any():
                raise BadAccess(
                    int(lanes[chosen][odd.argmax()]),
                    f"byte {offsets[odd.argmax()]} of '{region.name}', "
                    f"which is not aligned to the {align} bytes that its type needs",
                )
            copies = lanes[chosen] // region.sharers if region.sharers else 0
            yield region, chosen, offsets.astype(np.intp) + copies * region.size

    def _describe(self, address: int) -> str:
        def distance(region: Region) -> int:
            return max(region.base - address, address - region.base - region.size)

        nearest = min(self._regions, key=distance, default=None)
        if nearest is None or address < distance(nearest):
            return f"address {address:#x}, through a null pointer"
        return (
            f"byte {to_signed(address - nearest.base & mask(64), 64)} of '{nearest.name}', "
            f"out of bounds: it has {nearest.size} bytes"
        )


_ATOMICS: dict[AtomicKind, Callable[..., int]] = {
    "add": lambda width, old, x: old + x,
    "sub": lambda width, old, x: old - x,
    "xchg": lambda width, old, x: x,
    "cmpxchg": lambda width, old, x, expected: x if old == expected else old,
    "smin": lambda width, old, x: min(to_signed(old, width), to_signed(x, width)),
    "smax": lambda width, old, x: max(to_signed(old, width), to_signed(x, width)),
    "umin": lambda width, old, x: min(old, x),
    "umax": lambda width, old, x: max(old, x),
    "and": lambda width, old, x: old & x,
    "or": lambda width, old, x: old | x,
    "xor": lambda width, old, x: old ^ x,
}
