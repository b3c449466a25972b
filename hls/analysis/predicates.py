"""What one predicate says about another, judged from their `and`, `or` and `not` alone."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache

from clweave.hls.ir.nodes import FALSE, TRUE, Const, Value, Var, producer

Literal = tuple[Value, bool]

# Looking further makes long chains of `else if` take quadratic time.
_MOST_LITERALS = 48


def negation(value: Value) -> Value | None:
    """The predicate of which `value` is the `not`, if it is one."""
    op = producer(value, "xor")
    return op.args[0] if op and _is_true(op.args[1]) else None


def joined_by(opcode: str, value: Value, most: float = math.inf) -> list[Value]:
    """The operands of a tree of `and` or of `or`, which is opened until about `most` are found."""
    found: dict[Value, None] = {}
    pending = [value]
    while pending:
        if (op := producer(value := pending.pop(), opcode)) and len(found) + len(pending) < most:
            pending += op.args
        else:
            found[value] = None
    return list(found)


@lru_cache(maxsize=256)
def literals(predicate: Value, truth: bool = True) -> Mapping[Literal, None]:
    """Values whose truth is known wherever `predicate` has the given one, nearest first."""
    found: dict[Literal, None] = {}
    queue = [(predicate, truth)]
    # Every pass comes here for each predicate, so this spells out `producer` and `negation`.
    for literal in queue:
        value, holds = literal
        op = value.op if isinstance(value, Var) else None
        if op and op.opcode == "xor" and _is_true(op.args[1]):
            queue.append((op.args[0], not holds))
        elif literal not in found:
            found[literal] = None
            if len(found) == _MOST_LITERALS:
                break
            if op and op.opcode == ("and" if holds else "or"):
                queue += (op.args[0], holds), (op.args[1], holds)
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
    fewer, more = (known, other) if len(known) < len(other) else (other, known)
    return (
        any((value, not holds) in more for value, holds in fewer)
        or _follows(known, second, False, 3)
        or _follows(other, first, False, 3)
    )


def exclusive(first: Value, second: Value) -> bool:
    """As `disjoint`, at more cost: this also knows that the cases of a `switch` are."""
    ours, theirs = _known_values(first), _known_values(second)
    return any(theirs.get(v, ours[v]) != ours[v] for v in ours) or disjoint(first, second)


@lru_cache(maxsize=256)
def _known_values(predicate: Value) -> Mapping[Value, Value]:
    """The constants that values equal wherever `predicate` holds."""
    tests = (producer(value, "eq") for value, holds in literals(predicate) if holds)
    return {op.args[0]: op.args[1] for op in tests if op and isinstance(op.args[1], Const)}


def _follows(known: Mapping[Literal, None], value: Value, truth: bool, depth: int) -> bool:
    op = value.op if isinstance(value, Var) else None
    if op and op.opcode == "xor" and _is_true(op.args[1]):
        return _follows(known, op.args[0], not truth, depth)
    if (value, truth) in known:
        return True
    if depth == 0 or op is None or op.opcode not in ("and", "or"):
        return False
    needs_both = (op.opcode == "and") == truth
    if _follows(known, op.args[0], truth, depth - 1) != needs_both:
        return not needs_both
    return _follows(known, op.args[1], truth, depth - 1)


def _is_true(value: Value) -> bool:
    return isinstance(value, Const) and value.bits == value.type.width == 1
