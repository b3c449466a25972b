"""Installed outside the checkout, with nothing but its own dependencies, clweave works."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clweave.sim import tools

ROOT = Path(__file__).parents[1]
LAYERS = ("boards", "cli", "hdl", "hls", "host", "sim")

pytestmark = pytest.mark.conformance


def run(*command, cwd):
    # What `make` has installed is found from the checkout only.
    environment = os.environ | {"CLWEAVE_TOOLS": str(tools.usable_verilator().path.parents[1])}
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_last_commit_synthesizes_and_simulates(origin, tmp_path):
    clone, venv = tmp_path / "clone", tmp_path / "venv"
    run("git", "clone", "-q", ROOT, clone, cwd=tmp_path)
    run(sys.executable, "-m", "venv", venv, cwd=tmp_path)
    package = f"git+{clone.as_uri()}"
    if origin == "wheel":
        run(venv / "bin/pip", "wheel", "-q", "--no-deps", clone, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run(venv / "bin/pip", "install", "-q", "--no-compile", package, cwd=tmp_path)

    (installed,) = venv.glob("lib/python*/site-packages/clweave")
    tracked = run("git", "ls-files", *LAYERS, cwd=clone).splitlines()
    assert [name for name in tracked if not (installed / name).is_file()] == []
    work = shutil.copytree(clone / "examples/saxpy", tmp_path / "work")
    shutil.rmtree(clone)
    run(venv / "bin/clweave", "synth", "saxpy.cl", "-o", "out", cwd=work)
    assert "module saxpy" in (work / "out/saxpy.v").read_text()
    assert "saxpy on sim: all" in run(venv / "bin/python", "host.py", cwd=work)
