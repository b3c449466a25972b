"""When a single work-item's iterations keep their order in memory without waiting for each other.

A load may watch the stores of earlier iterations, and wait only for one that it meets. Stores may
take turns at one port.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, is_promised, writes
from clweave.hls.analysis.predicates import implies
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.analysis.rivals import Body, Node
from clweave.hls.analysis.uniformity import dependents
from clweave.hls.ir.nodes import Loop, Op, access_size
from clweave.hls.ir.operations import PURE
from clweave.hls.network.queues import MOST_WORDS

# A load this near behind a store meets it all the time, so an interlock would gain nothing.
_NEAR_ELEMENTS = 2


def stores_in_turn(overlap: Overlap, loop: Loop) -> Iterator[Op]:
    """Those that may meet, in the buffers that an innermost loop only stores to."""
    if any(isinstance(op, Loop) for op in loop.body):
        return
    everything = accesses(loop.body)

    def follows(a: Op, b: Op) -> bool:
        return not is_promised(loop, a, b) and overlap.across(loop, b, a)

    for first in {op.attr.buffers: op for op in everything if writes(op)}.values():
        ops = [op for op in everything if overlap.share_buffer(op, first)]
        shapes = {(op.opcode, op.attr.buffers, *(v.type for v in op.args[2:])) for op in ops}
        if len(shapes) > 1 or len(ops) > MOST_WORDS or not all(map(_is_simple, ops)):
            continue
        pairs = list(itertools.combinations(ops, 2))
        if any(follows(a, b) for a, b in pairs):
            meet = [p for p in pairs if overlap.within(*p) or follows(*p) or follows(*p[::-1])]
            yield from (op for op in ops if any(op in pair for pair in meet))


def can_watch(overlap: Overlap, loop: Loop, load: Op, store: Op) -> bool:
    if (load.opcode, store.opcode) != ("load", "store") or not _is_simple(load) & _is_simple(store):
        return False
    read, written = map(overlap.address, (load, store))
    gap, size = abs(read.constant - written.constant), max(map(access_size, (load, store)))
    always = is_invariant(loop, store.args[1]) or 0 < gap <= _NEAR_ELEMENTS * size
    if read.base == written.base and always:
        return False
    later = loop.body[loop.body.index(load) :]
    unknown = (result for op in later if op.opcode not in PURE for result in op.results)
    return store.args[1] not in dependents(later, unknown)


def load_for(node: Node, body: Body) -> Node:
    """A store that follows a load of its address, as in an exchange, waits whenever that does."""
    loads = (other for other in body.nodes if _updates(other, node))
    return next((load for load in loads if implies(node.op.args[0], load.op.args[0])), node)


def store_for(node: Node, waiter: Node, body: Body) -> Node:
    """A load is over once a later store to its address is, even if that was switched off.

    A later pass may remove a store that never runs, so it must run whenever one of the two does.
    """
    for store in (other for other in body.nodes if _updates(node, other)):
        if any(implies(each.op.args[0], store.op.args[0]) for each in (node, waiter)):
            return store
    return node


def _updates(load: Node, store: Node) -> bool:
    return (
        (load.op.opcode, store.op.opcode) == ("load", "store")
        and bool(load.bit & store.ancestors)
        and load.op.args[1] == store.op.args[1]
        and access_size(load.op) == access_size(store.op)
        and _is_simple(load.op)
        and _is_simple(store.op)
    )


def _is_simple(op: Op) -> bool:
    return is_plain(op) and op.attr.parts == 1
