"""From Verilog to a bitstream. Each step's folder is cached by what went into it."""

from __future__ import annotations

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clweave.boards.programs import PROGRAMS, find_program
from clweave.hls.manifest import Area
from clweave.hls.target import Family
from clweave.sim.cache import cached
from clweave.sim.design import Progress
from clweave.sim.errors import DeviceError

SYNTHESIS = {
    "ecp5": "synth_ecp5",
    "ice40": "synth_ice40 -dsp",
    "xc7": "synth_xilinx -family xc7 -flatten",
}
NETLIST, LOG, STATISTICS = "netlist.json", "log.txt", "statistics.json"
BITSTREAM_SUFFIXES = {"ecp5": ".bit", "ice40": ".bin", "xc7": ".bit"}

_LAYOUT, _DELAYS, _TRUE_CLOCK = "layout.txt", "delays.sdf", "mhz.txt"
_LAYOUT_OPTIONS = {"ecp5": "--textcfg", "ice40": "--asc"}
_PACKER_OPTIONS = {"ecp5": ("--compress",), "ice40": ()}
# A router that converges takes about two steps for each connection.
_MOST_STEPS_PER_ARC = 10
_STAGES = {
    "Running main analytical placer": "placing",
    "Running simulated annealing placer": "refining the placement",
    "Preparing to run": "preparing the program (only the first time)",
}
_RESOURCES = {
    "TRELLIS_COMB": "LUTs",
    "TRELLIS_FF": "flip-flops",
    "DP16KD": "block RAMs",
    "MULT18X18D": "multipliers",
    "ICESTORM_LC": "logic cells",
    "ICESTORM_RAM": "block RAMs",
    "ICESTORM_DSP": "multipliers",
}
# For each field of `Area`, what in nextpnr's log adds up to it.
_COUNTS = {
    "ecp5": (
        r"Total LUT4s: +(\d+)/",
        r"Total DFFs: +(\d+)/",
        r"DP16KD: +(\d+)/",
        r"18X18D: +(\d+)/",
    ),
    "ice40": (
        r"ICESTORM_LC: +(\d+)/",
        r"(\d+) LCs used as (?:LUT4 and DFF|DFF only)",
        r"ICESTORM_RAM: +(\d+)/",
        r"ICESTORM_DSP: +(\d+)/",
    ),
}
# The same for the cells of a Xilinx netlist, with what each counts for.
_XILINX_CELLS = (
    {r"LUT\d|SRL.*|RAM\d+X1S": 1, r"RAM(32|64)X1D": 2, r"RAM\d+M|RAM128X1D": 4},
    {r"FD.*": 1},
    {r"RAMB18.*": 1, r"RAMB36.*": 2},
    {r"DSP48.*": 1},
)


class DoesNotFit(DeviceError):
    """The design needs more of something than the chip has."""


class Unroutable(DoesNotFit):
    """The router gets nowhere with this placement."""


@dataclass(frozen=True)
class Layout:
    """What nextpnr made. `fmax_mhz` is None if it only packed."""

    folder: Path
    area: Area
    fmax_mhz: float | None

    @property
    def log(self) -> str:
        return (self.folder / LOG).read_text()

    @property
    def lut_cells(self) -> int:
        """The LUTs that are placed. On ECP5 they exceed `area.luts` by the ends of carry chains."""
        return max([self.area.luts, *map(int, re.findall(r"TRELLIS_COMB: +(\d+)/", self.log))])

    @property
    def critical_path(self) -> str:
        paths = re.findall(r"Critical path report for clock.*?ns routing\n", self.log, re.DOTALL)
        return paths[0].replace("Info: ", "") if paths else ""


def run_yosys(files: Mapping[str, str], script: Sequence[str]) -> Path:
    """The folder with `LOG` and whatever the script wrote."""
    yosys = find_program("yosys")

    def build(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        (folder / LOG).write_text(yosys.run(folder, "-p", "; ".join(script)))

    return cached("netlist", [yosys.identity, *script, *files, *files.values()], build)


def synthesize(family: Family, files: Mapping[str, str], top: str) -> Path:
    """The folder with `NETLIST` and `STATISTICS`."""
    script = [
        f"read_verilog {' '.join(files)}",
        f"{SYNTHESIS[family]} -top {top}",
        "check -assert",
        f"tee -q -o {STATISTICS} stat -json",
        f"write_json {NETLIST}",
    ]
    return run_yosys(files, script)


def xilinx_area(netlist: Path) -> Area:
    cells = Counter(json.loads((netlist / STATISTICS).read_bytes())["design"]["num_cells_by_type"])

    def total(weights: dict[str, int]) -> int:
        return sum(
            weight * count
            for pattern, weight in weights.items()
            for cell, count in cells.items()
            if re.fullmatch(pattern, cell)
        )

    return Area(*map(total, _XILINX_CELLS))


def lay_out(
    family: Family,
    netlist: Path,
    options: Sequence[str],
    files: Mapping[str, str],
    *,
    mhz: float,
    seed: int | None,
    progress: Progress = lambda step: None,
) -> Layout:
    """Place and route, or without a `seed` only pack. `options` name the chip and the `files`."""
    nextpnr = find_program(PROGRAMS[family][1])
    routing = ["--freq", f"{mhz:g}", "--seed", str(seed), _LAYOUT_OPTIONS[family], _LAYOUT]
    routing += ["--sdf", _DELAYS] if family == "ice40" else []
    arguments = [*options, "--json", NETLIST, "--timing-allow-fail"]
    arguments += ["--pack-only"] if seed is None else routing

    def build(folder: Path) -> None:
        shutil.copyfile(netlist / NETLIST, folder / NETLIST)
        for name, text in files.items():
            (folder / name).write_text(text)
        watch = _Watcher(progress).read if seed is not None else lambda line: None
        (folder / LOG).write_text(nextpnr.run(folder, *arguments, watch=watch))
        (folder / NETLIST).unlink()
        if (folder / _DELAYS).exists():
            (folder / _TRUE_CLOCK).write_text(f"{_ice40_mhz(netlist, folder / _DELAYS):.2f}")
            (folder / _DELAYS).unlink()

    folder = cached("layout", [nextpnr.identity, netlist.name, *arguments, *files.values()], build)
    log = (folder / LOG).read_text()
    area = Area(*(sum(map(int, re.findall(pattern, log))) for pattern in _COUNTS[family]))
    # nextpnr estimates each clock after placing too; its last figure is the routed one.
    clocks = dict(re.findall(r"Max frequency for clock +'(.*)': ([\d.]+) MHz", log))
    if (folder / _TRUE_CLOCK).exists():
        clocks["with multipliers"] = (folder / _TRUE_CLOCK).read_text()
    if not re.search(_COUNTS[family][0], log) or (seed is not None and not clocks):
        raise DeviceError(f"cannot find the area and the clock in {folder / LOG}")
    return Layout(folder, area, None if seed is None else min(map(float, clocks.values())))


def _ice40_mhz(netlist: Path, delays: Path) -> float:
    from clweave.boards.ice40_timing import fastest_mhz

    modules = json.loads((netlist / NETLIST).read_bytes())["modules"].values()
    top = next(module for module in modules if "top" in module["attributes"])
    return fastest_mhz(delays.read_text(), top["cells"])


def pack(family: Family, layout: Layout) -> bytes:
    packer = find_program(PROGRAMS[family][2])

    def build(folder: Path) -> None:
        shutil.copyfile(layout.folder / _LAYOUT, folder / _LAYOUT)
        packer.run(folder, *_PACKER_OPTIONS[family], _LAYOUT, "bitstream")
        (folder / _LAYOUT).unlink()

    folder = cached("bitstream", [packer.identity, layout.folder.name], build)
    return (folder / "bitstream").read_bytes()


class _Watcher:
    """Reports nextpnr's progress, and stops it as soon as it cannot succeed."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._arcs, self._tenths = progress, 0, -1

    def read(self, line: str) -> None:
        if used := re.match(r"Info:\s+(\w+): +(\d+)/ *(\d+) +\d+%", line):
            name, needed, present = _RESOURCES.get(used[1], used[1]), int(used[2]), int(used[3])
            if needed > present:
                raise DoesNotFit(
                    f"the design needs {needed:,} {name}, and the chip has {present:,}"
                )
        elif re.match(
            r"ERROR: (Unable to find (a )?legal placement|Failed to expand region)", line
        ):
            raise DoesNotFit("the design is too full to be placed")
        elif arcs := re.match(r"Info: Routing (\d+) arcs", line):
            self._arcs = int(arcs[1])
        elif self._arcs and (row := re.match(r"Info: +(\d+) \|.*\|.*\| +(\d+)\|", line)):
            if int(row[1]) > _MOST_STEPS_PER_ARC * self._arcs:
                raise Unroutable("the design is too crowded to be routed")
            if (tenths := 10 * (self._arcs - int(row[2])) // self._arcs) > self._tenths:
                self._tenths = tenths
                self._progress(f"routing, {10 * tenths}%")
        for start, stage in _STAGES.items():
            if line.removeprefix("Info: ").startswith(start):
                self._progress(stage)
