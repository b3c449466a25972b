"""Turns pointers into integers, and each access into scalar ones that know their buffers.

An access that may reach several memories becomes one for each, chosen by the top of the address.
`merge_accesses` later joins the neighbours that are left.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.ir.builder import constant
from clweave.hls.ir.layout import is_on_chip, on_chip_bases
from clweave.hls.ir.nodes import Access, Buffer, Const, Kernel, Loop, Op, Value, payload
from clweave.hls.ir.operations import ACCESSES, PURE
from clweave.hls.ir.types import I8, I64, Int, Pointer, Type
from clweave.hls.passes.pieces import concatenate, cut
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.target import ADDRESS_BITS

ADDRESS = Int(ADDRESS_BITS)


def lower_pointers(kernel: Kernel) -> Kernel:
    return _Lowering(kernel).run()


def _lowered(type: Type) -> Type:
    return I64 if isinstance(type, Pointer) else type


class _Lowering(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._buffers = find_buffers(kernel)
        self._bases = on_chip_bases(kernel)

    def __getitem__(self, value: Value) -> Value:
        new = super().__getitem__(value)
        return Const(_lowered(new.type), new.bits) if isinstance(new, Const) else new

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op.opcode in ACCESSES:
            return self._access(op)
        if op.opcode in PURE:
            opcode = "add" if op.opcode == "offset" else op.opcode
            type = _lowered(op.result.type)
            return [self.b.emit(opcode, *self.all(op.args), type=type, attr=op.attr)]
        if isinstance(op, Loop) or op.args or not isinstance(op.result.type, Pointer):
            return self.copy(op)
        buffer = op.attr if op.opcode == "address" else self.kernel.arguments[op.attr[0]]
        if is_on_chip(buffer):
            return [Const(I64, self._bases[buffer])]
        return [self.b.resize(self.b.source("argument", ADDRESS, op.attr, buffer.name), 64)]

    def _access(self, op: Op) -> Sequence[Value]:
        homes: dict[int, list[Buffer]] = {}
        for buffer in self._buffers[op]:
            homes.setdefault(self._bases.get(buffer, 0), []).append(buffer)
        predicate, pointer = self.all(op.args[:2])
        region = self.b.emit("lshr", pointer, Const(I8, ADDRESS_BITS))
        address = self.b.resize(pointer, ADDRESS_BITS)
        results: list[Value] = [Const(_lowered(result.type), 0) for result in op.results]
        for index, (base, buffers) in enumerate(homes.items()):
            here = self.b.emit("eq", region, Const(I64, base >> ADDRESS_BITS))
            enabled = self.b.emit("and", predicate, here) if len(homes) > 1 else predicate
            found = self._scalars(op, enabled, address, replace(op.attr, buffers=tuple(buffers)))
            pairs = zip(found, results, strict=True)
            results = [self.b.emit("select", here, x, y) if index else x for x, y in pairs]
        return results

    def _scalars(self, op: Op, predicate: Value, address: Value, access: Access) -> list[Value]:
        if op.opcode == "atomic":
            args = [predicate, address, *self.all(op.args[2:])]
            return list(self.effect("atomic", args, [_lowered(op.result.type)], access))
        results, offset = [], 0
        for element in payload(op):
            type, align = _lowered(element.type), math.gcd(access.align, offset)
            size = type.width // 8
            # On-chip memory serves only naturally aligned words.
            split = is_on_chip(access.buffers[0]) and align < size
            types = [Int(8 * align)] * (size // align) if split else [type]
            data = cut(self.b, self[element], types) if op.opcode == "store" else []
            loaded: list[Value] = []
            for index, piece in enumerate(types):
                args = [predicate, self.b.emit("add", address, constant(ADDRESS, offset))]
                part = replace(access, align=math.gcd(access.align, offset))
                if data:
                    self.effect("store", [*args, data[index]], (), part)
                else:
                    loaded += self.effect("load", args, [piece], part)
                offset += piece.width // 8
            if loaded:
                results.append(concatenate(self.b, loaded, type))
        return results
