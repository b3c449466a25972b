"""Runs a case in every way, and says where the results part."""

import random
import re
import traceback
from typing import NamedTuple

import numpy as np

from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.verify import verify
from clweave.hls.launch import KernelFault
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from tests.fuzz.oracles import OCLGRIND, POCL, OracleFailed
from tests.launching import compile_kernel, emulate, launch_on, load


class Verdict(NamedTuple):
    """`stage` is where it went wrong, if anywhere. `oracle` is the one that agreed with `emu`.

    `luts` is the design's estimate, if it went through the passes.
    """

    stage: str = ""
    problem: str = ""
    oracle: str = ""
    luts: int = 0

    @property
    def kind(self):
        """What stays the same while a kernel is reduced."""
        return self.stage, re.sub(r"[\d-]+", "", self.problem.partition("\n")[0])


class Mismatch(Exception):
    pass


def compare(case, stages=("oracle", "passes")):
    """`stages` are those to hold against `emu` on the front end's IR: oracle, passes and sim."""
    stage, oracle, luts = "front end", "", 0
    runs = case.runs if "sim" in stages else case.runs[:-1] or case.runs
    launches = [run.launch() for run in runs]
    try:
        kernel = compile_kernel(case.source, case.options)
        stage = "emu"
        emu = load(kernel, case.options, "emu")
        wanted = [launch_on(emu, *launch)[0] for launch in launches]
        # Neither oracle computes in `half`.
        if "oracle" in stages and case.exact and "half" not in case.source:
            stage, short = "oracle", max(1, len(case.runs) - 1)
            oracle = _consult_oracles(case.source, launches[:short], wanted[:short])
        if "passes" in stages:
            stage = "passes"
            luts = _check_passes(kernel, case.options, launches, wanted).manifest.area.luts
        if "sim" in stages:
            stage = "sim"
            _check_hardware(kernel, case, launches, wanted)
    except Exception as error:
        return Verdict(stage, _describe(error), oracle)
    return Verdict(oracle=oracle, luts=luts)


def _describe(error):
    if isinstance(error, Mismatch | OracleFailed):
        return str(error)
    if isinstance(error, CompileError | KernelFault):
        return re.sub(r"^\S+: error: (.*)", r"\1\n\g<0>", str(error))
    return f"{type(error).__name__}: {error}\n" + "".join(traceback.format_exception(error, -4))


def _expect(got, wanted, heading, any_nan=False):
    for index, (a, b) in enumerate(zip(got, wanted, strict=True)):
        differs = a.view(f"u{a.itemsize}") != b.view(f"u{a.itemsize}")
        if any_nan and a.dtype.kind == "f":
            differs &= ~(np.isnan(a) & np.isnan(b))
        if len(places := np.flatnonzero(differs)):
            at = places[:4]
            where = f"buffer {index} differs in {len(places)} places; at {at}"
            raise Mismatch(f"{heading}\n{where} it has {a[at]}, and emu has {b[at]}")


def _consult_oracles(source, launches, wanted):
    """Each oracle has faults, so one that agrees is enough. PoCL is the slower."""
    objections = []
    for oracle in OCLGRIND, POCL:
        try:
            for got, ours in zip(oracle.run(source, launches), wanted, strict=True):
                _expect(got, ours, f"{oracle.platform} differs", any_nan=True)
        except (Mismatch, OracleFailed) as error:
            objections.append(error)
        else:
            return "Oclgrind" if oracle is OCLGRIND else "PoCL"
    raise Mismatch("\n".join(map(str, objections)))


def _check_passes(kernel, options, launches, wanted):
    """Looks at each pass only if the last one's result is wrong. Returns the network."""
    steps = []

    def check(name, result):
        try:
            verify(result)
            results = [emulate(result, *launch) for launch in launches]
        except Exception as error:
            raise Mismatch(f"after {name}: {_describe(error)}") from None
        for got, expected in zip(results, wanted, strict=True):
            _expect(got, expected, f"after {name}: other results")

    try:
        network = synthesize(kernel, BuildOptions.parse(options), lambda *step: steps.append(step))
        check(*steps[-1])
    except Exception:
        for step in steps:
            check(*step)
        raise
    return network


def _check_hardware(kernel, case, launches, wanted):
    """Each simulation takes all the launches, so what one leaves behind meets the next."""
    rng = random.Random(case.runs[-1].seed)
    for stalls in 0.0, 0.2, 0.7:
        settings = {
            "stalls": stalls,
            "seed": rng.randrange(1000),
            "memory_latency": rng.choice((1, 7, 40, 130)),
            "outstanding": rng.choice((1, 3, 16, 16, 64)),
        }
        loaded = load(kernel, case.options, **settings)
        for launch, expected in zip(launches, wanted, strict=True):
            try:
                _expect(launch_on(loaded, *launch)[0], expected, "other results")
            except Exception as error:
                raise Mismatch(f"{_describe(error)}\nwith {launch[0]}, {settings}") from None
