import random

import pytest
from amaranth.sim import Simulator

from clweave.hdl.fifo import Fifo, Queue
from clweave.hdl.network.reorder import ReorderBuffer
from clweave.hls.network.queues import SLACK


def run(dut, bench):
    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("depth", [8, 32, 64])
def test_a_writer_that_learns_late_never_overflows(depth):
    dut, rng = Fifo(12, depth), random.Random(depth)

    async def bench(ctx):
        sent, received, enable, most = 0, [], 0, 0
        for cycle in range(1200):
            ready = rng.random() < (0.05, 0.95, 0.5)[cycle // 150 % 3]
            write = enable and rng.random() < 0.9
            ctx.set(dut.force, write)
            ctx.set(dut.input.payload, sent)
            ctx.set(dut.output.ready, ready)
            *_, enable, valid, word = await ctx.tick().sample(
                dut.room, dut.output.valid, dut.output.payload
            )
            sent += write
            received += [word] * (valid and ready)
            most = max(most, sent - len(received))
        assert received == list(range(len(received)))
        assert len(received) > 400
        assert most >= depth - SLACK

    run(dut, bench)


@pytest.mark.parametrize("depth", [4, 32, 64])
def test_a_queue_takes_its_reserve_and_keeps_the_order(depth):
    dut, rng = Queue(12, depth, reserve=1), random.Random(depth)

    async def bench(ctx):
        sent, received, room, most, alone = 0, [], 1, 0, False
        for cycle in range(900):
            ready = rng.random() < (0.05, 0.99, 0.6)[cycle // 150 % 3]
            push = room and rng.random() < 0.7
            for port, value in ((dut.push, push), (dut.entry, sent), (dut.head.ready, ready)):
                ctx.set(port, value)
            *_, room, occupied, valid, word = await ctx.tick().sample(
                dut.room, dut.occupied, dut.head.valid, dut.head.payload
            )
            assert occupied == (sent > len(received))
            assert valid or not alone, "an entry of an empty queue takes one cycle"
            alone = push and not occupied
            sent += push
            received += [word] * (valid and ready)
            most = max(most, sent - len(received))
        assert received == list(range(len(received)))
        assert most >= depth

    run(dut, bench)


@pytest.mark.parametrize(("width", "depth"), [(12, 8), (12, 64), (0, 64)])
def test_a_reader_that_goes_by_the_forecast_takes_a_word_every_cycle(width, depth):
    dut, rng = Fifo(width, depth), random.Random(depth)

    async def bench(ctx):
        ready, takes = 0, []
        for cycle in range(500):
            steady = cycle >= 400
            ctx.set(dut.input.valid, steady or rng.random() < (0.2, 0.9)[cycle // 50 % 2])
            ctx.set(dut.output.ready, ready)
            *_, valid, forecast = await ctx.tick().sample(dut.output.valid, dut.forecast)
            assert valid or not ready
            takes.append(ready)
            ready = (forecast.taken if ready else forecast.kept) and (steady or rng.random() < 0.6)
        assert all(takes[410:])

    run(dut, bench)


@pytest.mark.parametrize("slots", [32, 256])
def test_a_reorder_buffer_restores_the_order_over_several_rounds(slots):
    dut, rng = ReorderBuffer(12, slots), random.Random(slots)

    async def bench(ctx):
        await ctx.tick().until(dut.ready)
        admitted, freed, inside, received = 0, 0, [], []
        while len(received) < 3 * slots:
            while admitted - freed < slots and rng.random() < 0.6:
                inside.append(admitted)
                admitted += 1
            fill, ready = bool(inside) and rng.random() < 0.8, rng.random() < 0.7
            number = inside.pop(rng.randrange(len(inside))) if fill else rng.randrange(4096)
            for port, value in ((dut.fill, fill), (dut.output.ready, ready), (dut.data, number)):
                ctx.set(port, value)
            ctx.set(dut.slot, number % (2 * slots))
            *_, free, valid, word = await ctx.tick().sample(
                dut.freed, dut.output.valid, dut.output.payload
            )
            freed += free
            received += [word] * (valid and ready)
        assert received == list(range(3 * slots))

    run(dut, bench)
