import random

import pytest

from clweave.hls.network.ram import Ram, RamPort, plan_ram
from tests.hdl.ram.bench import atomic, load, random_ram, store


def stored_bytes(plan):
    return sum(block.rows * block.width for block in plan.blocks)


@pytest.mark.parametrize("seed", range(4))
def test_every_byte_that_a_port_reaches_is_in_just_one_of_its_banks(seed):
    rng = random.Random(seed)
    for ram in (random_ram(rng) for _ in range(50)):
        plan = plan_ram(ram)
        for index, port in enumerate(ram.ports):
            start = (
                rng.getrandbits(11) & ~port.known_mask | port.known_bits
            ) & ram.size - port.size
            regions = [bank.region for bank in plan.banks_of(index)]
            homes = [
                [region for region in regions if address & region.mask == region.bits]
                for address in range(start, start + port.size)
            ]
            assert all(len(home) == 1 for home in homes)
            assert port.kind == "store" or all(home == homes[0] for home in homes)


def test_each_load_gets_a_replica_within_the_budget():
    plan = plan_ram(Ram(2048, (store(), *[load()] * 48)))
    assert (plan.brams, plan.cycles_per_token) == (48, 1)


def test_loads_share_replicas_beyond_the_budget():
    plan = plan_ram(Ram(2048, (store(), *[load()] * 49)))
    assert plan.brams <= 48
    assert plan.cycles_per_token == 2


def test_an_array_over_the_budget_is_held_once():
    ram = Ram(1 << 18, (store(), load(), load()))
    assert stored_bytes(plan_ram(ram)) == ram.size


@pytest.mark.parametrize("size", [2048, 1 << 18])
@pytest.mark.parametrize("shift", [2, 6])
def test_unrolled_loads_together_hold_the_array_once(size, shift):
    plan = plan_ram(Ram(size, (store(), *(load(4, 15 << shift, k << shift) for k in range(16)))))
    assert (stored_bytes(plan), plan.cycles_per_token) == (size, 1)


def test_a_narrow_load_of_a_known_lane_reads_a_narrow_block():
    plan = plan_ram(Ram(16384, (store(16), load(4, 12, 8))))
    assert [(block.width, block.rows) for block in plan.blocks] == [(4, 1024)]


@pytest.mark.parametrize("shift", [2, 7])
def test_stores_with_different_known_bits_have_their_own_banks(shift):
    stores = (store(4, 15 << shift, k << shift) for k in range(16))
    assert plan_ram(Ram(4096, (*stores, load()))).cycles_per_token == 1


def test_loads_do_not_lose_their_replicas_to_banks_that_may_not_help():
    plan = plan_ram(Ram(2048, (store(), store(), *[load()] * 40)))
    assert not plan.shares_replicas


def test_clearing_a_histogram_does_not_double_its_atomic_unit():
    assert len(plan_ram(Ram(2048, (store(), atomic(), load()))).write_banks) == 1


@pytest.mark.parametrize(
    ("create", "complaint"),
    [
        (lambda: load(3), "power of two"),
        (lambda: load(128), "up to 64"),
        (lambda: atomic("add", 2), "4 or 8"),
        (lambda: RamPort("atomic", 4), "atomic=None"),
        (lambda: Ram(100, ()), "power of two"),
        (lambda: Ram(4, (load(8),)), "exceeds"),
    ],
)
def test_impossible_descriptions_are_refused(create, complaint):
    with pytest.raises(ValueError, match=complaint):
        create()
