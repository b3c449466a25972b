"""The header, a back edge and the reorder buffer, each alone with any user that keeps its rules."""

import pytest

from clweave.hdl.network.counters import Credits
from clweave.hdl.network.header import BackEdge, Header
from clweave.hdl.network.reorder import ReorderBuffer
from tests.formal import contracts

pytestmark = pytest.mark.conformance


def header(b, shrink, threads, slots=0, group=None):
    part = b.add(Header(threads, slots, group))
    b.free(part.waiting, part.start, part.decided, part.freed)
    if group:
        b.m.d.comb += part.size.eq(b.fixed(part.size.shape()))
        b.assume("the size is allowed", (part.size > 0) & (part.size <= group))
    inside, unfreed = contracts.header(b, part, b.assume, threads, slots, group)
    b.reach("full, then empty", b.ever(inside == threads) & (inside == 0))
    if slots:
        b.reach("the slots run out", (unfreed == slots) & (inside == 0) & part.waiting)
        b.reach("the slots go round", part.slot[-1])


def back_edge(b, shrink, threads, deep=False, distance=1, preset=None):
    shrink(SHALLOW_DEPTH=2 if deep else 4)
    part = b.add(BackEdge(1, threads, distance, preset))
    if preset is not None:
        b.free(part.last)
    b.free(part.notice, part.write, part.input, part.claim, part.read)
    words = contracts.back_edge(b, part, b.assume, threads, distance, preset)
    full = words.count == max(threads, distance)
    b.reach("written and read while full", full & part.write & part.read)
    if not deep:
        b.reach("claimed before it is written", part.claim & ~words.any)


def reorder_buffer(b, shrink, slots, deep=False):
    shrink(_ROWS=2, SHALLOW_DEPTH=slots // 2 if deep else slots)
    part = b.add(ReorderBuffer(1, slots))
    b.free(part.fill, part.slot, part.data, part.output.ready)
    filled = contracts.reorder_buffer(b, part, b.assume, slots, b.any())
    b.check("it is ready once the rows are cleared", part.ready == b.past(1, 3))
    b.reach("all overtake the first", filled == (1 << slots) - 2)
    b.reach(
        "a slot of the second round is freed", b.past(part.fill & part.slot[-1], 2) & part.freed
    )


CHECKS = {
    "one thread": (header, 1),
    "threads": (header, 16),
    "threads and slots": (header, 4, 8),
    "groups": (header, 8, 0, 5),
    "groups and slots": (header, 2, 4, 2),
    "register edge": (back_edge, 1),
    "shallow edge": (back_edge, 4),
    "deep edge": (back_edge, 4, True),
    "distant edge": (back_edge, 1, False, 3),
    "preset edge": (back_edge, 1, False, 1, 1),
    "shallow reorder": (reorder_buffer, 4),
    "deep reorder": (reorder_buffer, 4, True),
}
FAULTS = {
    "thread credits are not overdrawn": ("groups", Credits.elaborate, "size << 1", "size"),
    "slot credits are not overdrawn": (
        "threads and slots",
        Header.elaborate,
        "Cat(tallies).all()",
        "tallies[0]",
    ),
    "groups stay whole": ("groups", Header.elaborate, "Mux(position.first,", "Mux(1,"),
    "a back edge is in order": ("shallow edge", BackEdge.elaborate, "= self.read", "= self.claim"),
    # It trusts what the RAM held before the reset.
    "only a filled slot is freed": (
        "deep reorder",
        ReorderBuffer.elaborate,
        "self.ready & (checker",
        "(checker",
    ),
}


@pytest.mark.parametrize("name", CHECKS)
def test_contract(bench, shrink, verify, name):
    build, *sizes = CHECKS[name]
    build(bench, shrink, *sizes)
    verify()


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, shrink, plant, refute, rule):
    name, *fault = FAULTS[rule]
    plant(*fault)
    build, *sizes = CHECKS[name]
    build(bench, shrink, *sizes)
    refute(rule)
