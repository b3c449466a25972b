"""Finds a function's labels, and the loops that its backward gotos form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pycparser import c_ast

from clweave.hls.frontend.symbols import Node

LABELS = (c_ast.Label, c_ast.Case, c_ast.Default)
_NESTING = (
    *LABELS,
    *(c_ast.Compound, c_ast.If, c_ast.Switch, c_ast.For, c_ast.While, c_ast.DoWhile),
    c_ast.AttributedStatement,
)


def statements_in(node: Node, opaque: tuple[type, ...] = ()) -> Iterator[Node]:
    """A statement and those in it, in source order, without looking into the `opaque` kinds."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, _NESTING) and not isinstance(node, opaque):
            pending += reversed(list(node))


def flatten(items: Sequence[Node]) -> list[Node]:
    """A block's items, with each label followed by its statements instead of holding them."""
    flat, pending = [], list(reversed(items))
    while pending:
        flat.append(item := pending.pop())
        if isinstance(item, LABELS):
            pending += [item.stmt] if isinstance(item, c_ast.Label) else reversed(item.stmts)
    return flat


class Labels:
    def __init__(self, body: Node) -> None:
        self.by_name: dict[str, Node] = {}
        self.backward: set[Node] = set()
        for node in statements_in(body):
            if isinstance(node, c_ast.Label):
                self.by_name.setdefault(node.name, node)
            elif isinstance(node, c_ast.Goto) and node.name in self.by_name:
                self.backward.add(node)
        self._looping = {goto.name for goto in self.backward}

    def loop_end(self, items: Sequence[Node], start: int) -> int:
        """Where the loop ends that starts at a label among flattened items: `start` if none does.

        It runs to the last goto back to its label, and holds all of any loop that starts in it.
        """
        if not isinstance(items[start], c_ast.Label) or items[start].name not in self._looping:
            return start
        index, end, ends = start, start, self._after_last_gotos(items)
        while index == start or index < end:
            if isinstance(items[index], c_ast.Label):
                end = max(end, ends.get(items[index].name, 0))
            index += 1
        return end

    def _after_last_gotos(self, items: Sequence[Node]) -> dict[str, int]:
        return {
            node.name: index + 1
            for index, item in enumerate(items)
            if not isinstance(item, LABELS)
            for node in statements_in(item)
            if node in self.backward
        }
