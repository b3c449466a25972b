"""Which effects of a kernel must wait for which.

Tokens never overtake, so if one access precedes another within an iteration it also precedes it in
all later ones; only the reverse has to be carried round the loop. In a single work-item, a load may
instead watch the stores of earlier iterations, and wait only for one that it meets; and
stores may instead take turns at one port, which keeps their order.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from operator import attrgetter

from clweave.hls.analysis.overlap import Overlap, accesses, is_plain, synchronises, writes
from clweave.hls.analysis.predicates import disjoint, implies
from clweave.hls.analysis.ranges import is_invariant
from clweave.hls.analysis.rivals import Body, Node
from clweave.hls.analysis.uniformity import dependents, is_single_work_item
from clweave.hls.ir.nodes import Kernel, Loop, Op, access_size, walk
from clweave.hls.ir.operations import EFFECTS, PURE
from clweave.hls.network.queues import MOST_WORDS
from clweave.hls.pipework import find_feedback, forbids_overlap

_MOST_WATCHES = 8
# A load this near behind a store meets it all the time, so an interlock would gain nothing.
_NEAR_ELEMENTS = 2


class Dependences:
    """`nodes` says what each effect follows. `coherent` are the accesses that must see each
    other's writes. `watches` numbers the watched stores, and lists them for each load.
    `turns` numbers the stores that share a port."""

    def __init__(self, kernel: Kernel, may_alias: bool, interlocks: bool) -> None:
        self._overlap = Overlap(kernel, may_alias)
        self.nodes: dict[Op, Node] = {}
        self.coherent: set[Op] = set()
        self.watches: dict[Op, tuple[int, ...]] = {}
        self.turns: dict[Op, int] = {}
        # With other work-items about, their iterations fill the time instead.
        self._alone = interlocks and is_single_work_item(kernel)
        everything = accesses(kernel.body)
        # Other work-items see these at any time, and through them whatever else is stored there.
        live = [op for op in everything if not is_plain(op)]
        self.coherent.update(live)
        for op in filter(writes, everything):
            if any(self._overlap.share_buffer(op, other) for other in live):
                self.coherent.add(op)
        if live and any(op.opcode == "fence" for op in walk(kernel.body)):
            # A lock lets one work-item see another's accesses, whatever their order in the source.
            shared = list(filter(self._overlap.is_shared, everything))
            for a, b in itertools.combinations(shared, 2):
                if self._overlap.share_buffer(a, b):
                    self.coherent.update((a, b))
        self._analyse(kernel.body, None)

    def _analyse(self, body: Sequence[Op], loop: Loop | None) -> None:
        effects = [op for op in body if op.opcode in EFFECTS or isinstance(op, Loop)]
        nodes = [Node(op, accesses([op]), synchronises(op), 1 << i) for i, op in enumerate(effects)]
        pairs = Body(nodes, self._overlap, self.coherent)
        self.nodes.update(zip(effects, nodes, strict=True))
        fences = list(itertools.accumulate((node.synchronises for node in nodes), initial=0))
        if loop and self._alone and not fences[-1]:
            self._take_turns(loop)
        for j, later in enumerate(nodes):
            for earlier in pairs.rivals(later, later.bit - 1, attrgetter("ancestors")):
                i = earlier.bit.bit_length() - 1
                needed = self._conflict(earlier, later, None, fences[j + 1] > fences[i])
                if loop:
                    needed |= self._conflict(earlier, later, loop, fences[-1] > 0)
                if needed and not earlier.bit & later.ancestors:
                    later.after.append(earlier)
                    later.ancestors |= earlier.bit | earlier.ancestors
            if isinstance(later.op, Loop):
                self._analyse(later.op.body, later.op)
        if loop and not (self._alone and not fences[-1] and self._watch(loop, pairs)):
            self._carry(loop, pairs, fences[-1] > 0)

    def _take_turns(self, loop: Loop) -> None:
        """Find the buffers that an innermost loop only stores to, and perhaps twice at a place."""
        if any(isinstance(op, Loop) for op in loop.body):
            return
        overlap, everything = self._overlap, accesses(loop.body)

        def follows(a: Op, b: Op) -> bool:
            return not _is_promised(loop, a, b) and overlap.across(loop, b, a)

        for first in {op.attr.buffers: op for op in everything if writes(op)}.values():
            ops = [op for op in everything if overlap.share_buffer(op, first)]
            shapes = {(op.opcode, op.attr.buffers, *(v.type for v in op.args[2:])) for op in ops}
            if len(shapes) > 1 or len(ops) > MOST_WORDS:
                continue
            pairs = list(itertools.combinations(ops, 2))
            are_simple = all(is_plain(op) and op.attr.parts == 1 for op in ops)
            if are_simple and any(follows(a, b) for a, b in pairs):
                meet = [p for p in pairs if overlap.within(*p) or follows(*p) or follows(*p[::-1])]
                for op in (op for op in ops if any(op in pair for pair in meet)):
                    self.turns[op] = len(self.turns) + 1
                    self.coherent.add(op)

    def _backward(self, loop: Loop, body: Body, node: Node, fenced: bool) -> Iterator[Node]:
        """The nodes from `node` on that it must follow in a later iteration, last first."""
        # One access keeps its own order, but the threads of an inner loop interleave.
        first = node.bit if isinstance(node.op, Loop) else node.bit << 1
        later = body.rivals(node, (1 << len(body.nodes)) - first, attrgetter("covered"))
        return (source for source in later if self._conflict(source, node, loop, fenced))

    def _carry(self, loop: Loop, body: Body, fenced: bool) -> None:
        for node in body.nodes:
            for earlier in node.after:
                node.covered |= earlier.covered
            for source in self._backward(loop, body, node, fenced):
                if not source.bit & node.covered:
                    node.carried.append(source)
                    node.covered |= source.bit | source.ancestors

    def _watch(self, loop: Loop, body: Body) -> bool:
        """If interlocks can stand for all that the loop would carry, use them and say so."""
        pairs: dict[tuple[Node, Node], None] = {}
        for node in body.nodes:
            for source in self._backward(loop, body, node, False):
                load, store = _load_for(node, body), _store_for(source, node, body)
                pairs[load, store] = None
                if len(pairs) > _MOST_WATCHES or not self._can_watch(loop, load.op, store.op):
                    return False
        for load, store in pairs:
            # The interlock counts the tokens between the two, so the store may not run ahead.
            store.after.append(load)
            number = self.watches.setdefault(store.op, (len(self.watches),))
            self.watches[load.op] = self.watches.get(load.op, ()) + number
        return True

    def _can_watch(self, loop: Loop, load: Op, store: Op) -> bool:
        if (load.opcode, store.opcode) != ("load", "store") or not is_plain(load) & is_plain(store):
            return False
        if load.attr.parts > 1 or store.attr.parts > 1:
            return False
        sizes = [access_size(op) for op in (load, store)]
        read, written = map(self._overlap.address, (load, store))
        gap = abs(read.constant - written.constant)
        always = is_invariant(loop, store.args[1]) or 0 < gap <= _NEAR_ELEMENTS * max(sizes)
        if read.base == written.base and always:
            return False
        later = loop.body[loop.body.index(load) :]
        unknown = (result for op in later if op.opcode not in PURE for result in op.results)
        return store.args[1] not in dependents(later, unknown)

    def _conflict(self, first: Node, second: Node, loop: Loop | None, fenced: bool) -> bool:
        """Whether `second` must wait for `first`: in a later iteration of `loop`, if given.

        With a barrier or fence between them, the two may be of different work-items.
        """
        if first.op in self.turns and second.op in self.turns:
            return False
        found = self._waits_at_fence(first, second) or self._waits_at_fence(second, first)
        # What a work-item prints stays in order, and is not lost to a later fault.
        found |= "printf" in first.opcodes and not second.opcodes.isdisjoint(("printf", "trap"))
        found |= _transfers_conflict(first, second, across=loop is not None)
        for a, b in self._overlapping(first, second, loop, fenced):
            found = True
            if writes(a) and a is not b:
                self.coherent.update((a, b))
        return found

    def _overlapping(
        self, first: Node, second: Node, loop: Loop | None, fenced: bool
    ) -> Iterator[tuple[Op, Op]]:
        overlap = self._overlap
        for a, b in itertools.product(first.accesses, second.accesses):
            if not (writes(a) or writes(b)) or not overlap.share_buffer(a, b):
                continue
            if (
                (fenced and overlap.is_shared(a))
                or (loop and not _is_promised(loop, a, b) and overlap.across(loop, a, b))
                or (not loop and overlap.within(a, b) and not _exclusive(first, second))
            ):
                yield a, b

    def _waits_at_fence(self, fence: Node, other: Node) -> bool:
        return fence.synchronises and (
            bool(other.ends) or any(map(self._overlap.is_shared, other.accesses))
        )


def _load_for(node: Node, body: Body) -> Node:
    """A store that follows a load of its address, as in an exchange, waits whenever that does."""
    loads = (other for other in body.nodes if _updates(other, node))
    return next((load for load in loads if implies(node.op.args[0], load.op.args[0])), node)


def _store_for(node: Node, waiter: Node, body: Body) -> Node:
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
        and is_plain(load.op)
        and is_plain(store.op)
    )


def _transfers_conflict(first: Node, second: Node, across: bool) -> bool:
    """Within one body, an end's port keeps its transfers in order. Those on other ends may happen
    together, unless the later one would show that it did not wait for a packet."""
    if first is second:
        return forbids_overlap([first.op])
    if "loop" in first.opcodes | second.opcodes and first.ends.keys() & second.ends.keys():
        return True
    if find_feedback(first.ends, second.ends):
        return True
    beside = {
        opcode for a, b in ((first, second), (second, first)) if b.ends for opcode in a.opcodes
    }
    # After a deadlock, the text must show how far a kernel got.
    if "printf" in beside:
        return True
    if across:
        return False
    if "fence" in beside:
        return True
    earlier, later = ([op for ops in node.ends.values() for op in ops] for node in (first, second))
    # A loop may try again until there is a packet.
    waits = any(op.opcode == "pop" and (op.attr.blocking or op is not first.op) for op in earlier)
    return waits and (
        not second.opcodes.isdisjoint(("push", "trap")) or not all(op.attr.blocking for op in later)
    )


def _is_promised(loop: Loop, *ops: Op) -> bool:
    """Whether the source says that the iterations of `loop` do not meet in these accesses."""
    names = loop.attr.ivdep
    listed = "*" in names or all(buffer.name in names for op in ops for buffer in op.attr.buffers)
    return listed and all(map(is_plain, ops))


def _exclusive(first: Node, second: Node) -> bool:
    return disjoint(first.op.args[0], second.op.args[0])
