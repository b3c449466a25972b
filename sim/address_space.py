"""The host's buffers as a simulated memory port sees them."""

from __future__ import annotations

from typing import NoReturn

from clweave.hls.launch import Memory
from clweave.sim.backend import StrayAccess

LINE_BYTES = 128


class AddressSpace:
    """Raises `StrayAccess` rather than touch anything outside the buffers. `stray` is the first."""

    def __init__(self, memory: Memory) -> None:
        self._regions = [(base, array.data) for base, array in memory.items()]
        self.stray: StrayAccess | None = None

    def read(self, address: int, size: int) -> bytes:
        """Bytes outside every buffer read as zero, if a buffer has a part of their line."""
        line = address - address % LINE_BYTES
        near = [(b, v) for b, v in self._regions if b < line + LINE_BYTES and line < b + len(v)]
        if not near:
            self._refuse(StrayAccess(address, write=False))
        data = bytearray(size)
        for base, view in near:
            low, high = max(address, base), min(address + size, base + len(view))
            if low < high:
                data[low - address : high - address] = view[low - base : high - base]
        return bytes(data)

    def write(self, address: int, data: bytes) -> None:
        while data:
            for base, view in self._regions:
                if base <= address < base + len(view) and not view.readonly:
                    break
            else:
                self._refuse(StrayAccess(address, write=True))
            size = min(len(data), base + len(view) - address)
            view[address - base : address - base + size] = data[:size]
            address, data = address + size, data[size:]

    def _refuse(self, access: StrayAccess) -> NoReturn:
        self.stray = self.stray or access
        raise access
