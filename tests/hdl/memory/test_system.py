import subprocess

import pytest
from amaranth.back import verilog

from clweave.hdl.library import Library
from clweave.hls.network.ports import MemoryUnit, Port
from clweave.hls.target import BUS_WIDTHS
from clweave.sim.tools import find_tool
from tests.hdl.memory.bench import Bench, accesses, unit
from tests.hdl.memory.patterns import ROUGH, separate

EVERY_KIND = (
    unit("stream", 12),
    unit("cache"),
    unit("coalescer", 3),
    unit("combiner"),
    MemoryUnit(
        "coherent", (Port("load", 2, 2), Port("store", 8, 4), Port("atomic", 4, 4, "cmpxchg"))
    ),
)

REPLAY = """
module replay;
  reg clk = 0;
  reg [{inputs}-1:0] inputs;
  wire [{outputs}-1:0] outputs;
  reg [{outputs}-1:0] expected;
  reg [{inputs}+{outputs}-1:0] trace [0:{cycles}-1];
  integer cycle, agreed = 0;
  top dut(.clk(clk), .inputs(inputs), .outputs(outputs));
  initial begin
    $readmemh("trace.hex", trace);
    for (cycle = 0; cycle < {cycles}; cycle = cycle + 1) begin
      {{inputs, expected}} = trace[cycle];
      #1 if (cycle < 2 || outputs === expected) agreed = agreed + 1;
      clk = 1;
      #1 clk = 0;
    end
    $display("%0d", agreed);
  end
endmodule
"""


def test_no_units():
    assert Bench().run([]).total == 1


@pytest.mark.parametrize("bus_width", BUS_WIDTHS)
@pytest.mark.sampled
def test_units_share_the_master(bus_width):
    bench = Bench(*EVERY_KIND[:4], unit("stream"), unit("coalescer", 16), bus_width=bus_width)
    bench.run(separate(bench, 50), stalls=0.3, latency=7)


@pytest.mark.parametrize("kind", ["cache", "coalescer"])
def test_units_take_turns(kind):
    bench = Bench(*[unit(kind)] * 3)
    launch = bench.run(accesses(*(range(k * 4096, k * 4096 + 2560, 64) for k in range(3))))
    owners = [start // 4096 for start, _ in launch.slave.read_bursts + launch.slave.write_bursts]
    assert owners == [0, 1, 2] * 40


def test_many_units_keep_the_bus_busy():
    bench = Bench(*[unit("stream")] * 12)
    launch = bench.run(accesses(*(range(k * 512, (k + 1) * 512, 64) for k in range(12))), latency=9)
    assert {start // 512 for start, _ in launch.slave.read_bursts[24:36]} == set(range(12))
    assert launch.cycles <= 2 * 96 + 25
    bench.run(separate(bench, 12, span=512), **ROUGH)


@pytest.mark.parametrize("channel", ["r", "b"])
def test_an_error_response_is_remembered_until_reset(channel):
    bench = Bench(unit("stream"), unit("coalescer"))
    assert bench.run(accesses([0], [128]), failing=channel, pause=200).error
    assert not bench.run(accesses([0], [128])).error


def test_equal_units_are_defined_once():
    library = Library()
    bench = Bench(*[unit("stream")] * 3, unit("stream", 2), library=library)
    verilog.convert(bench.module, ports=[bench.inputs.signal, bench.outputs.signal])
    definitions = list(library.definitions())
    for definition in definitions:
        verilog.convert(definition.unit)
    assert len(definitions) == 2


@pytest.mark.conformance
def test_icarus_agrees_on_every_pin_and_shows_no_unknown(tmp_path):
    bench = Bench(*EVERY_KIND)
    bench.run(accesses(*[[None] * 3] * len(bench.ports)))
    bench.run(separate(bench, 40), **ROUGH)
    fresh = Bench(*EVERY_KIND)
    inputs, outputs = fresh.inputs.signal, fresh.outputs.signal
    design = verilog.convert(fresh.module, ports=[fresh.domain.clk, inputs, outputs])
    replay = REPLAY.format(inputs=len(inputs), outputs=len(outputs), cycles=len(bench.trace))
    (tmp_path / "replay.v").write_text(design + replay)
    rows = (f"{driven << len(outputs) | seen:x}\n" for driven, seen in bench.trace)
    (tmp_path / "trace.hex").write_text("".join(rows))
    for name, *arguments in (("iverilog", "replay.v"), ("vvp", "a.out")):
        command = [find_tool(name).path, *arguments]
        done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert int(done.stdout) == len(bench.trace)


def test_an_answer_that_comes_at_once_finds_its_unit():
    bench = Bench(*[unit("stream")] * 3, bus_width=512)
    lines = (range(k * 8192, (k + 1) * 8192, 64) for k in range(3))
    bench.run(accesses(*lines), latency=1, gaps=0.6, stalls=0.1)
