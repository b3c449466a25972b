"""Makes `(y - 1) * w` and `(y + 1) * w` from `y * w`.

The rows of a stencil then share one multiplier, and their addresses visibly differ by `w`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Kernel, Op, Value, producer, walk
from clweave.hls.passes.rewriter import Rewriter


def share_products(kernel: Kernel) -> Kernel:
    families: dict[tuple[Value, Value], dict[Op, int]] = defaultdict(dict)
    for op in walk(kernel.body):
        for root, offset, factor in _readings(op):
            families[root, factor][op] = offset
    # For each product: its root, its factor, the offset of the member that is kept, and its own.
    plan: dict[Op, tuple[Value, Value, int, int]] = {}
    for (root, factor), members in sorted(families.items(), key=lambda item: -len(item[1])):
        free = {op: offset for op, offset in members.items() if op not in plan}
        if len(free) > 1:
            kept = min(free.values(), key=abs)
            plan.update((op, (root, factor, kept, offset)) for op, offset in free.items())
    return _Distributor(kernel, plan).run() if plan else kernel


def _readings(op: Op) -> Iterator[tuple[Value, int, Value]]:
    """The ways to read `op` as `(root + offset) * factor`."""
    if op.opcode != "mul" or isinstance(op.args[1], Const):
        return
    for moving, factor in (op.args, op.args[::-1]):
        total = producer(moving, "add")
        if total and isinstance(total.args[1], Const):
            yield total.args[0], total.args[1].signed, factor
        else:
            yield moving, 0, factor


class _Distributor(Rewriter):
    def __init__(self, kernel: Kernel, plan: dict[Op, tuple[Value, Value, int, int]]) -> None:
        super().__init__(kernel)
        self._plan = plan

    def rewrite(self, op: Op) -> Sequence[Value]:
        if op not in self._plan:
            return self.copy(op)
        b, type = self.b, op.result.type
        root, factor, kept, offset = self._plan[op]
        product = b.emit("mul", b.emit("add", self[root], constant(type, kept)), self[factor])
        rest = b.emit("mul", self[factor], constant(type, abs(offset - kept)))
        return [b.emit("add" if offset > kept else "sub", product, rest)]
