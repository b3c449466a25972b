"""What each atomic operation leaves in memory."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence

from amaranth.hdl import Cat, Const, Module, Mux, Value

from clweave.hdl.memory.logic import named, one_hot_select, spread
from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.network.ports import Port

_COMBINED: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def atomic_update(
    kind: AtomicKind, old: Value, operand: Value, expected: Value
) -> tuple[Value | None, Value]:
    """The new value, or None if that is the operand, and whether it is stored.

    A comparison decides only the strobe, which keeps it out of the data's path.
    """
    if kind in _COMBINED:
        return _COMBINED[kind](old, operand)[: len(old)], Const(1)
    if kind == "xchg":
        return None, Const(1)
    if kind == "cmpxchg":
        return None, old == expected
    if kind in ("smin", "smax"):
        old, operand = (Cat(value[:-1], ~value[-1]) for value in (old, operand))
    return None, _below(operand, old) if kind in ("smin", "umin") else _below(old, operand)


def operate(
    m: Module,
    ports: Sequence[Port],
    active: Value,
    old: Value,
    operand: Value,
    expected: Value,
    strobe: Value,
) -> tuple[Value, Value]:
    """What is left of `strobe`, and the data to store, for the one of `ports` that is `active`.

    Where the word holds several atomics side by side, each has its own arithmetic.
    """
    users: dict[tuple[AtomicKind, int], list[Value]] = defaultdict(list)
    for port, selected in zip(ports, active, strict=True):
        if port.atomic is not None:
            users[port.atomic, port.size].append(selected)
    results, refusals = [], []
    for (kind, size), bits in users.items():
        selected = Cat(bits).any()
        lanes = [slice(bit, bit + 8 * size) for bit in range(0, len(old), 8 * size)]
        compared = expected if kind == "cmpxchg" else operand
        values, stores = zip(
            *(atomic_update(kind, old[at], operand[at], compared[at]) for at in lanes), strict=True
        )
        if values[0] is not None:
            results.append((selected, Cat(values)))
        refused = named(m, ~Cat(stores), f"{kind}{8 * size}_refused")
        refusals.append((selected, spread(refused, len(strobe) // len(lanes))))
    results.append((~Cat(selected for selected, _ in results).any(), operand))
    if refusals:
        strobe = named(m, strobe & ~one_hot_select(refusals), "granted")
    return strobe, one_hot_select(results)


def _below(a: Value, b: Value) -> Value:
    """Unsigned `a < b` from the borrows of its halves, since one long carry chain is too slow."""
    half = len(a) // 2
    return Mux((a[:half] - b[:half])[-1], ~(b[half:] - a[half:])[-1], (a[half:] - b[half:])[-1])
