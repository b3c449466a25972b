"""Oclgrind finds the same kind of fault on one of the same lines, and none where we find none."""

import random
import re
import subprocess

import pytest

from clweave.hls.launch import KernelFault
from tests.hls.interpreter.checking import CASES, HEAD, run_body

# The same launch as `run_body` makes.
SIMULATION = """k.cl k 16 1 1 8 1 1
<size=256 int range=0:1:63>
<size=256 int fill=0>
<size=32>
<size=4 int> 4
"""
KINDS = {
    "bounds": "Invalid (read|write) of size|exceeds static array size",
    "alignment": "Invalid memory (load|store) - .* not aligned",
    "race": "data race",
    "uninitialised": "[Uu]ninitialized",
    "divergence": "divergence",
}


def findings_of_oclgrind(body, folder):
    (folder / "k.cl").write_text(f"{HEAD}{body}}}")
    (folder / "k.sim").write_text(SIMULATION)
    options = "--data-races", "--uninitialized", "--num-threads", "1"
    command = "oclgrind-kernel", *options, "--build-options", "-cl-opt-disable -w", "k.sim"
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("case", [c for c in CASES if "*" not in c.name], ids=lambda c: c.name)
def test_case(case, tmp_path):
    found = findings_of_oclgrind(case.body, tmp_path)
    if case.kind:
        assert re.search(KINDS[case.kind], found)
        lines = set(map(int, re.findall(r"At line (\d+)", found)))
        assert lines & (case.lines("error") | case.lines("note")), found
    else:
        assert found == ""


def racy_body(rng):
    """A few accesses, which may meet, and barriers. No two writes have one value in any byte."""
    lines = ["l[me] = 0; barrier(CLK_LOCAL_MEM_FENCE); int sum = 0;"]
    for number in range(rng.randint(2, 6)):
        array, own = rng.choice([("l", "me"), ("a", "i")])
        index = rng.choice([own, own, own, f"{own} ^ 1", f"{own} ^ {8 - (array == 'l')}", "3"])
        value = f"0x01010101u * (64 + 16 * {number} + i)"
        byte = f"(({'local' if array == 'l' else 'global'} uchar *){array})[4 * ({index}) + 2]"
        guard = rng.choice(["", "", "if (me == 3)", "if (i == 3)", "if (i == 10)", "if (i < 8)"])
        access = rng.choice(
            [f"sum += {array}[{index}];", f"{array}[{index}] = {value};"] * 2
            + [f"sum += {byte};", f"{byte} = {value};", f"atomic_inc({array} + ({index}));"]
        )
        lines.append(f"{guard} {rng.choice(['', '', 'for (int k = 0; k < 3 * n; k++)'])} {access}")
        lines += [f"barrier({rng.choice([1, 2, 3])});"] * (rng.random() < 0.5)
    return "\n".join([*lines, "b[i] = sum;"])


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.conformance] * (s >= 30)) for s in range(400)]
)
def test_random_accesses(seed, tmp_path):
    body = racy_body(random.Random(seed))
    if "data race" in findings_of_oclgrind(body, tmp_path):
        with pytest.raises(KernelFault, match="data race"):
            run_body(body)
    else:
        run_body(body)
