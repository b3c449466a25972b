"""The options of `clweave explore`, and what it prints and writes."""

from __future__ import annotations

import argparse
import functools
import math
import os
import re
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from clweave.boards.description import board_names, find_board
from clweave.boards.options import parse_options
from clweave.boards.pipes import refuse_pipes
from clweave.cli.commandline import Parser, add_launch, add_source, path
from clweave.cli.errors import DONE, FAULT, Failure, UsageError
from clweave.cli.explore.cluster import cluster_pool
from clweave.cli.explore.designs import Design, picks, trade_offs
from clweave.cli.explore.job import Job
from clweave.cli.explore.plot import plot
from clweave.cli.explore.processes import local_pool
from clweave.cli.explore.record import Record
from clweave.cli.explore.runner import RecordingRunner
from clweave.cli.explore.sample import read_sample
from clweave.cli.explore.search import Plan, Search
from clweave.cli.explore.table import format_csv, format_table
from clweave.cli.explore.tasks import Point
from clweave.cli.outputs import check_folder, write_files
from clweave.cli.sources import read_source, select_kernel
from clweave.hls.options import BuildOptions, OptionError
from clweave.host.progress import Spinner
from clweave.host.translation import load_unit

DEFAULT_COUNTS = (1, 2, 4, 8, 16)
# There is no open router for this family.
_VENDOR_FAMILY = "xc7"


def declare(parser: Parser) -> None:
    add_source(parser)
    add_launch(parser)
    add = parser.add_argument
    for option in "--lanes", "--compute-units", "--ii":
        counts = functools.partial(_counts, option)
        what = "the values to search (default: 1,2,4,8,16)"
        add(option, metavar="N[,N...]", type=counts, default=DEFAULT_COUNTS, help=what)
    number = {"metavar": "N", "type": _positive}
    add("--route", default=4, help="route up to N of the best points (default: 4)", **number)
    add("--no-route", dest="route", action="store_const", const=0, help="use the estimates")
    add("--seeds", default=3, help="try N seeds to meet the clock (default: 3)", **number)
    add("--exhaustive", action="store_true", help="measure all that may fit, and try every seed")
    add("--no-check", action="store_true", help="do not compare the results with the emulator's")
    add("-j", "--jobs", help="run N processes (default: one for each core)", **number)
    add("--scheduler", metavar="ADDRESS", type=_address, help="run on this Dask cluster")
    what = "the folder for the plot, the table and the record (default: this one)"
    add("-o", dest="output", metavar="DIR", type=path, default=Path(), help=what)


def execute(arguments: Namespace) -> int:
    if not arguments.options.board:
        raise UsageError(f"name a board with --board: {', '.join(board_names())}")
    if arguments.jobs and arguments.scheduler:
        raise UsageError("--jobs counts local processes, so it cannot go with --scheduler")
    check_folder(arguments.output)
    job = read_job(arguments)
    stem = arguments.output / f"{job.kernel.name}.explore"
    record = Record(Path(f"{stem}.json"))

    if arguments.scheduler is None:
        workers = local_pool(job, arguments.jobs or _cores())
    else:
        workers = cluster_pool(job, arguments.scheduler)
    with workers as pool, Spinner(job.kernel.name) as spinner:
        runner = RecordingRunner(job, record, pool, spinner)
        search = Search(_plan(arguments), runner)
        search.explore()

    designs = [design for _, design in sorted(search.designs.items())]
    front = trade_offs(design for design in designs if design.fits)
    if runner.reused:
        print(f"clweave: {runner.reused} results are from {stem}.json", file=sys.stderr)
    if any(design.estimate.area for design in designs):
        _report(arguments, job, designs, front, stem)
    for problem in dict.fromkeys(search.problems):
        print(problem if ": error: " in problem else Failure(problem), file=sys.stderr)
    if not front and not search.problems:
        raise Failure(f"no point fits {job.board.name}; `clweave fit` names the costliest lines")
    return FAULT if search.problems else DONE


def read_job(arguments: Namespace) -> Job:
    file, options = arguments.file, arguments.options
    board, unit = find_board(options.board), load_unit(read_source(file), file, options)
    for warning in unit.warnings:
        print(warning, file=sys.stderr)
    name = select_kernel(file, unit.kernels, arguments.kernel)
    (kernel, key), platform = unit.sources[name], board.platform.rpartition(":")[0]
    refuse_pipes([kernel], "`clweave explore`")
    sample = read_sample(kernel, arguments, board)
    platform_source = read_source(platform) if platform.endswith(".py") else b""
    return Job(kernel, key, options, board, sample, arguments.timeout, platform_source)


def _plan(arguments: Namespace) -> Plan:
    target = arguments.options.target
    return Plan(
        values={name: getattr(arguments, name) for name in Point._fields},
        clock_mhz=target.clock_mhz,
        routes=0 if target.family == _VENDOR_FAMILY else arguments.route,
        seeds=arguments.seeds,
        exhaustive=arguments.exhaustive,
        check=not arguments.no_check,
    )


def _report(
    arguments: Namespace, job: Job, designs: list[Design], front: list[Design], stem: Path
) -> None:
    items = math.prod(job.sample.geometry.global_size)
    title = f"{job.kernel.name} on {job.board.name}: {items:,} work-item{'s' * (items != 1)}"
    print(f"{title}\n{format_table(designs, front)}")
    if front:
        print("\n* marks the best trade-offs of time and area. To build them:")
    names: dict[str, list[str]] = {}
    for name, design in picks(front).items():
        names.setdefault(_build_command(arguments, job.kernel.name, design), []).append(name)
    for command, group in names.items():
        print(f"  {', '.join(group)}:\n    {command}")

    files = {f"{stem.name}.csv": format_csv(designs, front)}
    if measured := [design for design in designs if design.cycles and not design.note]:
        files[f"{stem.name}.svg"] = plot(title, measured, front)
    write_files(stem.parent, files)
    print("wrote", " and ".join(str(stem.parent / name) for name in files))


def _build_command(arguments: Namespace, kernel: str, design: Design) -> str:
    board = f"--board={arguments.options.board}"
    implied = shlex.split(str(parse_options([board])))
    given = [word for word in shlex.split(str(arguments.options)) if word not in implied]
    seed = [] if design.seed is None else [f"--seed={design.seed}"]
    options = [f"--kernel={kernel}", board, *given, *design.point.options, *seed]
    return shlex.join(["clweave", "build", arguments.file, *options, "-o", "build"])


def _counts(option: str, text: str) -> tuple[int, ...]:
    try:
        for part in text.split(","):
            BuildOptions.parse([f"{option}={part.strip()}"])
    except OptionError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return tuple(sorted(set(map(int, text.split(",")))))


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= 10_000):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 to 10,000, not '{text}'")
    return int(text)


def _address(text: str) -> str:
    """Dask would guess what is left out, and without any address it starts a cluster."""
    found = re.fullmatch(r"((tcp|tls|wss?)://)?([\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})", text)
    if not found or not 0 < int(found[4]) < 1 << 16:
        raise argparse.ArgumentTypeError(f"expected tcp://HOST:PORT, not '{text}'")
    return text


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
