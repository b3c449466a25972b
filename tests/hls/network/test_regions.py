"""How loops are scheduled and sized, and what users are told about them."""

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.network.model import LoopUnit
from tests.launching import network_of


def build(body, options=""):
    source = f"kernel void k(global float *a, global int *b, int n) {{\n{body}\n}}"
    network = network_of(source, options)
    return network, [unit for unit in network.design.region.units() if isinstance(unit, LoopUnit)]


DOT = """int i = get_global_id(0); float total = 0;
    for (int k = 0; k < {bound}; k++)
        total += a[k] * a[i + k];
    b[i] = total;"""


def test_a_sum_waits_only_for_its_adder_and_the_counter_runs_ahead():
    network, (loop,) = build(DOT.format(bound="n"))
    (summary,) = network.manifest.loops
    assert (summary.line, summary.ii) == (3, 1)
    assert "'total' (line 4)" in summary.reason
    assert loop.recurrence <= 8
    assert all(edge.reader == edge.writer for edge in loop.back_edges)


@pytest.mark.parametrize(("bound", "reorders"), [("n", False), ("n + i", True), ("b[i]", True)])
def test_only_threads_that_can_overtake_get_a_reorder_buffer(bound, reorders):
    _, (loop,) = build(DOT.format(bound=bound))
    assert bool(loop.slots) == reorders


def test_a_loop_that_waits_for_memory_gets_more_threads():
    network, (loop,) = build("int i = get_global_id(0); while (b[i] > 0) i = b[i]; a[i] = 1;")
    assert loop.threads >= loop.recurrence > 40
    assert network.manifest.loops[0].ii == 1


def test_a_spinning_loop_has_one_thread():
    network, (loop,) = build("while (atomic_cmpxchg(b, 0, 1)); b[1] = get_global_id(0);")
    assert loop.threads == 1
    assert "atomic" in network.manifest.loops[0].reason


def test_a_shared_port_is_named_as_the_limit():
    network, _ = build("for (int k = 0; k < n; k++)\n a[b[k] + get_global_id(0)] += 1;")
    (summary,) = network.manifest.loops
    assert summary.ii == 2
    assert "(line 3) take turns at the coherent memory unit" in summary.reason


def test_dependent_loops_follow_each_other_and_independent_ones_overlap():
    fill, drain = "for (int k = 0; k < n; k++) a[k] = k;", "for (int k = 0; k < n; k++) b[k] = {};"
    for value, loops in (("a[k]", [1, 1, 0]), ("k", [2, 0])):
        network, _ = build(fill + drain.format(value))
        assert [len(step.units) for step in network.design.region.steps] == loops


def test_a_faster_clock_makes_a_longer_pipeline():
    body = "int i = get_global_id(0); b[i] = ((i + n) ^ (n - i)) + (i ^ n) - (i >> n);"
    slow, fast = (build(body, f"--clock={mhz}")[0].latency for mhz in (25, 200))
    assert slow < fast


def test_values_fixed_for_the_launch_are_not_pipelined():
    network, _ = build("a[get_global_id(0)] *= 1.0f / n;")
    assert "fdiv" in [op.opcode for op in network.design.static]
    assert network.design.settle > 10


def test_too_much_on_chip_memory_is_refused_with_its_line():
    with pytest.raises(CompileError, match=r"test.cl:2:\d+: error: 'big' needs [\d,]+ bytes"):
        build("local int big[1 << 22]; big[n] = 1; b[0] = big[b[1]];")
