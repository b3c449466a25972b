"""Runs a command, and turns whatever goes wrong into a message and an exit status."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence

from clweave.cli.commandline import parse
from clweave.cli.errors import DONE, FAULT, INTERRUPTED, WRONG_USAGE, Failure
from clweave.hdl.yosys import YosysError
from clweave.hls.diagnostics import CompileError, describe_internal_error, show_warning
from clweave.sim.errors import DeviceError, SettingsError


def main(argv: Sequence[str] | None = None) -> int:
    # A source line or a path may hold characters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            status = _run(sys.argv[1:] if argv is None else list(argv))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _complain("clweave: interrupted", INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAULT
    except Failure as error:
        return _complain(error, error.status)
    except CompileError as error:
        return _complain(error, FAULT)
    except SettingsError as error:
        return _complain(f"clweave: error: {error}", WRONG_USAGE)
    except (DeviceError, YosysError, OSError) as error:
        return _complain(f"clweave: error: {error}", FAULT)
    except MemoryError:
        return _complain("clweave: error: out of memory", FAULT)
    except Exception as error:
        if os.environ.get("CLWEAVE_DEBUG"):
            raise
        return _complain(describe_internal_error(error), FAULT)


def _run(words: list[str]) -> int:
    try:
        arguments = parse(words)
    except SystemExit as stop:
        return WRONG_USAGE if stop.code else DONE
    return arguments.execute(arguments) or DONE


def _complain(message: object, status: int) -> int:
    # Amaranth would warn of each part of a design that was left half built.
    warnings.filterwarnings("ignore", message=".* created but never used")
    print(message, file=sys.stderr)
    return status
