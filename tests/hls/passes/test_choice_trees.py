"""State machines take a cycle a step, and a variable has no multiplexers for others' branches."""

import numpy as np
import pytest

from clweave.hls.ir.nodes import walk
from tests.launching import check_each_pass, check_hardware, compile_kernel, ndrange

DATA = np.repeat(np.random.default_rng(3).integers(0, 5, 60), [1, 1, 3] * 20).astype(np.uint32)
MACHINES = {
    "packets": """switch (state) {
        case 0: if (v == 2) state = 1; break;
        case 1: a = v; state = 2; break;
        case 2: b = v; state = 3; break;
        case 3: c = 0; state = 4; break;
        case 4: c += v; state = 5; break;
        case 5: d++; state = 0; }""",
    "fields": """switch (state) {
        case 0: if (v == 0) state = 2; else if (v == 1) a++; else if (v == 2) b++; else state = 1;
            break;
        case 1: if (v == 1) a++, state = 0; else if (v == 2) b++, state = 0; break;
        case 2: if (v == 0) state = 3; break;
        default: if (v == 0) state = 2; else if (v == 1) a++, state = 0; else state = 1; }""",
    "comments": """if (state == 0) { if (v == 0) state = 1; else a = v; }
        else if (state == 1) state = v == 1 ? 2 : v == 0 ? 4 : 0;
        else if (state == 2) { if (v == 1) state = 3; }
        else if (state == 3) { if (v == 0) state = 0; else if (v != 1) state = 2; }
        else if (v == 2) state = 0;""",
    "three largest": """v *= i;
        if (v > a) c = b, b = a, a = v; else if (v > b) c = b, b = v; else if (v > c) c = v;""",
    "runs": "if (v == a && b < 2) b++; else a = v, b = 1;",
    "ends of runs": "if (v != a || b == 2) a = v, b = 0; b++;",
}


def loop(step):
    return compile_kernel(f"""kernel void k(global const uint *in, global uint4 *out, int n) {{
        int state = 0;
        uint a = 0, b = 0, c = 0, d = 0;
        for (int i = 0; i < n; i++) {{
            uint v = in[i];
            {step}
            out[i] = (uint4)(a, b, c, d + 256 * state);
        }}
    }}""")


def launch(items=1):
    return ndrange(items), DATA, np.zeros(4 * len(DATA), np.uint32), np.int32(len(DATA))


@pytest.mark.parametrize("name", MACHINES)
def test_a_step_takes_one_cycle(name):
    assert check_each_pass(loop(MACHINES[name]), *launch()).manifest.loops[0].ii == 1


@pytest.mark.conformance
@pytest.mark.parametrize("name", MACHINES)
def test_hardware_takes_a_step_a_cycle(name):
    assert check_hardware(loop(MACHINES[name]), *launch()) < len(DATA) + 150


@pytest.mark.parametrize("count", [4, 12, pytest.param(40, marks=pytest.mark.conformance)])
@pytest.mark.parametrize("form", ["switch", "else if"])
def test_a_variable_of_one_branch_has_about_one_multiplexer(form, count):
    names = [f"r{k}" for k in range(count)]
    if form == "switch":
        cases = (f"case {k}: {name} = v * v; break;" for k, name in enumerate(names))
        choice = f"switch (v + i / 2) {{ {' '.join(cases)} }}"
    else:
        choice = " else ".join(
            f"if (v + i < {2 * k + 1}) {r} = v * v;" for k, r in enumerate(names)
        )
    kernel = compile_kernel(f"""kernel void k(global const uint *in, global uint *out, int n) {{
        uint i = get_global_id(0), v = in[i], {", ".join(f"{name} = n" for name in names)};
        {choice}
        out[i] = {" + ".join(f"({name} << {k % 9})" for k, name in enumerate(names))}; }}""")
    body = check_each_pass(kernel, *launch(80)).design.kernel.body
    assert sum(op.opcode == "select" for op in walk(body)) <= 1.25 * count
