"""The coherent unit for one word at a fixed address."""

from typing import get_args

import pytest

from clweave.hls.ir.nodes import AtomicKind
from clweave.hls.network.ports import MemoryUnit, Port, hit_latency
from tests.hdl.memory.bench import Access, Bench, accesses
from tests.hdl.memory.patterns import ROUGH

LOAD, STORE, ADD = Port("load", 4, 4), Port("store", 4, 4), Port("atomic", 4, 4, "add")
MIXES = {
    "every atomic": (256, [LOAD, STORE, *(Port("atomic", 4, 4, k) for k in get_args(AtomicKind))]),
    "wider than the bus": (32, [Port("atomic", 8, 8, "smax"), Port("store", 8, 8)]),
    "as wide as the bus": (64, [Port("atomic", 8, 8, "cmpxchg"), Port("load", 8, 8)]),
    "bytes": (512, [Port("load", 1, 1), Port("store", 1, 1)]),
    "only loads": (128, [LOAD, LOAD]),
    "only stores": (128, [Port("store", 2, 2)] * 2),
}


def cell(*ports):
    return MemoryUnit("coherent", ports, fixed=True)


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.sampled
def test_accesses_see_each_other(mix):
    bus_width, ports = MIXES[mix]
    bench = Bench(cell(*ports), bus_width=bus_width)
    rng = bench.rng
    for conditions in ({"latency": 1}, ROUGH):
        offset = 4096 - ports[0].size * rng.randrange(1, 9)
        choices = [None, offset, offset]
        program = [Access(rng.randrange(len(ports)), rng.choice(choices)) for _ in range(100)]
        slave = bench.run(program, **conditions).slave
        assert len(slave.read_bursts) <= 1 and len(slave.write_bursts) <= 1


def test_a_counter_takes_one_cycle_each():
    program = accesses([12] * 100)
    launch = Bench(cell(ADD)).run(program)
    assert launch.cycles == program[0].answered + 100
    assert program[1].answered - program[1].accepted == hit_latency(cell(ADD))


def test_a_word_that_is_not_stored_is_not_written():
    bench = Bench(cell(LOAD, ADD))
    assert bench.run(accesses([None] * 9, [None] * 9)).slave.read_bursts == []
    assert bench.run(accesses([8] * 9, [None] * 9)).slave.write_bursts == []


def test_cells_in_one_beat_keep_each_others_bytes():
    Bench(cell(ADD), cell(STORE), cell(ADD)).run(accesses([0] * 9, [4] * 9, [8] * 9), **ROUGH)


def test_a_stalled_port_holds_up_no_other():
    bench = Bench(cell(LOAD, LOAD))
    bench.run(accesses([4] * 30, [4] * 30), held=0)
