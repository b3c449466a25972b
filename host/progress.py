"""Telling the user about slow steps."""

from __future__ import annotations

import sys
import threading
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress


# Of commands that run at the same time, one has the terminal.
_terminal = threading.Lock()


class Spinner:
    """Shows the current step until the `with` block ends, if standard error is a terminal."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._enabled = sys.stderr is not None and sys.stderr.isatty()
        self._display: Progress | None = None
        self._timer: threading.Timer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer.join()
        if self._display is not None:
            self._display.stop()
            _terminal.release()

    def show(self, step: str) -> None:
        if not self._enabled:
            return
        description = f"{self._subject}: {step}"
        if self._display is None and _terminal.acquire(blocking=False):
            self._display = _create_display()
            self._task = self._display.add_task(description)
            self._display.start()
        elif self._display is not None:
            self._display.update(self._task, description=description, refresh=True)

    def show_if_slow(self, step: str, seconds: float = 1.0) -> None:
        """For the block's last step, which may well be over at once."""
        if self._enabled:
            self._timer = threading.Timer(seconds, self.show, [step])
            self._timer.start()


def _create_display() -> Progress:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    return Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
