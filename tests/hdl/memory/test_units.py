import itertools

import pytest

from clweave.hls.target import BUS_WIDTHS
from tests.hdl.memory.bench import Access, Bench, accesses, unit
from tests.hdl.memory.patterns import ROUGH, colliding, separate, wander

KINDS = ("stream", "cache", "coalescer", "combiner")
SHAPES = [(1, 1), (2, 2), (3, 1), (3, 4), (4, 4), (4, 1), (8, 8), (8, 4), (12, 4), (12, 16)]
SHAPES += [(16, 16), (20, 2), (32, 32), (48, 16), (64, 64), (127, 1), (128, 128), (4, 256)]


def exercise(kind, size, align, bus_width, count):
    bench = Bench(unit(kind, size, align), bus_width=bus_width, seed=size + align)
    bench.run(separate(bench, count), **ROUGH)
    bench.run(separate(bench, count), latency=1)


@pytest.mark.parametrize("shape", range(len(SHAPES)), ids=map(str, SHAPES))
@pytest.mark.parametrize("kinds", [KINDS[:2], KINDS[2:]], ids=["load", "store"])
@pytest.mark.sampled
def test_sizes_and_alignments(kinds, shape):
    size, align = SHAPES[shape]
    bus_width = BUS_WIDTHS[shape % len(BUS_WIDTHS)]
    exercise(kinds[shape // 3 % 2], size, align, bus_width, 120 if size <= 32 else 30)


@pytest.mark.conformance
@pytest.mark.parametrize("bus_width", BUS_WIDTHS)
@pytest.mark.parametrize(("size", "align"), SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_size_on_every_bus(kind, size, align, bus_width):
    exercise(kind, size, align, bus_width, 200 if size <= 32 else 40)


@pytest.mark.parametrize("kind", KINDS)
def test_every_length_across_a_page_edge(kind):
    bench = Bench(unit(kind, 6, 2))
    for length, step in itertools.product((0, 1, 2, 3, 6, 11, 23), (6, -6)):
        start = 4096 - length // 2 * step - 2
        bench.run(accesses([start + index * step for index in range(length)]), latency=3)


@pytest.mark.conformance
@pytest.mark.parametrize("kind", KINDS)
def test_the_ring_wraps_with_every_queue_full(kind):
    bench = Bench(unit(kind))
    lines = [bench.rng.randrange(300) * 64 + 4 * bench.rng.randrange(16) for _ in range(1200)]
    bench.run(accesses(lines), waits=0.01, latency=60)


@pytest.mark.parametrize("kind", ["cache", "combiner"])
def test_lines_with_the_same_hash(kind):
    bench = Bench(unit(kind))
    lines = colliding(4)
    offsets = [bench.rng.choice(lines) + bench.rng.choice([0, 4]) for _ in range(400)]
    launch = bench.run(accesses(offsets), gaps=0.2, latency=5)
    assert len(launch.slave.read_bursts + launch.slave.write_bursts) > 50


def test_a_line_is_right_at_every_age():
    bench = Bench(unit("cache"))
    fill = [64 * line for line in range(1, 262)]
    offsets = [offset for line in fill for offset in (line, max(0, line - 64 * 191))]
    offsets += [offset for line in fill for offset in (line + 64 * 261, line + 64 * 5)]
    bench.run(accesses(offsets), latency=2)


@pytest.mark.parametrize("kind", KINDS)
def test_disabled_requests_touch_nothing(kind):
    launch = Bench(unit(kind)).run(accesses([None] * 50))
    assert launch.slave.read_bursts == launch.slave.write_bursts == []
    assert launch.cycles < 60


@pytest.mark.parametrize("kind", ["stream", "cache"])
def test_reset_empties_the_unit(kind):
    bench = Bench(unit(kind, 12))
    for _ in range(3):
        program = accesses([24, 24, 36])
        bench.run(program)
        assert program[0].accepted == 0


@pytest.mark.parametrize("kind", ["coalescer", "combiner"])
def test_a_pause_writes_what_was_gathered(kind):
    launch = Bench(unit(kind)).run(accesses([0, 4, 200]), pause=150)
    assert launch.total <= launch.cycles + 151


@pytest.mark.parametrize("kind", ["coalescer", "combiner"])
def test_stores_that_come_while_lines_are_being_evicted(kind):
    bench = Bench(unit(kind))
    offsets = [64 * bench.rng.randrange(3) for _ in range(60)]
    bench.run(accesses(offsets), gaps=0.985, latency=2)


def test_a_burst_covers_only_the_beats_that_were_stored():
    bench = Bench(unit("coalescer"), bus_width=64)
    launch = bench.run(accesses([40, None, 28, 28, 16, 124]))
    assert launch.slave.write_bursts == [(16, 4), (120, 1)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_a_stalled_port_holds_up_no_other(kind):
    bench = Bench(unit(kind), unit("stream"), unit("coalescer"))
    program = [Access(0, 64 * line) for line in range(300)]
    for port in (1, 2):
        offsets = wander(bench.rng, bench.ports[port], 300, port << 15, port + 1 << 15)
        program += [Access(port, offset) for offset in offsets]
    bench.run(program, held=0, latency=5)
