"""`synth` writes joined kernels as one module, whose `io` channels are AXI4-Stream ports."""

import json
import os
from pathlib import Path

from cocotb_tools.runner import get_results, get_runner

from clweave.cli import main
from clweave.hls.joint import Joint
from clweave.sim import tools

SOURCE = """
channel short samples __attribute__((io("samples in")));
channel int sums __attribute__((io("sums_out"), depth(100)));
channel int scaled;
kernel void scale(int gain, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(scaled, gain * read_channel_intel(samples));
}
__attribute__((max_global_work_dim(0), autorun)) kernel void accumulate() {
    for (int sum = 0;;) write_channel_intel(sums, sum += read_channel_intel(scaled));
}
"""


def test_streams_under_random_stalls(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SOURCE)
    assert main(["synth", "k.cl", "-o", "out"]) == 0
    assert "sums: 128 x 4 bytes, from accumulate to m_axis_sums_out" in capsys.readouterr().out
    assert sorted(os.listdir("out")) == ["scale.design.json", "scale.json", "scale.v"]
    stored = Path("out/scale.design.json").read_text()
    assert json.loads(Joint.from_json(stored).to_json()) == json.loads(stored)

    icarus = tools.find_tool("iverilog")
    monkeypatch.setenv("PATH", f"{icarus.path.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner = get_runner("icarus")
    runner.build(sources=["out/scale.v"], hdl_toplevel="scale", timescale=("1ns", "1ns"))
    results = runner.test("stream_bench", "scale", test_dir=tmp_path / "out")
    assert get_results(results) == (1, 0)
