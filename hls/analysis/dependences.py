"""Which effects of a kernel must wait for which.

Tokens never overtake, so if one access precedes another within an iteration it also precedes it in
all later ones; only the reverse has to be carried round the loop. A single work-item may take one
of the `shortcuts` instead.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from operator import attrgetter

from clweave.hls.analysis.overlap import (
    Overlap,
    accesses,
    is_plain,
    is_promised,
    synchronises,
    writes,
)
from clweave.hls.analysis.predicates import disjoint
from clweave.hls.analysis.rivals import Body, Node
from clweave.hls.analysis.shortcuts import can_watch, load_for, store_for, stores_in_turn
from clweave.hls.analysis.uniformity import is_single_work_item
from clweave.hls.ir.nodes import Kernel, Loop, Op, walk
from clweave.hls.ir.operations import EFFECTS
from clweave.hls.pipework import find_feedback, forbids_overlap

_MOST_WATCHES = 8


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
            for op in stores_in_turn(self._overlap, loop):
                self.turns[op] = len(self.turns) + 1
                self.coherent.add(op)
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
                load, store = load_for(node, body), store_for(source, node, body)
                pairs[load, store] = None
                if len(pairs) > _MOST_WATCHES or not can_watch(
                    self._overlap, loop, load.op, store.op
                ):
                    return False
        for load, store in pairs:
            # The interlock counts the tokens between the two, so the store may not run ahead.
            store.after.append(load)
            number = self.watches.setdefault(store.op, (len(self.watches),))
            self.watches[load.op] = self.watches.get(load.op, ()) + number
        return True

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
                or (loop and not is_promised(loop, a, b) and overlap.across(loop, a, b))
                or (not loop and overlap.within(a, b) and not _exclusive(first, second))
            ):
                yield a, b

    def _waits_at_fence(self, fence: Node, other: Node) -> bool:
        return fence.synchronises and (
            bool(other.ends) or any(map(self._overlap.is_shared, other.accesses))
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


def _exclusive(first: Node, second: Node) -> bool:
    return disjoint(first.op.args[0], second.op.args[0])
