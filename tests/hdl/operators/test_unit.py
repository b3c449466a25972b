"""Every operator gives the IR's result, bit for bit, after the latency that is scheduled."""

import pytest

from clweave.hls.ir.types import F64
from clweave.hls.network.units import UNIT_OPCODES
from tests.hdl.operators.bench import Bench, bench_verilog, describe, run_tool
from tests.hdl.operators.signatures import (
    COMMON,
    RELAXED_DOUBLE,
    RELAXED_SINGLE,
    SERIAL,
    SWEEP,
    VARIED,
)

SWEEP_MODELS = 8
# The large units for `double` take long to build, and `test_many_inputs` has them.
QUICK = [
    signature
    for signature in COMMON
    if set(signature.operands) != {F64} or signature.opcode in ("fadd", "fconvert")
]


@pytest.fixture(scope="module")
def common_mismatches(tmp_path_factory):
    return Bench(QUICK, tmp_path_factory.mktemp("common")).mismatches(50_000)


@pytest.fixture(scope="module")
def varied_mismatches(tmp_path_factory):
    return Bench(VARIED, tmp_path_factory.mktemp("varied")).mismatches(20_000)


@pytest.mark.parametrize("signature", QUICK, ids=describe)
def test_common_operators(signature, common_mismatches):
    assert common_mismatches[signature] == []


@pytest.mark.parametrize("signature", VARIED, ids=describe)
@pytest.mark.conformance
def test_other_widths_and_roundings(signature, varied_mismatches):
    assert varied_mismatches[signature] == []


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("signatures", "count"),
    [
        pytest.param(COMMON, 1_000_000, id="common"),
        pytest.param(RELAXED_SINGLE, 500_000, id="single"),
        pytest.param(RELAXED_DOUBLE, 200_000, id="double"),
        pytest.param(SERIAL, 5_000, id="serial"),
    ],
)
def test_many_inputs(signatures, count, tmp_path):
    found = Bench(signatures, tmp_path).mismatches(count)
    assert {describe(signature): wrong for signature, wrong in found.items() if wrong} == {}


def test_every_unit_is_tested():
    assert {signature.opcode for signature in COMMON + VARIED} >= UNIT_OPCODES


@pytest.mark.conformance
@pytest.mark.parametrize("part", range(SWEEP_MODELS))
def test_sweep(part, tmp_path):
    found = Bench(SWEEP[part::SWEEP_MODELS], tmp_path).mismatches(20_000)
    assert {describe(signature): wrong for signature, wrong in found.items() if wrong} == {}


def test_no_unknown_bits_in_icarus(tmp_path):
    signatures = list(
        {signature.opcode: signature for signature in (COMMON + VARIED)[::-1]}.values()
    )
    lanes = sum(len(signature.operands) for signature in signatures)
    (tmp_path / "bench.v").write_text(bench_verilog(signatures))
    (tmp_path / "top.v").write_text(f"""
        module top;
            reg clk = 0;
            reg [{64 * lanes - 1}:0] operands = 0;
            wire [{64 * len(signatures) - 1}:0] results;
            bench bench(.clk(clk), .en(1'b1), .operands(operands), .results(results));
            initial repeat (60) begin
                #1 $display("%h", results);
                clk = 1;
                #1 clk = 0;
                operands = {{{2 * lanes}{{$random}}}};
            end
        endmodule
    """)
    run_tool("iverilog", ["-g2012", "top.v", "bench.v"], tmp_path)
    lines = run_tool("vvp", ["a.out"], tmp_path).split()
    assert len(lines) == 60 and len(set(lines)) > 50
    assert not set("".join(lines).lower()) & {"x", "z"}
