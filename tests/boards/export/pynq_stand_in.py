"""The part of PYNQ's API that the device uses, over exported Verilog on Verilator.

The processor's cache is modelled: the fabric sees a buffer only as it was flushed, and the
program sees the fabric's writes only after invalidating.
"""

from pathlib import Path

import numpy as np

from clweave.hls.manifest import Manifest
from clweave.sim import verilator
from clweave.sim.design import Design
from clweave.sim.settings import Settings
from clweave.sim.tools import find_tool

BASE, SPAN, PAGE = 0x43C0_0000, 0x1_0000, 4096


class Board:
    """Stands for the module `pynq`. `designs` has each bitstream's IP: its type and its folder."""

    def __init__(self):
        self.designs, self.memory, self.cores = {}, {}, {}
        self.loaded, self.downloads = None, 0
        self.next_address, self.capacity = 0x1800_0000, 1 << 20

    def Overlay(self, bitfile_name):
        return Overlay(self, bitfile_name)

    def MMIO(self, base_addr, length=4):
        return MMIO(self, self.cores[base_addr], length)

    def allocate(self, shape, dtype):
        buffer = np.full(shape, 0xAA, dtype).view(Buffer)
        if buffer.nbytes + sum(each.size for each in self.memory.values()) > self.capacity:
            raise RuntimeError("Allocate failed: -12")
        buffer.board, buffer.device_address = self, self.next_address
        self.next_address += buffer.nbytes + -buffer.nbytes % PAGE + PAGE
        self.memory[buffer.device_address] = np.full(buffer.nbytes, 0x55, np.uint8)
        return buffer


class Overlay:
    def __init__(self, board, bitfile_name):
        self._board, self._design = board, board.designs[Path(bitfile_name).name]
        self.ip_dict = {
            f"ip_{i}": {"phys_addr": BASE + i * SPAN, "addr_range": SPAN, "type": type}
            for i, (type, _) in enumerate(self._design)
        }
        self.download()

    def is_loaded(self):
        return self._board.loaded is self

    def download(self):
        board = self._board
        board.loaded, board.downloads = self, board.downloads + 1
        board.cores = {
            BASE + i * SPAN: simulate(folder)
            for i, (_, folder) in enumerate(self._design)
            if folder
        }


def simulate(folder):
    manifest = Manifest.from_json((folder / f"{folder.name}.json").read_bytes())
    design = Design(manifest, (folder / f"{folder.name}.v").read_text())
    loaded = verilator.load(design, find_tool("verilator"), Settings(), lambda step: None)
    return loaded.open_backend(None)


class MMIO:
    def __init__(self, board, core, length):
        self._board, self._core, self._length = board, core, length

    def read(self, offset=0):
        self._check(offset)
        return self._core.read_register(offset)

    def write(self, offset, data):
        self._check(offset)
        if type(data) is not int:
            raise ValueError("Data type must be int or bytes.")
        if offset == 0:
            self._core.attach(self._board.memory)
        self._core.write_register(offset, data)

    def _check(self, offset):
        assert offset % 4 == 0 and 0 <= offset < self._length


class Buffer(np.ndarray):
    def flush(self):
        self.board.memory[self.device_address][:] = self

    def invalidate(self):
        self[:] = self.board.memory[self.device_address]

    def freebuffer(self):
        del self.board.memory[self.device_address]
