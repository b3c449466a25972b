"""Where the values of a loop's body lead, for passes that ask it of every carried value."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Set

from clweave.hls.ir.nodes import Loop, Op, Value, Var, operands
from clweave.hls.ir.operations import PURE

_AGAIN = 1


class Flow:
    """A value feeds a carried one if logic alone leads from it to that one's next value."""

    def __init__(self, loop: Loop) -> None:
        self.nexts: dict[Value, Value] = dict(zip(loop.carried, loop.nexts, strict=True))
        self._body = loop.body
        self._bits: dict[Value, int] = {var: 2 << n for n, var in enumerate(loop.carried)}
        self._ends = defaultdict[Value, int](int, {loop.again: _AGAIN})
        self._readers = defaultdict[Value, list[int]](list)
        for var, following in self.nexts.items():
            self._ends[following] |= self._bits[var]
        for position, op in reversed(list(enumerate(loop.body))):
            for value in operands(op):
                self._readers[value].append(position)
                if op.opcode in PURE and value.type.width:
                    self._ends[value] |= self._ends[op.result]

    def feeds(self, value: Value, var: Value) -> bool:
        return bool(self._ends[value] & self._bits[var])

    def decides(self, value: Value) -> bool:
        """Whether logic alone leads from `value` to the loop's test."""
        return bool(self._ends[value] & _AGAIN)

    def feeds_others(self, value: Value, var: Var) -> bool:
        """Whether `value` feeds a carried value other than `var`, or decides."""
        return bool(self._ends[value] & ~self._bits[var])

    def readers(self, values: Set[Value]) -> Iterator[Op]:
        """The operations that read one of `values`, in order. The caller may add their results."""
        pending, last = sorted(at for value in values for at in self._readers[value]), -1
        while pending:
            if (position := heapq.heappop(pending)) == last:
                continue
            yield (op := self._body[last := position])
            for result in filter(values.__contains__, op.results):
                for reader in self._readers[result]:
                    heapq.heappush(pending, reader)
