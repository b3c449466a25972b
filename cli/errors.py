"""The ways in which a command ends without having done its work."""

from __future__ import annotations

DONE, FAULT, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130


class Failure(Exception):
    """The kernel or the launch is at fault. `subject` is the file concerned, if there is one."""

    status = FAULT

    def __init__(self, message: str, subject: object = "clweave") -> None:
        super().__init__(f"{subject}: error: {message}")


class UsageError(Failure):
    """The command line is wrong, or names something that cannot be read or written."""

    status = WRONG_USAGE
