"""Reads a loop's integer as a tree of choices between something plus invariants."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.ir.builder import constant
from clweave.hls.ir.nodes import Const, Loop, Value, Var, producer
from clweave.hls.ir.types import BOOL, Type

# What lies deeper is a base.
_MOST_DEPTH = 5


@dataclass(frozen=True)
class Leaf:
    """The sum of `base`, if there is one, and the invariant `terms`."""

    base: Value | None
    terms: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Choice:
    condition: Value
    chosen: Tree
    other: Tree


Tree = Leaf | Choice


def read_choices(loop: Loop, value: Value, depth: int = _MOST_DEPTH) -> Tree:
    if is_invariant(loop, value):
        return Leaf(None, (value,))
    if not depth:
        return Leaf(value)
    if choice := producer(value, "select"):
        arms = (read_choices(loop, arm, depth - 1) for arm in choice.args[1:])
        return Choice(choice.args[0], *arms)
    if cut := producer(value, "trunc"):
        return _truncated(read_choices(loop, cut.args[0], depth), value.type) or Leaf(value)
    total = producer(value, "add")
    for augend, term in (total.args, total.args[::-1]) if total else ():
        if is_invariant(loop, term):
            return _plus(read_choices(loop, augend, depth - 1), term)
        if (flag := producer(term, "zext")) and flag.args[0].type == BOOL:
            tree = read_choices(loop, augend, depth - 1)
            return Choice(flag.args[0], _plus(tree, Const(value.type, 1)), tree)
    return Leaf(value)


def leaves(tree: Tree) -> Iterator[Leaf]:
    if isinstance(tree, Leaf):
        yield tree
    else:
        yield from leaves(tree.chosen)
        yield from leaves(tree.other)


def only_step(moves: Tree, var: Var) -> Leaf | None:
    """The leaf that neither keeps `var` nor restarts it from an invariant, if there is just one."""
    steps = {leaf for leaf in leaves(moves) if leaf.base and leaf != Leaf(var)}
    return steps.pop() if len(steps) == 1 else None


def _truncated(tree: Tree, type: Type) -> Tree | None:
    """C computes with a `short` as an `int`. None unless each leaf is that and constants."""
    if isinstance(tree, Choice):
        chosen, other = _truncated(tree.chosen, type), _truncated(tree.other, type)
        return Choice(tree.condition, chosen, other) if chosen and other else None
    terms = tuple(constant(type, term.bits) for term in tree.terms if isinstance(term, Const))
    if len(terms) < len(tree.terms):
        return None
    if tree.base is None:
        return Leaf(None, terms)
    short = producer(tree.base, "zext", "sext")
    return Leaf(short.args[0], terms) if short and short.args[0].type == type else None


def _plus(tree: Tree, term: Value) -> Tree:
    if isinstance(tree, Leaf):
        return Leaf(tree.base, (*tree.terms, term))
    return Choice(tree.condition, _plus(tree.chosen, term), _plus(tree.other, term))
