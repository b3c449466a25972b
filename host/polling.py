"""Tells a program that waits by polling from one that only looks at an event now and then."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Hashable

# Unlike a wait, polling leaves the program free to launch what is missing, so it gets longer.
SECONDS = 10.0
# A person at a prompt may look a few times, and take far longer than that.
TIMES = 10


class Polling:
    """It `is_waiting` once one command has been asked after so many `TIMES`, over `SECONDS`."""

    def __init__(self) -> None:
        self._counts = Counter[Hashable]()
        self.forget()

    def forget(self) -> None:
        self._counts.clear()
        self._since, self.is_waiting = 0.0, False

    def note(self, command: Hashable) -> None:
        if not self._counts:
            self._since = time.monotonic()
        self._counts[command] += 1
        self.is_waiting |= (
            self._counts[command] >= TIMES and time.monotonic() - self._since > SECONDS
        )
