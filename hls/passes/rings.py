"""Takes the divider out of the recurrence of a ring's index, `p = (p + 1) % n`.

The loop carries the next index too. That is a remainder already, so a comparison can wrap it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clweave.hls.analysis.choices import Leaf, Tree, leaves, only_step, read_choices
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Kernel, Loop, Op, Value, Var, producer, walk
from clweave.hls.ir.types import Int
from clweave.hls.passes.choosing import Chooser
from clweave.hls.passes.rewriter import LoopDraft


class _Ring(NamedTuple):
    """Each leaf of `moves` is the index, the result of `remainder`, or an invariant."""

    moves: Tree
    remainder: Op
    init: Value


def count_round_rings(kernel: Kernel) -> Kernel:
    rings = {
        loop: found
        for loop in walk(kernel.body)
        if isinstance(loop, Loop)
        if (found := [r for n in range(len(loop.carried)) if (r := _find_ring(loop, n))])
    }
    return _RingCounter(kernel, rings).run() if rings else kernel


def _find_ring(loop: Loop, index: int) -> _Ring | None:
    var, moves = loop.carried[index], read_choices(loop, loop.nexts[index])
    if not (step := only_step(moves, var)) or step.terms or step.base is None:
        return None
    remainder = producer(step.base, "urem", "srem")
    if not remainder or not is_invariant(loop, remainder.args[1]):
        return None
    if isinstance(size := remainder.args[1], Const) and size.bits.bit_count() == 1:
        # A mask is quicker still.
        return None
    steps_by_one = read_choices(loop, remainder.args[0]) == Leaf(var, (Const(var.type, 1),))
    return _Ring(moves, remainder, loop.inits[index]) if steps_by_one else None


class _RingCounter(Chooser):
    def __init__(self, kernel: Kernel, rings: dict[Loop, list[_Ring]]) -> None:
        super().__init__(kernel)
        self._rings = rings
        self._ahead: dict[Op, Var] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op in self._ahead:
            return [self.b.resize(self._ahead[op], op.result.type.width)]
        if not isinstance(op, Loop) or op not in self._rings:
            return self.copy(op)
        draft = self.open_loop(op)
        for ring in self._rings[op]:
            self._ahead[ring.remainder] = draft.carry(self._after(ring, self[ring.init]), "ahead")
        self.rewrite_body(op.body)
        for ring in self._rings[op]:
            self._step(draft, ring)
        return self.close_loop(op, draft)

    def _step(self, draft: LoopDraft, ring: _Ring) -> None:
        ahead, self.b.location = self._ahead[ring.remainder], ring.remainder.location

        def following(leaf: Leaf) -> Value:
            if leaf.base is None:
                return self._after(ring, self.total(leaf))
            return self._wrap(ring, ahead) if leaf.base is ring.remainder.result else ahead

        draft.nexts[ahead] = self.choose(ring.moves, following)

    def _after(self, ring: _Ring, index: Value) -> Value:
        """The index that follows an invariant one, which may be anything."""
        width = self._width(ring)
        if index == Const(index.type, 0):
            return self._wrap(ring, Const(Int(width), 0))
        total = self.b.emit("add", index, Const(index.type, 1))
        remainder = self.b.emit(ring.remainder.opcode, total, self[ring.remainder.args[1]])
        return self.b.resize(remainder, width)

    def _wrap(self, ring: _Ring, index: Value) -> Value:
        """The index that follows a remainder. A negative one counts up through 0."""
        b, zero = self.b, Const(index.type, 0)
        at_end = b.emit("eq", index, b.resize(self._last(ring), index.type.width))
        return b.emit("select", at_end, zero, b.emit("add", index, Const(index.type, 1)))

    def _last(self, ring: _Ring) -> Value:
        """The largest remainder, which by zero is 0."""
        b, size = self.b, self[ring.remainder.args[1]]
        zero = Const(size.type, 0)
        if ring.remainder.opcode == "srem":
            size = b.emit("select", b.emit("slt", size, zero), b.emit("sub", zero, size), size)
        return b.emit("add", b.emit("umax", size, Const(size.type, 1)), constant(size.type, -1))

    def _width(self, ring: _Ring) -> int:
        """Enough bits for every remainder."""
        last, whole = self._last(ring), ring.remainder.result.type.width
        restarts = (self.total(leaf) for leaf in leaves(ring.moves) if leaf.base is None)
        is_natural = ring.remainder.opcode == "urem" or all(
            isinstance(start, Const) and not (start.bits | start.bits + 1) >> whole - 1
            for start in (self[ring.init], *restarts)
        )
        return max(last.bits.bit_length(), 1) if is_natural and isinstance(last, Const) else whole
