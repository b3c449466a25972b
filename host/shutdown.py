"""The end of the program: no kernel keeps it alive, and no failure goes unmentioned."""

from __future__ import annotations

import contextlib
import sys
import time

from clweave.host.commands import unnoticed
from clweave.host.scheduler import schedulers

GRACE_SECONDS = 3.0
STOP_SECONDS = 3.0
_STEP_SECONDS = 0.05


def settle(*, graceful: bool) -> int:
    """End all commands, after some grace if wanted. Returns how many were cut short."""
    with contextlib.suppress(KeyboardInterrupt):
        grace = GRACE_SECONDS * graceful
        for scheduler in list(schedulers):
            while grace > 0 and not scheduler.await_idle(_STEP_SECONDS):
                grace -= _STEP_SECONDS * (not scheduler.preparing)
    ended = cancel_all("the program ended")
    with contextlib.suppress(KeyboardInterrupt):
        deadline = time.monotonic() + STOP_SECONDS
        for scheduler in list(schedulers):
            # A build cannot be stopped, and has no device to leave in order.
            if not scheduler.preparing:
                scheduler.await_idle(deadline - time.monotonic())
    return ended


def cancel_all(why: str) -> int:
    return sum(scheduler.cancel(why) for scheduler in list(schedulers))


def warn_of_ended(count: int) -> None:
    if count:
        commands = "1 command" if count == 1 else f"{count} commands"
        message = f"the program ended with {commands} unfinished; finish a queue before leaving it"
        print(f"clweave: warning: {message}", file=sys.stderr)


def at_exit() -> None:
    crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    ended = settle(graceful=not crashed)
    warn_of_ended(0 if crashed else ended)
    for failure in list(unnoticed):
        print(f"clweave: error: nothing waited for this command: {failure.error}", file=sys.stderr)
    if unnoticed and not crashed:
        _fail_at_the_very_end()


def _fail_at_the_very_end() -> None:
    """An exit handler cannot set the status, and `os._exit` would lose the program's open files.

    So the C library is told to flush its streams and leave with 1, once Python has shut down.
    """
    import ctypes

    with contextlib.suppress(OSError, AttributeError):
        libc = ctypes.CDLL(None)
        for function, argument in (libc["_exit"], 1), (libc["fflush"], 0):
            libc["__cxa_atexit"](function, ctypes.c_void_p(argument), None)
