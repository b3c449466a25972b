"""The driver, through the ICD loader, from C."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from clweave.cli.exec import program_environment

HERE = Path(__file__).parent
SCENARIOS = re.findall(r"(?m)^void (\w+)\(void\)", (HERE / "calls.c").read_text())
FAULT = r"<source>:1:\d+: error: work-item \(64\) reads values\[64\], out of bounds"


@pytest.fixture(scope="module")
def client(compile_c):
    return compile_c(HERE / "main.c")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(client, run_on, scenario):
    done = run_on("emu,emu", client, scenario)
    assert done.returncode == 0, done.stderr
    assert all(line.startswith("clweave: error: cl") for line in done.stderr.splitlines())


@pytest.mark.conformance
@pytest.mark.parametrize("scenario", ["threads", "pipes", "devices_and_sub_devices"])
def test_scenario_on_hardware(client, run_on, scenario):
    done = run_on("sim,sim", client, scenario)
    assert done.returncode == 0, done.stderr


def test_printf_takes_its_place_in_the_programs_output(client, run_on):
    assert run_on("emu", client, "printing").stdout == "before\nkernel 0\nafter\n"


@pytest.mark.parametrize(("scenario", "status"), [("fault_is_noticed", 0), ("fault_is_ignored", 1)])
def test_fault_is_printed_once_and_fails_a_program_that_ignores_it(
    client, run_on, scenario, status
):
    done = run_on("emu", client, scenario)
    assert (done.returncode, len(re.findall(FAULT, done.stderr))) == (status, 1)


@pytest.mark.parametrize("device", ["emu", pytest.param("sim", marks=pytest.mark.conformance)])
def test_slight_overrun_is_one_warning_unless_the_build_is_checked(client, run_on, device):
    done = run_on(device, client, "slight_overrun")
    assert (done.returncode, len(re.findall(r"warning: .*'values'", done.stderr))) == (0, 1)
    done = run_on(device, client, "slight_overrun", CLWEAVE_BUILD_OPTIONS="--checked")
    assert (done.returncode, len(re.findall(FAULT, done.stderr))) == (3, 1)


def test_unusable_pointer_is_an_error_and_the_program_goes_on(client, run_on):
    done = run_on("emu", client, "unusable_pointer")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("a pointer to unusable memory") == 2


def test_wrong_device_is_explained(client, run_on):
    done = run_on("emu", client, "printing", CLWEAVE_DEVICE="nonsense")
    assert done.returncode == 3
    assert done.stderr.startswith("clweave: error: CLWEAVE_DEVICE: there is no device 'nonsense'")


@pytest.fixture
def waiting(client):
    """A client that waits for an endless kernel, and its server's id."""
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    command, environment = [client, "endless_wait"], program_environment("emu")
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "status 1\n"
            (server,) = children_of(process.pid)
            yield process, server
        finally:
            process.kill()


def children_of(parent):
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[1]) == parent:
                yield int(path.parent.name)


def files_of(process):
    for path in Path(f"/proc/{process}/fd").iterdir():
        # The process runs on, and closes the modules that it imports.
        with contextlib.suppress(FileNotFoundError):
            yield os.readlink(path)


def test_calls_and_callbacks_fail_when_the_server_dies(waiting):
    process, server = waiting
    os.kill(server, signal.SIGKILL)
    assert process.wait(60) == 0
    assert process.stdout.read() == "status -5\n"
    assert re.fullmatch(
        r"clweave: error: .*server.*; OpenCL calls now fail\n", process.stderr.read()
    )


def test_server_ends_when_the_client_dies(waiting):
    process, server = waiting
    # So the pipe ends only when the server does.
    assert f"pipe:[{os.fstat(process.stderr.fileno()).st_ino}]" in files_of(server)
    process.kill()
    assert process.communicate(timeout=60)[1] == ""


def test_server_has_only_nameless_connected_sockets(waiting):
    _, server = waiting
    links = " ".join(files_of(server))
    rows = [line.split() for line in Path(f"/proc/{server}/net/unix").read_text().splitlines()]
    # A row with a path has an eighth column, and state 03 is "connected".
    paired = {row[6] for row in rows if len(row) == 7 and row[5] == "03"}
    sockets = set(re.findall(r"socket:\[(\d+)\]", links))
    assert sockets and sockets <= paired
