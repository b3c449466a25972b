"""Whole loops, as the compiler builds them: the parts keep each other's rules, and each thread
leaves in its turn with its own result."""

from dataclasses import replace

import pytest
from amaranth.hdl import Const, Fragment
from amaranth.lib import stream

from clweave.hdl.debug.probes import Probes
from clweave.hdl.library import Library
from clweave.hdl.network.header import BackEdge
from clweave.hdl.network.region import LoopHardware, Surroundings
from clweave.hdl.network.statics import Statics
from clweave.hls.network.model import LoopUnit
from tests.formal import contracts
from tests.formal.bench import Ledger, delivers, taken
from tests.launching import network_of

pytestmark = pytest.mark.conformance
THREADS, SLOTS = 2, 4
# The low bit decides between one trip and two, and the high bit tells threads apart.
SOURCE = """
kernel void k(global uchar *p) {
    uchar x = p[get_global_id(0)] & 3;
    do x = (x + 1) & 3; while (x & 1);
    p[get_global_id(0)] = x;
}"""
# The same, with a value that starts from a constant.
PRESET = """
kernel void k(global uchar *p) {
    uchar x = p[get_global_id(0)] & 3;
    bool second = false, again;
    do {
        again = !second && !(x & 1);
        x = (x + 1) & 3;
        second = again;
    } while (again);
    p[get_global_id(0)] = x;
}"""


class Parts(Library):
    """Remembers each part, with its parameters."""

    def __init__(self):
        super().__init__(shared=False)
        self.made = []

    def instantiate(self, name, key, factory):
        self.made.append((name, key, factory()))
        return self.made[-1][-1]


def loop(b, shrink, options, capacity, latency, source=SOURCE):
    shrink(_LEAST_THREADS=THREADS, _MOST_THREADS=THREADS, _REORDER_SLOTS=SLOTS, _ROWS=2)
    design = network_of(source, options).design
    (unit,) = (unit for unit in design.region.units() if isinstance(unit, LoopUnit))
    assert (unit.request.width, unit.exit.width) == (2, 2)
    parts, requests = Parts(), stream.Signature(2).create()
    statics = b.add(Statics(replace(design, static=()), None, [], parts))
    around = Surroundings(parts, statics, Const(1), 1, Const(0), Probes.of(design))
    hardware = LoopHardware(unit, requests, around)
    b.add(Fragment.get(hardware, b))

    answers = hardware.answers
    b.free(requests.valid, requests.payload, answers.ready)
    b.steady(b.assume, "a request", requests.valid, requests.ready, requests.payload)
    result = ((requests.payload | 1) + 1)[:2]
    due = Ledger(b, "the loop", capacity, push=taken(requests), pop=taken(answers), word=result)
    delivers(b, "an answer", due, answers)
    b.at_most("an answer comes in time", latency, (due.any | requests.valid) & ~answers.valid)
    b.reach("full, then empty", b.ever(due.count == capacity) & ~due.any)

    for name, parameters, part in parts.made:
        if name == "header":
            contracts.header(b, part, b.check, *parameters)
            header = part
        elif name == "backedge":
            contracts.back_edge(b, part, b.check, *parameters[1:])
        elif name == "reorderbuffer":
            filled = contracts.reorder_buffer(b, part, b.check, SLOTS, taken(requests))
            b.reach("a thread overtakes", filled.any() & ~b.ever(filled[0]) & ~filled[0])
    b.reach("a thread goes on", header.start & ~header.first)
    return unit


def test_threads_that_overtake(bench, shrink, verify):
    unit = loop(bench, shrink, "", capacity=SLOTS, latency=9)
    assert (unit.threads, unit.slots) == (THREADS, SLOTS)
    verify()


@pytest.mark.parametrize("source", [SOURCE, PRESET], ids=["plain", "preset"])
def test_a_lean_loop(bench, shrink, verify, source):
    unit = loop(bench, shrink, "--lean", capacity=1, latency=4, source=source)
    assert any(edge.presets for edge in unit.back_edges) == (source == PRESET)
    assert (unit.threads, unit.slots) == (1, 0)
    verify()


FAULTS = {
    "only an available word is claimed": (LoopHardware._back_edge, "| queue.available", "| 1"),
    "only an open slot is filled": (LoopHardware.elaborate, "valid & exits.ready", "valid"),
    "an answer comes in time": (BackEdge.elaborate, "up.eq(self.notice)", "up.eq(0)"),
}


@pytest.mark.parametrize("rule", FAULTS)
def test_a_planted_fault_is_found(bench, shrink, plant, refute, rule):
    plant(*FAULTS[rule])
    loop(bench, shrink, "", capacity=SLOTS, latency=9)
    refute(rule)
