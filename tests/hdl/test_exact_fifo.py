import random

import pytest
from amaranth.sim import Simulator

from clweave.hdl.exact_fifo import ExactFifo


def run(fifo, cycles, writes, reads):
    """The words that a pipeline sends a cycle after it sees room, and those that come out."""
    sent, received = [], []

    async def bench(ctx):
        enabled = False
        for cycle in range(cycles):
            writing = enabled and writes(cycle)
            ctx.set(fifo.force, writing)
            ctx.set(fifo.input.payload, len(sent))
            ctx.set(fifo.output.ready, reads(cycle))
            sent.extend([len(sent)] * writing)
            if ctx.get(fifo.output.valid & fifo.output.ready):
                received.append(ctx.get(fifo.output.payload))
            enabled = ctx.get(fifo.room)
            await ctx.tick()

    simulator = Simulator(fifo)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return sent, received


@pytest.mark.parametrize("depth", [1, 2, 8])
@pytest.mark.parametrize("stalls", [0.2, 0.8])
def test_no_word_is_lost_under_stalls(depth, stalls):
    rng = random.Random(depth)
    sent, received = run(
        ExactFifo(10, depth),
        400,
        lambda cycle: cycle < 380 and rng.random() < 0.7,
        lambda cycle: cycle >= 380 or rng.random() > stalls,
    )
    assert received == sent and len(sent) > 30


@pytest.mark.parametrize("depth", [1, 2, 8])
@pytest.mark.parametrize("gap", [1, 5])
def test_it_takes_its_whole_depth_with_no_reader(depth, gap):
    sent, received = run(
        ExactFifo(8, depth), 90, lambda c: c < 60 and not c % gap, lambda c: c > 60
    )
    assert received == sent and len(sent) >= depth


@pytest.mark.parametrize(("depth", "words"), [(1, 50), (8, 97)])
def test_rate(depth, words):
    _, received = run(ExactFifo(8, depth), 100, lambda cycle: True, lambda cycle: True)
    assert words - 1 <= len(received) <= words
