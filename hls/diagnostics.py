"""Errors and warnings that point into the user's source."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from typing import Any, Literal, Self

# Of a longer line, a message shows only so much around its column.
_SHOWN_COLUMNS = 400


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a source file. Lines and columns count from 1; `text` is the whole line."""

    file: str
    line: int
    column: int
    text: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


NOWHERE = Location("<unknown>", 0, 0)


@dataclass(frozen=True)
class Diagnostic:
    severity: Literal["error", "warning", "note"]
    location: Location
    message: str

    def __str__(self) -> str:
        heading = f"{self.location}: {self.severity}: {self.message}"
        text = self.location.text
        if not text.strip():
            return heading
        column = min(self.location.column - 1, len(text))
        if len(text) > _SHOWN_COLUMNS:
            start = max(column - _SHOWN_COLUMNS // 2, 0)
            end = start + _SHOWN_COLUMNS
            before, after = "..." * (start > 0), "..." * (end < len(text))
            text, column = before + text[start:end] + after, column - start + len(before)
        indent = "".join(c if c == "\t" else " " for c in text[:column])
        return f"{heading}\n{text}\n{indent}^"


class CompileError(Exception):
    """The source cannot be compiled. `diagnostics` holds at least one error."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    @classmethod
    def at(cls, location: Location, message: str) -> Self:
        return cls(Diagnostic("error", location, message))

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class LimitError(CompileError):
    """The program is past a limit, so the search for further errors ends here."""


def describe_internal_error(error: BaseException) -> str:
    return (
        f"clweave: error: internal error ({type(error).__name__}: {error})\n"
        "This is a fault in clweave. Set CLWEAVE_DEBUG=1 to get the details for a bug report."
    )


def show_warning(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
    """A `warnings.showwarning` for users who have written no Python."""
    located = category.__name__ == "CompilerWarning"
    print(str(message).strip("\n") if located else f"clweave: warning: {message}", file=sys.stderr)
