"""What the passes share that shorten a recurrence by carrying more values round it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial, reduce

from clweave.hls.analysis.choices import Leaf, Tree
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.nodes import Kernel, Loop, Value, walk
from clweave.hls.passes.rewriter import Rewriter
from clweave.hls.pipework import transfers


def hurried_loops(kernel: Kernel) -> Iterator[Loop]:
    """Those that may have no other thread to hide a recurrence, and are to run every cycle."""
    single = is_single_work_item(kernel)
    for op in walk(kernel.body):
        if isinstance(op, Loop) and (single or transfers(op.body)) and (op.attr.ii or 1) == 1:
            yield op


class Chooser(Rewriter):
    """Makes the choices of a tree again, between other values."""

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
