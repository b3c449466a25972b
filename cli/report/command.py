"""The command's arguments, and its order of work."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from clweave.cli.commandline import Parser, add_source
from clweave.cli.errors import UsageError
from clweave.cli.outputs import check_folder, write_files


def declare(parser: Parser) -> None:
    add_source(parser)
    add = parser.add_argument
    add("-o", dest="output", metavar="FILE.html", type=Path, required=True, help="the page")
    add("--profile", metavar="FILE.json", help="add what `clweave run --profile` has measured")


def execute(arguments: Namespace) -> None:
    output: Path = arguments.output
    if output.is_dir():
        raise UsageError("-o needs the name of a file, and this is a folder", output)
    check_folder(output.parent)

    from clweave.cli.report.collect import collect
    from clweave.cli.report.render import render

    report = collect(arguments.file, arguments.kernel, arguments.options, arguments.profile)
    inputs = [arguments.profile, *(listing.name for listing in report.listings)]
    if output.exists() and any(os.path.exists(n) and output.samefile(n) for n in inputs if n):
        raise UsageError("the page would replace a file that it is made from", output)
    write_files(output.parent, {output.name: render(report)})
    print(f"{', '.join(kernel.name for kernel in report.kernels)}: wrote {output}")
