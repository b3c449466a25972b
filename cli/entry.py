"""Runs a command, and turns whatever goes wrong into a message and an exit status.

The rest of clweave is imported late, so that Ctrl-C is handled from the start.
"""

from __future__ import annotations

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import TextIO

from clweave.cli.errors import DONE, FAULT, INTERRUPTED, WRONG_USAGE, Failure


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_streams()
    try:
        status = _run(sys.argv[1:] if argv is None else list(argv))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _complain("clweave: interrupted", INTERRUPTED)
    except BrokenPipeError:
        return FAULT
    except Exception as error:
        return _complain(*_explain(error))
    finally:
        _flush(sys.stdout)
        _flush(sys.stderr)


def _prepare_streams() -> None:
    # Python has None for a stream that was closed before it started.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    # A source line or a path may hold characters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _flush(stream: TextIO) -> None:
    try:
        stream.flush()
    except OSError:
        # Python flushes it again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(words: list[str]) -> int:
    from clweave.cli.commandline import parse
    from clweave.hls.diagnostics import show_warning

    with warnings.catch_warnings():
        warnings.showwarning = show_warning
        try:
            arguments = parse(words)
        except SystemExit as stop:
            return WRONG_USAGE if stop.code else DONE
        return arguments.execute(arguments) or DONE


def _explain(error: Exception) -> tuple[object, int]:
    from clweave.hdl.yosys import YosysError
    from clweave.hls.diagnostics import CompileError, describe_internal_error
    from clweave.sim.errors import DeviceError, SettingsError

    match error:
        case Failure():
            return error, error.status
        case CompileError():
            return error, FAULT
        case SettingsError():
            return Failure(str(error)), WRONG_USAGE
        case OSError(strerror=str(cause)):
            return Failure(cause, error.filename or "clweave"), FAULT
        case DeviceError() | YosysError() | OSError():
            return Failure(str(error)), FAULT
        case MemoryError():
            return Failure("out of memory"), FAULT
    if os.environ.get("CLWEAVE_DEBUG"):
        raise error
    return describe_internal_error(error), FAULT


def _complain(message: object, status: int) -> int:
    # Amaranth would warn of each part of a design that was left half built.
    warnings.filterwarnings("ignore", message=".* created but never used")
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr)
    return status
