"""The values of numbered variables on one path, as a tree that paths share and never change.

A branch therefore copies nothing, and a merge looks only at what either side has assigned.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from clweave.hls.ir.nodes import Value

Values = tuple[Value, ...]
# The keys of each level are variables' numbers without their lowest bits. The last has the values.
Bindings = dict[int, Any]
Chooser = Callable[[int, Values, Values], Values]

_STEP, _TOP = 4, 12


def look_up(tree: Bindings, number: int) -> Values:
    """Empty if the variable has no value."""
    for shift in range(_TOP, 0, -_STEP):
        tree = tree.get(number >> shift, {})
    return tree.get(number, ())


def bind(tree: Bindings, number: int, values: Values, shift: int = _TOP) -> Bindings:
    key = number >> shift
    return {
        **tree,
        key: bind(tree.get(key, {}), number, values, shift - _STEP) if shift else values,
    }


def join(ours: Bindings, theirs: Bindings, choose: Chooser, shift: int = _TOP) -> Bindings:
    """`choose` decides for the variables that differ, in order. It drops one by giving nothing."""
    joined = {}
    for key in sorted(ours.keys() | theirs.keys()):
        child, other = ours.get(key), theirs.get(key)
        if child is not other and shift:
            child = join(child or {}, other or {}, choose, shift - _STEP)
        elif child is not other:
            child = choose(key, child or (), other or ())
        if child:
            joined[key] = child
    # A copy of either side would be looked into again by each merge further out.
    for side in (ours, theirs):
        if len(side) == len(joined) and all(joined.get(key) is side[key] for key in side):
            return side
    return joined
