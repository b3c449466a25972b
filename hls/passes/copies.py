"""Puts the number of a group's or work-item's own copy into each on-chip address."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Argument, Buffer, Kernel, Op, Value
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import I32, Space
from clweave.hls.network.copies import Copies
from clweave.hls.passes.rewriter import Rewriter


def address_copies(kernel: Kernel, copies: Copies) -> Kernel:
    return _Copies(kernel, copies).run() if copies.sizes else kernel


class _Copies(Rewriter):
    def __init__(self, kernel: Kernel, copies: Copies) -> None:
        super().__init__(kernel)
        self._copies = copies

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in ACCESSES or op.attr.buffers[0] not in self._copies.sizes:
            return self.copy(op)
        predicate, offset, *rest = self.all(op.args)
        args = [predicate, self._address(op.attr.buffers[0], offset), *rest]
        return self.effect(op.opcode, args, [result.type for result in op.results], op.attr)

    def _address(self, buffer: Buffer, offset: Value) -> Value:
        b, size, private = self.b, self._copies.sizes[buffer], buffer.space is Space.PRIVATE
        count = (self._copies.items if private else self._copies.groups) or 1
        slot = b.source("item_slot" if private else "group_slot", I32, count)
        stride = max(size // count, 1)
        shift: Value = constant(I32, stride.bit_length() - 1)
        if isinstance(buffer, Argument):
            # Copies lie a power of two apart: the least that holds the size given at launch.
            given = b.source("local_bytes", I32, self.kernel.arguments.index(buffer))
            last = b.emit("and", b.emit("add", given, constant(I32, -1)), constant(I32, size - 1))
            needed = b.emit("sub", constant(I32, 32), b.emit("clz", last))
            shift, stride = b.emit("umax", shift, needed), size
        start = b.emit("and", b.emit("shl", slot, shift), constant(I32, size - 1))
        return b.emit("or", start, b.emit("and", offset, constant(I32, stride - 1)))
