"""Against a line in continuous time, whose rate is a little off as an adapter's may be."""

import random

import pytest
from amaranth.sim import Simulator

from clweave.boards.shell.uart import Receiver, Transmitter

RATIOS = [4, 4.17, 5.5, 7.9, 100 / 3]
DATA = [0x00, 0xFF, 0x55, 0xAA, *random.Random(0).randbytes(12)]


def simulate(unit, bench):
    simulator = Simulator(unit)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("error", [0.985, 1.015])
@pytest.mark.parametrize("ratio", RATIOS)
def test_bytes_are_received_back_to_back_after_a_glitch(ratio, error):
    receiver, received = Receiver(ratio), []
    bits = [bit for byte in DATA for bit in (0, *(byte >> i & 1 for i in range(8)), 1)]
    levels = [1, 0, *[1] * round(2 * ratio)]
    levels += [bits[int(cycle / ratio / error)] for cycle in range(int(len(bits) * ratio * error))]

    async def bench(context):
        for level in levels + [1] * 8:
            context.set(receiver.line, level)
            *_, valid, byte = await context.tick().sample(
                receiver.bytes.valid, receiver.bytes.payload
            )
            received.extend([byte] * valid)

    simulate(receiver, bench)
    assert received == DATA


@pytest.mark.parametrize("ratio", RATIOS)
def test_bytes_are_sent_back_to_back(ratio):
    transmitter, levels = Transmitter(ratio), []

    async def bench(context):
        waiting = list(DATA)
        for _ in range(round((10 * len(DATA) + 3) * ratio)):
            context.set(transmitter.bytes.valid, bool(waiting))
            context.set(transmitter.bytes.payload, waiting[0] if waiting else 0)
            *_, ready, level = await context.tick().sample(
                transmitter.bytes.ready, transmitter.line
            )
            waiting = waiting[ready:]
            levels.append(level)

    simulate(transmitter, bench)
    end = 0
    for byte in DATA:
        start = levels.index(0, end)
        middles = [start + int((bit + 0.5) * ratio) for bit in range(1, 10)]
        assert sum(levels[at] << bit for bit, at in enumerate(middles)) == 0x100 | byte
        end = middles[-1]
