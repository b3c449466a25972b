"""`clweave export`: each kernel as a Vitis RTL kernel, a FuseSoC core and a C header."""

from __future__ import annotations

import shlex
from argparse import Namespace
from pathlib import Path

from clweave.boards.export.names import core_name, vitis_name
from clweave.boards.export.record import Record
from clweave.cli.commandline import Parser, add_output_folder, add_source
from clweave.cli.outputs import check_folder, write_files
from clweave.cli.sources import translate_file
from clweave.cli.synth import generate
from clweave.hls.manifest import Manifest


def declare(parser: Parser) -> None:
    add_source(parser)
    add_output_folder(parser)


def execute(arguments: Namespace) -> None:
    check_folder(arguments.output)
    kernels = translate_file(arguments.file, arguments.options)
    designs = generate(kernels, arguments, "export")

    from clweave.boards.export.bundle import export_files

    files = {}
    for manifest, verilog in designs:
        record = Record.create(kernels[manifest.kernel], arguments.options, manifest)
        for name, text in export_files(record, verilog).items():
            files[f"{manifest.kernel}/{name}"] = text
    write_files(arguments.output, files)
    for manifest, _ in designs:
        print(_summary(manifest, arguments.output / manifest.kernel))


def _summary(manifest: Manifest, folder: Path) -> str:
    vivado = ["vivado", "-mode", "batch", "-source"]
    uses: dict[str, list[str | Path]] = {
        "Vitis": [*vivado, folder / "package_xo.tcl"],
        "Vivado": [*vivado, folder / "package_ip.tcl"],
        "FuseSoC": ["fusesoc", "--cores-root", folder, "run", "--target=lint", core_name(manifest)],
        "C": [folder / f"{manifest.kernel}.h"],
    }
    lines = [f"{manifest.kernel}: wrote {folder}; AMD's tools call it {vitis_name(manifest)}"]
    lines += [f"  {tool:9}{shlex.join(map(str, words))}" for tool, words in uses.items()]
    return "\n".join(lines)
