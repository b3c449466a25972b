import dataclasses

import pytest

from benchmarks import baseline, ecp5, peers, tooling
from benchmarks.__main__ import main
from benchmarks.hardware import Row
from benchmarks.workloads import WORKLOADS, Cycles, Workload
from clweave.boards import flow
from clweave.boards.programs import Program
from clweave.hls.manifest import Area

# 8 flip-flops that a wrapper's shift register could absorb, 16 behind a multiplier, a block RAM.
DESIGN = """
module \\wire (input ap_clk, input [7:0] a, input [7:0] b, output reg [7:0] delayed,
              output reg [15:0] product, output [3:0] zero, output reg [7:0] word);
  (* no_rw_check *) reg [7:0] words[0:2047];
  assign zero = 0;
  always @(posedge ap_clk) begin
    delayed <= a;
    product <= a * b;
    words[{a, b[2:0]}] <= b;
    word <= words[{b, a[2:0]}];
  end
endmodule
"""


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_is_right_on_the_emulator(name):
    workload = WORKLOADS[name]
    cycles = workload.measure("emu", workload.small)
    assert (cycles.floor is None) == (workload.slack is None)


@pytest.mark.conformance
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_meets_its_cycle_limit(name):
    row = Row(name, WORKLOADS[name].source, WORKLOADS[name])
    row.simulate(())
    assert row.cycles and not list(row.misses())


def test_wrong_result_is_caught(monkeypatch, tmp_path):
    broken = tmp_path / "saxpy.cl"
    broken.write_text(WORKLOADS["saxpy"].source.read_text().replace("ys[at] +=", "ys[at] -="))
    monkeypatch.setattr(Workload, "source", broken)
    with pytest.raises(AssertionError):
        WORKLOADS["saxpy"].measure("emu", 64)


@pytest.mark.parametrize(
    ("cycles", "luts", "mhz", "missed"),
    [
        (1020, 7000, 100.0, []),
        (1021, 7000, None, ["1,021 cycles"]),
        (0, 7001, 99.9, ["0 cycles", "7,001 LUT4", "99.9 MHz"]),
    ],
)
def test_targets(cycles, luts, mhz, missed):
    saxpy = WORKLOADS["saxpy"]
    row = Row("saxpy", saxpy.source, saxpy, Cycles(cycles, 1000), ecp5.Fit(luts, 0, 0, 0, mhz))
    assert [miss.partition(", against")[0] for miss in row.misses()] == missed
    assert str(row).endswith("MISS") == bool(missed)


def test_exit_status_follows_the_limit(monkeypatch, capsys):
    for slack, status in (1.2, 0), (1.0, 1):
        shorter = dataclasses.replace(WORKLOADS["saxpy"], size=4096, slack=slack)
        monkeypatch.setitem(WORKLOADS, "saxpy", shorter)
        assert main(["saxpy", "--no-area"]) == status
        assert ("miss: saxpy" in capsys.readouterr().out) == bool(status)


def test_a_regression_against_the_baseline_fails(monkeypatch, capsys, tmp_path):
    file = tmp_path / "baseline.json"
    for size, save, status in (4096, True, 0), (4096, False, 0), (4200, False, 1), (4000, False, 0):
        resized = dataclasses.replace(WORKLOADS["saxpy"], size=size, slack=1.2)
        monkeypatch.setitem(WORKLOADS, "saxpy", resized)
        words = ["saxpy", "--no-area", "--baseline", str(file), *["--save-baseline"] * save]
        assert main(words) == status
        assert ("in the baseline" in capsys.readouterr().out) == bool(status)


def test_a_missing_baseline_is_not_a_pass(capsys, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["saxpy", "--no-area", "--baseline", str(tmp_path / "absent.json")])
    assert "absent.json" in capsys.readouterr().err


def test_area_may_grow_only_by_the_noise_of_synthesis():
    stored = {"k": {"luts": 1000, "brams": 10}}
    assert not baseline.regressions(stored, {"k": {"luts": 1030, "brams": 10}, "new": {"luts": 9}})
    assert len(baseline.regressions(stored, {"k": {"luts": 1031, "brams": 11}})) == 2


def test_the_baseline_has_every_workload():
    assert baseline.load(baseline.FILE).keys() == WORKLOADS.keys()


@pytest.mark.conformance
def test_peers():
    assert sum("Veriloggen" in line for line in peers.compare()) == 2


@pytest.mark.conformance
def test_wrapper_adds_and_loses_nothing(monkeypatch):
    fit = ecp5.implement(DESIGN, "wire")
    assert (fit.ffs, fit.brams, fit.dsps) == (24, 1, 1)
    assert fit.luts <= 2 and 50 < fit.mhz < 500
    assert "ns routing" in fit.log
    monkeypatch.delattr(Program, "run")
    assert ecp5.implement(DESIGN, "wire") == fit


def route_with(clocks, tried, monkeypatch, folder):
    """Seed n gives the nth of `clocks`, or cannot be routed."""

    def lay_out(*arguments, mhz, seed):
        tried.append(seed)
        if clocks[seed - 1] is None:
            raise flow.Unroutable("too crowded")
        return flow.Layout(folder, Area(1, 2, 3, 4), clocks[seed - 1])

    (folder / flow.LOG).touch()
    monkeypatch.setattr(ecp5, "_ports", lambda *arguments: {})
    monkeypatch.setattr(ecp5, "_synthesize", lambda *arguments: None)
    monkeypatch.setattr(flow, "lay_out", lay_out)
    return ecp5.implement(DESIGN, "wire")


@pytest.mark.parametrize(
    ("clocks", "runs", "best"),
    [([100, 120], 1, 1), ([99, 101, 120], 2, 2), ([90, 95, None, 120], 3, 2), ([None, 101], 2, 2)],
)
def test_seeds_are_tried_until_the_clock_is_met(clocks, runs, best, monkeypatch, tmp_path):
    tried = []
    fit = route_with(clocks, tried, monkeypatch, tmp_path)
    assert (len(tried), fit.seed, fit.mhz) == (runs, best, clocks[best - 1])


def test_a_design_that_never_routes_is_an_error(monkeypatch, tmp_path):
    with pytest.raises(flow.Unroutable):
        route_with([None] * 3, [], monkeypatch, tmp_path)


@pytest.mark.parametrize("device", ["emu", pytest.param("sim", marks=pytest.mark.conformance)])
def test_second_run_compiles_nothing(device):
    (figure,) = tooling.second_run(device)
    assert figure.holds, figure.value
