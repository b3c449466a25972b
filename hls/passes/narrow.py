"""Computes each integer in as few bits as its range, or its users, allow.

A narrowed value is extended back to its old width, and the next narrowed user cancels that.
Bits above those that any user reads may then be wrong, so ranges are only relied on for values
whose bits are all read.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from clweave.hls.analysis.ranges import Ranges
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, Var
from clweave.hls.ir.operations import PURE
from clweave.hls.ir.types import Int
from clweave.hls.passes.settled_values import RangeRewriter

# The low bits of these results depend only on the low bits of their operands.
_MODULAR = frozenset(("add", "sub", "mul", "and", "or", "xor", "shl", "select", "trunc"))
_ORDERED = frozenset(("eq", "ult", "slt", "umin", "umax", "smin", "smax"))


def narrow_integers(kernel: Kernel) -> Kernel:
    return _Narrower(kernel).run()


class _Widths:
    """For each integer, how many low bits are computed, and whether the rest copy the top one."""

    def __init__(self, kernel: Kernel, ranges: Ranges) -> None:
        self._ranges = ranges
        self.read: dict[Value, int] = defaultdict(int)
        self._changed = True
        while self._changed:
            self._changed = False
            self._visit(kernel.body)

    def __call__(self, value: Value) -> tuple[int, bool]:
        if not isinstance(value.type, Int):
            return value.type.width, False
        fits = ((self._ranges.bits(value, signed), signed) for signed in (False, True))
        return min((max(self.read[value], 1), False), *fits)

    def _need(self, value: Value, bits: int = 64) -> None:
        bits = min(bits, value.type.width)
        if isinstance(value, Var) and self.read[value] < bits:
            self.read[value], self._changed = bits, True

    def _visit(self, body: Sequence[Op]) -> None:
        for op in reversed(body):
            if not isinstance(op, Loop):
                for index, arg in enumerate(op.args):
                    self._need(arg, self._bits_of(op, index) if op.opcode in PURE else 64)
                continue
            self._need(op.predicate)
            self._need(op.again)
            for result, value in zip(op.results, op.exits, strict=True):
                self._need(value, self(result)[0])
            for var, following in zip(op.carried, op.nexts, strict=True):
                self._need(following, self(var)[0])
            self._visit(op.body)
            for var, init in zip(op.carried, op.inits, strict=True):
                self._need(init, self(var)[0])

    def _bits_of(self, op: Op, index: int) -> int:
        width, last = self(op.result)[0], op.args[-1]
        if op.opcode in ("shl", "lshr", "ashr"):
            if index == 0 and isinstance(last, Const):
                return max(width + (-last.bits if op.opcode == "shl" else last.bits), 1)
            return width if index == 0 and op.opcode == "shl" else 64
        return width if op.opcode in _MODULAR or op.opcode in ("zext", "sext") else 64


class _Narrower(RangeRewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._widths = _Widths(kernel, self.ranges)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop):
            return self._loop(op)
        if op.opcode in ("uitofp", "sitofp"):
            signed = op.opcode == "sitofp" and not self.ranges.is_natural(op.args[0])
            number = self._low(op.args[0], self.ranges.bits(op.args[0], signed))
            opcode = "sitofp" if signed else "uitofp"
            return [self.b.emit(opcode, number, type=op.result.type, attr=op.attr)]
        return super().rewrite(op)

    def integer(self, op: Op) -> Value:
        width = self._widths(op.result)[0]
        return self._restore(op.result, self.b.resize(self._compute(op, width), width))

    def _low(self, old: Value, width: int) -> Value:
        return self.b.resize(self[old], width) if isinstance(old.type, Int) else self[old]

    def _restore(self, old: Var, narrow: Value) -> Value:
        if isinstance(narrow, Var) and not narrow.name:
            narrow.name = old.name
        return self.b.resize(narrow, old.type.width, signed=self._widths(old)[1])

    def _compute(self, op: Op, width: int) -> Value:
        """A value whose low `width` bits, after extending it with zeros, are those of `op`."""
        b, ranges, args = self.b, self.ranges, op.args
        if op.opcode == "select":
            return b.emit("select", self[args[0]], *(self._low(arg, width) for arg in args[1:]))
        if op.opcode == "shl":
            return b.emit("shl", self._low(args[0], width), self._count(args[1]))
        if op.opcode in _MODULAR and op.opcode != "trunc":
            return b.emit(op.opcode, *(self._low(arg, width) for arg in args))
        if op.opcode == "sext" and ranges.is_natural(args[0]):
            return self[args[0]]
        if op.opcode in _ORDERED:
            return self._ordered(op, width)
        if op.opcode in ("lshr", "ashr"):
            return self._right_shift(op, width)
        if op.opcode in ("udiv", "urem"):
            return b.emit(op.opcode, *map(self._count, args))
        if op.opcode == "lookup":
            return b.emit("lookup", self[args[0]], type=Int(width), attr=op.attr)
        if op.opcode in ("clz", "popcount"):
            used = self._count(args[0])
            above = args[0].type.width - used.type.width if op.opcode == "clz" else 0
            return b.emit(
                "add", b.resize(b.emit(op.opcode, used), width), constant(Int(width), above)
            )
        return self.copy(op)[0]

    def _count(self, old: Value) -> Value:
        return self._low(old, self.ranges.bits(old, False))

    def _ordered(self, op: Op, width: int) -> Value:
        ranges, opcode = self.ranges, op.opcode
        if opcode[0] == "s" and all(map(ranges.is_natural, op.args)):
            opcode = "u" + opcode[1:]
        # Extending the sign keeps the unsigned order too.
        ways = (True,) if opcode[0] == "s" else (False, True)
        size, signed = min((max(ranges.bits(arg, way) for arg in op.args), way) for way in ways)
        result = self.b.emit(opcode, *(self._low(arg, size) for arg in op.args))
        return self.b.resize(result, width, signed=signed)

    def _right_shift(self, op: Op, width: int) -> Value:
        value, count = op.args
        signed = op.opcode == "ashr" and not self.ranges.is_natural(value)
        size = self.ranges.bits(value, signed)
        if isinstance(count, Const) and width + count.bits <= size:
            size, signed = width + count.bits, False
        result = self.b.emit(
            "ashr" if signed else "lshr", self._low(value, size), self._count(count)
        )
        return self.b.resize(result, width, signed=signed)

    def _loop(self, loop: Loop) -> Sequence[Value]:
        def narrowed(values: Sequence[Value], like: Sequence[Var]) -> list[Value]:
            return [self._low(v, self._widths(w)[0]) for v, w in zip(values, like, strict=True)]

        def restored(old: Sequence[Var], new: Sequence[Value]) -> list[Value]:
            return [self._restore(var, value) for var, value in zip(old, new, strict=True)]

        inits = narrowed(loop.inits, loop.carried)
        draft = self.begin_loop(loop)
        carried = [draft.carry(init) for init in inits]
        self.bind(loop.carried, restored(loop.carried, carried))
        self.rewrite_body(loop.body)
        draft.nexts.update(zip(carried, narrowed(loop.nexts, loop.carried), strict=True))
        exits = narrowed(loop.exits, loop.results)
        return restored(loop.results, self.end_loop(loop, draft, self[loop.again], exits))
