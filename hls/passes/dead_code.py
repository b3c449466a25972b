"""Removes what no effect needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.ir.nodes import FALSE, Const, Kernel, Loop, Op, Value, Var, walk
from clweave.hls.ir.operations import EFFECTS


def remove_dead_code(kernel: Kernel) -> Kernel:
    """The kernel must be newly built, since its values pass to the trimmed loops."""
    live = _find_live(kernel)
    return replace(kernel, body=_sweep(kernel.body, live))


def _is_root(op: Op) -> bool:
    if isinstance(op, Loop):
        # A loop that can never end must not seem to.
        return op.again != FALSE and (isinstance(op.again, Const) or op.again in op.captures)
    if op.opcode == "load":
        return bool(op.attr.volatile)
    return op.opcode in EFFECTS and op.opcode != "vote"


def _find_live(kernel: Kernel) -> set[Op | Value]:
    needs: dict[Op | Value, list[Op | Value]] = {}
    pending: list[Op | Value] = []
    for op in walk(kernel.body):
        needs.update((result, [op]) for result in op.results)
        if _is_root(op):
            pending.append(op)
        if not isinstance(op, Loop):
            needs.setdefault(op, []).extend(op.args)
            continue
        needs.setdefault(op, []).extend((op.predicate, op.again))
        needs.update((inner, [op]) for inner in op.body)
        needs.update((r, [op, value]) for r, value in zip(op.results, op.exits, strict=True))
        for var, init, following in zip(op.carried, op.inits, op.nexts, strict=True):
            needs[var] = [init, following]
    live: set[Op | Value] = set()
    while pending:
        if (item := pending.pop()) not in live:
            live.add(item)
            pending += needs.get(item, ())
    return live


def _sweep(body: Sequence[Op], live: set[Op | Value]) -> tuple[Op, ...]:
    return tuple(_trim(op, live) if isinstance(op, Loop) else op for op in body if op in live)


def _trim(loop: Loop, live: set[Op | Value]) -> Loop:
    def kept(values: Sequence[Value], owners: Sequence[Var]) -> tuple[Value, ...]:
        return tuple(v for v, owner in zip(values, owners, strict=True) if owner in live)

    trimmed = replace(
        loop,
        args=(loop.predicate, *kept(loop.inits, loop.carried)),
        results=tuple(result for result in loop.results if result in live),
        carried=tuple(var for var in loop.carried if var in live),
        body=_sweep(loop.body, live),
        nexts=kept(loop.nexts, loop.carried),
        exits=kept(loop.exits, loop.results),
    )
    for result in trimmed.results:
        result.op = trimmed
    return trimmed
