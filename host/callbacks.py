"""The thread on which a context's callbacks run."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections import deque
from collections.abc import Callable

# A wait lets due callbacks run first, but one of them may need a lock that the waiter holds.
PATIENCE_SECONDS = 0.5


class Callbacks:
    """Calls them in order, on a thread that lasts while there are any. `changed` guards it."""

    def __init__(self, changed: threading.Condition) -> None:
        self._changed = changed
        self._due: deque[Callable[[], object]] = deque()
        self._thread: threading.Thread | None = None
        self._posted = self._done = self._awaited = 0

    @property
    def idle(self) -> bool:
        return self._done == self._posted

    @property
    def is_current_thread(self) -> bool:
        return threading.current_thread() is self._thread

    def post(self, callback: Callable[[], object]) -> None:
        self._due.append(callback)
        self._posted += 1
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(
                target=self._work, name="clweave callbacks", daemon=True
            )
            # If there is no thread to be had, the next callback tries again.
            with contextlib.suppress(RuntimeError):
                self._thread.start()

    def await_due(self) -> None:
        if (due := self._posted) > self._awaited and not self.is_current_thread:
            self._awaited = due
            self._changed.wait_for(lambda: self._done >= due, PATIENCE_SECONDS)

    def _work(self) -> None:
        while True:
            try:
                self._due.popleft()()
            except BaseException:
                sys.excepthook(*sys.exc_info())
            with self._changed:
                self._done += 1
                self._changed.notify_all()
                if not self._due:
                    self._thread = None
                    return
