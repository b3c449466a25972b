"""One row of the table: a kernel's cycles, area and clock, and the targets that it misses."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import clweave.host as cl
from benchmarks import ecp5
from benchmarks.workloads import MIN_MHZ, ROUTED_GROUPS, Cycles, Workload
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.sim.errors import DeviceError

HEADINGS = ("cycles", "floor", "ratio", "limit", "LUT4", "FF", "BRAM", "DSP", "MHz", "seed")
AREAS = ("luts", "ffs", "brams", "dsps")
WIDTHS = (11, 11, 7, 7, 8, 8, 6, 5, 7, 6)


@dataclass
class Row:
    """A workload, or the kernel `name` of `source`. Only a workload has cycles and targets."""

    name: str
    source: Path
    workload: Workload | None = None
    cycles: Cycles | None = None
    fit: ecp5.Fit | None = None
    failures: list[str] = field(default_factory=list)

    def simulate(self, options: Sequence[str]) -> None:
        if self.workload is not None:
            try:
                self.cycles = self.workload.measure(options=options)
            except AssertionError as error:
                self.failures.append(f"wrong result: {' '.join(str(error).split())[:200]}")
            except cl.Error as error:
                self.failures.append(error.what)

    def implement(self, options: Sequence[str], *, route: bool, seed: int) -> None:
        if self.workload:
            options = [*self.workload.options, *options]
        mhz = BuildOptions.parse(options).target.clock_mhz
        try:
            verilog, top = self._generate(options)
            self.fit = ecp5.implement(verilog, top, route=route, mhz=mhz, seed=seed)
        except DeviceError as error:
            self.failures.append(str(error))

    def _generate(self, options: Sequence[str]) -> tuple[str, str]:
        """The Verilog, and the name of its top module."""
        kernel = self.workload.kernel_name if self.workload else self.name
        with tempfile.TemporaryDirectory() as folder:
            command = "synth", os.path.relpath(self.source), "--kernel", kernel, "-o", folder
            process = subprocess.run(
                [sys.executable, "-m", "clweave.cli", *command, *options],
                capture_output=True,
                text=True,
            )
            if process.returncode:
                raise DeviceError(process.stderr.strip())
            manifest = Manifest.from_json(Path(folder, f"{kernel}.json").read_bytes())
            return Path(folder, f"{kernel}.v").read_text(), manifest.module

    def misses(self) -> Iterator[str]:
        """Of what was measured, that which falls short."""
        yield from dict.fromkeys(self.failures)
        workload, cycles, fit = self.workload, self.cycles, self.fit
        if workload and workload.slack and cycles and cycles.floor:
            most = int(cycles.floor * workload.slack)
            if not 0 < cycles.taken <= most:
                yield f"{cycles.taken:,} cycles, against a limit of {most:,}"
        if workload and fit:
            if workload.max_luts and fit.luts > workload.max_luts:
                yield f"{fit.luts:,} LUT4, against a limit of {workload.max_luts:,}"
            if workload.group in ROUTED_GROUPS and fit.mhz is not None and fit.mhz < MIN_MHZ:
                yield f"{fit.mhz:.1f} MHz, against a target of {MIN_MHZ:g}"

    def figures(self) -> dict[str, int]:
        """What was measured, of that which the baseline holds."""
        found = {"cycles": self.cycles.taken} if self.cycles else {}
        return found | {name: getattr(self.fit, name) for name in AREAS if self.fit}

    def __str__(self) -> str:
        cells = dict.fromkeys(HEADINGS, "-")
        if self.cycles:
            cells["cycles"] = f"{self.cycles.taken:,}"
        if self.workload and self.cycles and self.cycles.floor:
            cells["floor"] = f"{self.cycles.floor:,}"
            cells["ratio"] = f"{self.cycles.taken / self.cycles.floor:.3f}"
            cells["limit"] = f"{self.workload.slack:.2f}"
        if fit := self.fit:
            cells.update(LUT4=f"{fit.luts:,}", FF=f"{fit.ffs:,}")
            cells.update(BRAM=str(fit.brams), DSP=str(fit.dsps))
            cells["MHz"] = "-" if fit.mhz is None else f"{fit.mhz:.1f}"
            cells["seed"] = "-" if fit.seed is None else str(fit.seed)
        return line(self.name, list(cells.values())) + ("  MISS" if any(self.misses()) else "")


def line(name: str, cells: Sequence[str]) -> str:
    return f"{name:19}" + "".join(map(str.rjust, cells, WIDTHS))
