"""Lets an array that asks for registers have them, though its indices vary.

Each access becomes one for every place that it can reach, which `private_arrays` then promotes.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.layout import named_buffers
from clweave.hls.ir.nodes import Buffer, Const, Kernel, Op, Storage, Value, access_size, producer
from clweave.hls.ir.types import BOOL, I8, I32, I64, Pointer, Space
from clweave.hls.limits import max_group_size
from clweave.hls.passes.rewriter import Rewriter

MAX_REGISTER_BYTES = 1024
_MOST_PLACES = 16_384


def expand_register_indices(kernel: Kernel) -> Kernel:
    reached = _find_accesses(kernel)
    chosen = {
        op: storage
        for storage, ops in reached.items()
        if _obstacle(kernel, storage, ops) is None
        for op in ops
    }
    return _Expander(kernel, chosen).run() if chosen else kernel


def unmet_register_requests(kernel: Kernel) -> list[Diagnostic]:
    return [
        Diagnostic(
            "warning", storage.location, f"'{storage.name}' is in RAM, not in registers: {why}"
        )
        for storage, ops in _find_accesses(kernel).items()
        if (why := _obstacle(kernel, storage, ops))
    ]


def _find_accesses(kernel: Kernel) -> dict[Storage, dict[Op, tuple[Buffer, ...]]]:
    """For each array that asks, its accesses and all the buffers that those may reach."""
    asking = [b for b in named_buffers(kernel) if isinstance(b, Storage) and b.hints.in_registers]
    found: dict[Storage, dict[Op, tuple[Buffer, ...]]] = defaultdict(dict)
    for op, buffers in find_buffers(kernel).items() if asking else ():
        for storage in asking:
            if storage in buffers:
                found[storage][op] = buffers
    return found


def _obstacle(kernel: Kernel, storage: Storage, ops: dict[Op, tuple[Buffer, ...]]) -> str | None:
    if storage.space is Space.LOCAL and max_group_size(kernel) > 1:
        return "the work-items of a group share it"
    if any(op.opcode == "atomic" for op in ops):
        return "it has atomics"
    if any(len(buffers) > 1 for buffers in ops.values()):
        return "a pointer may point into it or into another array"
    counts = [len(_places(op, storage)) for op in ops]
    if max(counts) > 1 and storage.size > MAX_REGISTER_BYTES:
        return f"it has a variable index and more than {MAX_REGISTER_BYTES:,} bytes"
    if sum(count for count in counts if count > 1) > _MOST_PLACES:
        return f"its accesses would need more than {_MOST_PLACES:,} multiplexer inputs"
    return None


def _places(op: Op, storage: Storage) -> range:
    """The offsets that an access may have."""
    pointer, start, step = op.args[1], 0, 0
    while move := producer(pointer, "offset", "bitcast"):
        pointer, distance = move.args[0], move.args[-1]
        if isinstance(distance, Const):
            start += distance.signed
        elif move.opcode == "offset":
            product = producer(distance, "mul")
            factor = product.args[1] if product else None
            step = math.gcd(step, factor.signed if isinstance(factor, Const) else 1)
    if not producer(pointer, "address") or 0 < step < op.attr.align:
        start, step = 0, op.attr.align
    if step == 0:
        return range(start, start + 1)
    return range(start % step, storage.size - access_size(op) + 1, step) or range(1)


class _Expander(Rewriter):
    def __init__(self, kernel: Kernel, chosen: dict[Op, Storage]) -> None:
        super().__init__(kernel)
        self._chosen = chosen
        self._twins = {s: replace(s, space=Space.PRIVATE) for s in dict.fromkeys(chosen.values())}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op not in self._chosen:
            return self.copy(op)
        b, storage = self.b, self._chosen[op]
        predicate, pointer, *data = self.all(op.args)
        # The low bits of an on-chip address are its offset in the array.
        offset = b.resize(b.cast(pointer, I64), I32.width)
        base = b.source("address", Pointer(Space.PRIVATE), self._twins[storage], storage.name)
        types = [result.type for result in op.results]

        def access(places: Sequence[int], enabled: Value) -> Sequence[Value]:
            if len(places) == 1:
                address = b.emit("offset", base, Const(I64, places[0] % (1 << 64)))
                args = [enabled if data else predicate, address, *data]
                return self.effect(op.opcode, args, types, op.attr)
            differences = math.gcd(*(place - places[0] for place in places))
            bit = (differences & -differences).bit_length() - 1
            upper = b.resize(b.emit("lshr", offset, Const(I8, bit)), BOOL.width)
            high, low = (
                access([p for p in places if p >> bit & 1 == side], b.emit("and", enabled, test))
                for side, test in ((1, upper), (0, b.invert(upper)))
            )
            return [b.emit("select", upper, *pair) for pair in zip(high, low, strict=True)]

        return access(_places(op, storage), predicate)
