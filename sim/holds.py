"""Marks the cache's entries that a process uses, so that no other removes them meanwhile.

The mark is a shared lock on the entry's folder: it needs no write, and ends with the process.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

# Far more than one build needs. A process that held all it ever used would defeat the size cap.
MOST_HELD = 32

_held: deque[int] = deque()


def hold(entry: Path) -> None:
    """If it is being removed, that is over on return."""
    with contextlib.suppress(OSError):
        _held.append(descriptor := os.open(entry, os.O_RDONLY | os.O_DIRECTORY))
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    while len(_held) > MOST_HELD:
        os.close(_held.popleft())


def pass_on_holds() -> None:
    """The program that takes this process's place will hold them."""
    for descriptor in _held:
        os.set_inheritable(descriptor, True)


@contextlib.contextmanager
def unheld(entry: Path) -> Iterator[None]:
    """Keeps it from being held during the block. Raises `BlockingIOError` if it is already."""
    with contextlib.ExitStack() as stack:
        try:
            stack.callback(os.close, descriptor := os.open(entry, os.O_RDONLY | os.O_DIRECTORY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            # What cannot be locked cannot be held either.
            pass
        yield
