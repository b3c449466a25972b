"""Ports whose accesses have several parts, each with its own enable."""

import pytest

from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.target import BUS_WIDTHS
from tests.hdl.memory.bench import Access, Bench, accesses, unit
from tests.hdl.memory.patterns import ROUGH, separate, shared

KINDS = ("stream", "cache", "coalescer", "combiner")
# Size, alignment and parts.
SHAPES = [(16, 4, 4), (16, 16, 4), (4, 1, 4), (128, 8, 16), (24, 2, 4), (128, 128, 4), (6, 8, 2)]


def masked(bench, program):
    for access in program:
        parts = bench.ports[access.port].parts
        one = 1 << bench.rng.randrange(parts)
        access.mask = bench.rng.choice([-1, -1, one, one - 1, -one, bench.rng.getrandbits(parts)])
    return program


def exercise(kind, shape, bus_width):
    bench = Bench(unit(kind, *shape), bus_width=bus_width, seed=sum(shape))
    count = 120 if shape[0] <= 32 else 30
    bench.run(masked(bench, separate(bench, count)), **ROUGH)
    bench.run(masked(bench, separate(bench, count)), latency=1)


@pytest.mark.parametrize("shape", SHAPES[:4], ids=str)
@pytest.mark.parametrize("kinds", [KINDS[:2], KINDS[2:]], ids=["load", "store"])
@pytest.mark.sampled
def test_random_masks(kinds, shape):
    exercise(kinds[SHAPES.index(shape) % 2], shape, 256)


@pytest.mark.conformance
@pytest.mark.parametrize("bus_width", BUS_WIDTHS[::2])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_random_masks_on_every_unit(kind, shape, bus_width):
    exercise(kind, shape, bus_width)


@pytest.mark.parametrize("align", [4, 16])
@pytest.mark.sampled
def test_masked_accesses_see_each_other(align):
    ports = Port("load", 16, align, parts=4), Port("store", 16, align, parts=8), Port("load", 4, 4)
    bench = Bench(MemoryUnit("coherent", ports))
    bench.run(masked(bench, shared(bench, 200, [4032, 4096])), latency=3)


@pytest.mark.parametrize("kind", [*KINDS, "coherent"])
@pytest.mark.sampled
def test_disabled_parts_may_lie_outside_the_memory(kind):
    ports = Port("load", 16, 4, parts=4), Port("store", 16, 4, parts=4)
    bench = Bench(MemoryUnit(kind, ports) if kind == "coherent" else unit(kind, 16, 4, 4))
    edges = [(-12, 0b1000), (-4, 0b1010), (-4, 0b1110), (120, 0b0011), (124, 1), (-64, 0)]
    program = [
        Access(port, offset, mask=mask)
        for offset, mask in edges * 2
        for port in range(len(bench.ports))
    ]
    bench.run(program, size=128, latency=3)


@pytest.mark.parametrize("align", [4, 16])
@pytest.mark.sampled
def test_four_lanes_fill_the_bus(align):
    bench = Bench(*(unit(kind, 16, align, 4) for kind in ("stream", "stream", "coalescer")))
    starts = ((k << 14) + align * (k + 1) for k in range(3))
    program = accesses(*(range(start, start + 16 * 400, 16) for start in starts))
    for access in program:
        access.mask = bench.rng.randrange(1, 16)
    assert bench.run(program, tokens=64).cycles - program[0].answered - 400 == 5
