"""The calls on one end of a pipe take turns in the order of the source."""

import pytest
from amaranth.hdl import Cat, Mux
from amaranth.lib import stream

from clweave.hdl.library import Library
from clweave.hdl.network.calls import Call
from clweave.hdl.network.pipe_port import PipePort
from clweave.hls.ir.nodes import Op, Transfer, Var
from clweave.hls.ir.types import BOOL
from tests.formal.bench import Ledger, delivers, taken

pytestmark = pytest.mark.conformance
DEPTH = 4


@pytest.fixture(autouse=True)
def small(shrink):
    shrink(LEAST_DEPTH=DEPTH, SLACK=2, MOST_SKIPPED=2)


def call_of(opcode, blocking):
    """With a packet of one bit. The operands before it are the predicate and the element."""
    packet = (Var(BOOL),)
    args = (Var(BOOL), Var(BOOL), *packet * (opcode == "push"))
    results = (Var(BOOL), *packet * (opcode == "pop"))
    return Call(Op(opcode, args, results, Transfer(None, blocking, (0,))))


def port(b, opcode, *blocking):
    calls = [call_of(opcode, each) for each in blocking]
    packets, halted = stream.Signature(1).create(), b.any()
    b.add(PipePort([calls], packets, halted, Library(shared=False)))
    possible = packets.ready if opcode == "push" else packets.valid
    b.free(possible, *[packets.payload] * (opcode == "pop"))
    served = b.wire(Cat(taken(call.operands) for call in calls))
    moved = b.wire(served & Cat(call.enabled & possible for call in calls))
    b.check("a packet moves for just one call", sum(moved) == taken(packets))
    b.check("nothing is served once halted", served == 0, when=halted)

    # Whether each call has been served for a token for which the last call has not.
    ahead = [b.register(1, lambda ahead, own=own: ahead ^ own ^ served[-1]) for own in served]
    for number, call in enumerate(calls):
        own, operands = served[number], call.operands
        b.free(operands.valid, operands.payload, call.results.ready)
        reached = ahead[number - 1] | served[number - 1] if number else 1
        b.check("calls take turns", reached & ~ahead[number], when=own)
        if blocking[number]:
            b.check("a blocking call waits for its packet", possible, when=own & call.enabled)
        if opcode == "push":
            b.check("a packet is the call's", packets.payload == call.values[1], when=moved[number])

    # The FIFOs of the other answers are alike, and may be full at any time.
    last, answer = calls[-1], moved[-1]
    if opcode == "pop":
        answer = Cat(answer, Mux(answer | blocking[-1], packets.payload, 0))
    due = Ledger(b, "the answers", DEPTH, push=served[-1], pop=taken(last.results), word=answer)
    delivers(b, "an answer", due, last.results)
    b.check("an answer comes in the next cycle", last.results.valid, when=due.any)

    drained = b.past(Cat(call.results.valid for call in calls) == 0)
    offered = Cat(call.operands.valid for call in calls).all()
    b.check("a call is served if all can be", served, when=drained & offered & possible & ~halted)
    if len(calls) == 2:
        skips = drained & offered & ~halted & served[0] & ~calls[1].enabled
        b.check("a call that is switched off takes no cycle", served[1], when=skips)
    b.reach("the answers back up", due.count == 2)


CHECKS = {
    "one read": ("pop", False),
    "two reads": ("pop", False, True),
    "two writes": ("push", True, False),
    "too many to skip": ("push", True, True, True),
}
FAULTS = {
    "a packet moves for just one call": (PipePort._take_turns, " & ~used", ""),
    "calls take turns": (PipePort._take_turns, "= served[-1], used", "= reached[-1], used"),
}


@pytest.mark.parametrize("name", CHECKS)
def test_contract(bench, verify, name):
    port(bench, *CHECKS[name])
    verify()


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, plant, refute, rule):
    plant(*FAULTS[rule])
    port(bench, *CHECKS["two writes"])
    refute(rule)
