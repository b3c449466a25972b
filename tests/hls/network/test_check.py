"""The checker finds each kind of fault that is planted in a good network."""

import pytest

from clweave.hls.network.check import InvalidNetwork, check_design
from clweave.hls.network.model import LoopUnit
from tests.launching import network_of

SOURCE = """
    kernel void k(global float *a, int n) {
        local float tile[256];
        int i = get_global_id(0), me = get_local_id(0);
        tile[me] = a[((i + n) ^ (n - i)) + i - me];
        barrier(CLK_LOCAL_MEM_FENCE);
        float total = 0;
        for (int k = 0; k < n; k++) total += tile[k] * tile[me];
        a[i] = total;
    }"""


def loop_of(design):
    return next(unit for unit in design.region.units() if isinstance(unit, LoopUnit))


def late_edge(design):
    return next(edge for edge in loop_of(design).back_edges if edge.read_stage)


def start_an_adder_early(design):
    cluster = loop_of(design).body.steps[-1].cluster
    cluster.stages[next(op for op in cluster.ops if op.opcode == "fadd")] = 1


def remove_all_registers(design):
    cluster = design.region.steps[0].cluster
    cluster.stages = dict.fromkeys(cluster.stages, 0)


def announce_too_soon(design):
    late_edge(design).notice_stage -= 1


def write_before_reading(design):
    edge = late_edge(design)
    edge.write_stage = edge.notice_stage = edge.read_stage - 1


def shrink_bypasses(design):
    for bypass in design.region.bypasses:
        bypass.depth = 16


def lose_a_bypass(design):
    design.region.bypasses = design.region.bypasses[1:]


def skip_the_barrier(design):
    steps = design.region.steps
    at = next(i for i, step in enumerate(steps) if step.units[0].op.opcode == "barrier")
    steps[at - 1].units, steps[at].units = steps[at - 1].units + steps[at].units, ()


@pytest.mark.parametrize(
    ("plant", "problem"),
    [
        (start_an_adder_early, "an operand is late"),
        (remove_all_registers, "longer than a cycle"),
        (announce_too_soon, "read before it is written"),
        (write_before_reading, "could overflow"),
        (shrink_bypasses, "cannot hold a work-group"),
        (lose_a_bypass, "has no source"),
        (skip_the_barrier, "before an access that it must follow"),
    ],
)
def test_planted_fault(plant, problem):
    design = network_of(SOURCE).design
    check_design(design)
    plant(design)
    with pytest.raises(InvalidNetwork, match=problem):
        check_design(design)
