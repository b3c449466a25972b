"""The FIFOs, in each of their forms, against a shift register."""

import pytest

from clweave.hdl.exact_fifo import ExactFifo
from clweave.hdl.fifo import Fifo, Queue, Words
from clweave.hls.network.queues import SLACK
from tests.formal.bench import Ledger, delivers, taken

pytestmark = pytest.mark.conformance


def drains(b, ledger, output, latency, forecast=None):
    b.free(output.ready)
    delivers(b, "the output", ledger, output)
    b.at_most("a word comes in time", latency - 1, ledger.any & ~output.valid)
    if forecast is not None:
        promised = b.past(forecast.kept & ~taken(output) | forecast.taken & taken(output))
        b.check("the forecast comes true", output.valid, when=promised)


def fifo(b, part, *, least, most, latency):
    """It takes between `least` and `most` words."""
    b.add(part)
    b.free(part.input.valid, part.input.payload, part.force)
    b.assume("force follows room", b.past(part.room) & ~part.input.valid, when=part.force)
    push, pop = part.force | taken(part.input), taken(part.output)
    ledger = Ledger(b, "the FIFO", most, push=push, pop=pop, word=part.input.payload)
    drains(b, ledger, part.output, latency, part.forecast)
    b.at_most(
        "there is room until it is nearly full", 1, ~part.room & (ledger.count + push < least)
    )
    b.reach("full, then empty", b.ever(ledger.count == most) & ~ledger.any)


def queue(b, depth, reserve):
    """A deep one with a bypass, whose three registers hold words too."""
    part = b.add(Queue(1, depth, reserve=reserve))
    b.free(part.push, part.entry)
    late = b.register(range(reserve + 1), lambda n: (n + part.push) * ~part.room)
    b.assume("only the reserve comes late", part.room | (late < reserve), when=part.push)
    ledger = Ledger(b, "the FIFO", depth + 3, push=part.push, pop=taken(part.head), word=part.entry)
    drains(b, ledger, part.head, 4, part.forecast)
    b.check("occupied is exact", part.occupied == ledger.any)
    b.check("an empty queue is bypassed", part.head.valid, when=b.past(part.push & ~ledger.any))
    b.reach("full, then empty", b.ever(ledger.count == depth + 3) & ~ledger.any)


def shallow(b, shrink):
    fifo(b, Fifo(1, 8), least=8 - SLACK, most=6, latency=1)


def deep(b, shrink):
    shrink(SHALLOW_DEPTH=2)
    fifo(b, Fifo(1, 8), least=8 - SLACK, most=8, latency=3)


def bypassed(b, shrink):
    shrink(SHALLOW_DEPTH=2)
    queue(b, 4, reserve=1)


def register(b, shrink):
    fifo(b, ExactFifo(1, 1), least=1, most=1, latency=1)


def exact(b, shrink):
    fifo(b, ExactFifo(1, 4), least=3, most=5, latency=2)


@pytest.mark.parametrize("form", [shallow, deep, bypassed, register, exact])
def test_fifo(bench, shrink, verify, form):
    form(bench, shrink)
    verify()


FAULTS = {
    "the FIFO does not overflow": (shallow, Fifo.elaborate, "self._depth - SLACK", "self._depth"),
    "the output is steady": (deep, Words.drain, "output.ready | ~output.valid", "1"),
    "the output is in order": (bypassed, Queue._drain_or_bypass, "| reading |", "|"),
}


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, shrink, plant, refute, rule):
    form, *fault = FAULTS[rule]
    plant(*fault)
    form(bench, shrink)
    refute(rule)
