"""Accesses that may meet get units of their own, and are right whether they meet or not."""

import random

import numpy as np
import pytest

from tests.launching import (
    assert_same,
    check_each_pass,
    compile_kernel,
    emulate,
    launch_on,
    load,
    ndrange,
    network_of,
)

HEAD = "kernel void k(global int *a, global int *b, int n, int m) { int i = get_global_id(0);"


def kinds(body, options=""):
    units = network_of(f"{HEAD} {body} }}", options).design.memory.units
    return sorted(f"{unit.kind} {sum(port.size for port in unit.ports)}" for unit in units)


def buffers(seed=0):
    return np.random.default_rng(seed).integers(0, 1 << 20, (2, 4096), np.int32)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a[i] = 1; a[i + n] = 2; a[i + 2 * n] = 3;", ["coalescer 4"] * 3),
        ("a[i] += 1; a[i + n] += 2;", ["coalescer 4"] * 2 + ["stream 4"] * 2),
        ("a[i] = 1; a[n - i] = 2;", ["coalescer 4"] * 2),
        (
            "a[2 * i] = 1; a[2 * i + n] = 2; a[2 * i + 1] = 3; a[2 * i + n + 1] = 4;",
            ["coalescer 8"] * 2,
        ),
        ("a[2 * i] = 1; a[2 * i + 1] = 2; a[2 * (i + n)] = 3;", ["coalescer 4", "coalescer 8"]),
        ("a[i] = 1; ((global short *)a)[i + n] = 2;", ["coherent 6"]),
        ("a[i] = 1; a[i + n] = 2; atomic_inc(a + m);", ["coherent 12"]),
        ("a[i] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); a[i + n] = 2;", ["coherent 8"]),
    ],
)
def test_units(body, expected):
    assert kinds(body) == expected


def test_nothing_is_compared_where_a_coherent_unit_is_needed_or_fast_enough():
    pair = "a[i] = 1; a[i + n] = 2;"
    for body, options in (
        (pair, "--ii=2"),
        (pair + "barrier(CLK_GLOBAL_MEM_FENCE); b[i] = a[i ^ 1];", ""),
    ):
        design = network_of(f"{HEAD} {body} }}", options).design
        stores = [op for op in design.memory.ports if op.attr.route == "coherent"]
        assert len(stores) >= 2 and len({op.args[0] for op in stores}) == 1


def crowded_code(rng):
    """Accesses to a work-item's own 32 words, which meet for some `n`, `m` and `b`."""
    lines = ["global int *own = a + 32 * i + 8; int x = b[i], d = x & 3;"]
    for _ in range(rng.randint(3, 8)):
        index = rng.choice(["0", "n", "2 * n", "3 * n", "-n", "m", "n + m", "d", "2 * d", "d ^ n"])
        place = f"own[({index}) + {rng.choice([0, 0, 1, 2])}]"
        place = rng.choice([place] * 4 + [f"*(global uint *)&{place}"])
        guard = rng.choice(["", "", f"if (x & {1 << rng.randrange(8)})", "if (m)"])
        action = rng.choice([f"{place} = x++;", f"{place} += x;", f"x = x * 3 + {place};"])
        lines.append(f"{guard} {action}")
    return f"{HEAD} {' '.join(lines)} b[i] = x; }}"


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.sampled
def test_random_accesses_after_each_pass(seed):
    rng = random.Random(seed)
    kernel = compile_kernel(crowded_code(rng))
    for n, m in (0, 1), (rng.randint(-2, 2), rng.randint(-1, 2)):
        network = check_each_pass(kernel, ndrange(16), *buffers(seed), np.int32(n), np.int32(m))
        assert all(unit.kind != "coherent" for unit in network.design.memory.units)


def test_a_gap_that_wraps_round_the_address_space():
    kernel = compile_kernel(f"{HEAD} a[i] = 1; a[i + 3u * n + 1] = 2; b[i] = a[i]; }}")
    a, b = buffers()
    check_each_pass(kernel, ndrange(1), a, b, np.int32(0x55555555), np.int32(0))


@pytest.mark.parametrize("options", ["", pytest.param("--lanes=4", marks=pytest.mark.conformance)])
def test_hardware_takes_a_work_item_a_cycle_and_keeps_the_order_of_accesses_that_meet(options):
    kernel = compile_kernel(f"{HEAD} a[i] += 1; a[i + n] *= 3; a[i + m] = b[i] - a[i]; }}")
    stalled, steady = load(kernel, options, stalls=0.4, seed=1), load(kernel, options)
    for n, m in (0, 0), (0, 1024), (1024, 0), (1024, 1024), (1024, 2048):
        arguments = (ndrange(1024, 64), *buffers(), np.int32(n), np.int32(m))
        for device in stalled, steady:
            got, outcome = launch_on(device, *arguments)
            assert_same(got, emulate(kernel, *arguments), f"{n=} {m=}")
        assert outcome.cycles < 1024 + 200
