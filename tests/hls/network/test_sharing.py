"""What is shared at an interval above 1, what that saves, and what users are told."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from clweave.hls.network.check import InvalidNetwork, check_design
from clweave.hls.network.model import LoopUnit, SharedPort
from tests.fuzz.generator.repetitive import RepetitiveKernel
from tests.launching import network_of

HORNER = """float x = a[i], y = 1;
    #pragma unroll
    for (int k = 0; k < 12; k++) y = k & 1 ? y * x + (k + 0.5f) : y * x - (k + 0.5f);
    out[i] = y;"""
TAPS = """float y = 0;
    #pragma unroll
    for (int k = 0; k < 8; k++) y += a[k * n + i] * (k + 0.1f);
    out[i] = y;"""
HASHES = """uint all = 0;
    #pragma unroll
    for (int k = 0; k < 8; k++) {
        uint h = b[k * n + i];
        for (int r = 0; r < 8; r++) h = (h + (h << 5)) ^ (h >> 3);
        all ^= h;
    }
    out[i] = as_float(all);"""
SUM = """float total = 0;
    {}
    for (int k = 0; k < n; k++)
        total += ((a[k] * 1.1f + 2) * a[k] + 3) * a[k] + {};
    *out = total;"""


def build(body, options=""):
    parameters = "global const float *a, global uint *b, global float *out, int n"
    return network_of(
        f"kernel void k({parameters}) {{ int i = get_global_id(0);\n{body} }}", options
    )


def clusters(network):
    top = network.design.region
    regions = [top, *(unit.body for unit in top.units() if isinstance(unit, LoopUnit))]
    return [step.cluster for region in regions for step in region.steps]


def operators(network):
    """How much hardware there is for each opcode."""
    count = Counter()
    for cluster in clusters(network):
        count.update(op.opcode for op in cluster.ops)
        count.subtract(op.opcode for each in cluster.operators for op in each.ops)
        count.update(each.prototype.opcode for each in cluster.operators)
    return +count


def messages(network):
    return [(warning.location.line, warning.message) for warning in network.warnings]


@pytest.mark.parametrize(("interval", "adders"), [(2, 6), (3, 4), (5, 3), (12, 1), (100, 1)])
def test_sums_and_differences_share_the_fewest_adders(interval, adders):
    count = operators(build(HORNER, f"--ii={interval}"))
    assert (count["fadd"], count["fsub"]) == (adders, 0)


def test_area_falls_as_the_interval_grows():
    areas = [build(HORNER, f"--ii={n}").manifest.area for n in (1, 2, 4, 12)]
    for part in ("luts", "ffs", "dsps"):
        sizes = [getattr(area, part) for area in areas]
        assert sizes == sorted(set(sizes), reverse=True)
    assert 2.5 * areas[-1].luts < areas[0].luts


def test_copies_of_cheap_logic_fold_onto_one_datapath():
    network = build(HASHES, "--ii=8")
    folded = [each for each in clusters(network)[1].operators if each.prototype.opcode == "add"]
    assert [(len(each.ops), each.switched) for each in folded] == [(8, False)] * 8


def test_unrelated_cheap_operations_keep_their_own_logic():
    network = build("b[i] = ((b[i] + n) ^ i) + (i - n * 4) + (b[i] >> 3);", "--ii=8")
    assert not any(cluster.operators for cluster in clusters(network))


def test_narrow_products_use_a_wide_multiplier():
    body = "uint x = b[i]; b[i] = x * x + (x & 255) * (x >> 24) + (short)x * (char)(x >> 9);"
    count = operators(build(body, "--ii=3"))
    assert count["umul"] + count["smul"] == 1


@pytest.mark.parametrize(("interval", "ports"), [(1, []), (4, [4, 4]), (8, [8]), (64, [8])])
def test_the_loads_of_a_step_share_ports(interval, ports):
    design = build(TAPS, f"--ii={interval}").design
    assert [len(u.ops) for u in design.region.units() if isinstance(u, SharedPort)] == ports
    assert len(design.memory.units) == 1 + (len(ports) or 8)


def test_volatile_accesses_keep_their_ports():
    body = "volatile global uint *v = b; out[i] = v[i] + v[i + n] + v[i + 2 * n];"
    assert not any(isinstance(u, SharedPort) for u in build(body, "--ii=4").design.region.units())


@pytest.mark.parametrize(
    ("pragma", "options", "interval", "asker"),
    [("", "--ii=4", 4, "--ii"), ("#pragma ii 3", "--ii=8", 3, "its annotation")],
)
def test_a_loop_says_who_asked_for_its_interval(pragma, options, interval, asker):
    network = build(SUM.format(pragma, "i"), options)
    (loop,) = network.manifest.loops
    assert (loop.ii, messages(network)) == (interval, [])
    assert loop.reason.startswith(f"{asker} asks for an II of {interval}; ")
    assert max(cluster.interval for cluster in clusters(network)) == interval


def test_an_interval_below_a_lone_recurrence_is_relaxed():
    free, asked = (build(SUM.format(pragma, "1"), "") for pragma in ("", "#pragma ii 2"))
    (least,), (loop,), ((line, message),) = (
        free.manifest.loops,
        asked.manifest.loops,
        messages(asked),
    )
    assert (loop.ii, line) == (least.ii, 4)
    assert message.startswith(
        f"an II of 2 cannot be met, and is relaxed to {least.ii}: a recurrence"
    )
    assert "'total' (line 5)" in message


@pytest.mark.parametrize("interval", [2, 3, 4, 5])
def test_sharing_never_slows_a_lone_shift_register(interval):
    body = """uint w[6] = {0};
        for (int k = 0; k < n; k++) {
            uint y = 0;
            for (int t = 0; t < 6; t++) y += w[t] * w[(t + 1) % 6];
            for (int t = 5; t; t--) w[t] = w[t - 1];
            w[0] = as_uint(a[k] * a[k] * 3.1f), b[k] = y;
        }"""
    network = build(body, f"--ii={interval}")
    assert (network.manifest.loops[0].ii, messages(network)) == (interval, [])
    assert operators(network)["umul"] == -(-6 // interval)


def test_a_lone_recurrence_brings_sharing_unasked_and_interleaved_threads_do_not():
    lone, many = (build(SUM.format("", term)) for term in ("1", "i"))
    assert (operators(lone)["fmul"], operators(many)["fmul"]) == (1, 3)
    bare = build("float total = 0; for (int k = 0; k < n; k++) total += a[k]; *out = total;")
    assert lone.manifest.loops[0].ii == bare.manifest.loops[0].ii
    assert many.manifest.loops[0].ii == 1


COUNTS = """float x = a[i], y = ((x * x + 1) * x + 2) * x + 3;
    {0} atomic_add(b + i, (int)y); {0} atomic_max(b + 2, i); {0} atomic_xor(b + 3, i);"""


def test_only_a_certain_port_limit_brings_sharing_unasked():
    certain, likely = (build(COUNTS.format(guard)) for guard in ("", "if (x > 0)"))
    assert (operators(certain)["fmul"], operators(likely)["fmul"]) == (1, 3)
    assert messages(certain) == messages(likely) == []


@pytest.mark.parametrize(("guard", "verdict"), [("", "cannot"), ("if (x > 0)", "may not")])
def test_an_interval_below_a_port_limit_gets_a_warning(guard, verdict):
    ((line, message),) = messages(build(COUNTS.format(guard), "--ii=2"))
    assert line == 1
    assert message.startswith(f"an II of 2 {verdict} be met")
    assert message.endswith("3 accesses (line 3) take turns at the coherent memory unit")


def test_a_computation_waits_behind_a_barrier_so_that_only_its_operand_crosses():
    body = """local float t[256]; int me = get_local_id(0);
        t[me] = a[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        float y = t[me ^ 1], x = me;
        for (int k = 1; k < 6; k++) y = y * (x * k + 0.5f * x * x);
        out[i] = y;"""
    bypasses = build(body, "--ii=4").design.region.bypasses
    assert sum(bypass.width for bypass in bypasses if bypass.source <= 2 < bypass.sink) < 64


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.sampled
def test_any_kernel_gets_a_valid_network_with_less_logic(seed):
    source, clock = RepetitiveKernel(seed).source, f"--clock={(100, 220, 40)[seed // 2]}"
    fast, small = (network_of(source, f"--ii={n} {clock}").manifest.area for n in (1, 3 + seed))
    assert small.luts < fast.luts


@pytest.mark.conformance
def test_the_schedule_is_the_same_in_another_process():
    script = (
        "from tests.hls.network.test_sharing import *\n"
        "for seed in range(6):\n"
        "    network = network_of(RepetitiveKernel(seed).source, '--ii=4')\n"
        "    print([[c.stages[op] for op in c.ops] for c in clusters(network)])"
    )
    command, root = [sys.executable, "-c", script], Path(__file__).parents[3]
    first, second = (subprocess.check_output(command, cwd=root) for _ in range(2))
    assert first == second


def adder(design):
    operators = design.region.steps[1].cluster.operators
    return next(each for each in operators if each.prototype.opcode == "fadd")


def shorten_the_interval(design):
    design.region.steps[1].cluster.interval = 3


def multiply_on_an_adder(design):
    cluster = design.region.steps[1].cluster
    other = next(each for each in cluster.operators if each.prototype.opcode == "fmul")
    other.prototype = adder(design).prototype


def remove_a_multiplexer(design):
    adder(design).switched = False


def bind_twice(design):
    design.region.steps[1].cluster.operators += (adder(design),)


def finish_after_the_requests(design):
    design.region.steps[0].cluster.latency += 1


def swap_two_answers(design):
    (port,) = design.region.steps[0].units
    port.responses = port.responses[::-1]


@pytest.mark.parametrize(
    ("plant", "problem"),
    [
        (shorten_the_interval, "meets another"),
        (multiply_on_an_adder, "wrong operator"),
        (remove_a_multiplexer, "needs a multiplexer"),
        (bind_twice, "two operators"),
        (finish_after_the_requests, "out of turn"),
        (swap_two_answers, "wrong words"),
    ],
)
def test_the_checker_finds_a_planted_fault(plant, problem):
    design = build(TAPS, "--ii=8").design
    check_design(design)
    plant(design)
    with pytest.raises(InvalidNetwork, match=problem):
        check_design(design)
