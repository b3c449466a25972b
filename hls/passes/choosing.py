"""A rewriter that makes the choices of an `analysis.choices` tree again, between other values."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from clweave.hls.analysis.choices import Leaf, Tree
from clweave.hls.ir.nodes import Value
from clweave.hls.passes.rewriter import Rewriter


class Chooser(Rewriter):
    def choose(self, tree: Tree, at_leaf: Callable[[Leaf], Value]) -> Value:
        chosen = self.choose_some(tree, at_leaf)
        assert chosen
        return chosen

    def choose_some(self, tree: Tree, at_leaf: Callable[[Leaf], Value | None]) -> Value | None:
        """None stands for a value that does not matter."""
        if isinstance(tree, Leaf):
            return at_leaf(tree)
        chosen, other = (self.choose_some(arm, at_leaf) for arm in (tree.chosen, tree.other))
        if chosen and other:
            return self.b.emit("select", self[tree.condition], chosen, other)
        return chosen or other

    def total(self, leaf: Leaf, start: Value | None = None) -> Value:
        """The sum of `start` and a leaf's terms, without its base."""
        terms = self.all(leaf.terms) + ([start] if start else [])
        return reduce(partial(self.b.emit, "add"), terms)
