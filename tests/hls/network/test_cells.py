"""Which coherent accesses keep their word in a register."""

import numpy as np
import pytest

from tests.launching import check_hardware, compile_kernel, ndrange, network_of


def source(body):
    return (
        f"kernel void k(global int *a, global int *b, int n) {{ int i = get_global_id(0); {body} }}"
    )


def cells(body, options=""):
    """The ports of each cell."""
    units = network_of(source(body), options).design.memory.units
    return [len(unit.ports) for unit in units if unit.fixed]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("atomic_inc(a);", [1]),
        ("for (int k = 0; k < i; k++) atomic_add(a + n, k);", [1]),
        ("atomic_min(a + n, i); atomic_max(a + n + 1, i); if (i & 1) atomic_dec(a + n);", [2, 1]),
        ("atomic_inc(a); atomic_inc(b + i);", [1]),
        ("atomic_inc(a + i % 2);", []),
        ("atomic_inc(a + get_group_id(0));", []),
        ("atomic_inc(a + b[0]);", []),
        ("atomic_inc(a); atomic_inc(a + n);", []),
        ("atomic_inc(a); a[i] = 0;", []),
        ("atomic_inc(a); b[i] = ((volatile global char *)a)[3];", []),
        ("for (int k = 0; k < 9; k++) atomic_add(a + k, i);", []),
    ],
)
def test_only_a_few_fixed_words_that_cannot_overlap_get_cells(body, expected):
    assert cells(body) == expected


def test_buffers_that_may_be_one_get_no_cells():
    assert cells("atomic_inc(a); atomic_inc(b);") == [1, 1]
    assert cells("atomic_inc(a); atomic_inc(b);", "--may-alias") == []


@pytest.mark.conformance
def test_compute_units_and_lanes_share_cells():
    kernel = compile_kernel(
        source("if (b[i] & 1) atomic_add(a + n, b[i]); atomic_max(a + n + 1, b[i]);")
    )
    a, b = np.random.default_rng(0).integers(0, 999, (2, 64), np.int32)
    check_hardware(kernel, ndrange(64, 8), a, b, np.int32(7), options="--compute-units=2 --lanes=2")
