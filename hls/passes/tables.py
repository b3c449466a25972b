"""Turns loads from memory that never changes into `lookup`, which becomes a ROM."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.analysis.known_bits import KnownBits, trailing_zeros
from clweave.hls.analysis.overlap import accesses, writes
from clweave.hls.analysis.ranges import Ranges
from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.layout import named_buffers
from clweave.hls.ir.nodes import Buffer, Const, Kernel, Op, Storage, Table, Value, access_size
from clweave.hls.ir.operations import ACCESSES
from clweave.hls.ir.types import I8, Int, Space, mask
from clweave.hls.network.copies import MAX_ON_CHIP_BYTES
from clweave.hls.passes.rewriter import Rewriter


def make_tables(kernel: Kernel) -> Kernel:
    contents = _fixed_contents(kernel)
    return _Tables(kernel, contents).run() if contents else kernel


def _fixed_contents(kernel: Kernel) -> dict[Buffer, bytes]:
    """Constant tables, and private arrays whose every byte only ever gets one constant.

    A load that comes before such a store reads an uninitialised variable, so any value will do.
    """
    found: dict[Storage, dict[int, int]] = {
        buffer: {}
        for buffer in named_buffers(kernel)
        if isinstance(buffer, Storage) and buffer.space is not Space.LOCAL
        if buffer.contents or buffer.size <= MAX_ON_CHIP_BYTES
    }
    for op in filter(writes, accesses(kernel.body)):
        buffer, (address, value) = op.attr.buffers[0], op.args[1:3]
        if buffer not in found:
            continue
        if op.opcode == "store" and isinstance(address, Const) and isinstance(value, Const):
            stored = enumerate(value.bits.to_bytes(access_size(op), "little"), address.bits)
            if all(found[buffer].setdefault(at, byte) == byte for at, byte in stored):
                continue
        del found[buffer]
    return {buffer: _filled(buffer, known) for buffer, known in found.items()}


def _filled(buffer: Storage, known: dict[int, int]) -> bytes:
    """Nothing may write to a constant, so its contents stand."""
    return buffer.contents or bytes(known.get(at, 0) for at in range(buffer.size))


class _Tables(Rewriter):
    def __init__(self, kernel: Kernel, contents: dict[Buffer, bytes]) -> None:
        super().__init__(kernel)
        self._contents, self._rom_bytes = contents, 0
        self._known = KnownBits(kernel, Ranges(kernel))

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode not in ACCESSES or (buffer := op.attr.buffers[0]) not in self._contents:
            return self.copy(op)
        if op.opcode == "store":
            return ()
        # Only the elements that agree with the address's fixed low bits can be reached.
        data, size, pattern = self._contents[buffer], access_size(op), self._known[op.args[1]]
        fixed = max(trailing_zeros(pattern.unknown), op.attr.align.bit_length() - 1)
        starts = range(pattern.ones & mask(fixed), len(data), 1 << fixed)
        needed = self._rom_bytes + len(starts) * size
        if needed > MAX_ON_CHIP_BYTES:
            raise CompileError.at(
                buffer.location,
                f"with a copy of '{buffer.name}' for each load, tables need {needed:,} bytes of "
                f"on-chip ROM, and a kernel may have {MAX_ON_CHIP_BYTES:,}; pass it in a buffer",
            )
        entries = [int.from_bytes(data[at : at + size], "little") for at in starts] or [0]
        type = op.result.type
        if len(set(entries)) == 1:
            return [Const(type, entries[0])]
        self._rom_bytes = needed
        width = (len(entries) - 1).bit_length()
        entries += entries[-1:] * ((1 << width) - len(entries))
        index = self.b.resize(self.b.emit("lshr", self[op.args[1]], Const(I8, fixed)), width)
        table = Table(buffer.name, tuple(entries))
        return [self.b.cast(self.b.emit("lookup", index, type=Int(type.width), attr=table), type)]
