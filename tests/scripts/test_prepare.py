"""Set-up's choice of installer, with nothing on PATH but mock programs."""

import os
import shlex
import shutil
import sys

import pytest

from scripts import prepare
from tests.sim.mock_programs import write_program, write_verilator

COPY, ENV, REAL_PYTHON = shutil.which("cp"), shutil.which("env"), sys.executable


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self.bin.mkdir()
        (self.bin / "env").symlink_to(ENV)
        self._log = folder / "log"
        self._log.touch()

    def mock(self, path, then=""):
        write_program(path, f'echo {path.name} "$@" >> {shlex.quote(str(self._log))}\n{then}')

    def installer(self, name, *, verilator=None):
        """An installer that puts this version of Verilator in place, or fails."""
        if verilator is None:
            return self.mock(self.bin / name, "exit 1")
        package = self.folder / f"{name}-package"
        write_verilator(package / "bin", verilator)
        prefix = self.folder if name == "apt-get" else self.folder / ".tools"
        self.mock(self.bin / name, shlex.join([COPY, "-R", f"{package}/.", str(prefix)]))

    @property
    def calls(self):
        return self._log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("PATH", str(machine.bin))
    monkeypatch.setenv("CLWEAVE_TOOLS", str(tmp_path / ".tools"))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(prepare, "ROOT", tmp_path)
    monkeypatch.setattr(prepare, "VENV", tmp_path / ".venv")
    monkeypatch.setattr(prepare, "PYTHON", tmp_path / ".venv/bin/python")
    return machine


def test_a_usable_verilator_is_kept(machine):
    write_verilator(machine.bin, "5.006")
    machine.installer("micromamba", verilator="5.052")
    prepare.get_programs("demo")
    assert machine.calls == []


@pytest.mark.parametrize("conda", ["micromamba", "mamba", "conda"])
def test_conda_forge_comes_before_debian(machine, conda, capsys):
    write_verilator(machine.bin, "4.038")
    machine.installer(conda, verilator="5.052")
    machine.installer("apt-get", verilator="5.006")
    prepare.get_programs("demo")
    assert machine.calls == [
        f"{conda} create -q -y -p {machine.folder}/.tools "
        "--override-channels -c conda-forge verilator"
    ]
    assert "installing verilator from conda-forge" in capsys.readouterr().out


def test_an_existing_tool_folder_is_added_to(machine):
    (machine.folder / ".tools/conda-meta").mkdir(parents=True)
    machine.installer("conda", verilator="5.052")
    prepare.get_programs("demo")
    assert machine.calls[0].startswith("conda install")


def test_debian_follows_when_conda_fails(machine):
    machine.installer("micromamba")
    machine.installer("apt-get", verilator="5.006")
    assert prepare.get_verilator()
    assert machine.calls[-1].startswith("apt-get -qq install")
    assert {"verilator", "iverilog"} <= set(machine.calls[-1].split())


@pytest.mark.parametrize(("sudo", "works"), [('shift; exec "$@"', True), ("exit 1", False)])
def test_others_than_root_need_sudo(machine, monkeypatch, sudo, works):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    write_program(machine.bin / "true", "")
    machine.mock(machine.bin / "sudo", sudo)
    machine.installer("apt-get", verilator="5.006")
    assert prepare.get_verilator() == works
    assert any(call.startswith("apt-get") for call in machine.calls) == works


def test_without_installers_the_demo_goes_on_and_the_tests_stop(machine, capsys):
    prepare.get_programs("demo")
    assert "Amaranth's simulator" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="Verilator is not installed"):
        prepare.get_programs("test")


def test_the_tests_need_icarus_and_pocl(machine):
    write_verilator(machine.bin, "5.052")
    for name, *_ in prepare.TESTED_WITH[1:]:
        write_program(machine.bin / name, "")
    machine.installer("apt-get")
    machine.installer("mamba")
    with pytest.raises(SystemExit, match="cannot install iverilog"):
        prepare.get_programs("test")
    assert [call.split()[0] for call in machine.calls if "iverilog" in call] == ["apt-get", "mamba"]

    write_program(machine.bin / "iverilog", "")
    with pytest.raises(SystemExit, match="cannot install PoCL"):
        prepare.get_programs("test")
    assert [call.split()[0] for call in machine.calls if " pocl" in call] == ["apt-get", "mamba"]


def test_pip_runs_once_for_each_need_and_again_after_a_change(machine):
    machine.mock(prepare.PYTHON)
    for settings, targets in (("a", ["demo", "lint", "demo", "lint"]), ("b", ["test", "bench"])):
        (machine.folder / "pyproject.toml").write_text(settings)
        for target in targets:
            prepare.install_project(prepare.EXTRAS[target])
    installed = [call.split()[-1] for call in machine.calls if "pip install" in call]
    assert installed == [".", ".[lint]", ".[dev]"]


def test_a_failed_pip_is_tried_again(machine):
    (machine.folder / "pyproject.toml").touch()
    machine.mock(prepare.PYTHON, '[ "$3" != install ]')
    for _ in range(2):
        with pytest.raises(SystemExit, match="pip could not install"):
            prepare.install_project("")


def write_python(path, minor):
    """It has this version, and its pip installs nothing."""
    pretend = f"import sys; sys.version_info = (3, {minor}, 1); exec(sys.argv[1])"
    real = shlex.join([REAL_PYTHON, "-S", "-c", pretend])
    write_program(path, f'[ "$1" = -c ] && exec {real} "$2"\n[ "$3" != install ]')


@pytest.mark.parametrize(
    ("own", "others", "chosen"),
    [
        (14, [12], "python3"),
        (10, [12], "python3.12"),
        (15, [14, 16], "python3.14"),
        (15, [16], "python3"),
    ],
)
def test_a_python_that_cocotb_takes_is_preferred(machine, monkeypatch, own, others, chosen):
    monkeypatch.setattr(sys, "executable", "python3")
    write_python(machine.bin / "python3", own)
    for minor in others:
        write_python(machine.bin / f"python3.{minor}", minor)
    assert prepare.choose_python() == chosen


def test_an_old_python_alone_is_refused(machine, monkeypatch):
    monkeypatch.setattr(sys, "executable", "python3")
    write_python(machine.bin / "python3", 10)
    with pytest.raises(SystemExit, match=r"needs Python 3\.11"):
        prepare.choose_python()


@pytest.mark.parametrize("minor", [14, 15])
def test_a_python_too_new_for_cocotb_is_named_when_pip_fails(machine, capsys, minor):
    (machine.folder / "pyproject.toml").touch()
    write_python(prepare.PYTHON, minor)
    with pytest.raises(SystemExit, match="pip could not install"):
        prepare.install_project("dev")
    assert ("make PYTHON=python3.14" in capsys.readouterr().out) == (minor == 15)


def test_links_for_mypy_follow_the_packages(machine):
    for name in ("old", "hls"):
        (machine.folder / name).mkdir()
        (machine.folder / "pyproject.toml").write_text(f'"clweave.{name}" = "{name}"\n')
        prepare.link_packages_for_mypy()
    links = list((machine.folder / ".mypy_root/clweave").iterdir())
    assert [(link.name, link.resolve()) for link in links] == [("hls", machine.folder / "hls")]
