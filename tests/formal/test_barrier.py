"""A barrier opens only for a whole group, and always for that."""

import pytest
from amaranth.hdl import Mux

from clweave.hdl.network.barrier import Barrier
from clweave.hdl.network.counters import GroupCounter
from tests.formal.bench import Ledger, taken
from tests.formal.contracts import position

pytestmark = pytest.mark.conformance
MOST, DEPTH = 4, 4


@pytest.fixture(autouse=True)
def small_fifo(shrink):
    shrink(LEAST_DEPTH=DEPTH, SLACK=2)


def barrier(b):
    part = b.add(Barrier(MOST))
    size, flag, output = b.fixed(part.size.shape()), part.input.payload, part.output
    b.m.d.comb += part.size.eq(size)
    b.free(part.input.valid, flag, part.mixed, output.ready)
    b.assume("the size is allowed", (size > 0) & (size <= MOST))
    b.assume("the size has settled", b.past(1), when=part.input.valid)

    comes, goes = b.wire(taken(part.input)), b.wire(taken(output))
    come, gone = position(b, size, comes), position(b, size, goes)
    complete, emptied = comes & (come + 1 == size), goes & (gone + 1 == size)
    seen = b.register(1, lambda seen: Mux(comes, (seen | flag) & ~complete, seen))
    groups = Ledger(b, "the barrier", DEPTH, push=complete, pop=emptied, word=seen | flag)
    b.check("it opens only for a whole group", groups.any, when=output.valid)
    b.check("the vote is any flag of the group", output.payload == groups.head, when=output.valid)
    b.steady(b.check, "the output", output.valid, output.ready, output.payload)
    b.at_most("it opens after two cycles", 1, groups.any & ~output.valid)
    b.at_most("it takes the next group meanwhile", 1, (groups.count < 2) & ~part.input.ready)

    some_clear = b.register(1, lambda clear: Mux(comes, (clear | ~flag) & ~complete, clear))
    divided = comes & ((seen | flag) & (some_clear | ~flag) | flag & part.mixed)
    b.check("a split is reported only if there is one", b.past(divided), when=part.split)
    b.check("a split is reported", part.split | b.ever(part.split), when=b.past(divided))

    b.reach("groups of one fill it", groups.count == DEPTH)
    b.reach("the second of the largest groups leaves", (size == MOST) & b.ever(emptied) & emptied)
    b.reach("a split", part.split)


def test_contract(bench, verify):
    barrier(bench)
    verify()


FAULTS = {
    "it opens only for a whole group": (GroupCounter.elaborate, "last, 2,", "last, 3,"),
    "the vote is any flag of the group": (Barrier.elaborate, "seen & ~arriving.first", "seen"),
}


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, plant, refute, rule):
    plant(*FAULTS[rule])
    barrier(bench)
    refute(rule)
