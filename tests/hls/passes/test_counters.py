"""A single work-item's counters, rings and short recurrences run at one iteration a cycle."""

import numpy as np
import pytest

from clweave.hls.ir.nodes import walk
from tests.launching import (
    assert_same,
    check_each_pass,
    check_hardware,
    compile_kernel,
    emulate,
    ndrange,
    network_of,
)

DATA = np.random.default_rng(1).integers(-2, 6, 30).astype(np.int32)
STEPS = {
    "wrapping": ("int x = 0", "if (++x == w) { x = 0; y++; }"),
    "reaching": ("int x = start", "if (++x >= w) { x = 0; y++; }"),
    "long": ("long x = 0", "y += x == w - 1; x = x == w - 1 ? 0 : x + 1;"),
    "short": ("ushort x = 65533", "if (++x == w) x = 1;"),
    "promoted": ("uchar x = start", "x = x + 1 == w ? 0 : x + 1;"),
    "down": ("int x = w", "if (--x == 0) x = w;"),
    "strided": ("int x = 0", "x += start; if (x >= w) x = 0;"),
    "nested": ("int x = 0, z = 0", "if (++z == 2) { z = 0; if (++x == w) { x = 0; y++; } }"),
    "run of data": ("int x = start", "x = a[i] > 0 ? x + 1 : 0; if (x == w) x = 0;"),
    "saturating": ("int x = start", "if (a[i] > 0 && x < w) x++;"),
    "ring": ("int x = 0", "x = (x + 1) % 7;"),
    "ring of any size": ("int x = 0", "x = (x + 1) % w; if (x == 0) y++;"),
    "ring from anywhere": ("int x = start", "if (a[i] > 0) x = (x + 1) % w;"),
    "unsigned ring": ("uint x = start", "x = a[i] ? (x + 1) % 5 : w;"),
    "moving sum": ("int x = start", "x += a[i]; if (i >= 3) x -= a[i - 3];"),
    "scan": ("int x = start", "x += a[i]; y = x * w; x += i; x -= w;"),
    "average": ("int x = 0", "x += (a[i] - x) >> 3;"),
    "hash": ("uint x = 5381", "x = x * 33 + a[i];"),
}


def loop(declaration, step, test="i < n"):
    return f"""kernel void k(global const int *a, global int *out, int n, int w, int start) {{
        int y = 0;
        {declaration};
        for (int i = 0; {test}; i++) {{
            {step}
            out[i] = x + 256 * y;
        }}
    }}"""


def arguments(w, start):
    return DATA, np.zeros_like(DATA), *map(np.int32, (len(DATA), w, start))


@pytest.mark.parametrize("name", STEPS)
def test_a_recurrence_takes_one_cycle(name):
    kernel = compile_kernel(loop(*STEPS[name]))
    network = check_each_pass(kernel, ndrange(1), *arguments(3, 2))
    for w, start in (1, -9), (-4, 2**31 - 3):
        launch = ndrange(1), *arguments(w, start)
        assert_same(emulate(network.design.kernel, *launch), emulate(kernel, *launch))
    assert network.manifest.loops[0].ii == 1


def test_the_exit_may_depend_on_an_outer_counter():
    kernel = compile_kernel(loop(*STEPS["wrapping"], "y < start"))
    assert check_each_pass(kernel, ndrange(1), *arguments(3, 4)).manifest.loops[0].ii == 1


def test_two_sums_may_have_a_total_in_common():
    kernel = compile_kernel(loop("int x = 1", "int t = x + y; x = t + a[i] + w; y = t - a[i] - i;"))
    check_each_pass(kernel, ndrange(1), *arguments(3, 0))


def test_a_ring_that_starts_at_zero_needs_no_divider():
    design = network_of(loop(*STEPS["ring of any size"])).design
    assert not {"urem", "srem"} & {op.opcode for op in walk(design.kernel.body)}


@pytest.mark.parametrize("options", ["", pytest.param("--lean", marks=pytest.mark.conformance)])
def test_each_thread_starts_from_the_constants_again(options):
    """All three work-items do the same, one after the other."""
    kernel = compile_kernel(loop("int x = 5, z = 1", STEPS["nested"][1]), options)
    check_hardware(kernel, ndrange(3), *arguments(8, 0), options=options)
