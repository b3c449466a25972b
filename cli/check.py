"""`clweave check`: everything that `synth` would say is wrong, without generating Verilog."""

from __future__ import annotations

import sys
from argparse import Namespace

from clweave.cli.commandline import Parser, add_source
from clweave.cli.errors import DONE, FAULT, Failure
from clweave.cli.sources import select_kernels, synthesize_designs, translate_file
from clweave.hls.diagnostics import CompileError


def declare(parser: Parser) -> None:
    add_source(parser, several=True)


def execute(arguments: Namespace) -> int:
    status = DONE
    for file in arguments.files:
        try:
            kernels = translate_file(file, arguments.options)
            # A file of helper functions alone is not wrong.
            if kernels or arguments.kernel is not None:
                names = select_kernels(file, kernels, arguments.kernel)
                synthesize_designs(kernels, names, arguments.options)
        except (CompileError, Failure) as error:
            print(error, file=sys.stderr)
            status = max(status, error.status if isinstance(error, Failure) else FAULT)
    return status
