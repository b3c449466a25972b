import os
import shutil
import subprocess

import pytest

from clweave.sim import tools
from tests.sim.mock_programs import write_program, write_verilator


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """The only folder on PATH. Beside it, tools/ is the only tool folder."""
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("CLWEAVE_TOOLS", str(tmp_path / "tools"))
    return tmp_path / "path"


def test_the_installed_verilator_runs_and_has_the_version_found():
    verilator = tools.usable_verilator()
    assert verilator, tools.verilator_problem(tools.find_tool("verilator"))
    answer = subprocess.check_output([verilator.path, "--version"], env=verilator.environment)
    assert answer.decode().split()[1] == verilator.version


def test_nothing_installed(on_path):
    assert tools.find_tool("verilator") is tools.cocotb_simulator() is None
    assert "conda-forge verilator" in tools.verilator_problem(None)


@pytest.mark.parametrize(
    ("version", "usable", "cocotb_on"),
    [
        ("4.228", False, "iverilog"),
        ("5.004", False, "iverilog"),
        ("5.006", True, "iverilog"),
        ("5.034", True, "iverilog"),
        ("5.036", True, "verilator"),
        ("6.000", True, "verilator"),
    ],
)
def test_what_each_version_can_do(on_path, version, usable, cocotb_on):
    write_verilator(on_path, version)
    write_program(on_path / "iverilog", "")
    assert tools.find_tool("verilator").version == version
    assert bool(tools.usable_verilator()) == usable
    assert tools.cocotb_simulator().name == cocotb_on


@pytest.mark.parametrize(("present", "missing"), [("make", "c++"), ("c++", "make")])
def test_verilator_needs_a_compiler_and_make(on_path, present, missing):
    write_verilator(on_path, "5.040", companions=[present])
    assert f"needs {missing}" in tools.verilator_problem(tools.find_tool("verilator"))


def test_a_broken_verilator_is_not_usable(on_path):
    write_program(on_path / "verilator", "echo needs libc 6.40; exit 1")
    assert "does not run" in tools.verilator_problem(tools.find_tool("verilator"))


def test_the_version_and_compiler_are_read_without_running_verilator(on_path):
    write_verilator(on_path, "0.0")
    include = on_path.parent / "share/verilator/include"
    include.mkdir(parents=True)
    (include / "verilated_config.h").write_text('#define VERILATOR_VERSION "5.044 2026-01-01"')
    (include / "verilated.mk").write_text("AR = ar\nCXX = its-own-c++\n")
    verilator = tools.find_tool("verilator")
    assert verilator.version == "5.044"
    assert "needs its-own-c++" in tools.verilator_problem(verilator)


def test_path_wins_unless_the_tool_folder_has_a_more_capable_verilator(on_path, monkeypatch):
    monkeypatch.setenv("VERILATOR_ROOT", "/opt/verilator")
    installed = write_verilator(on_path.parent / "tools/bin", "5.052")
    own = write_verilator(on_path, "5.040")
    assert tools.find_tool("verilator").path == own
    assert tools.find_tool("verilator").environment == dict(os.environ)

    write_verilator(on_path, "5.006")
    found = tools.find_tool("verilator")
    assert found.path == installed
    assert shutil.which("verilator", path=found.environment["PATH"]) == str(installed)
    assert "VERILATOR_ROOT" not in found.environment
