"""The streams between a region and the hardware that serves one `printf`, `push` or `pop`."""

from __future__ import annotations

import itertools
from typing import Any

from amaranth.hdl import Value
from amaranth.lib import stream

from clweave.hls.ir.nodes import Op


class Call:
    """Each token brings its `operands`, with the predicate first, and gets its `results`."""

    def __init__(self, op: Op) -> None:
        self.op, self._widths = op, [arg.type.width for arg in op.args if arg.type.width]
        answer = sum(result.type.width for result in op.results)
        self.operands: Any = stream.Signature(sum(self._widths)).create(path=(op.opcode,))
        self.results: Any = stream.Signature(answer).create(path=(op.opcode, "results"))

    @property
    def enabled(self) -> Value:
        return self.operands.payload[0]

    @property
    def values(self) -> list[Value]:
        """The operands after the predicate."""
        edges = itertools.pairwise(itertools.accumulate(self._widths))
        return [self.operands.payload[start:stop] for start, stop in edges]
