import shutil
import subprocess
import sys

import pytest

from clweave.cli import main
from clweave.sim.tools import find_tool

pytestmark = pytest.mark.conformance

DESIGN = """CAPI=2:
name: ::design:0
filesets:
  rtl: {files: [top.v], file_type: verilogSource, depend: ["clweave:kernels:mix"]}
targets:
  lint: {filesets: [rtl], toplevel: top, flow: lint, flow_options: {tool: verilator}}
"""
TOP = "// verilator lint_off PINMISSING\nmodule top; mix kernel(); endmodule\n"


def lint(root, core):
    homes = {f"XDG_{kind}_HOME": str(root / "home") for kind in ("CACHE", "CONFIG", "DATA")}
    command = ["-m", "fusesoc.main", "--cores-root", ".", "run", "--target=lint", core]
    result = subprocess.run(
        [sys.executable, *command],
        cwd=root,
        env=find_tool("verilator").environment | homes,
        capture_output=True,
        text=True,
    )
    return result.returncode, result.stdout + result.stderr


def test_another_core_can_depend_on_it(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "mix")
    (tmp_path / "design.core").write_text(DESIGN)
    (tmp_path / "top.v").write_text(TOP)
    status, said = lint(tmp_path, "design")
    assert status == 0, said
    (tmp_path / "mix/mix.v").write_text("")
    assert lint(tmp_path, "design")[0] != 0


@pytest.mark.parametrize("name", ["null", "module"])
def test_lint_target_passes_whatever_the_name(tmp_path, name):
    (tmp_path / "k.cl").write_text(f"kernel void {name}() {{}}")
    assert main(["export", str(tmp_path / "k.cl"), "-o", str(tmp_path)]) == 0
    status, said = lint(tmp_path, f"clweave:kernels:{name}")
    assert status == 0 and "verilator" in said, said
