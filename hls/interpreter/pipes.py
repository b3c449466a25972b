"""The FIFOs between kernels that take turns, and what a kernel says when it gives up its turn."""

from __future__ import annotations

import math
import struct
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeVar

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.ir.nodes import Kernel, Op
from clweave.hls.ir.types import to_signed
from clweave.hls.launch import KernelFault, Launch
from clweave.hls.pipework import End, capacity, element_name

# Each packet is one little-endian number.
Fifo = deque[int]


class Attempt(NamedTuple):
    """A transfer that cannot be made now."""

    op: Op
    element: int

    @property
    def pipe(self) -> str:
        pipe = self.op.attr.pipe
        return f"{pipe.noun} '{element_name(pipe, self.element)}'"

    @property
    def writes(self) -> bool:
        return self.op.opcode == "push"

    def __str__(self) -> str:
        return f"{'write to the full' if self.writes else 'read from the empty'} {self.pipe}"


class Stall(NamedTuple):
    """A launch gets nowhere until another kernel changes something.

    It is at a blocking transfer, or repeats a loop with any number of others that all fail.
    `fault` is its error if it is alone.
    """

    attempts: Sequence[Attempt]
    location: Location
    fault: Callable[[], KernelFault]


_T = TypeVar("_T")

# Work that lets other kernels run wherever it yields. With None, it could have gone on.
Turns = Generator[Stall | None, None, _T]


class Pipes:
    """The FIFOs of one design. `changes` grows whenever one of them or a byte of memory does."""

    def __init__(self) -> None:
        self.changes = 0
        self._fifos: dict[object, Fifo] = {}
        self._users: dict[End, tuple[str, Location]] = {}

    def declared(self, kernel: Kernel, op: Op, element: int) -> Fifo:
        """Only a launch can tell whether two kernels share an end that they index by a variable."""
        end = End(op.attr.pipe, element, op.opcode == "push")
        owner, place = self._users.setdefault(end, (kernel.name, op.location))
        if owner != kernel.name:
            verb, role = ("write to", "writer") if end.writes else ("read from", "reader")
            message = (
                f"the kernels '{owner}' and '{kernel.name}' both {verb} the "
                f"{end.pipe.noun} '{end.name}', which can have only one {role}"
            )
            note = Diagnostic("note", place, f"'{owner}' does so here")
            raise KernelFault(message, op.location, notes=[note])
        return self._fifos.setdefault((end.pipe, element), Fifo(maxlen=capacity(end.pipe)))

    def given(self, value: bytes) -> Fifo:
        """The FIFO of a pipe argument."""
        _, packets = struct.unpack("<II", value)
        return self._fifos.setdefault(value, Fifo(maxlen=packets))


class Ports:
    """One launch's way to the FIFOs.

    `known` has, by transfer and element, those that it has used. `failed` has the count of changes
    at the last failure of each attempt that does not block.
    """

    def __init__(self, pipes: Pipes, kernel: Kernel, launch: Launch) -> None:
        self._pipes, self._kernel, self._launch = pipes, kernel, launch
        self.known: dict[Op, dict[int, Fifo]] = defaultdict(dict)
        self.failed: dict[Attempt, int] = {}

    def open(self, op: Op, element: int) -> Fifo | None:
        """None if the element lies outside its array."""
        pipe, known = op.attr.pipe, self.known[op]
        if element not in known:
            if element >= math.prod(pipe.shape):
                return None
            if pipe.argument is None:
                known[element] = self._pipes.declared(self._kernel, op, element)
            else:
                known[element] = self._pipes.given(self._launch.values[pipe.argument])
        return known[element]


def overrun(op: Op, element: int) -> str:
    """What follows the name of a work-item that uses no element of an array of pipes."""
    pipe, verb = op.attr.pipe, "writes to" if op.opcode == "push" else "reads from"
    count = " x ".join(map(str, pipe.shape))
    return (
        f"{verb} element {to_signed(element, 32)} of '{pipe.name}', out of bounds: "
        f"it has {count} {pipe.noun}s"
    )
