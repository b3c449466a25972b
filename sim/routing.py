"""Gives the FIFO of each written pipe argument to the kernel that reads the same pipe."""

from __future__ import annotations

import struct

from clweave.hls.joint import Joint, Place, source_register
from clweave.hls.launch import Launch
from clweave.sim.errors import DeviceError
from clweave.sim.registers import Registers


class Routing:
    def __init__(self, joint: Joint, registers: Registers) -> None:
        self._joint, self._registers = joint, registers
        self._fifos = {link.writer: n for n, link in enumerate(joint.links) if link.readers}
        # The pipe that each FIFO holds, and that each running kernel's arguments are.
        self._held: dict[int, int] = {}
        self._bound: dict[Place, int] = {}

    def connect(self, kernel: str, launch: Launch) -> None:
        """Raises `DeviceError`, and then nothing has changed."""
        bound, held, limits = dict(self._bound), dict(self._held), {}
        for place in self._places(kernel):
            end = self._joint.end(place)
            assert end.argument is not None
            pipe, capacity = struct.unpack("<II", launch.values[end.argument])
            what = f"the pipe '{end.name}' of kernel '{kernel}'"
            if any(
                p == pipe and self._joint.end(at).writes == end.writes for at, p in bound.items()
            ):
                verb = "writes to" if end.writes else "reads from"
                raise DeviceError(f"{what} is one that a running kernel already {verb}")
            bound[place] = pipe
            if not end.writes:
                continue
            if capacity > end.depth:
                raise DeviceError(
                    f"{what} has {capacity:,} packets, but its hardware holds {end.depth:,}; "
                    f"build with --pipe-depth={capacity}"
                )
            fifo = self._fifos[place]
            for other in [n for n, p in held.items() if (n == fifo) != (p == pipe)]:
                if self._registers[f"level_{other}"]:
                    raise DeviceError(
                        f"{what} cannot be written until the packets of "
                        f"'{self._joint.links[other].name}' have been read: "
                        "each argument has one FIFO"
                    )
                del held[other]
            held[fifo], limits[fifo] = pipe, capacity
        self._bound, self._held = bound, held
        for fifo, capacity in limits.items():
            self._registers[f"limit_{fifo}"] = capacity
        self._route()

    def disconnect(self, kernel: str) -> None:
        for place in self._places(kernel):
            del self._bound[place]

    def _places(self, kernel: str) -> list[Place]:
        return [
            Place(number, index)
            for number, member in enumerate(self._joint.members)
            for index, end in enumerate(member.manifest.pipes)
            if member.manifest.kernel == kernel and end.argument is not None
        ]

    def _route(self) -> None:
        sources = {pipe: fifo + 1 for fifo, pipe in self._held.items()}
        for place, pipe in self._bound.items():
            if not self._joint.end(place).writes:
                self._registers[source_register(place)] = sources.get(pipe, 0)
