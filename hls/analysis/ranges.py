"""The interval that each integer value lies in.

An interval is a pair of Python integers and stands for their residues modulo 2**width, so one
pair can describe a value both as signed and as unsigned.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clweave.hls.analysis.predicates import literals
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, Var, producer
from clweave.hls.ir.types import Int, mask
from clweave.hls.limits import MAX_ID, max_group_size

Interval = tuple[int, int]

# Looking further for each of many carried values would take quadratic time.
_MOST_ASSIGNED = 256


class Ranges:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._group_size = max_group_size(kernel)
        self._known: dict[Value, Interval] = {}
        self._visit(kernel.body)

    def view(self, value: Value, signed: bool) -> Interval:
        """The least and greatest number that `value` can be, read as signed or as unsigned."""
        width = value.type.width
        floor = -(1 << width - 1) if signed else 0
        whole = floor, floor + mask(width)
        low, high = (
            (value.bits, value.bits) if isinstance(value, Const) else self._known.get(value, whole)
        )
        shift = (low - floor) >> width << width
        return (low - shift, high - shift) if high - shift <= whole[1] else whole

    def unsigned(self, value: Value) -> Interval:
        return self.view(value, False)

    def signed(self, value: Value) -> Interval:
        return self.view(value, True)

    def tightest(self, value: Value) -> Interval:
        return min(self.signed(value), self.unsigned(value), key=_span)

    def bits(self, value: Value, signed: bool) -> int:
        """The fewest bits from which `value` can be had back by extension."""
        low, high = self.view(value, signed)
        return max(~low, high, 0).bit_length() + 1 if signed else max(high.bit_length(), 1)

    def is_natural(self, value: Value) -> bool:
        return self.signed(value)[0] >= 0

    def _visit(self, body: Sequence[Op]) -> None:
        for op in body:
            if isinstance(op, Loop):
                self._loop(op)
            elif len(op.results) == 1 and isinstance(op.result.type, Int):
                self._record(op.result, self._source(op) if not op.args else self._operation(op))

    def _record(self, var: Var, interval: Interval | None) -> None:
        if interval and _span(interval) < mask(var.type.width):
            self._known[var] = interval

    def _source(self, op: Op) -> Interval | None:
        required = self._kernel.reqd_work_group_size
        match op.opcode:
            case "local_id":
                return 0, (required[op.attr] if required else self._group_size) - 1
            case "local_size":
                return (required[op.attr],) * 2 if required else (1, self._group_size)
            case "group_id" if required:
                return 0, MAX_ID // required[op.attr]
            case "global_id" | "group_id" | "global_offset":
                return 0, MAX_ID
            case "global_size" | "num_groups":
                return 1, MAX_ID + 1
            case "work_dim":
                return 1, 3
            case "group_slot" | "item_slot":
                return 0, op.attr - 1
        return None

    def _operation(self, op: Op) -> Interval | None:
        args, width = op.args, op.result.type.width
        match op.opcode:
            case "add" | "sub":
                (a, b), (c, d) = map(self.tightest, args)
                return (a + c, b + d) if op.opcode == "add" else (a - d, b - c)
            case "mul":
                return _product(*map(self.tightest, args))
            case "umul" | "smul":
                return _product(*(self.view(arg, op.opcode == "smul") for arg in args))
            case "umulh" | "smulh":
                low, high = _product(*(self.view(arg, op.opcode == "smulh") for arg in args))
                return low >> width, high >> width
            case "zext" | "sext":
                return self.view(args[0], op.opcode == "sext")
            case "trunc":
                return self.tightest(args[0])
            case "select":
                return self._hull(args[1:])
            case "umin" | "umax" | "smin" | "smax":
                (a, b), (c, d) = (self.view(arg, op.opcode[0] == "s") for arg in args)
                pick = min if op.opcode.endswith("min") else max
                return pick(a, c), pick(b, d)
            case "shl" | "lshr" | "ashr":
                return self._shift(op)
            case "udiv" | "urem" | "sdiv" | "srem":
                return self._division(op)
            case "and" | "or" | "xor":
                return self._bitwise(op)
            case "eq" | "ult" | "slt":
                return self._comparison(op)
            case "clz":
                low, high = self.unsigned(args[0])
                return width - high.bit_length(), width - low.bit_length()
            case "popcount":
                return 0, self.bits(args[0], False)
            case "lookup":
                half = 1 << width - 1
                signed = [(entry + half & mask(width)) - half for entry in op.attr.entries]
                views = (signed, op.attr.entries)
                return min(((min(entries), max(entries)) for entries in views), key=_span)
        return None

    def _hull(self, values: Sequence[Value]) -> Interval:
        views = ([self.view(value, signed) for value in values] for signed in (True, False))
        return min(((min(lo for lo, _ in v), max(hi for _, hi in v)) for v in views), key=_span)

    def _shift(self, op: Op) -> Interval:
        least, most = (min(count, op.result.type.width) for count in self.unsigned(op.args[1]))
        if op.opcode == "shl":
            return _product(self.tightest(op.args[0]), (1 << least, 1 << most))
        low, high = self.view(op.args[0], op.opcode == "ashr")
        return min(low >> least, low >> most), max(high >> least, high >> most)

    def _division(self, op: Op) -> Interval:
        (a, b), (c, d) = (self.view(arg, op.opcode[0] == "s") for arg in op.args)
        if op.opcode.endswith("rem"):
            limit = max(abs(c), abs(d), 1) - 1
            return max(min(a, 0), -limit), min(max(b, 0), limit)
        if c < 0:
            return -max(-a, b), max(-a, b)
        return -(-min(a, 0) // max(c, 1)), max(b, 0) // max(c, 1)

    def _bitwise(self, op: Op) -> Interval:
        (a, b), (c, d) = map(self.unsigned, op.args)
        reach = 1 << max(self.bits(arg, True) for arg in op.args) - 1
        ones = mask(max(b, d).bit_length())
        unsigned = {"and": (0, min(b, d)), "or": (max(a, c), min(ones, b + d)), "xor": (0, ones)}
        return min(unsigned[op.opcode], (-reach, reach - 1), key=_span)

    def _comparison(self, op: Op) -> Interval | None:
        if not isinstance(op.args[0].type, Int):
            return None
        (a, b), (c, d) = (self.view(arg, op.opcode == "slt") for arg in op.args)
        if op.opcode == "eq":
            return (0, 0) if b < c or d < a else None
        return (1, 1) if b < c else (0, 0) if a >= d else None

    def _loop(self, loop: Loop) -> None:
        for var, init, following in zip(loop.carried, loop.inits, loop.nexts, strict=True):
            if isinstance(var.type, Int):
                self._record(var, self._carried(loop, var, init, following))
        self._visit(loop.body)
        for var, init, following in zip(loop.carried, loop.inits, loop.nexts, strict=True):
            if isinstance(var.type, Int) and var not in self._known:
                self._record(var, self._hull([init, *_assigned(var, following)]))
        for result, value in zip(loop.results, loop.exits, strict=True):
            if isinstance(result.type, Int):
                # A loop that is switched off may give 0.
                self._record(result, self._hull([value, Const(value.type, 0)]))

    def _carried(self, loop: Loop, var: Var, init: Value, following: Value) -> Interval | None:
        if is_invariant(loop, following):
            return self._hull([init, following])
        shrunk = producer(following, "lshr", "udiv", "ashr", "sdiv")
        if shrunk and shrunk.args[0] is var and isinstance(by := shrunk.args[1], Const):
            natural = shrunk.opcode in ("lshr", "udiv") or (self.is_natural(init) and by.signed > 0)
            return (0, self.unsigned(init)[1]) if natural else None
        if not (step := induction_step(loop, var)):
            return None
        least, most = self.signed(step)
        for test, holds in literals(loop.again):
            if not (comparison := producer(test, "ult", "slt")):
                continue
            signed = comparison.opcode == "slt"
            for side, counter in enumerate(comparison.args):
                bound = comparison.args[1 - side]
                if counter not in (var, following) or not is_invariant(loop, bound):
                    continue
                (low, high), (floor, ceiling) = self.view(init, signed), self.view(bound, signed)
                lowest, highest = self.view(Var(var.type), signed)
                # The counter is bounded only if no step can take it round the end of its type.
                if holds == (side == 0) and least >= 0:
                    high = max(high, ceiling - holds + most * (counter is var))
                    if high + most <= highest:
                        return low, high
                elif holds != (side == 0) and most <= 0:
                    low = min(low, floor + holds + least * (counter is var))
                    if low + least >= lowest:
                        return low, high
        return None


def is_invariant(loop: Loop, value: Value) -> bool:
    """Whether a value that the loop's body uses is the same in every iteration."""
    return isinstance(value, Const) or value in loop.captures


def induction_step(loop: Loop, var: Var) -> Value | None:
    """The invariant amount that a carried value grows by in each iteration, if there is one."""
    total = producer(loop.nexts[loop.carried.index(var)], "add")
    if not total or var not in total.args:
        return None
    step = total.args[1] if total.args[0] is var else total.args[0]
    return step if is_invariant(loop, step) else None


def _assigned(var: Var, following: Value) -> Iterator[Value]:
    """What a carried value may become other than itself, such as the states of a machine."""
    seen, pending = set[Value]([var]), [following]
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            if len(seen) < _MOST_ASSIGNED and (choice := producer(value, "select")):
                pending += choice.args[1:]
            else:
                yield value


def _span(interval: Interval) -> int:
    return interval[1] - interval[0]


def _product(left: Interval, right: Interval) -> Interval:
    corners = [a * b for a in left for b in right]
    return min(corners), max(corners)
