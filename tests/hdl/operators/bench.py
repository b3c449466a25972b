"""Many operators side by side in one Verilator model, checked against the IR's meanings."""

import subprocess
import zlib
from pathlib import Path

import numpy as np
from amaranth.back import verilog
from amaranth.hdl import Cat, ClockDomain, Module, Signal

from clweave.hdl.operators import compare_floats, create_operator, leading_zeros, population_count
from clweave.hls.ir.operations import evaluate
from clweave.hls.ir.relaxed import Relaxed
from clweave.hls.network.units import UNIT_OPCODES, unit_cost
from clweave.sim.tools import find_tool, how_to_get
from tests.hdl.operators.stimulus import edge_cases, random_cases

BATCH = 50_000


def describe(signature):
    parts = [signature.opcode, *signature.operands, "to", signature.result]
    attr = signature.attr
    words = str(attr).split() if isinstance(attr, Relaxed) else [attr.value] if attr else []
    return "-".join(map(str, parts + words))


def run_tool(name, arguments, folder):
    tool = find_tool(name)
    assert tool, how_to_get(name)
    command = [tool.path, *arguments]
    done = subprocess.run(command, cwd=folder, env=tool.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def latency(signature):
    return unit_cost(signature).latency if signature.opcode in UNIT_OPCODES else 0


def attach(m, signature, enable, operands):
    if signature.opcode == "clz":
        return leading_zeros(*operands)
    if signature.opcode == "popcount":
        return population_count(*operands)
    if signature.opcode not in UNIT_OPCODES:
        return compare_floats(signature.opcode, signature.operands[0], *operands)
    unit = create_operator(signature)
    m.submodules += unit
    m.d.comb += unit.en.eq(enable)
    m.d.comb += [getattr(unit, n).eq(value) for n, value in zip("abc", operands, strict=False)]
    return unit.y


def bench_verilog(signatures):
    """The module `bench`, in whose `operands` and `results` each value has 64 bits."""
    m = Module()
    m.domains.sync = domain = ClockDomain(reset_less=True)
    en = Signal()
    operands = Signal(64 * sum(len(signature.operands) for signature in signatures))
    lanes = iter(range(0, len(operands), 64))
    outputs = [Signal(64, name=f"result{n}") for n in range(len(signatures))]
    for signature, output in zip(signatures, outputs, strict=True):
        inputs = [Signal(type.width, name="operand") for type in signature.operands]
        m.d.comb += [value.eq(operands.bit_select(next(lanes), 64)) for value in inputs]
        m.d.comb += output.eq(attach(m, signature, en, inputs))
    results = Signal(64 * len(signatures))
    m.d.comb += results.eq(Cat(outputs))
    ports = [domain.clk, en, operands, results]
    return verilog.convert(m, name="bench", ports=ports, emit_src=False)


class Bench:
    def __init__(self, signatures, folder, optimize="-O0"):
        self.signatures = signatures
        (folder / "bench.v").write_text(bench_verilog(signatures))
        command = ["--cc", "--exe", "--build", "-Wno-WIDTH"]
        command += ["--output-split", "0", "-MAKEFLAGS", f"OPT_FAST={optimize} OPT_GLOBAL=-O0"]
        command += ["bench.v", Path(__file__).with_name("driver.cpp")]
        run_tool("verilator", command, folder)
        self.program = folder / "obj_dir" / "Vbench"

    def run(self, cases):
        """For each operator, its results for an array of operands (a row for each operand).

        A serial unit gets each case for as long as it needs it.
        """
        holds = [1 + latency(s) * (Relaxed.ONCE in Relaxed.of(s.attr)) for s in self.signatures]
        cases = [case.repeat(hold, axis=1) for case, hold in zip(cases, holds, strict=True)]
        length = max(case.shape[1] for case in cases) + max(map(latency, self.signatures))
        rows = np.concatenate(
            [np.pad(case, ((0, 0), (0, length - case.shape[1]))) for case in cases]
        )
        done = subprocess.run(self.program, input=rows.T.tobytes(), capture_output=True, check=True)
        results = np.frombuffer(done.stdout, np.uint64).reshape(length, -1).T
        return [
            result[latency(signature) :][: case.shape[1] : hold]
            for signature, case, result, hold in zip(
                self.signatures, cases, results, holds, strict=True
            )
        ]

    def mismatches(self, count):
        """For each operator, a few wrong results among the edge cases and `count` random ones."""
        found = {signature: [] for signature in self.signatures}
        for cases in self._batches(count):
            for signature, case, got in zip(self.signatures, cases, self.run(cases), strict=True):
                with np.errstate(all="ignore"):
                    want = evaluate(signature, *case)
                found[signature] += [
                    f"{' '.join(map(hex, case[:, i]))} gave {got[i]:#x}, not {want[i]:#x}"
                    for i in np.flatnonzero(got != want)[:3]
                ]
        return found

    def _batches(self, count):
        yield [edge_cases(signature) for signature in self.signatures]
        seeds = [np.random.default_rng(zlib.crc32(describe(s).encode())) for s in self.signatures]
        for done in range(0, count, BATCH):
            size = min(BATCH, count - done)
            yield [
                random_cases(s, rng, size) for s, rng in zip(self.signatures, seeds, strict=True)
            ]
