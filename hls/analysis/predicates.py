"""What one predicate says about another, judged from their `and`, `or` and `not` alone."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from clweave.hls.ir.nodes import FALSE, TRUE, Value, producer

Literal = tuple[Value, bool]

# Looking further makes long chains of `else if` take quadratic time.
_MOST_LITERALS = 48


def negation(value: Value) -> Value | None:
    """The predicate of which `value` is the `not`, if it is one."""
    op = producer(value, "xor")
    return op.args[0] if op and op.args[1] == TRUE else None


@lru_cache(maxsize=256)
def literals(predicate: Value, truth: bool = True) -> Mapping[Literal, None]:
    """Values whose truth is known wherever `predicate` has the given one, nearest first."""
    found: dict[Literal, None] = {}
    queue = [(predicate, truth)]
    for value, holds in queue:
        if len(found) == _MOST_LITERALS:
            break
        if inverse := negation(value):
            queue.append((inverse, not holds))
        elif (value, holds) not in found:
            found[value, holds] = None
            if op := producer(value, "and" if holds else "or"):
                queue += [(arg, holds) for arg in op.args]
    return found


def implies(premise: Value, conclusion: Value) -> bool:
    if premise in (FALSE, conclusion) or conclusion == TRUE:
        return True
    return _follows(literals(premise), conclusion, True, 4)


def disjoint(first: Value, second: Value) -> bool:
    """Whether two predicates never hold together."""
    if FALSE in (first, second):
        return True
    if TRUE in (first, second):
        return False
    known, other = literals(first), literals(second)
    return (
        any((value, not holds) in known for value, holds in other)
        or _follows(known, second, False, 3)
        or _follows(other, first, False, 3)
    )


def _follows(known: Mapping[Literal, None], value: Value, truth: bool, depth: int) -> bool:
    if inverse := negation(value):
        return _follows(known, inverse, not truth, depth)
    if (value, truth) in known:
        return True
    if depth == 0 or not (op := producer(value, "and", "or")):
        return False
    combine = all if (op.opcode == "and") == truth else any
    return combine(_follows(known, arg, truth, depth - 1) for arg in op.args)
