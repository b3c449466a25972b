"""Switches off each access that lies outside its buffer, and adds a trap for it."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.ir.layout import is_on_chip
from clweave.hls.ir.nodes import (
    FALSE,
    Buffer,
    Const,
    Kernel,
    Op,
    Storage,
    Trap,
    Value,
    access_size,
    producer,
)
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import I32, I64, Pointer
from clweave.hls.passes.rewriter import Rewriter

_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


def check_bounds(kernel: Kernel) -> Kernel:
    """Pointers must not be lowered yet. Later passes drop the checks that cannot fail."""
    return _Checker(kernel).run()


class _Checker(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._buffers = find_buffers(kernel)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in ACCESSES:
            return self.copy(op)
        b, buffers, verb = self.b, self._buffers[op], _VERBS[op.opcode]
        predicate, pointer, *data = self.all(op.args)
        offsets = [self._offset(pointer, buffer) for buffer in buffers]
        inside: Value = FALSE
        for buffer, offset in zip(buffers, offsets, strict=True):
            places = b.emit("sub", self._size(buffer), Const(I64, access_size(op) - 1))
            fits = b.emit("ult", offset, b.emit("smax", places, Const(I64, 0)))
            inside = b.emit("or", inside, fits)
        outside = b.emit("and", predicate, b.invert(inside))
        if len(buffers) == 1:
            self.effect("trap", [outside, *offsets], (), Trap(verb, buffer=buffers[0]))
        else:
            names = " and ".join(f"'{buffer.name}'" for buffer in buffers) or "every buffer"
            self.effect("trap", [outside], (), Trap(f"{verb} outside {names}"))
        args = [b.emit("and", predicate, inside), pointer, *data]
        return self.effect(op.opcode, args, [result.type for result in op.results], op.attr)

    def _offset(self, pointer: Value, buffer: Buffer) -> Value:
        """As a sum of the pointer's moves where possible, so that constant indices fold."""
        b = self.b
        offset: Value = Const(I64, 0)
        while step := producer(pointer, "offset", "bitcast"):
            if not isinstance(step.args[0].type, Pointer):
                break
            pointer = step.args[0]
            offset = b.emit("add", offset, step.args[1]) if step.opcode == "offset" else offset
        if pointer is (start := self._start(buffer)):
            return offset
        return b.emit("add", offset, b.emit("sub", b.cast(pointer, I64), b.cast(start, I64)))

    def _start(self, buffer: Buffer) -> Value:
        assert buffer.space
        if isinstance(buffer, Storage):
            return self.b.source("address", Pointer(buffer.space), buffer, buffer.name)
        place = self.kernel.arguments.index(buffer), 0
        return self.b.source("argument", Pointer(buffer.space), place, buffer.name)

    def _size(self, buffer: Buffer) -> Value:
        if isinstance(buffer, Storage):
            return Const(I64, buffer.size)
        opcode = "local_bytes" if is_on_chip(buffer) else "extent"
        size = self.b.source(opcode, I32, self.kernel.arguments.index(buffer))
        return self.b.resize(size, I64.width)
