"""A kernel's registers by name."""

from __future__ import annotations

from clweave.hls.joint import Joint
from clweave.hls.manifest import WORD_BYTES, Manifest
from clweave.sim.backend import Backend


class Registers:
    def __init__(self, backend: Backend, owner: Manifest | Joint) -> None:
        self._backend = backend
        self._by_name = {register.name: register for register in owner.registers}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> int:
        register = self._by_name[name]
        return sum(
            self._backend.read_register(register.offset + byte) << 8 * byte
            for byte in range(0, register.size, WORD_BYTES)
        )

    def __setitem__(self, name: str, value: int) -> None:
        register = self._by_name[name]
        self.write(register.offset, value.to_bytes(register.size, "little"))

    def write(self, offset: int, data: bytes) -> None:
        for byte in range(0, len(data), WORD_BYTES):
            word = int.from_bytes(data[byte : byte + WORD_BYTES], "little")
            self._backend.write_register(offset + byte, word)
