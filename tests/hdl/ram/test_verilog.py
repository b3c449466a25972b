"""What other tools make of the RAM's Verilog."""

import json
import random
import shutil
import subprocess
from collections import Counter

import pytest
from amaranth.back import rtlil, verilog

from clweave.boards.programs import find_program
from clweave.hdl.library import Library
from clweave.hdl.ram import OnChipRam
from clweave.hdl.verilog import write_verilog
from clweave.hdl.yosys import Yosys
from clweave.hls.network.ram import Ram, plan_ram
from tests.hdl.ram.bench import Bench, atomic, check_random_program, load, random_ram, store

REPLAY = """\
module replay;
  reg clk = 0, rst = 1;
  reg [{inputs}:1] inputs = 0;
  wire [{outputs}:1] outputs;
  reg [{inputs}:1] stimulus [1:{cycles}];
  integer cycle;
  bench bench(.clk(clk), .rst(rst), .inputs(inputs), .outputs(outputs));
  initial begin
    $readmemh("stimulus.hex", stimulus);
    #1 clk = 1;
    #1 rst = 0;
    for (cycle = 1; cycle <= {cycles}; cycle = cycle + 1) begin
      #1 clk = 0;
      inputs = stimulus[cycle];
      #1 $display("%h", outputs);
      clk = 1;
    end
  end
endmodule
"""


def run(folder, name, *arguments):
    assert shutil.which(name), f"{name} is missing: install Icarus Verilog"
    done = subprocess.run([name, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "ram",
    [
        Ram(1, (store(1), load(1))),
        Ram(64, (load(),)),
        Ram(2048, (store(1), store(16), atomic("cmpxchg"), atomic("smin", 8), load(2), load(8))),
        Ram(1024, (store(), store(), load(), load(), load(1)), bram_budget=2),
        *(
            pytest.param(random_ram(random.Random(n)), marks=pytest.mark.conformance)
            for n in range(60)
        ),
    ],
)
@pytest.mark.sampled
def test_icarus_gives_the_same_answers_and_no_x(ram, tmp_path):
    trace = check_random_program(ram, 0, 150, stalls=0.1).trace
    bench = Bench(ram)
    ports = [bench.inputs, bench.outputs]
    design = rtlil.convert(bench.module, name="bench", ports=ports)
    with Yosys() as yosys:
        (tmp_path / "bench.v").write_text(write_verilog(yosys, design))
    widths = {"inputs": len(bench.inputs), "outputs": len(bench.outputs), "cycles": len(trace)}
    (tmp_path / "replay.v").write_text(REPLAY.format(**widths))
    (tmp_path / "stimulus.hex").write_text("".join(f"{inputs:x}\n" for inputs, _ in trace))
    run(tmp_path, "iverilog", "-g2012", "-o", "replay", "replay.v", "bench.v")
    printed = run(tmp_path, "vvp", "-n", "replay").split()
    assert "x" not in "".join(printed).lower()
    assert [int(line, 16) for line in printed] == [outputs for _, outputs in trace]


def synthesize(ram, command, folder):
    """How many cells there are of each type."""
    (folder / "ram.v").write_text(verilog.convert(OnChipRam(ram), name="ram", emit_src=False))
    script = f"read_verilog ram.v; {command} -top ram; tee -o cells.json stat -json"
    find_program("yosys").run(folder, "-p", script)
    return Counter(json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"])


def count(cells, *prefixes):
    return sum(number for name, number in cells.items() if name.startswith(prefixes))


@pytest.mark.parametrize(
    ("command", "block", "blocks", "register"),
    [
        ("synth_ecp5", "DP16KD", 1, "TRELLIS_FF"),
        ("synth_ice40", "SB_RAM40_4K", 4, "SB_DFF"),
        pytest.param(
            "synth_xilinx -family xc7 -flatten", "RAMB18E1", 1, "FD", marks=pytest.mark.conformance
        ),
    ],
    ids=["ecp5", "ice40", "xc7"],
)
@pytest.mark.sampled
def test_yosys_maps_to_block_ram_and_emulates_nothing(command, block, blocks, register, tmp_path):
    ram = Ram(2048, (store(1), load(4)))
    cells = synthesize(ram, command, tmp_path)
    assert cells[block] == blocks
    # A bypass would keep a copy of the last write. iCE40 has no LUT RAM for the response queue.
    queue = 4 * 32 * (command == "synth_ice40")
    assert count(cells, register) <= plan_ram(ram).ffs + queue + 4
    assert count(cells, "LUT", "SB_LUT") < 150


@pytest.mark.conformance
@pytest.mark.parametrize(
    "ram",
    [
        Ram(2048, (store(), load())),
        Ram(2048, (store(), atomic(), load())),
        Ram(4096, (store(), store(), load(), load(), load())),
        Ram(8192, (store(), load()) * 8, bram_budget=8),
    ],
)
def test_estimates_are_near_what_yosys_builds(ram, tmp_path):
    cells, plan = synthesize(ram, "synth_ecp5", tmp_path), plan_ram(ram)
    luts = cells["LUT4"] + 2 * cells["CCU2C"] + 6 * cells["TRELLIS_DPR16X4"]
    assert plan.brams == cells["DP16KD"]
    assert plan.luts == pytest.approx(luts, rel=0.35)
    assert plan.ffs == pytest.approx(cells["TRELLIS_FF"], rel=0.35)


def test_equal_blocks_are_emitted_once():
    library = Library()
    text = rtlil.convert(OnChipRam(Ram(2048, (store(), load(), load(), load())), library))
    (definition,) = library.definitions()
    assert text.count(f"cell \\{definition.name} ") == 3
    assert rtlil.convert(definition.unit).count("size 512") == 1
