"""Reorders the sums of a single work-item: of integers always, of floats under unsafe math.

Each iteration first adds up its own terms, so that one operation is left in the recurrence and an
inner loop need not wait for the total. An innermost loop at the top level spreads a float sum over
partial sums in RAM. Minima, maxima and bitwise operations count as integer sums.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from clweave.hls.analysis.flow import Flow
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import (
    FALSE,
    TRUE,
    Access,
    Const,
    Kernel,
    Loop,
    LoopHints,
    Op,
    Storage,
    Value,
    Var,
    walk,
)
from clweave.hls.ir.types import I64, Float, Int, Pointer, Space
from clweave.hls.passes.private_arrays import promote_private_arrays
from clweave.hls.passes.rewriter import LoopDraft, Rewriter, simplify
from clweave.hls.passes.shift_registers import make_circular_buffers
from clweave.hls.passes.unroll import unroll_loops

# 32 partial sums outlast the way from a load, through a double adder, to the store.
_INDEX = Int(5)
# The operation that gathers a sum, for each that may add to it and the place of the total there.
_GATHERERS: dict[tuple[object, ...], str] = {
    **{
        (opcode, place): opcode
        for opcode in ("add", "fadd", "and", "or", "xor", "umin", "umax", "smin", "smax")
        for place in (0, 1)
    },
    ("sub", 0): "add",
    ("fsub", 0): "fadd",
    ("fma", 2): "fadd",
}


@dataclass
class _Sum:
    """A carried value that is only added to, as by `adder`. `totals` are it plus something."""

    var: Var
    totals: set[Value]
    adder: Op
    opcode: str

    @property
    def nothing(self) -> Const:
        """The term that changes no sum. For floats that is negative zero."""
        top = 1 << self.var.type.width - 1
        numbers = {"fadd": top, "smax": top, "smin": top - 1, "and": -1, "umin": -1}
        return constant(self.var.type, numbers.get(self.opcode, 0))


def reorder_integer_sums(kernel: Kernel) -> Kernel:
    return _Reorderer(kernel, Int).run() if is_single_work_item(kernel) else kernel


def reorder_sums(kernel: Kernel) -> Kernel:
    """Of floats. This changes results, so it comes before the emulator sees the kernel."""
    if not is_single_work_item(kernel) or not any(isinstance(op, Loop) for op in kernel.body):
        return kernel
    flat = simplify(kernel)
    for _ in range(2):
        # The second round unrolls the loop that clears a shift register.
        flat = unroll_loops(promote_private_arrays(make_circular_buffers(flat)))
    flat = promote_private_arrays(make_circular_buffers(flat))
    found = any(_find_sums(op, Float) for op in walk(flat.body) if isinstance(op, Loop))
    return _Reorderer(flat, Float).run() if found else kernel


def _find_sums(loop: Loop, kind: type) -> list[_Sum]:
    flows, sums, taken = cache(Flow), [], set[Value]()
    for var in loop.carried:
        each = _follow(loop, var, flows) if isinstance(var.type, kind) else None
        # A lone integer operation is as quick as it can be. Of two sums that end in one total,
        # as in `both = s + t`, the second is a term of the first and must keep its value.
        if each and (kind is Float or not _is_lone(loop, each)) and taken.isdisjoint(each.totals):
            sums.append(each)
            taken |= each.totals
    return sums


def _is_lone(loop: Loop, each: _Sum) -> bool:
    return len(each.totals) == 2 and each.adder in loop.body


def _follow(loop: Loop, var: Var, flows: Callable[[Loop], Flow]) -> _Sum | None:
    flow = flows(loop)
    if flow.feeds_others(var, var):
        return None
    totals: set[Value] = {var}
    adders: dict[str, Op] = {}
    for op in flow.readers(totals):
        places = [index for index, arg in enumerate(op.args) if arg in totals]
        if isinstance(op, Loop):
            alone = len(places) == 1 and totals.isdisjoint((op.predicate, *op.captures))
            if not (inner := _follow(op, op.carried[places[0] - 1], flows) if alone else None):
                return None
            totals.update(r for r, v in zip(op.results, op.exits, strict=True) if v in inner.totals)
            adders[inner.opcode] = inner.adder
        elif opcode := _GATHERERS.get((op.opcode, *places)):
            totals.add(op.result)
            adders[opcode] = op
        elif (op.opcode, *places) == ("select", 1, 2):
            totals.add(op.result)
        else:
            return None
    stays = flow.nexts[var] in totals and not any(flow.feeds_others(each, var) for each in totals)
    if not stays or len(adders) != 1 or len(totals.intersection(loop.exits)) != 1:
        return None
    ((opcode, adder),) = adders.items()
    return _Sum(var, totals, adder, opcode)


class _Reorderer(Rewriter):
    def __init__(self, kernel: Kernel, kind: type) -> None:
        super().__init__(kernel)
        self._kind = kind
        self._sums: dict[Value, _Sum] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop):
            sums = _find_sums(op, self._kind)
            return self._loop(op, sums) if sums else self.copy(op)
        if op.opcode != "select" and op.results and (each := self._sums.get(op.result)):
            terms = [self[arg] for arg in op.args if arg not in each.totals]
            if each.nothing in self.all([arg for arg in op.args if arg in each.totals]):
                if op.opcode == each.opcode:
                    return terms
                if op.opcode == "fma":
                    return [self.b.emit("fmul", *terms, attr=op.attr)]
                if op.opcode == "fsub":
                    return [self.b.emit("fneg", *terms)]
        return self.copy(op)

    def _add(self, each: _Sum, total: Value, term: Value) -> Value:
        self.b.location = each.adder.location
        return self.b.emit(each.opcode, total, term, attr=each.adder.attr)

    def _loop(self, loop: Loop, sums: list[_Sum]) -> Sequence[Value]:
        innermost = not any(isinstance(op, Loop) for op in loop.body)
        spread = self._kind is Float and innermost and loop in self.kernel.body
        self._sums.update((total, each) for each in sums for total in each.totals)
        draft = self.open_loop(loop)
        totals = [draft.copies.pop(loop.carried.index(each.var)) for each in sums]
        self.bind([each.var for each in sums], [each.nothing for each in sums])
        self.rewrite_body(loop.body)

        again, terms = self[loop.again], []
        for each in sums:
            (last,) = each.totals.intersection(loop.exits)
            following = loop.nexts[loop.carried.index(each.var)]
            terms.append(self.b.emit("select", again, self[following], self[last]))
        if spread:
            arrays, used = self._spread(draft, sums, terms)
            *results, used = self.end_loop(loop, draft, again, [*self.all(loop.exits), used])
            starts = [draft.inits[total] for total in totals]
            finals = self._gather(draft.predicate, sums, arrays, starts, used)
        else:
            news = [self._add(*each) for each in zip(sums, totals, terms, strict=True)]
            draft.nexts.update(zip(totals, news, strict=True))
            results = self.end_loop(loop, draft, again, [*self.all(loop.exits), *news])
            finals = results[len(loop.exits) :]
        final_of = {v: final for each, final in zip(sums, finals, strict=True) for v in each.totals}
        return [final_of.get(v, result) for v, result in zip(loop.exits, results, strict=False)]

    def _spread(
        self, draft: LoopDraft, sums: list[_Sum], terms: list[Value]
    ) -> tuple[list[Storage], Value]:
        """Add each term to the next partial sum. Returns their arrays and the last used index."""
        b, top, arrays = self.b, constant(_INDEX, -1), []
        index, full = draft.carry(Const(_INDEX, 0), "turn"), draft.carry(FALSE, "full")
        draft.nexts[index] = b.emit("add", index, Const(_INDEX, 1))
        draft.nexts[full] = b.emit("or", full, b.emit("eq", index, top))
        for each, term in zip(sums, terms, strict=True):
            size, b.location = term.type.width // 8, each.adder.location
            array = Storage(each.var.name, Space.PRIVATE, size << _INDEX.width, size)
            place = self._element(array, index)
            (old,) = b.load(full, place, [term.type], Access(size))
            new = self._add(each, b.emit("select", full, old, each.nothing), term)
            b.store(TRUE, place, [new], Access(size))
            arrays.append(array)
        return arrays, b.emit("select", full, top, index)

    def _gather(
        self,
        predicate: Value,
        sums: list[_Sum],
        arrays: list[Storage],
        starts: list[Value],
        last: Value,
    ) -> list[Value]:
        b = self.b
        b.begin_loop()
        index = b.variable(_INDEX, "turn")
        carried: list[tuple[Var, Value, Value]] = [
            (index, Const(_INDEX, 0), b.emit("add", index, Const(_INDEX, 1)))
        ]
        for each, array, start in zip(sums, arrays, starts, strict=True):
            total = b.variable(start.type, each.var.name)
            (part,) = b.load(TRUE, self._element(array, index), [start.type], Access(array.align))
            carried.append((total, start, self._add(each, total, part)))
        exits = [following for _, _, following in carried[1:]]
        again = b.emit("ne", index, last)
        return list(b.end_loop(predicate, carried, again, exits, LoopHints(unroll=1)))

    def _element(self, array: Storage, index: Value) -> Value:
        offset = self.b.emit("mul", self.b.resize(index, 64), Const(I64, array.align))
        return self.b.emit("offset", self.b.source("address", Pointer(array.space), array), offset)
