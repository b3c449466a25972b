"""Compare `clweave fit` with builds of kernels that it has not seen. Exits with 1 on a miss."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar, get_args

import numpy as np

from clweave.boards.bitstream import Figures, implement
from clweave.boards.description import find_board
from clweave.boards.fit import RESOURCES, Fit, estimate_fit
from clweave.boards.options import parse_options
from clweave.hls.frontend import translate
from clweave.hls.network.estimate import Calibration
from clweave.hls.network.model import Network
from clweave.hls.network.parts import Kind, list_parts
from clweave.hls.pipeline import synthesize

ROOT = Path(__file__).parents[1]
KINDS: tuple[Kind, ...] = get_args(Kind)
MOST_MEDIAN_ERROR, MOST_ERROR, LEAST_SPEED_UP = 0.15, 0.30, 20
# How firmly the kinds of part keep to one factor, as the relative error that 100% apart is worth.
_STIFFNESS = 0.15
# Of the flip-flops on iCE40, about this share has no LUT to share a cell with.
_LONE_FLIP_FLOPS = 0.4

_Result = TypeVar("_Result")


class Sample(NamedTuple):
    file: str
    options: str = ""

    @property
    def name(self) -> str:
        return f"{Path(self.file).stem} {self.options}".strip()

    def compile(self, board: str) -> list[Network]:
        options = parse_options(f"--board={board} {self.options}")
        kernels = translate((ROOT / self.file).read_bytes(), self.file, options).kernels
        return [synthesize(kernel, options) for kernel in kernels.values()]


CALIBRATING = (
    *(Sample(f"examples/{name}/{name}.cl") for name in ("saxpy", "reduce", "matvec", "blur")),
    *(Sample(f"benchmarks/kernels/{name}.cl") for name in ("histogram", "transpose")),
    Sample("benchmarks/kernels/vecadd.cl", "--compute-units=2"),
    Sample("benchmarks/kernels/calibration/scramble.cl"),
    Sample("benchmarks/kernels/calibration/divide.cl"),
    Sample("benchmarks/kernels/calibration/cosine.cl"),
    Sample("benchmarks/kernels/calibration/horner.cl", "--ii=4"),
)
_HELD_OUT_OPTIONS = {
    "collatz": "--compute-units=2",
    "determinant": "--ii=3",
    "grey": "--lanes=4",
    "magnitude": "-cl-fast-relaxed-math",
    "mix_audio": "--lanes=2",
}
HELD_OUT = tuple(
    Sample(str(path.relative_to(ROOT)), _HELD_OUT_OPTIONS.get(path.stem, ""))
    for path in sorted((ROOT / "benchmarks/kernels/held_out").glob("*.cl"))
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fit", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="use only these kernels")
    add("--board", default="ulx3s-85f", help="default: %(default)s")
    add("--route", action="store_true", help="place and route, and do not stop after packing")
    add("--calibrate", action="store_true", help="build the other set, and print its factors")
    arguments = parser.parse_args(argv)
    samples = CALIBRATING if arguments.calibrate else HELD_OUT
    known = {Path(sample.file).stem: sample for sample in samples}
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no kernel {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    chosen = [known[name] for name in arguments.names or known]
    if arguments.calibrate:
        print(_calibrate(chosen, arguments.board))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        # A build that is found in the cache takes no time.
        os.environ["CLWEAVE_CACHE"] = folder
        misses = _compare(chosen, arguments.board, arguments.route)
    print("\n".join(f"miss: {miss}" for miss in misses) or "All meets its target.")
    return 1 if misses else 0


def _builds(
    samples: Sequence[Sample], name: str, *, route: bool, most_load: float
) -> Iterator[tuple[Sample, list[Network], Fit, Figures, float]]:
    """Each sample that is small enough, with the figures and the CPU seconds of its build."""
    board = find_board(name)
    for sample in samples:
        networks = sample.compile(name)
        fit = estimate_fit(board, networks)
        if fit.load > most_load:
            print(f"{sample.name:36} is left out: {fit.shortage}", flush=True)
            continue
        figures, seconds = _timed(implement, board, networks, route=route)
        counts = (f"{getattr(fit.area, n):,}/{getattr(figures, n):,}" for n in RESOURCES)
        clock = f"{fit.clock_mhz:g}/{figures.clock_mhz:g} MHz" if figures.fmax_mhz else ""
        error = f"{fit.area.luts / figures.luts - 1:+.1%}"
        print(f"{sample.name:36} {error:>7}", *(f"{n:>13}" for n in counts), clock, flush=True)
        yield sample, networks, fit, figures, seconds


def _timed(run: Callable[..., _Result], *args: object, **more: object) -> tuple[_Result, float]:
    before = sum(os.times()[:4])
    return run(*args, **more), sum(os.times()[:4]) - before


def _compare(samples: Sequence[Sample], board: str, route: bool) -> list[str]:
    print(f"{'estimated/built':36} {'error':>7}", *(f"{n:>13}" for n in RESOURCES.values()))
    errors: dict[str, list[float]] = {"LUTs": [], "LUT cells": []}
    ratios = []
    for sample, _, fit, figures, building in _builds(samples, board, route=route, most_load=1):
        line = ["fit", sample.file, f"--board={board}", *sample.options.split()]
        command = [sys.executable, "-m", "clweave.cli", *line]
        _, estimating = _timed(subprocess.run, command, cwd=ROOT, check=True, capture_output=True)
        cells = figures.lut_cells or figures.luts
        for found, built in zip(errors.values(), (figures.luts, cells), strict=True):
            found.append(abs(fit.area.luts / built - 1))
        ratios.append(building / estimating)
        times = f"{estimating:.2f} s against {building:.0f} s"
        print(f"{'':36} {cells:,} LUT cells; {times}", flush=True)
    if not ratios:
        return ["none of the kernels fits"]
    checks = {}
    for name, found in errors.items():
        median, worst = statistics.median(found), max(found)
        print(f"{len(found)} kernels: {name} are off by {median:.1%} (median), {worst:.1%} (worst)")
        checks[f"{name}: the median is over {MOST_MEDIAN_ERROR:.0%}"] = median > MOST_MEDIAN_ERROR
        checks[f"{name}: the worst is over {MOST_ERROR:.0%}"] = worst > MOST_ERROR
    print(f"speed-up: {statistics.median(ratios):.0f} at the median, {min(ratios):.0f} at least")
    # Packing is only a part of a build, so without routing the ratio is a lower bound.
    checks[f"a speed-up is under {LEAST_SPEED_UP}"] = route and min(ratios) < LEAST_SPEED_UP
    return [text for text, missed in checks.items() if missed]


def _calibrate(samples: Sequence[Sample], board: str) -> Calibration:
    amounts, luts, ffs = [], [], []
    for _, networks, fit, figures, _ in _builds(samples, board, route=False, most_load=2):
        parts = [part for network in networks for part in list_parts(network.design)]
        by_kind = [sum(part.cost.luts for part in parts if part.kind == kind) for kind in KINDS]
        amounts.append([*by_kind, sum(part.cost.ffs for part in parts)])
        luts.append(figures.luts - fit.shell.luts)
        ffs.append(figures.ffs - fit.shell.ffs)
    cells = find_board(board).target.family == "ice40"
    return fit_factors(np.array(amounts), np.array(luts), np.array(ffs), cells=cells)


def fit_factors(
    amounts: np.ndarray, luts: np.ndarray, ffs: np.ndarray, *, cells: bool
) -> Calibration:
    """Least squares of relative errors. A row of `amounts` has the LUTs of each kind, then the
    flip-flops. With `cells`, those take LUTs too."""
    usual = np.array([1.0] * len(KINDS) + [_LONE_FLIP_FLOPS * cells])
    shares = amounts * usual / luts[:, None]
    common = 1 / np.mean(shares.sum(axis=1))
    equations = np.vstack([shares * common, _STIFFNESS * np.eye(len(usual))])
    wanted = np.concatenate([np.ones(len(luts)), np.full(len(usual), _STIFFNESS)])
    *kinds, per_ff = (np.linalg.lstsq(equations, wanted)[0] * common * usual).round(2).tolist()
    kept = round(float(np.mean(ffs / amounts[:, -1])), 2)
    return Calibration(dict(zip(KINDS, kinds, strict=True)), abs(per_ff), kept)


if __name__ == "__main__":
    sys.exit(main())
