import os
import subprocess
import sys

import pytest

from clweave.sim.errors import DeviceError
from clweave.sim.running import run_tool

# The tool's child holds the FIFO open, so its reader sees the end only when that has died.
PARENT = """
import os
from clweave.sim.running import run_tool

run_tool("tool", ["sh", "-c", "(echo started; exec sleep 600) > fifo & wait"], ".", os.environ)
"""


def test_a_failure_shows_the_lines_that_matter(tmp_path):
    with pytest.raises(DeviceError, match=r"^tool failed \(status 3\):\nError: no good$"):
        run_tool("tool", ["sh", "-c", "echo a; echo Error: no good; exit 3"], tmp_path, os.environ)


def test_a_timeout_ends_the_tool_and_its_children(tmp_path):
    with pytest.raises(DeviceError, match=r"tool did not finish in 0\.1 s"):
        run_tool("tool", ["sh", "-c", "sleep 600 & wait"], tmp_path, os.environ, timeout=0.1)


def test_a_tool_does_not_outlive_a_parent_that_is_killed(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen([sys.executable, "-c", PARENT], cwd=tmp_path) as parent:
        with open(tmp_path / "fifo") as fifo:
            assert fifo.readline() == "started\n"
            parent.kill()
            assert fifo.read() == ""
