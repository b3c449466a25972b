import os
import subprocess
import sys
from pathlib import Path

import pytest

import clweave.host as cl
from benchmarks.workloads import WORKLOADS
from clweave.cli.stimulus import find_stimulus

SOURCE = """
#include "step.h"
kernel void module(global const short *input, global int *output, uchar wire) {
    output[get_global_id(0)] = input[get_global_id(0)] + wire + STEP;
}"""


def run(*command, **variables):
    environment = os.environ | variables
    return subprocess.run(command, cwd="my bench", env=environment, capture_output=True, text=True)


@pytest.fixture
def generate(clweave):
    Path("step.h").write_text("#define STEP 3\n")
    return lambda *more: clweave(["testbench", "k.cl", "-o", "my bench", *more], SOURCE)


def test_bench_passes_as_generated_and_fails_on_a_difference(generate):
    assert generate().status == 0
    passed = run("make", WAVES="1")
    assert passed.returncode == 0 and "PASS=1" in passed.stdout, passed.stdout + passed.stderr
    assert any(path.suffix in (".fst", ".vcd") for path in Path("my bench/sim_build").rglob("*"))
    Path("step.h").write_text("#define STEP 4\n")
    failed = run(sys.executable, "test_module.py")
    assert failed.returncode != 0 and "buffer output" in failed.stdout


@pytest.mark.conformance
def test_bench_runs_under_pytest_on_verilator(generate):
    generate()
    result = run(sys.executable, "-m", "pytest", SIM="verilator")
    assert result.returncode == 0, result.stdout


def test_edited_bench_is_kept(generate):
    bench = Path("my bench/test_module.py")
    bench.parent.mkdir()
    bench.write_text("# mine")
    assert "--force" in generate().err and bench.read_text() == "# mine"
    assert generate("--force").err == "" and "cocotb" in bench.read_text()


@pytest.mark.parametrize("name", WORKLOADS)
@pytest.mark.sampled
def test_inputs_are_found_for_each_workload(name):
    program = cl.Program(cl.Context([cl.Device("emu")]), WORKLOADS[name].source.read_text())
    assert find_stimulus(cl.Kernel(program.build(), WORKLOADS[name].kernel_name))[1] is None


def test_kernel_that_no_inputs_suit_is_reported():
    source = "kernel void k(global int *out) { out[100000] = 1; }"
    program = cl.Program(cl.Context([cl.Device("emu")]), source).build()
    assert find_stimulus(program.k)[1].startswith("<source>:1:")
