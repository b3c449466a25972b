"""Pipes, as the arguments of kernels."""

from __future__ import annotations

import itertools
import operator
import struct
from collections.abc import Hashable, Sequence

from clweave.hls.options import MAX_PIPE_DEPTH
from clweave.host.constants import mem_flags, mem_object_type, pipe_info, status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError
from clweave.host.info import answer
from clweave.host.memory import MemoryObject

MAX_PACKET_BYTES = 1024

_FLAGS = mem_flags.READ_WRITE | mem_flags.HOST_NO_ACCESS
_numbers = itertools.count()


class Pipe(MemoryObject):
    """A FIFO of `max_packets` packets of `packet_size` bytes. It lies in the kernels' hardware."""

    type = mem_object_type.PIPE
    associated_memobject = None
    offset = map_count = 0

    def __init__(
        self,
        context: Context,
        flags: int,
        packet_size: int,
        max_packets: int,
        properties: Sequence[int] | None = (),
    ) -> None:
        Context.require("Pipe", context)
        if flags & ~_FLAGS or properties:
            what = "a pipe takes no properties, and no flags but READ_WRITE and HOST_NO_ACCESS"
            raise LogicError("Pipe", status_code.INVALID_VALUE, what)
        for count, most, things in (
            (operator.index(packet_size), MAX_PACKET_BYTES, "bytes in a packet"),
            (operator.index(max_packets), MAX_PIPE_DEPTH, "packets"),
        ):
            if not 1 <= count <= most:
                what = f"a pipe has 1 to {most:,} {things}, not {count:,}"
                raise LogicError("Pipe", status_code.INVALID_PIPE_SIZE, what)
        self.context, self.flags = context, flags or _FLAGS
        self.packet_size, self.max_packets = int(packet_size), int(max_packets)
        self.size = self.packet_size * self.max_packets
        self._number: int | None = 1 + next(_numbers) % ((1 << 32) - 1)
        self._design: Hashable = None

    def __repr__(self) -> str:
        return f"<clweave.host.Pipe of {self.max_packets} packets of {self.packet_size} bytes>"

    def get_pipe_info(self, param: int) -> int:
        answers = {pipe_info.PACKET_SIZE: self.packet_size, pipe_info.MAX_PACKETS: self.max_packets}
        return int(answer("get_pipe_info", answers, param))

    def release(self) -> None:
        if self._number is None:
            raise LogicError("release", status_code.INVALID_VALUE, "the pipe was released before")
        self._number = None

    def connect(self, routine: str, context: Context, role: str, design: Hashable) -> bytes:
        """Its value as an argument of a launch, which ties it to that launch's design."""
        if self._number is None:
            raise LogicError(routine, status_code.INVALID_MEM_OBJECT, f"{role} has been released")
        if context is not self.context:
            what = f"{role} belongs to another context than the queue"
            raise LogicError(routine, status_code.INVALID_CONTEXT, what)
        if self._design not in (None, design):
            what = (
                f"{role} is a pipe that has been used with another program or device; "
                "a pipe is a FIFO on the chip, so its kernels must share both"
            )
            raise LogicError(routine, status_code.INVALID_MEM_OBJECT, what)
        self._design = design
        return struct.pack("<II", self._number, self.max_packets)
