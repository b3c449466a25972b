"""Reorders the float sums of a single work-item, which only unsafe math allows.

Each iteration first adds up its own terms, so an inner loop need not wait for the total. An
innermost loop at the top level then spreads its iterations over partial sums in RAM.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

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
    operands,
    walk,
)
from clweave.hls.ir.types import I64, Float, Int, Pointer, Space
from clweave.hls.passes.private_arrays import promote_private_arrays
from clweave.hls.passes.rewriter import LoopDraft, Rewriter, simplify
from clweave.hls.passes.shift_registers import make_circular_buffers
from clweave.hls.passes.unroll import unroll_loops

# 32 partial sums outlast the way from a load, through a double adder, to the store.
_INDEX = Int(5)


@dataclass
class _Sum:
    """A carried value that is only added to, as by `adder`. `totals` are it plus something."""

    var: Var
    totals: set[Value]
    adder: Op


def reorder_sums(kernel: Kernel) -> Kernel:
    """This changes results, so it comes before the emulator sees the kernel."""
    if not is_single_work_item(kernel) or not any(isinstance(op, Loop) for op in kernel.body):
        return kernel
    flat = simplify(kernel)
    for _ in range(2):
        # The second round unrolls the loop that clears a shift register.
        flat = unroll_loops(promote_private_arrays(make_circular_buffers(flat)))
    flat = promote_private_arrays(make_circular_buffers(flat))
    found = any(_find_sums(op) for op in walk(flat.body) if isinstance(op, Loop))
    return _Reorderer(flat).run() if found else kernel


def _find_sums(loop: Loop) -> list[_Sum]:
    sums = (_follow(loop, var) for var in loop.carried if isinstance(var.type, Float))
    return [each for each in sums if each]


def _follow(loop: Loop, var: Var) -> _Sum | None:
    totals: set[Value] = {var}
    adders = []
    for op in loop.body:
        if totals.isdisjoint(operands(op)):
            continue
        places = [index for index, arg in enumerate(op.args) if arg in totals]
        if isinstance(op, Loop):
            alone = len(places) == 1 and totals.isdisjoint(op.captures)
            if not (inner := _follow(op, op.carried[places[0] - 1]) if alone else None):
                return None
            totals.update(r for r, v in zip(op.results, op.exits, strict=True) if v in inner.totals)
            adders.append(inner.adder)
        elif (op.opcode, *places) in {("fadd", 0), ("fadd", 1), ("fsub", 0), ("fma", 2)}:
            totals.add(op.result)
            adders.append(op)
        elif (op.opcode, *places) == ("select", 1, 2):
            totals.add(op.result)
        else:
            return None
    feeds = [
        v for v, following in zip(loop.carried, loop.nexts, strict=True) if following in totals
    ]
    leaves = totals.intersection(loop.exits)
    return _Sum(var, totals, adders[0]) if adders and feeds == [var] and len(leaves) == 1 else None


def _nothing(like: Value) -> Const:
    """Negative zero, which changes no sum."""
    return Const(like.type, 1 << like.type.width - 1)


class _Reorderer(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Loop) and (sums := _find_sums(op)):
            return self._loop(op, sums)
        if op.opcode in ("fadd", "fsub", "fma"):
            args, nothing = self.all(op.args), _nothing(op.result)
            if op.opcode == "fma" and args[2] == nothing:
                return [self.b.emit("fmul", *args[:2], attr=op.attr)]
            if op.opcode == "fadd" and nothing in args:
                return [args[args[0] == nothing]]
            if op.opcode == "fsub" and args[0] == nothing:
                return [self.b.emit("fneg", args[1])]
        return self.copy(op)

    def _add(self, each: _Sum, total: Value, term: Value) -> Value:
        self.b.location = each.adder.location
        return self.b.emit("fadd", total, term, attr=each.adder.attr)

    def _loop(self, loop: Loop, sums: list[_Sum]) -> Sequence[Value]:
        spread = loop in self.kernel.body and not any(isinstance(op, Loop) for op in loop.body)
        draft = self.open_loop(loop)
        totals = [draft.copies.pop(loop.carried.index(each.var)) for each in sums]
        self.bind([each.var for each in sums], [_nothing(total) for total in totals])
        self.rewrite_body(loop.body)
        draft.nexts.update((var, self[loop.nexts[i]]) for i, var in draft.copies.items())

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
            new = self._add(each, b.emit("select", full, old, _nothing(term)), term)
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
