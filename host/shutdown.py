"""The end of the program: no kernel keeps it alive, and no failure goes unmentioned."""

from __future__ import annotations

import atexit
import contextlib
import sys
import threading
import time

from clweave.host.commands import unnoticed
from clweave.host.scheduler import schedulers

GRACE_SECONDS = 3.0
STOP_SECONDS = 3.0
_STEP_SECONDS = 0.05


_grace_used = 0.0


def register() -> None:
    """Doing so anew puts the handler ahead of those that remove what commands may need."""
    atexit.unregister(at_exit)
    atexit.register(at_exit)


def settle(*, graceful: bool) -> int:
    """End all commands, after some grace if wanted. Returns how many were cut short."""
    if graceful:
        _give_grace()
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
    crashed = _has_crashed()
    ended = settle(graceful=not crashed)
    warn_of_ended(0 if crashed else ended)
    for failure in list(unnoticed):
        print(f"clweave: error: nothing waited for this command: {failure.error}", file=sys.stderr)
    if unnoticed and not crashed:
        _fail_at_the_very_end()


def _has_crashed() -> bool:
    return hasattr(sys, "last_value") and not hasattr(sys, "ps1")


def _give_grace() -> None:
    global _grace_used
    try:
        for scheduler in list(schedulers):
            while _grace_used < GRACE_SECONDS and not scheduler.winding_down:
                if scheduler.await_idle(_STEP_SECONDS):
                    break
                _grace_used += _STEP_SECONDS * (not scheduler.preparing)
    except KeyboardInterrupt:
        _grace_used = GRACE_SECONDS


def _before_exit() -> None:
    """Commands need threads, and from Python 3.12 on none starts once exit handlers run."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    if all(thread.daemon for thread in others) and not _has_crashed():
        _give_grace()


def _fail_at_the_very_end() -> None:
    """An exit handler cannot set the status, and `os._exit` would lose the program's open files.

    So the C library is told to flush its streams and leave with 1, once Python has shut down.
    """
    import ctypes

    with contextlib.suppress(OSError, AttributeError):
        libc = ctypes.CDLL(None)
        for function, argument in (libc["_exit"], 1), (libc["fflush"], 0):
            libc["__cxa_atexit"](function, ctypes.c_void_p(argument), None)


# It is the only hook that comes early enough, and `concurrent.futures` relies on it too.
with contextlib.suppress(AttributeError, RuntimeError):
    threading._register_atexit(_before_exit)  # type: ignore[attr-defined]
