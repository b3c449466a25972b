"""Builds a program for a board, and settles for no bitstream that misses timing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from clweave.boards import flow
from clweave.boards.description import Board
from clweave.boards.design import (
    TOP,
    BoardDesign,
    assemble,
    choose_clock,
    first_clock,
    generate_kernels,
)
from clweave.boards.fit import RESOURCES
from clweave.boards.flow import DoesNotFit, Layout, Unroutable
from clweave.boards.programs import PROGRAMS, find_program
from clweave.hls.manifest import Area
from clweave.hls.network.model import Network
from clweave.sim.design import Design, Progress
from clweave.sim.errors import DeviceError

# Another seed is worth trying if the best so far came within this of the clock.
_SEED_SPREAD = 0.93
# A slower clock changes constants in the shell, and with them the placement.
_MARGIN = 0.94


@dataclass(frozen=True)
class Figures:
    """Of a whole design. On iCE40, `luts` counts logic cells. Unrouted, it has no `fmax_mhz`."""

    luts: int
    ffs: int
    brams: int
    dsps: int
    fmax_mhz: float | None
    clock_mhz: float
    seed: int | None = None
    lut_cells: int | None = None


@dataclass(frozen=True)
class Build:
    """`files` has the sources, the logs and any `bitstream`. `attempts` ends with `figures`."""

    attempts: tuple[Figures, ...]
    files: dict[str, str | bytes]
    bitstream: str

    @property
    def figures(self) -> Figures:
        return self.attempts[-1]


def check_programs(board: Board) -> None:
    for name in PROGRAMS[board.target.family]:
        find_program(name)


def implement(
    board: Board,
    networks: Sequence[Network],
    seed: int = 1,
    route: bool = True,
    progress: Progress = lambda step: None,
) -> Figures:
    """One attempt, at the kernels' own clock, which it may miss.

    Routing raises `DoesNotFit`. Without it the counts are the same, even if they are too high.
    A Xilinx chip is never routed.
    """
    check_programs(board)
    kernels = generate_kernels(networks, progress)
    design = assemble(board, kernels, first_clock(board, [each.manifest for each in kernels]))
    if board.target.family == "xc7":
        return _check_with_yosys(design, progress).figures
    chosen = seed if route else None
    return _figures(design, _lay_out(design, chosen, progress), chosen)


def build(
    board: Board,
    networks: Sequence[Network],
    seeds: Sequence[int],
    progress: Progress = lambda step: None,
) -> Build:
    """May try each of `seeds` at each clock. For a Xilinx chip it makes a Vivado project."""
    check_programs(board)
    kernels = generate_kernels(networks, progress)
    if board.target.family != "xc7":
        return _meet_timing(board, kernels, seeds, progress)
    design = assemble(board, kernels, first_clock(board, [each.manifest for each in kernels]))
    project = _check_with_yosys(design, progress)
    for field, name in RESOURCES.items():
        needed, present = getattr(project.figures, field), getattr(board.chip, field)
        if needed > present:
            raise DoesNotFit(f"the design needs {needed:,} {name}, and the chip has {present:,}")
    return project


def _meet_timing(
    board: Board, kernels: Sequence[Design], seeds: Sequence[int], progress: Progress
) -> Build:
    clock, tried = first_clock(board, [each.manifest for each in kernels]), []
    while True:
        design, best = assemble(board, kernels, clock), 0.0
        for seed in seeds:
            try:
                layout = _lay_out(design, seed, progress)
            except Unroutable:
                if seed == seeds[-1] and not best:
                    raise
                progress(f"seed {seed} cannot be routed")
                continue
            tried.append(_figures(design, layout, seed))
            best = max(best, layout.fmax_mhz or 0)
            if best >= clock.mhz:
                progress("packing the bitstream")
                return _finish(design, layout, tuple(tried))
            progress(f"seed {seed} reached {layout.fmax_mhz:g} MHz, short of {clock.mhz:.4g}")
            if best < _SEED_SPREAD * clock.mhz:
                break
        slower = choose_clock(board, _MARGIN * best) or choose_clock(board, best * (1 - 1e-6))
        if slower is None:
            raise DeviceError(
                f"the design reaches only {best:g} MHz, and {board.name} cannot run that slowly; "
                "a higher --clock gives the kernels deeper pipelines"
            )
        clock = slower


def _lay_out(design: BoardDesign, seed: int | None, progress: Progress) -> Layout:
    family, platform, mhz = design.board.target.family, design.platform, design.clock.mhz
    progress(f"synthesizing for {mhz:.4g} MHz")
    netlist = flow.synthesize(family, design.verilog, TOP)
    # Amaranth has no public form of these tables.
    options = [platform._nextpnr_device_options[platform.device], "--package"]
    if family == "ecp5":
        constraints = f"{TOP}.lpf"
        options += [platform._nextpnr_package_options[platform.package].upper()]
        options += ["--speed", platform.speed, "--lpf", constraints]
    else:
        constraints, suffix = (
            f"{TOP}.pcf",
            platform._nextpnr_package_options.get(platform.device, ""),
        )
        options += [platform.package.lower() + suffix, "--pcf", constraints]
    return flow.lay_out(
        family,
        netlist,
        options,
        {constraints: design.files[constraints]},
        mhz=mhz,
        seed=seed,
        progress=lambda step: progress(f"seed {seed}: {step}"),
    )


def _finish(design: BoardDesign, layout: Layout, attempts: tuple[Figures, ...]) -> Build:
    family = design.board.target.family
    name = TOP + flow.BITSTREAM_SUFFIXES[family]
    made: dict[str, str | bytes] = {name: flow.pack(family, layout), "nextpnr.log": layout.log}
    return Build(attempts, {**design.files, **made}, name)


def _check_with_yosys(design: BoardDesign, progress: Progress) -> Build:
    progress("checking the project with Yosys")
    netlist = flow.synthesize("xc7", design.verilog, TOP)
    figures = _described(flow.xilinx_area(netlist), None, design, None)
    return Build((figures,), dict(design.files), TOP + flow.BITSTREAM_SUFFIXES["xc7"])


def _figures(design: BoardDesign, layout: Layout, seed: int | None) -> Figures:
    figures = _described(layout.area, layout.fmax_mhz, design, seed)
    return replace(figures, lut_cells=layout.lut_cells)


def _described(area: Area, fmax: float | None, design: BoardDesign, seed: int | None) -> Figures:
    return Figures(**asdict(area), fmax_mhz=fmax, clock_mhz=round(design.clock.mhz, 3), seed=seed)
