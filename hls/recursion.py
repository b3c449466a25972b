"""Room on Python's stack for code that recurses along a kernel's longest chain."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Enough for the deepest syntax tree. Calls between Python functions take no C stack.
_FRAMES = 50_000

# The limit is one for all threads, so the last to leave puts back what the first has found.
_lock = threading.Lock()
_found: list[int] = []


@contextmanager
def deep_recursion() -> Iterator[None]:
    with _lock:
        _found.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_found[-1], _FRAMES))
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_found.pop())
