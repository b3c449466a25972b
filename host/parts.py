"""Lets a kernel that is launched on a part of a range see the whole of it."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.ir.nodes import Argument, Kernel, Op, Value, walk
from clweave.hls.launch import Geometry
from clweave.hls.passes.rewriter import Rewriter

# What a part would answer differently. Each gets an argument, after the kernel's own.
_QUERIES = ("group_id", "num_groups", "global_size", "global_offset")


def sees_the_range(kernel: Kernel, axis: int) -> bool:
    return any(op.opcode in _QUERIES and op.attr == axis for op in walk(kernel.body))


def for_parts(kernel: Kernel, axis: int) -> Kernel:
    """It takes `hidden_values` too."""
    hidden = (Argument(f"__whole_{name}", "uint", None, 4, "uint32") for name in _QUERIES)
    return _Widener(replace(kernel, arguments=(*kernel.arguments, *hidden)), axis).run()


def hidden_values(whole: Geometry, axis: int, first_group: int) -> list[bytes]:
    numbers = [first_group, *(getattr(whole, name)[axis] for name in _QUERIES[1:])]
    return [struct.pack("<I", number) for number in numbers]


class _Widener(Rewriter):
    def __init__(self, kernel: Kernel, axis: int) -> None:
        super().__init__(kernel)
        self._axis = axis

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in _QUERIES or op.attr != self._axis:
            return self.copy(op)
        index = len(self.kernel.arguments) - len(_QUERIES) + _QUERIES.index(op.opcode)
        given = self.b.source("argument", op.result.type, (index, 0), op.opcode)
        return [self.b.emit("add", *self.copy(op), given) if op.opcode == "group_id" else given]
