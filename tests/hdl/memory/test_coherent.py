import random
from typing import get_args

import pytest

from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.target import BUS_WIDTHS
from tests.hdl.memory.bench import Access, Bench
from tests.hdl.memory.patterns import ROUGH, colliding, shared

LOAD, STORE, ADD = Port("load", 4, 4), Port("store", 4, 4), Port("atomic", 4, 4, "add")
MIXES = {
    "words": (256, [LOAD, STORE, ADD]),
    "only loads": (128, [LOAD, Port("load", 2, 2)]),
    "only stores": (512, [STORE, Port("store", 1, 1)]),
    "bytes and vectors": (256, [Port("store", 1, 1), Port("load", 16, 16), ADD]),
    "straddling": (64, [Port("load", 12, 4), Port("store", 3, 1), Port("store", 20, 4), LOAD]),
    "wider than the bus": (32, [Port("atomic", 8, 8, "add"), Port("load", 8, 4), STORE]),
}


def coherent(ports, **options):
    return Bench(MemoryUnit("coherent", tuple(ports)), **options)


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.sampled
def test_accesses_see_each_other(mix):
    bus_width, ports = MIXES[mix]
    bench = coherent(ports, bus_width=bus_width)
    bench.run(shared(bench, 200, [4032, 4096]), latency=3)
    bench.run(shared(bench, 150, range(0, 2048, 64)), **ROUGH)


@pytest.mark.parametrize("size", [4, pytest.param(8, marks=pytest.mark.conformance)])
def test_every_atomic(size):
    ports = [Port("atomic", size, size, kind) for kind in get_args(AtomicKind)]
    bench = coherent(ports)
    program = shared(bench, 300, [0])
    # Halves that are often equal, and often at the ends of their range.
    half = 4 * size
    halves = [0, 1, (1 << half - 1) - 1, 1 << half - 1, (1 << half) - 1]
    for access in program[100:]:
        access.data = bench.rng.choice(halves) << half | bench.rng.choice(halves)
    bench.run(program, latency=3)


def test_a_stored_word_is_forwarded_over_every_distance():
    bench = coherent([ADD])
    offsets = [bench.rng.choice([0, 4, 64, 68, None]) for _ in range(400)]
    bench.run([Access(0, offset) for offset in offsets], latency=3)


@pytest.mark.conformance
def test_slots_are_used_again_without_their_old_bytes():
    bench = coherent([ADD])
    words = [0, 4, 8]
    offsets = [64 * line + bench.rng.choice(words) for line in range(330) for _ in range(4)]
    bench.run([Access(0, offset) for offset in offsets], latency=3)


@pytest.mark.conformance
def test_a_line_is_not_fetched_before_its_write_back_lands():
    bench = coherent([ADD])
    offsets = [offset for line in range(400) for offset in (0, 64 * (line % 165))]
    launch = bench.run([Access(0, offset) for offset in offsets])
    assert launch.slave.read_bursts.count((0, 2)) > 1


@pytest.mark.parametrize("ports", [[LOAD, STORE, ADD], [STORE, STORE]], ids=["mixed", "stores"])
@pytest.mark.sampled
def test_more_lines_of_one_hash_than_there_are_ways(ports):
    bench = coherent(ports)
    launch = bench.run(shared(bench, 150, [*colliding(4), 0]), latency=4, gaps=0.1)
    assert len(launch.slave.write_bursts) > 15


def test_two_lines_of_one_hash_stay():
    bench = coherent([ADD])
    launch = bench.run([Access(0, offset) for offset in colliding(2) * 50])
    assert len(launch.slave.read_bursts) == 2


def test_flush_may_follow_the_last_request_at_once():
    coherent([Port("store", 40, 4)]).run([Access(0, 28)])


def test_a_stalled_port_holds_up_no_other():
    bench = coherent([LOAD, ADD, STORE])
    program = [Access(port, port * 4096 + 4 * i) for i in range(200) for port in range(3)]
    bench.run(program, held=0)


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(15))
def test_random_ports(seed):
    rng = random.Random(seed)

    def any_port():
        kind = rng.choice(["load", "store", "atomic"])
        if kind == "atomic":
            size = rng.choice([4, 8])
            return Port(kind, size, size, rng.choice(get_args(AtomicKind)))
        size = rng.choice([1, 2, 3, 4, 4, 8, 12, 16, 40])
        return Port(kind, size, rng.choice([1, size & -size, size & -size]))

    ports = [any_port() for _ in range(rng.randint(1, 5))]
    bench = coherent(ports, bus_width=BUS_WIDTHS[seed % len(BUS_WIDTHS)], seed=seed)
    crowded = colliding(3, 32) + colliding(3, 64) + colliding(3, 128)
    for lines, count in (([0, 64], 300), (crowded, 200), (range(0, 24576, 64), 900)):
        conditions = rng.choice([{}, ROUGH]) | {"latency": rng.choice([1, 10, 40])}
        bench.run(shared(bench, count, lines), **conditions)
