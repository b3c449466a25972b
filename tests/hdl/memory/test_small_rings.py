"""Rings and hash tables so small that they wrap and collide all the time."""

from dataclasses import replace

import pytest

from clweave.hdl.memory import coherent, directory, units
from clweave.hls.network.ports import MemoryUnit, Port, plan_ring
from tests.hdl.memory.bench import Access, Bench, unit

ADD = Port("atomic", 4, 4, "add")
UNITS = {
    "cache": unit("cache"),
    "combiner": unit("combiner"),
    "atomics": MemoryUnit("coherent", (ADD,)),
    "stores": MemoryUnit("coherent", (Port("store", 4, 4),)),
}
LONG = [pytest.param(seed, 1500, marks=pytest.mark.conformance) for seed in range(1, 5)]


@pytest.mark.parametrize(("seed", "count"), [(0, 500), *LONG])
@pytest.mark.parametrize("name", UNITS)
@pytest.mark.sampled
def test_no_access_meets_a_stale_line(monkeypatch, name, seed, count):
    def small_ring(unit, target):
        return replace(plan_ring(unit, target), slots=16, window=6)

    monkeypatch.setattr(units, "plan_ring", small_ring)
    monkeypatch.setattr(coherent, "plan_ring", small_ring)
    monkeypatch.setattr(directory, "SET_BITS", 2 if seed % 2 else 4)
    bench = Bench(UNITS[name], seed=seed)
    rng = bench.rng
    for conditions in ({"latency": 1}, {"latency": 12, "stalls": 0.3, "gaps": 0.2}):
        lines, program = [0], []
        for _ in range(count):
            lines.append(rng.randrange(40) if rng.random() < 0.3 else rng.choice(lines[-20:]))
            program.append(Access(0, 64 * lines[-1] + rng.choice([0, 0, 4, 32])))
        slave = bench.run(program, **conditions).slave
        assert count // 5 < max(len(slave.read_bursts), len(slave.write_bursts)) < count
