"""Units that are fitted to stencils: several loads on one unit, sliding windows, long lines."""

from dataclasses import replace

import pytest

from clweave.hls.network.ports import MemoryUnit, Port
from tests.hdl.memory.bench import Bench, accesses, unit
from tests.hdl.memory.patterns import ROUGH, separate, wander
from tests.hdl.memory.test_masks import masked
from tests.hdl.memory.test_speed import cycles_lost

LONG = [pytest.param(seed, 800, marks=pytest.mark.conformance) for seed in range(1, 4)]


def row(kind, sizes, word):
    ports = (Port("load", size, 1 << (size - 1).bit_length(), step=sizes[0]) for size in sizes)
    return MemoryUnit(kind, tuple(ports), word)


def sliding(size, align, step, parts=1):
    return MemoryUnit("stream", (Port("load", size, align, parts=parts, step=step),))


@pytest.mark.parametrize(("seed", "count"), [(0, 150), *LONG])
@pytest.mark.parametrize(
    ("each", "bus_width"),
    [
        (row("stream", [4] * 3, 8), 256),
        (row("stream", [1] * 5, 4), 32),
        (row("stream", [4, 4], 4), 64),
        (row("cache", [2, 3, 8, 1], 32), 256),
    ],
    ids=["floats", "bytes", "pair", "mixed"],
)
@pytest.mark.sampled
def test_neighbours_are_right_for_any_addresses(each, bus_width, seed, count):
    bench = Bench(each, bus_width=bus_width, seed=seed)
    rng = bench.rng

    def near(centre, index, port):
        if centre is None:
            return None
        places = [index] * 12 + [0, -index, rng.randrange(-8, 40)]
        return (centre + rng.choice(places) * port.align) // port.align * port.align

    for conditions in (ROUGH, {"latency": 1}):
        centres = wander(rng, each.ports[0], count, 128, 4096)
        streams = ([near(c, *port) for c in centres] for port in enumerate(each.ports))
        program = accesses(*streams)
        for access in program:
            access.mask = int(rng.random() < 0.8)
        bench.run(program, **conditions)


def test_a_disabled_neighbour_may_lie_outside_the_memory():
    columns = [*range(32), *range(32)]
    program = accesses(*([4 * (x + dx) for x in columns] for dx in (-1, 0, 1)))
    for access in program:
        access.mask = int(0 <= access.offset < 128)
    Bench(row("stream", [4] * 3, 8)).run(program, size=128, latency=3)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("size", "taps", "word"), [(4, 3, 8), (1, 5, 4), (4, 5, 16)])
@pytest.mark.sampled
def test_a_clamped_row_takes_one_cycle_each(size, taps, word, direction):
    streams = (
        [size * min(max(x + dx, 0), 199) for x in range(200)[::direction]]
        for dx in range(-(taps // 2), taps // 2 + 1)[::direction]
    )
    assert cycles_lost([row("stream", [size] * taps, word)], *streams) == 0


@pytest.mark.parametrize(
    "shape", [(12, 4, 4), (3, 1, 1), (2, 1, 1), (9, 1, 3), (12, 8, 8), (24, 4, 16, 6)], ids=str
)
@pytest.mark.sampled
def test_a_sliding_window(shape):
    assert cycles_lost([sliding(*shape)], [shape[2] * index for index in range(150)]) == 0
    bench = Bench(sliding(*shape))
    bench.run(masked(bench, separate(bench, 150)), **ROUGH)


@pytest.mark.parametrize("kind", ["stream", "coalescer"])
def test_long_lines(kind):
    bench = Bench(replace(unit(kind), long_lines=True))
    bench.run(separate(bench, 300), **ROUGH)
    slave = bench.run(accesses(range(0, 1024, 4))).slave
    assert slave.read_bursts + slave.write_bursts == [(at, 4) for at in range(0, 1024, 128)]
