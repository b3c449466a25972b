"""How the compiler's time and memory grow with a kernel, and what a refusal costs.

Each figure is taken in a process of its own, forked once everything has been imported.
Exits with 1 on a miss.
"""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.excesses import EXCESSES
from benchmarks.shapes import SHAPES
from clweave.hdl.verilog import generate_verilog
from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.network.model import Network
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize

FACTOR = 10
# Deeper pipelines and fuller caches of the processor make each part a little dearer.
MAX_GROWTH = 15
# A shorter time is mostly noise.
LEAST_SECONDS = 0.1
MAX_REFUSAL_SECONDS, MAX_REFUSAL_MEGABYTES = 10, 1000
REFUSALS = "refusals"


class Cost(NamedTuple):
    """The CPU seconds of `clweave check`, those that `synth` adds, and the peak memory."""

    check: float
    verilog: float
    megabytes: float


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    everything = [*SHAPES, REFUSALS]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(everything)}")
    names = parser.parse_args(argv).names or everything
    if unknown := set(names).difference(everything):
        parser.error(f"there is no shape {', '.join(sorted(unknown))}")
    # The first design prepares Yosys and reads the library.
    generate_verilog(_check(SHAPES["terms"].source(1)))
    misses = list(_growth([name for name in names if name in SHAPES]))
    if REFUSALS in names:
        misses += _refusals()
    print(
        "\n".join(f"miss: {each}" for each in misses) or "All that was measured meets its target."
    )
    return 1 if misses else 0


def _growth(names: Sequence[str]) -> Iterator[str]:
    for name in names:
        shape = SHAPES[name]
        sizes = shape.size, FACTOR * shape.size
        small, large = (_apart(_synthesize, shape.source(size)) for size in sizes)
        print(
            f"| {shape.unit} | {sizes[0]:,} → {sizes[1]:,} | {small.check:.2f} → {large.check:.2f} "
            f"| {small.verilog:.1f} → {large.verilog:.1f} "
            f"| {small.megabytes:.0f} → {large.megabytes:.0f} |",
            flush=True,
        )
        for figure, before, after in zip(Cost._fields, small, large, strict=True):
            if (growth := after / max(before, LEAST_SECONDS)) > MAX_GROWTH:
                yield f"{name}: {figure} grows {growth:.1f} times, against {MAX_GROWTH}"


def _refusals() -> Iterator[str]:
    for name, excess in EXCESSES.items():
        seconds, _, megabytes = _apart(_refuse, excess.source())
        print(f"| {name} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)
        if seconds > MAX_REFUSAL_SECONDS or megabytes > MAX_REFUSAL_MEGABYTES:
            yield f"{name}: refused after {seconds:.1f} s, with {megabytes:.0f} MB"


def _apart(measure: Callable[[str], Cost], source: str) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(measure, source).result()


def _check(source: str) -> Network:
    return synthesize(translate(source, "k.cl").kernels["k"], BuildOptions())


def _synthesize(source: str) -> Cost:
    network = _check(source)
    checked, _ = _used()
    generate_verilog(network)
    seconds, megabytes = _used()
    return Cost(checked, seconds - checked, megabytes)


def _refuse(source: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("k.cl").write_text(source)
        try:
            _check(source)
        except CompileError:
            seconds, megabytes = _used()
            return Cost(seconds, 0, megabytes)
    raise AssertionError("a source that is past a limit has compiled")


def _used() -> tuple[float, float]:
    """The CPU seconds of this process and Yosys, and the peak megabytes of the larger."""
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    unit = 1 if sys.platform == "darwin" else 1024
    peak = max(each.ru_maxrss for each in usages) * unit / 1e6
    return sum(each.ru_utime + each.ru_stime for each in usages), peak


if __name__ == "__main__":
    sys.exit(main())
