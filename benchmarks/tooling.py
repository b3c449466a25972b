"""How quick the tools are. Each figure is a ratio within one run, so the machine cancels out."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import clweave.host as cl
from benchmarks.session import Session
from benchmarks.workloads import ROOT, WORKLOADS, Workload

MAX_SYNTH_OVER_POCL = 5
MIN_SIM_OVER_COCOTB = 20
# The time for each float at full size, over that at a quarter of it.
MAX_GROWTH = 1.25
MEMORY_FACTOR, MEMORY_ALLOWANCE = 4, 300e6
REPEATS = 3

_COMPILER_MODULE = re.compile(r"\| +(amaranth|networkx|pycparser)$", re.MULTILINE)


class ProbeError(Exception):
    """A process that was to be measured has failed."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    target: str
    holds: bool


def synth_against_pocl(workload: Workload) -> Iterator[Figure]:
    """Our whole command counts, with its start-up; of PoCL's process, only the two calls."""
    ours, theirs = [], []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            command = "-m", "clweave.cli", "synth", str(workload.source), "-o", f"{folder}/out"
            ours.append(_python(*command, CLWEAVE_CACHE=folder)[0])
            uncached = {
                "POCL_KERNEL_CACHE": "0",
                "POCL_CACHE_DIR": folder,
                "PYOPENCL_NO_CACHE": "1",
            }
            theirs.append(_probe("pocl", workload.name, **uncached)["seconds"])
    ratio = min(ours) / min(theirs)
    yield Figure(
        f"synth over PoCL, {workload.name}",
        f"{ratio:.2f} x ({min(ours):.2f} s, {min(theirs):.2f} s)",
        f"at most {MAX_SYNTH_OVER_POCL} x",
        ratio <= MAX_SYNTH_OVER_POCL,
    )


def sim_against_cocotb(sim_size: int = 1 << 20, cocotb_size: int = 1 << 14) -> Iterator[Figure]:
    fast, slow = cycle_rate("sim", sim_size), cycle_rate("cocotb", cocotb_size)
    yield Figure(
        "sim over cocotb, saxpy",
        f"{fast / slow:.1f} x ({fast:,.0f} and {slow:,.0f} cycles/s)",
        f"at least {MIN_SIM_OVER_COCOTB} x",
        fast / slow >= MIN_SIM_OVER_COCOTB,
    )


def cycle_rate(device: str, size: int) -> float:
    """Cycles a second, after a first launch has built and started the simulation."""
    saxpy = WORKLOADS["saxpy"]
    session = Session(cl, cl.Device(device), saxpy.source)
    saxpy.run(session, saxpy.small)
    before = session.cycles
    saxpy.run(session, size)
    return (session.cycles - before) / session.launch_seconds[-1]


def emu_against_oclgrind() -> Iterator[Figure]:
    """Each builds every kernel uncached and runs it at full size. Oclgrind may use every core."""
    if not shutil.which("oclgrind"):
        raise ProbeError("Oclgrind is not installed; get it with apt-get install oclgrind")
    with tempfile.TemporaryDirectory() as folder:
        ours = _probe("checked", "emu", CLWEAVE_CACHE=folder, CLWEAVE_UNCHECKED="")
    theirs = _probe(
        "checked", "oclgrind", under=("oclgrind", "--data-races"), PYOPENCL_NO_CACHE="1"
    )
    for key, name in ("seconds", "time"), ("cpu_seconds", "CPU time"):
        yield Figure(
            f"emu over Oclgrind, {name}",
            f"{ours[key] / theirs[key]:.3f} x ({ours[key]:.1f} s, {theirs[key]:.1f} s)",
            "at most 1 x",
            ours[key] <= theirs[key],
        )


def second_run(device: str = "sim") -> Iterator[Figure]:
    """Nothing is compiled if the cache stays as it is and no part of the compiler is imported."""
    command = "-X", "importtime", str(ROOT / "examples" / "saxpy" / "host.py")
    with tempfile.TemporaryDirectory() as folder:
        first, _ = _python(*command, CLWEAVE_CACHE=folder, CLWEAVE_DEVICE=device)
        before = _files(Path(folder))
        second, process = _python(*command, CLWEAVE_CACHE=folder, CLWEAVE_DEVICE=device)
        built = _files(Path(folder)) - before
    imported = _COMPILER_MODULE.findall(process.stderr)
    yield Figure(
        "second run of a host script",
        f"{second / first:.3f} x the first ({second:.2f} s, {first:.2f} s); "
        f"{len(built)} files built, {len(imported)} compiler libraries loaded",
        "compiles nothing",
        not built and not imported,
    )


def large_buffer(count: int = 256**3) -> Iterator[Figure]:
    # The first probe fills the cache, so that the compiler's memory is not in the others.
    _, quarter, whole = (_probe("double", str(n)) for n in (1, count // 4, count))
    growth = whole["seconds"] / (4 * quarter["seconds"])
    yield Figure(
        f"doubling {count:,} floats: time",
        f"{growth:.2f} x the time per float of a quarter as many ({whole['seconds']:.1f} s)",
        f"at most {MAX_GROWTH} x",
        growth <= MAX_GROWTH,
    )
    size = 4 * count
    limit = MEMORY_FACTOR * size + MEMORY_ALLOWANCE
    yield Figure(
        f"doubling {count:,} floats: memory",
        f"{whole['peak_bytes'] / 1e6:.0f} MB, {whole['peak_bytes'] / size:.1f} x the buffer",
        f"under {limit / 1e6:.0f} MB",
        whole["peak_bytes"] < limit,
    )


def _files(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def _probe(
    name: str, argument: str, under: Sequence[str] = (), **variables: str
) -> dict[str, float]:
    _, process = _python("-m", "benchmarks.probes", name, argument, under=under, **variables)
    return json.loads(process.stdout.splitlines()[-1])


def _python(
    *arguments: str, under: Sequence[str] = (), **variables: str
) -> tuple[float, subprocess.CompletedProcess[str]]:
    began = time.perf_counter()
    process = subprocess.run(
        [*under, sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise ProbeError((process.stderr.strip() or "it was killed").splitlines()[-1])
    return time.perf_counter() - began, process
