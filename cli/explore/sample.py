"""The launch that designs are compared on."""

from __future__ import annotations

import hashlib
from argparse import Namespace
from dataclasses import dataclass

import numpy as np

import clweave.host as cl
from clweave.boards.description import Board
from clweave.cli.errors import Failure
from clweave.cli.pictures import as_built
from clweave.cli.values import read_values, split_assignments
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import Geometry, Launch, Memory
from clweave.hls.manifest import POINTER_BYTES
from clweave.host.addresses import FIRST_ADDRESS, footprint
from clweave.host.arguments import Parameter
from clweave.host.geometry import launch_geometry
from clweave.sim.cache import digest


@dataclass(frozen=True)
class Sample:
    """As in a `Launch`. `buffers` has the base address of each by its argument's name."""

    geometry: Geometry
    values: tuple[bytes, ...]
    memory: Memory
    buffers: dict[str, int]

    def launch(self, timeout: float | None) -> Launch:
        """On a copy of the buffers. What the kernel prints is dropped."""
        memory = {base: array.copy() for base, array in self.memory.items()}
        return Launch(self.geometry, self.values, memory, timeout=timeout, output=lambda _: None)

    def digest_buffers(self, memory: Memory) -> dict[str, str]:
        return {
            name: hashlib.sha256(memory[base].data).hexdigest()[:16]
            for name, base in self.buffers.items()
        }

    def digest(self) -> str:
        return digest([repr(self.geometry), *self.values, repr(self.digest_buffers(self.memory))])


def read_sample(kernel: Kernel, arguments: Namespace, board: Board) -> Sample:
    """From the words that `clweave run` takes."""
    values, memory, buffers, free = [], {}, {}, FIRST_ADDRESS
    try:
        given = read_values(kernel, split_assignments(arguments.values), arguments.options)
        for index, value in enumerate(as_built(kernel, given)):
            argument = kernel.arguments[index]
            if argument.space is not None and isinstance(value, np.ndarray):
                memory[free], buffers[argument.name] = (
                    np.frombuffer(value.tobytes(), np.uint8),
                    free,
                )
                bound, free = _pointer(free), free + footprint(value.nbytes)
            elif argument.sampler:
                bound = bytes(argument.size)
            else:
                bound = _encode(Parameter(kernel, index).bind(value))
            values.append(bound)
        sizes = arguments.global_size, arguments.local_size, arguments.offset
        geometry = launch_geometry(kernel, *sizes)
    except cl.Error as error:
        raise Failure(error.what) from None
    if (size := sum(array.size for array in memory.values())) > board.memory.size:
        raise Failure(
            f"the buffers have {size:,} bytes, but the memory of {board.name} has "
            f"{board.memory.size:,}; use a smaller launch"
        )
    return Sample(geometry, tuple(values), memory, buffers)


def _encode(bound: object) -> bytes:
    if isinstance(bound, bytes):
        return bound
    return _pointer(bound.size if isinstance(bound, cl.LocalMemory) else 0)


def _pointer(value: int) -> bytes:
    return value.to_bytes(POINTER_BYTES, "little")
