import json
import subprocess
import sys
from pathlib import Path

import pytest

from clweave.cli.errors import UsageError
from clweave.cli.outputs import write_files
from clweave.hls.diagnostics import CompileError

SOURCE = """\
kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }
kernel void total(global const int *in, int n, global int *out) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += in[i];
    *out = sum;
}
"""


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_writes_each_kernel_and_a_summary(clweave):
    result = clweave("synth k.cl -o out/deep -DVALUE=1", SOURCE)
    assert (result.status, result.err) == (0, "")
    assert names("out/deep") == ["fill.json", "fill.v", "total.json", "total.v"]
    assert "module total" in Path("out/deep/total.v").read_text()
    manifest = json.loads(Path("out/deep/total.json").read_text())
    (loop,) = manifest["loops"]
    assert f"loop at k.cl:4: II {loop['ii']}" in result.out and loop["reason"] in result.out
    assert f"{manifest['area']['luts']:,} LUT4" in result.out


def test_kernel_option_picks_one(clweave):
    assert clweave("synth --kernel fill k.cl -o out -DVALUE=1", SOURCE).status == 0
    assert names("out") == ["fill.json", "fill.v"]


@pytest.mark.parametrize("line", ["synth k.cl -o out", "check k.cl", "run k.cl --global 1"])
def test_error_has_its_place_line_and_caret(clweave, line):
    result = clweave(line, SOURCE)
    heading, text, caret = result.err.splitlines()[:3]
    column = SOURCE.index("VALUE")
    assert (result.status, result.out) == (1, "")
    assert heading.startswith(f"k.cl:1:{column + 1}: error: ")
    assert (text, caret) == (SOURCE.splitlines()[0], " " * column + "^")
    assert names(".") == ["k.cl"]


def test_file_without_kernels_passes_check_but_not_synth(clweave):
    assert clweave("check k.cl", "int twice(int x) { return 2 * x; }").status == 0
    result = clweave("synth k.cl -o out")
    assert result.status == 1 and "no kernel in this file" in result.err


def test_check_is_silent_and_makes_no_verilog(clweave, monkeypatch):
    monkeypatch.delattr("clweave.hdl.verilog.generate_verilog")
    result = clweave("check k.cl -DVALUE=1", SOURCE)
    assert (result.status, result.out, result.err) == (0, "", "")


def test_check_goes_on_after_a_bad_file_and_warns(clweave):
    Path("bad.cl").write_text("kernel void k() { 1 = 2; }")
    result = clweave("check bad.cl k.cl", "#warning mind\n#define VALUE 1\n" + SOURCE)
    assert result.status == 1
    assert "bad.cl:1:" in result.err and "warning: " in result.err
    assert clweave("check k.cl").status == 0
    assert clweave("check -Werror k.cl").status == 1
    assert clweave("check -w k.cl").err == ""


def test_check_reports_what_the_back_end_refuses_in_each_kernel(clweave, monkeypatch):
    def refuse(kernel, options):
        raise CompileError.at(kernel.location, "too hard")

    monkeypatch.setattr("clweave.hls.pipeline.synthesize", refuse)
    result = clweave("check k.cl -DVALUE=1", SOURCE)
    assert result.status == 1 and result.err.count("error: too hard") == 2


def test_failed_write_keeps_every_earlier_file(tmp_path):
    def fail(stream):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    write_files(tmp_path, {"a": "old", "b": "old"})
    with pytest.raises(UsageError, match=r"b: error: .*No space left"):
        write_files(tmp_path, {"a": "new", "b": fail})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_failure_of_yosys_is_not_called_internal(clweave, monkeypatch):
    monkeypatch.setattr("clweave.hdl.yosys.sys.executable", "false")
    result = clweave("synth --kernel fill k.cl -o out -DVALUE=1", SOURCE)
    assert (result.status, result.err) == (1, "clweave: error: Yosys failed: it was killed\n")


INTERRUPTED_BUILD = """
import sys
from clweave.cli import main
from clweave.hdl.network.cluster import Pipeline

def interrupt(*arguments):
    raise KeyboardInterrupt

Pipeline.elaborate = interrupt
sys.exit(main("synth --kernel fill k.cl -o out -DVALUE=1".split()))
"""


def test_interrupt_while_hardware_is_built_gives_one_line(tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    command = [sys.executable, "-c", INTERRUPTED_BUILD]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "clweave: interrupted\n")
