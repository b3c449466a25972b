"""`clweave testbench`: a kernel's Verilog, and a cocotb test that drives it."""

from __future__ import annotations

import os
import shlex
import sys
import warnings
from argparse import Namespace
from importlib import resources
from pathlib import Path
from string import Template

import clweave.host as cl
from clweave.cli.commandline import Parser, add_output_folder, add_source
from clweave.cli.outputs import check_folder, write_files
from clweave.cli.sources import read_source, translate_file
from clweave.cli.stimulus import SEED, find_stimulus, host_objects
from clweave.cli.synth import design_files, generate

MAKEFILE = """\
# Runs every test bench in this folder. Try `make SIM=icarus` or `make WAVES=1`.
PYTHON ?= {python}

.PHONY: test
test:
\t@for bench in test_*.py; do $(PYTHON) "$$bench" || exit 1; done
"""


def declare(parser: Parser) -> None:
    add_source(parser)
    add_output_folder(parser)
    parser.add_argument("--force", action="store_true", help="replace a bench that was edited")


def execute(arguments: Namespace) -> None:
    folder: Path = arguments.output
    check_folder(folder)
    designs = generate(translate_file(arguments.file, arguments.options), arguments, "testbench")
    with warnings.catch_warnings():
        # They have just been printed.
        warnings.simplefilter("ignore", cl.CompilerWarning)
        context = cl.Context([cl.Device("emu")])
        program = cl.Program(context, read_source(arguments.file), filename=arguments.file)
        program.build(str(arguments.options))

    python = shlex.quote(sys.executable).replace("$", "$$").replace("#", "\\#")
    files: dict[str, str] = {}
    editable = {"Makefile": MAKEFILE.format(python=python)}
    for manifest, verilog in designs:
        files |= design_files(manifest, verilog)
        kernel = cl.Kernel(program, manifest.kernel)
        editable[f"test_{manifest.kernel}.py"] = _bench(kernel, arguments)
    for name, text in editable.items():
        path = folder / name
        if not arguments.force and path.is_file() and path.read_bytes() != text.encode():
            warnings.warn(f"kept {path}, which differs; --force replaces it", stacklevel=1)
        else:
            files[name] = text
    write_files(folder, files)
    for manifest, _ in designs:
        bench = shlex.quote(str(folder / f"test_{manifest.kernel}.py"))
        print(
            f"{manifest.kernel}: wrote {folder / manifest.kernel}.v; test it with: python {bench}"
        )


def _bench(kernel: cl.Kernel, arguments: Namespace) -> str:
    name = kernel.function_name
    stimulus, problem = find_stimulus(kernel)
    if problem is not None:
        advice = f"no inputs that were tried suit {name}, so edit inputs() in its test bench"
        warnings.warn(f"{advice}:\n{problem}", stacklevel=1)
    objects = host_objects(kernel.executable.kernel)
    template = resources.files("clweave.cli").joinpath("testbench.py.in").read_text()
    return Template(template).substitute(
        kernel=ascii(name),
        directory=ascii(os.path.relpath(Path.cwd(), arguments.output.resolve())),
        source=ascii(arguments.file),
        options=ascii(str(arguments.options)),
        global_size=stimulus.global_size,
        local_size=stimulus.local_size,
        seed=SEED,
        objects="".join(f"    arguments[{name!a}] = {text}\n" for name, text in objects.items()),
        values="".join(f"        {name!a}: {text},\n" for name, text in stimulus.values.items()),
    )
