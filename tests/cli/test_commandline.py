import subprocess
import sys
from pathlib import Path

import pytest

from clweave.cli import devices
from clweave.cli.commandline import COMMANDS, parse
from clweave.hls.options import BuildOptions
from clweave.sim import tools

TWO = "kernel void a(global int *p) { *p = 1; }\nkernel void b(global int *p) { *p = 2; }\n"


@pytest.mark.parametrize(
    "line",
    [
        "run k.cl --global 4 x=1 y=2 -D N=4 -Iinc --clock=50 -w",
        "-DN=4 run -I inc k.cl x=1 --clock 50 --global=4 -w y=2",
        "run -w --global 4 -D N=4 -I inc --clock 50 -- k.cl x=1 y=2",
    ],
)
def test_build_options_stand_anywhere(line):
    arguments = parse(line.split())
    assert arguments.options == BuildOptions.parse("-DN=4 -Iinc --clock=50 -w")
    assert (arguments.file, arguments.global_size) == ("k.cl", (4,))
    assert arguments.values == ["x=1", "y=2"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "a command is needed"),
        ("synt k.cl", "did you mean synth"),
        ("synth k.cl", "required: -o"),
        ("synth absent.cl -o out", "absent.cl: error: cannot read the file"),
        ("synth k.cl -o k.cl/out", "k.cl is not a folder"),
        ("synth k.cl -o out --kernel c", "no kernel 'c'; the file has a, b"),
        ("check .", "cannot read the file"),
        ("check k.cl --kernal a", "did you mean --kernel"),
        ("check k.cl -cl-fast-math", "unknown build option '-cl-fast-math'"),
        ("check k.cl -D", "-D needs a value"),
        ("check k.cl --clock fast", "not 'fast'"),
        ("run k.cl p=1", "required: --global"),
        ("run k.cl --global 1 p=1", "choose a kernel with --kernel"),
        ("run k.cl --global 0", "at least 1"),
        ("run k.cl --global 1,024", "whole numbers"),
        ("run k.cl --global 1,1,1,1", "whole numbers"),
        ("run k.cl --global 1 --timeout nan", "positive number of seconds"),
        ("run k.cl --global 1 --on fpga", "no device 'fpga'"),
        ("run k.cl --global 1 --on emu --wave w.vcd", "no signals"),
        ("run k.cl --global 1 p", "expected NAME=VALUE"),
        ("run k.cl --global 1 p=1 p=2", "p is given twice"),
        ("run k.cl --kernel a --global 1 p=absent.npy", "absent.npy: error: cannot read"),
        ("run k.cl --global 1 --wave k.cl", "would replace a file that it is made from"),
        ("run k.cl --global 1 --wave /dev/null", "not a regular file"),
        ("run k.cl --global 1 --wave waves/", "names a folder"),
        ("run k.cl --global 1 --on", "--on needs a value"),
        ("report k.cl -o .", "this is a folder"),
        ("synth k.cl -o=", "the name is empty"),
        ("devices -DN", "unrecognized"),
    ],
)
def test_wrong_usage(clweave, line, complaint):
    result = clweave(line, TWO)
    assert (result.status, result.out) == (2, "")
    assert complaint in result.err and "error: " in result.err
    assert [path.name for path in Path().iterdir()] == ["k.cl"]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help(clweave, command):
    result = clweave(f"{command} --help")
    assert result.status == 0 and result.out.startswith(f"usage: clweave {command}")
    assert clweave(f"help {command}") == result


def test_a_file_whose_name_starts_with_a_dash(clweave):
    Path("-k.cl").write_text(TWO)
    assert "write ./-k.cl" in clweave("check -k.cl").err
    assert clweave("check -- -k.cl").status == 0


def test_an_output_keeps_its_link_and_permissions(clweave):
    Path("real.html").touch(0o640)
    Path("link.html").symlink_to("real.html")
    assert clweave("report k.cl --kernel a -o link.html", TWO).status == 0
    assert Path("link.html").is_symlink() and "<html" in Path("real.html").read_text()
    assert Path("real.html").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("redirection", "status", "complaint"),
    [(">&-", 0, ""), (">/dev/full", 1, "clweave: error: No space left on device\n")],
)
def test_standard_output_that_takes_nothing(redirection, status, complaint):
    command = ["sh", "-c", f'"$0" -m clweave.cli cache {redirection}', sys.executable]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (status, complaint)


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "clweave: interrupted"),
        (KeyError("slot"), 1, "internal error (KeyError: 'slot')"),
        (MemoryError(), 1, "out of memory"),
    ],
)
def test_no_traceback(clweave, monkeypatch, error, status, message):
    def fail(arguments):
        raise error

    monkeypatch.setattr(devices, "execute", fail)
    result = clweave("devices")
    assert result.status == status and message in result.err and "Traceback" not in result.err


def test_module_runs_without_loading_the_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "clweave.cli", "--version"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout.startswith("clweave 0.")
    assert not any(name in process.stderr for name in ("numpy", "amaranth", "pycparser", "rich"))


def test_devices_marks_the_default(clweave, monkeypatch):
    monkeypatch.setenv("CLWEAVE_DEVICE", "emu")
    devices, boards = clweave("devices").out.split("\n\n")
    listed = list(filter(None, (line[:18].strip() for line in devices.splitlines())))
    assert listed == ["sim", "cocotb", "emu (default)", "BOARD:PORT", "twin:BOARD", "pynq:FILE.bit"]
    assert "icebreaker" in boards and "128 KiB" in boards


def test_doctor_says_how_to_get_what_is_missing(clweave, monkeypatch):
    assert "ok       verilator" in clweave("doctor").out
    monkeypatch.setattr(tools, "find_tool", lambda name: None)
    result = clweave("doctor")
    assert result.status == 0
    assert "missing  verilator" in result.out and "apt-get install verilator" in result.out
    assert "Amaranth's simulator" in result.out
    monkeypatch.setenv("CLWEAVE_STALLS", "often")
    result = clweave("doctor")
    assert result.status == 1 and "CLWEAVE_STALLS must be" in result.out
