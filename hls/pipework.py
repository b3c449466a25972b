"""Which kernels of a program are joined by pipes and channels, and who uses which end."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import Const, Fence, Kernel, Loop, Op, Pipe, walk
from clweave.hls.ir.operations import TRANSFERS
from clweave.hls.ir.types import Space
from clweave.hls.network.queues import power_of_two

# LUT RAM is no cheaper below this depth.
LEAST_CAPACITY = 16
# The packets that hardware holds for a pipe argument, unless `--pipe-depth` says otherwise.
ARGUMENT_DEPTH = 1024
# Up to this many transfers of one body on one end, those that are switched off take no cycle.
MOST_SKIPPED = 4


class End(NamedTuple):
    """Where a kernel writes to one FIFO, or reads from it."""

    pipe: Pipe
    element: int
    writes: bool

    @property
    def name(self) -> str:
        return element_name(self.pipe, self.element)


def element_name(pipe: Pipe, element: int) -> str:
    strides = (math.prod(pipe.shape[axis + 1 :]) for axis in range(len(pipe.shape)))
    pairs = zip(strides, pipe.shape, strict=True)
    return pipe.name + "".join(f"[{element // stride % length}]" for stride, length in pairs)


def capacity(pipe: Pipe) -> int:
    """The packets that a program-scope pipe holds at least, on every device."""
    return max(power_of_two(pipe.depth), LEAST_CAPACITY)


def transfers(body: Sequence[Op]) -> list[Op]:
    return [op for op in walk(body) if op.opcode in TRANSFERS]


def end_of(op: Op) -> End | None:
    """None while the element of an array is not a constant."""
    element = op.args[1]
    return (
        End(op.attr.pipe, element.bits, op.opcode == "push") if isinstance(element, Const) else None
    )


def find_ends(body: Sequence[Op]) -> dict[End, list[Op]]:
    """The transfers on each end, leaving out those whose element is not a constant."""
    found: dict[End, list[Op]] = {}
    for op in transfers(body):
        if end := end_of(op):
            found.setdefault(end, []).append(op)
    return found


def split_by_body(body: Sequence[Op], ops: Sequence[Op]) -> list[list[Op]]:
    """Those of `ops` that lie directly in `body`, and in each loop within it that has some."""
    bodies = [body, *(op.body for op in walk(body) if isinstance(op, Loop))]
    return [own for each in bodies if (own := [op for op in each if op in ops])]


def find_feedback(first: Mapping[End, list[Op]], second: Mapping[End, list[Op]]) -> list[End]:
    """The ends of `first` whose FIFO `second` uses from the other side, where some transfer does
    not block, and so shows which came first."""
    return [
        end
        for end, ops in first.items()
        if (others := second.get(end._replace(writes=not end.writes)))
        and not all(op.attr.blocking for op in (*ops, *others))
    ]


def forbids_overlap(body: Sequence[Op]) -> bool:
    """Whether a token must have left `body` before the next enters. One port keeps in order only
    the transfers that lie directly in one loop, on one end."""
    ends = find_ends(body)
    scattered = any(len(split_by_body(body, ops)) > 1 for ops in ends.values() if ops[1:])
    return scattered or bool(find_feedback(ends, ends))


def is_joined(kernel: Kernel) -> bool:
    """Whether it runs in a design with FIFOs, rather than as hardware of its own."""
    return bool(transfers(kernel.body))


def sharing_fence(kernel: Kernel) -> Op | None:
    """A fence at which a kernel may exchange global memory with a partner that is running."""
    if is_joined(kernel) and any(each.space is Space.GLOBAL for each in kernel.arguments):
        fences = (op for op in walk(kernel.body) if op.opcode == "fence")
        return next((op for op in fences if Fence.GLOBAL in op.attr), None)
    return None


def partners(program: Mapping[str, Kernel], name: str) -> list[Kernel]:
    """The kernels that share one design with this one, itself among them, in the program's order.

    Any two with pipe arguments of one packet size may be given the same pipe.
    """
    links = {
        each: {op.attr.pipe if op.attr.pipe.argument is None else op.attr.pipe.size for op in ops}
        for each, kernel in program.items()
        if (ops := transfers(kernel.body))
    }
    found = [name]
    for member in found:
        shared = links.get(member, set())
        found += (other for other in links if other not in found and links[other] & shared)
    return [kernel for each, kernel in program.items() if each in found]


def check_ends(kernels: Iterable[Kernel]) -> None:
    """Refuse a program-scope pipe that two kernels write, or that two read."""
    users: dict[End, tuple[Kernel, Op]] = {}
    for kernel in kernels:
        for op in transfers(kernel.body):
            if (end := end_of(op)) is None or end.pipe.argument is not None:
                continue
            owner, first = users.setdefault(end, (kernel, op))
            if owner is not kernel:
                verb, role = ("write to", "writer") if end.writes else ("read from", "reader")
                message = (
                    f"the kernels '{owner.name}' and '{kernel.name}' both {verb} the "
                    f"{end.pipe.noun} '{end.name}', which can have only one {role}"
                )
                raise CompileError(
                    Diagnostic("error", op.location, message),
                    Diagnostic("note", first.location, f"'{owner.name}' does so here"),
                )
