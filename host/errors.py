"""PyOpenCL's exception classes, which carry OpenCL's status codes."""

from __future__ import annotations

from collections.abc import Sequence

from clweave.hls.diagnostics import Diagnostic
from clweave.host.constants import status_code


class Error(Exception):
    """A call failed. `code` is a `status_code`, and `what` says why in words."""

    def __init__(self, routine: str, code: int, what: str) -> None:
        super().__init__(routine, code, what)
        self.routine, self.code, self.what = routine, code, what

    def __str__(self) -> str:
        return f"{self.routine} failed: {status_code.to_string(self.code)} - {self.what}"


class LogicError(Error):
    """The call itself is wrong."""


class ArgumentError(LogicError, TypeError):
    """Arguments do not fit a kernel's signature. PyOpenCL raises either base class for this."""


class RuntimeError(Error):
    """A well-formed call could not be carried out."""


class SourceError(RuntimeError):
    """The kernel is at fault. Each diagnostic starts a line, so that editors find it."""

    def __init__(self, routine: str, code: int, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(routine, code, "\n".join(map(str, diagnostics)))
        self.diagnostics = tuple(diagnostics)
        self.args = routine, code, self.diagnostics

    def __str__(self) -> str:
        return f"{self.routine} failed: {status_code.to_string(self.code)}\n{self.what}"


class MemoryError(Error):
    """There is no room for a buffer."""


class CompilerWarning(UserWarning):
    """The compiler has warnings about a program that it accepted."""
