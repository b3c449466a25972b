"""Measure cycles, area, clock and the tools' speed. Exits with 1 on a miss or a regression."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clweave.host as cl
from benchmarks import baseline, ecp5, peers, tooling
from benchmarks.hardware import HEADINGS, Row, line
from benchmarks.workloads import ROOT, ROUTED_GROUPS, WORKLOADS
from clweave.hls.options import BuildOptions, OptionError
from clweave.sim.settings import Settings

GROUPS = tuple(dict.fromkeys(each.group for each in WORKLOADS.values()))
TOOLS, PEERS = "tools", "peers"


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    names = arguments.names or [*GROUPS, PEERS, TOOLS]
    try:
        BuildOptions.parse(arguments.options)
        rows = list({(r.source, r.name): r for n in names for r in _rows(n, arguments)}.values())
        if Settings.from_environment() != Settings():
            raise ValueError(
                "cycles are taken on the reference memory: unset its CLWEAVE_ variables"
            )
        if arguments.options and arguments.save_baseline:
            raise ValueError("the baseline is taken without --options")
        is_new = arguments.save_baseline and not arguments.baseline.exists()
        stored = {} if is_new else baseline.load(arguments.baseline)
        if not arguments.no_area:
            arguments.build.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError, OptionError, cl.Error) as error:
        parser.error(str(error))

    misses = _measure_hardware(rows, arguments) if rows else []
    measured = {row.name: row.figures() for row in rows if row.workload and not arguments.options}
    if arguments.save_baseline:
        baseline.save(arguments.baseline, stored, measured)
    else:
        misses += baseline.regressions(stored, measured)
    if PEERS in names:
        print(*peers.compare(), "", sep="\n")
    if TOOLS in names:
        misses += _measure_tools()
    print(
        "\n".join(f"miss: {miss}" for miss in misses) or "All that was measured meets its target."
    )
    return 1 if misses else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"a workload ({', '.join(WORKLOADS)}), a group ({', '.join(GROUPS)}), '{TOOLS}' for "
        f"the tools' speed, '{PEERS}' for other compilers' cycles, or FILE.cl[:KERNEL] for the "
        "area and clock of any kernel (default: all but files)",
    )
    add("--no-cycles", action="store_true", help="skip simulation")
    add("--no-route", action="store_true", help="skip place and route: area, but no clock")
    add("--no-area", action="store_true", help="skip Yosys and nextpnr: cycles only")
    add("--options", type=shlex.split, default=[], help='build options, as --options="-DN=4"')
    add(
        "--seed",
        type=int,
        default=1,
        help=f"the first of up to {ecp5.SEEDS} placer seeds to try for the clock (default: 1)",
    )
    add("--jobs", "-j", type=int, default=2, help="kernels to route at a time (default: 2)")
    add("--build", type=Path, default=ROOT / "build" / "bench", help="for nextpnr's logs")
    add("--baseline", type=Path, default=baseline.FILE, help="the figures to compare with")
    add("--save-baseline", action="store_true", help="store what is measured in the baseline")
    return parser


def _rows(name: str, arguments: argparse.Namespace) -> list[Row]:
    if name in (TOOLS, PEERS):
        return []
    if chosen := [each for each in WORKLOADS.values() if name in (each.name, each.group)]:
        return [Row(each.name, each.source, each) for each in chosen]
    file, suffix, kernel = name.rpartition(".cl")
    if not suffix:
        raise ValueError(f"{name} is no workload, group or .cl file")
    source = Path(file + suffix)
    program = cl.Program(cl.Context(), source.read_bytes(), filename=source)
    program.build(arguments.options)
    kernels = [cl.Kernel(program, kernel.removeprefix(":"))] if kernel else program.all_kernels()
    return [Row(each.function_name, source) for each in kernels]


def _measure_hardware(rows: list[Row], arguments: argparse.Namespace) -> list[str]:
    def measure(row: Row) -> Row:
        if not arguments.no_cycles:
            row.simulate(arguments.options)
        wanted = not row.workload or row.workload.group in ROUTED_GROUPS
        if not arguments.no_area and (wanted or row.name in arguments.names):
            route = not arguments.no_route
            row.implement(arguments.options, route=route, seed=arguments.seed)
        return row

    print("Cycles on the reference memory; area and clock on ECP5-85F, speed grade 6.")
    print(line("kernel", HEADINGS), flush=True)
    # Ctrl-C reaches the tools that run now; those that wait must not start.
    pool = ThreadPoolExecutor(max(1, arguments.jobs))
    try:
        for row in pool.map(measure, rows):
            print(row, flush=True)
            if row.fit:
                (arguments.build / f"{row.name}.log").write_text(row.fit.log)
    finally:
        pool.shutdown(cancel_futures=True)
    if any(row.fit for row in rows):
        print(f"The logs, with the critical paths, are in {arguments.build}.")
    print()
    return [f"{row.name}: {miss}" for row in rows for miss in row.misses()]


def _measure_tools() -> list[str]:
    """One at a time, since these are timed."""
    targeted = [each for each in WORKLOADS.values() if each.max_luts]
    checks: dict[str, Iterable[tooling.Figure]] = {
        **{f"synth over PoCL, {each.name}": tooling.synth_against_pocl(each) for each in targeted},
        "sim over cocotb": tooling.sim_against_cocotb(),
        "emu over Oclgrind": tooling.emu_against_oclgrind(),
        "second run": tooling.second_run(),
        "large buffer": tooling.large_buffer(),
    }
    misses = []
    for name, figures in checks.items():
        try:
            for figure in figures:
                verdict = "" if figure.holds else "  MISS"
                print(
                    f"{figure.name:38}{figure.value}; target: {figure.target}{verdict}", flush=True
                )
                if not figure.holds:
                    misses.append(f"{figure.name}: {figure.value}, against {figure.target}")
        except (tooling.ProbeError, cl.Error, AssertionError) as error:
            misses.append(f"{name}: could not be measured: {error}")
    print()
    return misses


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
