"""`clweave build`: a bitstream that meets timing, or a Vivado project."""

from __future__ import annotations

import argparse
import hashlib
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from clweave.boards.build_record import FILE_NAME, BuildRecord
from clweave.boards.description import Board, find_board
from clweave.cli.commandline import Parser, add_output_folder, add_source
from clweave.cli.errors import Failure
from clweave.cli.fit import compile_for_board, refuse_if_hopeless
from clweave.cli.outputs import Contents, check_folder, write_files
from clweave.host.progress import Spinner

_ATTEMPTS = 3
_MOST_SEED = 2**30


def declare(parser: Parser) -> None:
    add_source(parser)
    add_output_folder(parser)
    count = {"metavar": "N", "type": _count}
    parser.add_argument("--seed", default=1, help="the first placer seed (default: 1)", **count)
    parser.add_argument(
        "--attempts",
        default=_ATTEMPTS,
        help=f"the seeds to try before the clock is lowered (default: {_ATTEMPTS})",
        **count,
    )


def execute(arguments: argparse.Namespace) -> None:
    file, options, folder = arguments.file, arguments.options, arguments.output
    check_folder(folder)
    networks = compile_for_board(arguments, "clweave build")
    refuse_if_hopeless(arguments, networks)
    board = find_board(options.board)

    from clweave.boards.bitstream import build
    from clweave.boards.flow import DoesNotFit

    try:
        with Spinner(board.name) as spinner:
            seeds = range(arguments.seed, arguments.seed + arguments.attempts)
            result = build(board, networks, seeds, _reporter(spinner))
    except DoesNotFit as error:
        advice = "--lean, a higher --ii, fewer lanes or one --kernel at a time need less"
        raise Failure(f"this does not fit {board.name}: {error}; {advice}", file) from None

    bitstream = result.files.get(result.bitstream)
    record = BuildRecord(
        board=board.name,
        programmer=board.programmer,
        options=str(options),
        kernels={network.manifest.kernel: network.manifest.build_id for network in networks},
        bitstream=result.bitstream,
        sha256=hashlib.sha256(bitstream).hexdigest() if isinstance(bitstream, bytes) else None,
        attempts=[
            {"clock_mhz": each.clock_mhz, "seed": each.seed, "fmax_mhz": each.fmax_mhz}
            for each in result.attempts
        ],
        **asdict(result.figures),
    )
    files = {name: _contents(data) for name, data in result.files.items()}
    write_files(folder, files | {FILE_NAME: record.to_json()})
    print(*_summary(record, board, options.target.clock_mhz, folder), sep="\n")


def _reporter(spinner: Spinner) -> Callable[[str], None]:
    """A terminal gets a spinner, and a log gets lines."""
    start = time.monotonic()

    def log(step: str) -> None:
        print(f"[{time.monotonic() - start:4.0f} s] {step}", file=sys.stderr, flush=True)

    return spinner.show if sys.stderr.isatty() else log


def _contents(data: str | bytes) -> Contents:
    return data if isinstance(data, str) else lambda stream: stream.write(data)


def _summary(record: BuildRecord, board: Board, asked_mhz: float, folder: Path) -> Iterator[str]:
    from clweave.boards.fit import RESOURCES

    made = "a Vivado project" if record.fmax_mhz is None else folder / record.bitstream
    yield f"{', '.join(record.kernels)} for {board.name}: wrote {made} and {folder / FILE_NAME}"
    counts = (
        f"{getattr(record, field):,} of {getattr(board.chip, field):,} {name}"
        for field, name in RESOURCES.items()
    )
    yield f"  {', '.join(counts)}"
    clock = f"  clock {record.clock_mhz:g} MHz"
    if record.clock_mhz < asked_mhz:
        clock += f", lower than the {asked_mhz:g} MHz asked for"
    place = shlex.quote(str(folder))
    if record.fmax_mhz is None:
        yield f"{clock}; the counts are Yosys's, and Vivado checks the timing"
        script = Path(record.bitstream).with_suffix(".tcl")
        yield f"Run `vivado -mode batch -source {script}` in {place}, then `clweave flash {place}`."
    else:
        yield f"{clock}; routed with seed {record.seed}, it could run at {record.fmax_mhz:g} MHz"
        yield f"Load it with `clweave flash {place}`, and set CLWEAVE_DEVICE={board.name}:PORT."


def _count(text: str) -> int:
    if text.isascii() and text.isdigit() and 1 <= int(text) <= _MOST_SEED:
        return int(text)
    raise argparse.ArgumentTypeError(
        f"expected a whole number from 1 to {_MOST_SEED}, not '{text}'"
    )
