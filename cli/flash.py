"""`clweave flash`: loads what `clweave build` made, with openFPGALoader."""

from __future__ import annotations

import hashlib
import sys
from argparse import Namespace
from pathlib import Path

from clweave.boards.build_record import FILE_NAME, BuildRecord
from clweave.boards.programs import LOADER, find_program
from clweave.cli.commandline import Parser, path
from clweave.cli.errors import Failure, UsageError
from clweave.sim.errors import DeviceError

# Writing a large chip's flash memory takes a few minutes.
_TIMEOUT_SECONDS = 600


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=path, help="the folder that `clweave build` wrote")
    add("--board", metavar="B", help="refuse a bitstream for any other board")
    add("--persist", action="store_true", help="write the flash memory, to survive a power cut")
    add(
        "--serial", metavar="NUMBER", help="the USB serial number, if several boards are plugged in"
    )


def execute(arguments: Namespace) -> None:
    # The bitstream or its record will do as well.
    folder = arguments.folder.parent if arguments.folder.is_file() else arguments.folder
    record = _read_record(folder / FILE_NAME)
    if arguments.board not in (None, record.board):
        raise UsageError(f"this was built for {record.board}, not for {arguments.board}", folder)
    bitstream = (folder / record.bitstream).absolute()
    if arguments.folder.is_file() and arguments.folder.name not in (FILE_NAME, record.bitstream):
        raise UsageError(f"the bitstream of this build is {record.bitstream}", arguments.folder)
    _check_bitstream(bitstream, record)

    words = ["--board", record.programmer, *(["--write-flash"] if arguments.persist else [])]
    words += ["--ftdi-serial", arguments.serial] if arguments.serial else []
    loader = find_program(LOADER)
    try:
        loader.run(folder, *words, str(bitstream), watch=sys.stderr.write, timeout=_TIMEOUT_SECONDS)
    except DeviceError as error:
        advice = (
            f"check that {record.board} is plugged in and powered, that no program has its port "
            f"open, and that you may use USB devices ({LOADER} comes with udev rules for that)"
        )
        raise Failure(f"{str(error).splitlines()[0].rstrip(':')}; {advice}") from None
    print(f"{record.board} now holds {', '.join(record.kernels)}, at {record.clock_mhz:g} MHz")


def _read_record(file: Path) -> BuildRecord:
    again = "run `clweave build FILE.cl --board B -o DIR`"
    try:
        return BuildRecord.from_json(file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read the file: {error.strerror}; {again} first", file) from None
    except ValueError as error:
        raise UsageError(f"{error}; {again} again", file) from None


def _check_bitstream(file: Path, record: BuildRecord) -> None:
    if record.sha256 is None:
        # Vivado makes this one, after the project was written.
        if not file.is_file() or file.stat().st_mtime < file.with_name(FILE_NAME).stat().st_mtime:
            command = f"vivado -mode batch -source {file.stem}.tcl"
            raise UsageError(
                f"Vivado has not built this project; run `{command}` in it", file.parent
            )
    elif not file.is_file() or hashlib.sha256(file.read_bytes()).hexdigest() != record.sha256:
        raise UsageError("the bitstream is missing or has changed; run `clweave build` again", file)
