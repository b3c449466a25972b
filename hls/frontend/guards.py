"""Which work-items are on a path, kept as a tree until an operation needs it as a predicate.

A branch splits a guard into arms. Where all the arms of a split meet again the union is the
guard from before it, so no logic is spent on finding that out in hardware.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from clweave.hls.ir.builder import Builder
from clweave.hls.ir.nodes import FALSE, TRUE, Value, producer


@dataclass(eq=False, slots=True)
class Guard:
    """Every path in a guard is in its `dominator` too; the root, for a whole body, has none.

    An arm of a split knows all the `arms`, and has a `condition` unless it is the last, which
    takes what the others leave. A union has `parts`, which are arms.
    """

    dominator: Guard | None = None
    condition: Value | None = None
    arms: Sequence[Guard] = ()
    parts: tuple[Guard, ...] = ()
    depth: int = 0
    predicates: dict[tuple[Guard | None, bool], Value] = field(default_factory=dict)


def split(guard: Guard, conditions: Sequence[Value]) -> list[Guard | None]:
    """An arm for each of some exclusive conditions, and one for the rest. None is unreachable."""
    if TRUE in conditions or all(condition == FALSE for condition in conditions):
        taken = [*conditions, TRUE].index(TRUE)
        return [guard if i == taken else None for i in range(len(conditions) + 1)]
    arms: list[Guard] = []
    result = [
        None if condition == FALSE else Guard(guard, condition, arms, depth=guard.depth + 1)
        for condition in (*conditions, None)
    ]
    arms.extend(arm for arm in result if arm is not None)
    return result


def union(first: Guard, second: Guard) -> Guard:
    parts = dict.fromkeys((*_parts(first), *_parts(second)))
    pending = list(_parts(first))
    while pending:
        arm = pending.pop()
        if arm.dominator and len(arm.arms) <= len(parts) and all(a in parts for a in arm.arms):
            if len(arm.arms) == len(parts):
                return arm.dominator
            for sibling in arm.arms:
                del parts[sibling]
            parts.update(dict.fromkeys(_parts(arm.dominator)))
            pending.extend(_parts(arm.dominator))
    dominator, *others = parts
    for part in others:
        dominator = _fork(dominator, part)[0]
    return Guard(dominator, parts=tuple(parts), depth=dominator.depth + 1)


def predicate(
    builder: Builder, guard: Guard, given: Guard | None = None, *, spare: bool = False
) -> Value:
    """Whether a work-item is in `guard`, if it is known to be in its dominator `given`.

    A `spare` one shares no logic with the others, so that dropping it leaves no trace.
    """
    chain, key = [], (given, spare)
    while guard is not given and guard.dominator and key not in guard.predicates:
        chain.append(guard)
        guard = guard.dominator
    value = guard.predicates.get(key, TRUE)
    for link in reversed(chain):
        own = _own_condition(builder, link, spare)
        value = link.predicates[key] = builder.emit("and", value, own)
    return value


def tell_apart(builder: Builder, first: Guard, second: Guard) -> tuple[Value, bool]:
    """A condition that holds in just one of two disjoint guards, and whether in the first."""
    fork, toward_first, toward_second = _fork(first, second)
    if toward_first.arms and toward_first.arms is toward_second.arms:
        if toward_first.condition is not None:
            return toward_first.condition, True
        assert toward_second.condition is not None
        return toward_second.condition, False
    if _complexity(first) <= _complexity(second):
        return predicate(builder, first, fork), True
    return predicate(builder, second, fork), False


def negate(builder: Builder, condition: Value) -> Value:
    op = producer(condition, "xor")
    return op.args[0] if op and op.args[1] == TRUE else builder.invert(condition)


def tree(builder: Builder, opcode: str, conditions: Sequence[Value]) -> Value:
    """The `and` or the `or` of one or more conditions, as a balanced tree."""
    if len(conditions) == 1:
        return conditions[0]
    half = len(conditions) // 2
    left, right = tree(builder, opcode, conditions[:half]), tree(builder, opcode, conditions[half:])
    return builder.emit(opcode, left, right)


def _own_condition(builder: Builder, guard: Guard, spare: bool) -> Value:
    if guard.condition is not None:
        return guard.condition
    if (key := (guard.dominator, spare)) not in guard.predicates:
        if guard.parts:
            parts = [predicate(builder, p, guard.dominator, spare=spare) for p in guard.parts]
            value = tree(builder, "or", parts)
        else:
            others = [arm.condition for arm in guard.arms if arm.condition is not None]
            value = negate(builder, tree(builder, "or", others))
        guard.predicates[key] = value
    return guard.predicates[key]


def _parts(guard: Guard) -> tuple[Guard, ...]:
    return guard.parts or (guard,)


def _complexity(guard: Guard) -> int:
    return sum(part.depth + (part.condition is None) for part in _parts(guard))


def _fork(first: Guard, second: Guard) -> tuple[Guard, Guard, Guard]:
    """The nearest common dominator, and the last guard before it on the way up from each."""
    below_first, below_second = first, second
    while first is not second:
        if first.depth >= second.depth:
            assert first.dominator is not None
            below_first, first = first, first.dominator
        else:
            assert second.dominator is not None
            below_second, second = second, second.dominator
    return first, below_first, below_second
