"""The effects of one body, and the pairs of them whose order may matter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from clweave.hls.analysis.overlap import Overlap, writes
from clweave.hls.ir.nodes import Op, walk
from clweave.hls.pipework import End, find_ends


@dataclass(eq=False)
class Node:
    """An effect or a loop. It follows `after`, and `carried` of the iteration before.

    Sets of a body's nodes are masks of their bits. `covered` are the nodes of the iteration before
    that it follows, directly or not.
    """

    op: Op
    accesses: list[Op]
    synchronises: bool
    bit: int
    after: list[Node] = field(default_factory=list)
    carried: list[Node] = field(default_factory=list)
    ancestors: int = 0
    covered: int = 0

    @cached_property
    def opcodes(self) -> set[str]:
        return {op.opcode for op in walk([self.op])}

    @cached_property
    def ends(self) -> dict[End, list[Op]]:
        return find_ends([self.op])


class Body:
    """Finds the pairs of a body's nodes that are worth testing, which are few of all pairs."""

    def __init__(self, nodes: list[Node], overlap: Overlap, coherent: set[Op]) -> None:
        self.nodes, self._overlap, self._coherent = nodes, overlap, coherent
        self._users: dict[object, int] = defaultdict(int)
        self._writers: dict[object, int] = defaultdict(int)
        # Those that can conflict through more than an address, and those with all writes coherent.
        self._talkers, self._settled = 0, 0
        for node in nodes:
            if node.synchronises or node.ends or not node.opcodes.isdisjoint(("printf", "fence")):
                self._talkers |= node.bit
            for op in node.accesses:
                for home in overlap.homes(op):
                    self._users[home] |= node.bit
                    self._writers[home] |= node.bit * writes(op)
            self._settle(node)

    def rivals(self, node: Node, among: int, follows: Callable[[Node], int]) -> Iterator[Node]:
        """The nodes that `node` may have to wait for, last first.

        One that it `follows` anyway is left out, unless a conflict could make an access coherent.
        """
        rivals = -1 if node.bit & self._talkers else self._talkers
        for op in node.accesses:
            for home in self._overlap.homes(op):
                rivals |= (self._users if writes(op) else self._writers)[home]
        among &= rivals
        while True:
            coherent = self._coherent.issuperset(node.accesses)
            among &= ~(follows(node) & (self._settled if coherent else self._readers))
            if not among:
                return
            rival = self.nodes[among.bit_length() - 1]
            among ^= rival.bit
            yield rival
            self._settle(rival)

    @cached_property
    def _readers(self) -> int:
        return sum(node.bit for node in self.nodes if not any(map(writes, node.accesses)))

    def _settle(self, node: Node) -> None:
        if self._coherent.issuperset(op for op in node.accesses if writes(op)):
            self._settled |= node.bit
