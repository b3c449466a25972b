"""Exact cycle counts on the reference memory, with no more tokens than `port_latency` asks for."""

import pytest

from clweave.hls.network.ports import MemoryUnit, Port, hit_latency, port_latency
from tests.hdl.memory.bench import Access, Bench, accesses, unit
from tests.hdl.memory.patterns import interleaved

LOAD, STORE, ADD = Port("load", 4, 4), Port("store", 4, 4), Port("atomic", 4, 4, "add")
COHERENT = MemoryUnit("coherent", (LOAD, STORE, ADD))
START = 4096


def launch(units, program, tokens=None):
    for access in program:
        if access.offset is not None:
            access.offset += START
    return Bench(*units).run(program, tokens=tokens or max(map(port_latency, units)))


def cycles_lost(units, *streams, tokens=None):
    """Beyond one for each token, and the first one's latency."""
    program = accesses(*streams)
    return launch(units, program, tokens).cycles - program[0].answered - len(streams[0])


@pytest.mark.parametrize("kind", ["stream", "cache", "coalescer", "combiner"])
@pytest.mark.parametrize(("size", "step"), [(1, 1), (4, 4), (4, -4), (4, 0), (12, 12), (32, 32)])
@pytest.mark.sampled
def test_a_sequence_takes_one_cycle_each(kind, size, step):
    start = 2048 if step > 0 else 2048 - size
    assert cycles_lost([unit(kind, size)], [start + step * index for index in range(200)]) == 0


def test_a_repeated_load_across_two_words_takes_one_cycle_each():
    assert cycles_lost([unit("stream", 12)], [24] * 100) == 0


@pytest.mark.parametrize(
    ("each", "port"),
    [(unit("stream"), 0), (unit("cache"), 0), (unit("coalescer"), 0), (COHERENT, 0), (COHERENT, 1)],
)
def test_hit_latency(each, port):
    program = [Access(port, 0), Access(port, 4)]
    launch([each], program, tokens=1)
    assert program[1].answered - program[1].accepted == hit_latency(each, port)


def test_two_wide_streams_fill_the_bus():
    units = [unit("stream", 16), unit("stream", 16), unit("coalescer", 16)]
    assert cycles_lost(units, *(range(k << 14, (k << 14) + 9600, 16) for k in range(3))) == 4


def test_nine_streams_along_clamped_rows():
    def stream(dy, dx):
        return [(y + dy) * 250 + min(max(x + dx, 0), 249) for y in range(2) for x in range(250)]

    # The first nine lines come two cycles apart, and the lowest rows start in mid-line.
    streams = [stream(dy, dx) for dy in range(3) for dx in (-1, 0, 1)]
    assert cycles_lost([unit("stream", 1)] * 9, *streams) == 17


@pytest.mark.parametrize("stride", [256, 2048, 4096, 65536])
def test_eight_interleaved_loads_at_any_stride(stride):
    # The first eight lines come two cycles apart.
    assert cycles_lost([unit("cache")], interleaved(8, 64, stride)) == 7


def test_many_interleaved_loads_lose_cycles_only_for_want_of_tokens():
    first_lines = cycles_lost([unit("cache")], interleaved(64, 1, 4096), tokens=256)
    assert cycles_lost([unit("cache")], interleaved(64, 33, 4096), tokens=256) == first_lines


def test_a_gather_reads_its_vector_once():
    offsets = [4 * (index * index * 7 + index * 13) % 4096 for index in range(800)]
    bursts = launch([unit("cache")], accesses(offsets)).slave.read_bursts
    assert len(bursts) == len({offset // 64 for offset in offsets})


@pytest.mark.parametrize(("streams", "stride"), [(8, 4096), (64, 1024)])
def test_interleaved_stores_become_whole_lines(streams, stride):
    result = launch([unit("combiner")], accesses(interleaved(streams, 32, stride)))
    assert result.cycles == streams * 32 + 1
    assert [beats for _, beats in result.slave.write_bursts] == [2] * streams * 2


@pytest.mark.parametrize(
    "offsets",
    [[0] * 300, [4 * (index * index % 251) % 64 for index in range(300)], range(0, 12000, 16)],
    ids=["counter", "histogram", "stream"],
)
@pytest.mark.sampled
def test_atomics_take_one_cycle_each(offsets):
    assert cycles_lost([MemoryUnit("coherent", (ADD,))], offsets) == 0


def test_many_ports_take_one_cycle_for_each_access():
    program = accesses(*[range(0, 80, 4)] * 12)
    for access in program:
        access.offset = access.offset % 64 + 64 * access.port
    assert launch([MemoryUnit("coherent", (STORE,) * 12)], program).cycles == len(program) + 1


def test_an_update_in_place_takes_one_cycle_for_each_access():
    offsets = range(0, 2000, 4)
    assert launch([COHERENT], accesses(offsets, offsets)).cycles == 2 * len(offsets) + 1


def test_disabled_requests_leave_the_cycle_to_other_ports():
    assert cycles_lost([COHERENT], range(0, 1200, 4), [None] * 300, [None] * 300) == 0
