"""Programs that know nothing of clweave, under `clweave exec` and after `clweave icd install`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from clweave.sim.tools import find_tool

EXAMPLES = Path(__file__).parents[3] / "examples"
ON_BOTH = ["emu", pytest.param("sim", marks=pytest.mark.conformance)]


def clweave(*arguments, **variables):
    command = [sys.executable, "-m", "clweave.cli", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def saxpy(compile_c):
    return compile_c(EXAMPLES / "saxpy/host.c"), EXAMPLES / "saxpy/saxpy.cl"


@pytest.mark.parametrize("device", ["sim", "twin:icebreaker"])
def test_clinfo_gets_every_answer(run_on, device):
    done = run_on(device, find_tool("clinfo").path)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(rf"Number of platforms +1\n(?s:.*)Device Name +{device}\n", done.stdout)
    assert not re.search(r"<.*error|mismatch|Invalid", done.stdout)


def test_c_example_on_hardware(saxpy):
    done = clweave("exec", "--", *saxpy)
    assert (done.returncode, done.stderr) == (0, "")
    found = re.fullmatch(
        r"saxpy on sim: 4096 of 4096 results are right, after (\d+) ns\n", done.stdout
    )
    assert 4096 <= int(found[1]) / 10 < 5000


@pytest.mark.parametrize("device", ON_BOTH)
def test_pyopencl_example(run_on, device):
    # PyOpenCL's scan orders global memory with a barrier that names only local memory.
    script = EXAMPLES / "pyopencl/arrays.py"
    done = run_on(device, sys.executable, script, CLWEAVE_UNCHECKED="races")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"clweave, device {device}\n")
    assert done.stdout.count("matches NumPy") == 4


def test_pyopencl_raises_a_fault_instead_of_reading_stale_data(run_on):
    script = """
import numpy as np, pyopencl as cl
queue = cl.CommandQueue(context := cl.create_some_context())
buffer = cl.Buffer(context, 0, 4)
program = cl.Program(context, "kernel void k(global int *a) { a[1000] = 1; }").build()
program.k(queue, (1,), None, buffer)
cl.enqueue_copy(queue, np.empty(1, np.int32), buffer)
"""
    done = run_on("emu", sys.executable, "-c", script)
    assert "out of bounds" in done.stderr
    assert "clEnqueueReadBuffer failed: EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST" in done.stderr


def test_exec_gives_the_programs_status_and_adds_build_options(saxpy):
    done = clweave("exec", "--on", "emu", "--build-options=-Dscale=@", "--", *saxpy)
    assert done.returncode == 1
    assert "<source>:3:" in done.stderr and "clBuildProgram failed with status -11" in done.stderr


@pytest.fixture(scope="module")
def vendor_host(compile_c):
    return compile_c(Path(__file__).with_name("vendor_host.c"))


BUMP = b"kernel void bump(global int *a, global int *b) { *b = *a; a[0] += BY; }"


def test_exec_stands_in_for_a_vendors_platform(vendor_host, tmp_path):
    (source := tmp_path / "bump.aocx").write_bytes(BUMP)
    command = "exec", "--on", "emu", "--platform", "Xilinx"
    done = clweave(*command, "--build-options=-DBY=3", "--", vendor_host, "Xilinx", source)
    assert (done.stdout, done.stderr) == ("23 20\n", "")
    done = clweave(*command, "--", vendor_host, "Xilinx", source)
    assert done.returncode == 3 and re.match(r"<source>:1:\d+: error: .*BY", done.stderr)


def test_foreign_binary_is_refused_with_the_way_out(vendor_host, run_on, tmp_path):
    (source := tmp_path / "bump.cl").write_bytes(BUMP)
    done = run_on("emu", vendor_host, "clweave", source)
    assert done.returncode == 3
    assert re.search("not a program binary of clweave.*--platform", done.stderr)


def test_binary_that_the_host_never_builds_gets_the_build_options(
    vendor_host, run_on, emu, tmp_path
):
    overrun = emu.build(BUMP.replace(b"a[0]", b"a[64]"), "-DBY=3")
    (binary := tmp_path / "bump.bin").write_bytes(overrun.binaries[0])
    variables = {"CLWEAVE_PLATFORM": "Intel", "CLWEAVE_BUILD_OPTIONS": "--checked"}
    done = run_on("emu", vendor_host, "Intel", binary, **variables)
    assert done.returncode == 3 and re.search("error: .*out of bounds", done.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the program to run"),
        (["--on", "emu,nonsense", "--", "true"], "there is no device 'nonsense'"),
        (["--", "./absent"], "cannot run it: No such file"),
    ],
)
def test_wrong_usage(arguments, message):
    done = clweave("exec", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_only_the_driver_needs_a_c_compiler(tmp_path):
    variables = {"CC": "absent-cc", "CLWEAVE_CACHE": str(tmp_path)}
    done = clweave("exec", "--", "true", **variables)
    assert done.returncode != 0
    assert "needs a C compiler" in done.stderr and "Traceback" not in done.stderr
    assert clweave("check", EXAMPLES / "saxpy/saxpy.cl", **variables).returncode == 0


def test_installed_driver_serves_any_program_until_it_is_uninstalled(saxpy, tmp_path):
    vendors = tmp_path / "vendors"
    environment = os.environ | {"OCL_ICD_VENDORS": f"{vendors}/", "CLWEAVE_DEVICE": "emu"}

    def output(*command):
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    assert clweave("icd", "install", "--vendors", vendors).returncode == 0
    assert output(*saxpy).startswith("saxpy on emu: 4096 of 4096")
    assert re.search(r"TYPE_GPU\) +No devices", output(find_tool("clinfo").path))
    assert clweave("icd", "uninstall", "--vendors", vendors).returncode == 0
    assert not list(vendors.iterdir())
