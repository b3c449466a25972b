"""Several devices in a context, sub-devices, and one range split among them."""

import itertools
import random

import numpy as np
import pytest

import clweave.host as cl
from clweave.host.splitting import divide

SOURCE = """
kernel void mix(global const uint *seeds, global uint *out, int rounds) {
    uint x = seeds[get_global_id(0)];
    for (int i = 0; i < rounds; i++) x ^= (x << 3) + i;
    out[get_global_id(0)] = x;
}
kernel void place(global int *out) {
    size_t at = 0;
    for (int d = 2; d >= 0; d--)
        at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    for (int d = 0; d < 3; d++)
        vstore4((int4)(get_global_id(d), get_group_id(d), get_num_groups(d), get_local_id(d)),
                3 * at + d, out);
}
kernel void count(global int *total) { atomic_inc(total); }
"""
SEEDS, ROUNDS = np.arange(1024, dtype=np.uint32) * 7919, 24
EQUALLY, BY_COUNTS = cl.device_partition_property.EQUALLY, cl.device_partition_property.BY_COUNTS


class Team:
    def __init__(self, *devices):
        self.context = cl.Context([cl.Device(d) if isinstance(d, str) else d for d in devices])
        self.queues = [cl.CommandQueue(self.context, device) for device in self.context.devices]
        self.program = cl.Program(self.context, SOURCE, filename="k.cl").build()

    def buffer(self, array):
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer, dtype=np.uint32):
        cl.enqueue_copy(self.queues[-1], array := np.empty(buffer.size // 4, dtype), buffer)
        return array

    def split_mix(self, queues=None, **options):
        kernel, out = self.program.mix, self.buffer(0 * SEEDS)
        kernel.set_args(self.buffer(SEEDS), out, ROUNDS)
        event = cl.enqueue_split_kernel(queues or self.queues, kernel, SEEDS.shape, None, **options)
        np.testing.assert_array_equal(self.read(out), mixed(SEEDS))
        return event


def mixed(x):
    for i in range(ROUNDS):
        x = x ^ (x << 3) + np.uint32(i)
    return x


def test_environment_lists_several_devices(monkeypatch):
    monkeypatch.setenv("CLWEAVE_DEVICE", "emu, emu,sim")
    assert [each.name for each in cl.create_some_context().devices] == ["emu", "emu#2", "sim"]
    assert cl.Device() == cl.Device("emu") != cl.Device("emu#2")


@pytest.mark.parametrize(
    "other", ["sim", pytest.param("twin:ulx3s-85f", marks=pytest.mark.conformance)]
)
def test_buffer_follows_the_work_from_device_to_device(other):
    team, event = Team("emu", other), None
    buffers, expected = [team.buffer(SEEDS[:64]) for _ in range(2)], SEEDS[:64]
    for queue in team.queues * 2:
        event = team.program.mix(queue, (64,), None, *buffers, ROUNDS, wait_for=event and [event])
        buffers, expected = buffers[::-1], mixed(expected)
    np.testing.assert_array_equal(team.read(buffers[0]), expected)


def test_two_equal_devices_take_half_the_cycles():
    team = Team("sim", "sim#2")
    alone, both = team.split_mix(team.queues[1:]), team.split_mix()
    assert both.shares == [512, 512]
    assert both.cycles <= 0.55 * alone.cycles
    assert both.profile.end - both.profile.start == 10 * both.cycles


@pytest.mark.conformance
def test_sub_devices_run_side_by_side_and_share_by_their_compute_units():
    team = Team(*cl.Device("sim").create_sub_devices([BY_COUNTS, 1, 2, 0]))
    both = team.split_mix()
    one, two = (part.cycles for part in both.parts)
    assert both.shares[1] / both.shares[0] == pytest.approx(2, rel=0.05)
    assert one == pytest.approx(two, rel=0.15)
    assert both.cycles < 0.4 * SEEDS.size * ROUNDS


@pytest.mark.conformance
def test_split_with_a_board_loses_neither_part():
    event = Team("sim", "twin:icebreaker").split_mix()
    assert event.shares[0] > 4 * event.shares[1] > 0


@pytest.mark.parametrize(
    ("size", "local", "offset"),
    [
        ((60,), (4,), (7,)),
        ((6, 20), (3, 2), (1, 5)),
        ((40, 2), (2, 2), None),
        ((2, 3, 10), (2, 1, 1), (0, 0, 3)),
        ((4,), (4,), None),
    ],
)
def test_parts_see_the_whole_range(size, local, offset):
    team = Team("emu", "emu#2", "emu#3")
    whole, split = (team.buffer(np.full(12 * np.prod(size), -1, np.int32)) for _ in range(2))
    team.program.place(team.queues[0], size, local, whole, global_offset=offset)
    (kernel := team.program.place).set_args(split)
    event = cl.enqueue_split_kernel(team.queues, kernel, size, local, offset, weights=[2, 1, 2])
    np.testing.assert_array_equal(team.read(split), team.read(whole))
    assert event.shares == (
        [4, 0, 0] if size == (4,) else [n * np.prod(size) // 5 for n in (2, 1, 2)]
    )


def test_fault_of_one_part_is_the_error_of_the_whole():
    team = Team("emu", "emu#2")
    (kernel := team.program.mix).set_args(team.buffer(SEEDS), team.buffer(SEEDS[:-1]), 1)
    with pytest.raises(cl.RuntimeError, match=r"work-item \(1023\) writes out\[1023\]"):
        cl.enqueue_split_kernel(team.queues, kernel, SEEDS.shape, None).wait()
    team.split_mix()


def test_shares_are_the_best_that_whole_groups_allow():
    rng = random.Random(0)
    for _ in range(100):
        count, speeds = rng.randrange(12), [rng.uniform(0.1, 5) for _ in range(3)]
        cuts = [cut for cut in itertools.product(range(12), repeat=3) if sum(cut) == count]
        times = {cut: max(np.divide(cut, speeds)) for cut in cuts}
        assert times[tuple(divide(count, speeds))] == min(times.values())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("team.split_mix(team.queues * 2)", "one queue for each device"),
        ("team.split_mix(weights=[0, 0])", "the weights must be 2 numbers"),
        ("team.split_mix(weights=[1, float('nan')])", "the weights must be 2 numbers"),
        ("team.split_mix(Team('emu').queues)", "another context"),
        ("cl.enqueue_split_kernel(team.queues, team.program.count, (8,), None)", "atomic at k.cl"),
        ("cl.Device('emu').create_sub_devices([EQUALLY, 5])", "DEVICE_PARTITION_FAILED"),
        ("cl.Device('emu').create_sub_devices([BY_COUNTS, 3, 2])", "PARTITION_COUNT"),
        ("cl.Device('emu').create_sub_devices([])", "INVALID_VALUE"),
        ("cl.Device('twin:icebreaker').create_sub_devices([EQUALLY, 1])", "cannot be divided"),
        ("cl.Device('emu#x')", "there is no device"),
    ],
)
def test_mistake(mistake, message):
    with pytest.raises(cl.Error, match=message):
        eval(mistake, globals() | {"team": Team("emu", "emu#2")})
