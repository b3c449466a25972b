"""The command's arguments, and its order of work."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from clweave.cli.commandline import Parser, add_source, file_path
from clweave.cli.outputs import check_file, write_files


def declare(parser: Parser) -> None:
    add_source(parser)
    add = parser.add_argument
    add("-o", dest="output", metavar="FILE.html", type=file_path, required=True, help="the page")
    add("--profile", metavar="FILE.json", help="add what `clweave run --profile` has measured")


def execute(arguments: Namespace) -> None:
    output: Path = arguments.output
    check_file(output, [arguments.file, arguments.profile])

    from clweave.cli.report.collect import collect
    from clweave.cli.report.render import render

    report = collect(arguments.file, arguments.kernel, arguments.options, arguments.profile)
    check_file(output, [listing.name for listing in report.listings])
    write_files(output.parent, {output.name: render(report)})
    print(f"{', '.join(kernel.name for kernel in report.kernels)}: wrote {output}")
