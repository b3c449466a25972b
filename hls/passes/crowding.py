"""Refuses a kernel that has more accesses, once unrolled, than can be given ports."""

from __future__ import annotations

from collections import Counter

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.layout import is_private
from clweave.hls.ir.nodes import (
    Kernel,
    Op,
    walk,
)
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import Pointer, Space
from clweave.hls.passes.private_arrays import constant_offset

# Of one unrolled loop or one private array, and of the whole kernel.
MAX_UNROLLED_ACCESSES = 1024
MAX_ACCESSES = 4096


def refuse_many_accesses(kernel: Kernel) -> None:
    """Each needs a port, and passes compare those of one buffer with each other."""
    ports = [op for op in walk(kernel.body) if op.opcode in ACCESSES and needs_port(op)]
    if len(ports) > MAX_ACCESSES:
        raise CompileError.at(
            ports[MAX_ACCESSES].location,
            f"with its calls inlined and its loops unrolled, '{kernel.name}' has {len(ports):,} "
            f"accesses to global and local memory, more than the limit of {MAX_ACCESSES:,}",
        )


def refuse_crowded_arrays(kernel: Kernel) -> None:
    """An array that unrolling has not brought into registers needs a port for each load."""
    loads = [op for op in walk(kernel.body) if op.opcode == "load" and is_private(op)]
    if len(loads) <= MAX_UNROLLED_ACCESSES:
        return
    reached = find_buffers(kernel)
    for array, count in Counter(b for op in loads for b in reached[op]).items():
        if count > MAX_UNROLLED_ACCESSES:
            users = (op for op, buffers in reached.items() if array in buffers)
            cause = next((op for op in users if constant_offset(op.args[1]) is None), None)
            why = "this index is not a constant" if cause else "its attributes ask for that"
            raise CompileError.at(
                (cause or array).location,
                f"'{array.name}' stays in RAM because {why}, but unrolling gives it {count:,} "
                f"loads, more than the limit of {MAX_UNROLLED_ACCESSES:,}",
            )


def needs_port(op: Op) -> bool:
    return op.args[1].type not in (Pointer(Space.PRIVATE), Pointer(Space.CONSTANT))
