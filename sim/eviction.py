"""Measures the cache's entries, and removes those that were used longest ago."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clweave.sim.errors import SettingsError
from clweave.sim.holds import unheld

_VARIABLE = "CLWEAVE_CACHE_MB"
_DEFAULT_MB = 4096
# A line of bytes for all entries at the last sweep, and one for each since. It saves measuring
# the whole cache after every build.
_LEDGER = "sizes"
# Only these are ours: the user may have named a folder that holds other things too.
_ENTRY = re.compile(r"v[0-9]+/\w+/[0-9a-f]{32}(\.[0-9a-f]+\.partial)?")


class Entry(NamedTuple):
    used: float
    path: Path
    size: int


def size_limit() -> int:
    text = os.environ.get(_VARIABLE, "").strip() or str(_DEFAULT_MB)
    if not re.fullmatch("[0-9]{1,12}", text):
        raise SettingsError(f"{_VARIABLE} must be a whole number of megabytes, not {text!r}")
    return int(text) * 10**6


def list_entries(root: Path) -> Iterator[Entry]:
    """Of every format version, with the remains of killed builds."""
    for path in root.glob("v*/*/*"):
        if _ENTRY.fullmatch(path.relative_to(root).as_posix()):
            with contextlib.suppress(OSError):
                yield Entry(path.stat().st_mtime, path, _size(path))


def note_growth(root: Path, entry: Path, limit: int) -> None:
    """Count a new entry. Past the limit, make room for a quarter of it."""
    ledger = root / entry.relative_to(root).parts[0] / _LEDGER
    with contextlib.suppress(OSError, ValueError), ledger.open("r+") as file:
        sizes = list(map(int, file.read().split()))
        if sizes and sum(sizes) + (size := _size(entry)) <= limit:
            file.write(f"{size}\n")
            return
    entries = sorted(list_entries(root))
    total = sum(each.size for each in entries)
    goal = total if total <= limit else limit * 3 // 4
    for each in entries:
        if total > goal and evict(each.path):
            total -= each.size
    with contextlib.suppress(OSError):
        ledger.write_text(f"{total}\n")


def clear(root: Path) -> list[Entry]:
    """Return what was removed: everything, unless a running build may need what is held."""
    entries = list(list_entries(root))
    staying = [each.path for each in entries if not evict(each.path)]
    if not any(path.suffix == ".partial" for path in staying):
        for path in staying:
            evict(path, even_if_held=True)
    return [each for each in entries if not each.path.exists()]


def evict(entry: Path, *, even_if_held: bool = False) -> bool:
    """Return whether it is gone. One that is being built stays."""
    import filelock

    lock = entry.with_name(f"{entry.name.partition('.')[0]}.lock")
    unused = contextlib.nullcontext() if even_if_held else unheld(entry)
    with contextlib.suppress(OSError), filelock.FileLock(lock, timeout=0), unused:
        remove(entry)
        lock.unlink()
    return not entry.exists()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
