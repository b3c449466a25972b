"""The handles that the program holds, and their reference counts."""

from __future__ import annotations

import struct
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import clweave.host as cl
from clweave.host.driver.line import WORD_BYTES, Line
from clweave.host.memory import MemoryObject

T = TypeVar("T")

# The loader reads through a handle, so its memory is never freed. It is used again only after so
# many others that a stale handle is still recognised.
QUARANTINE = 1 << 18
_BATCH = 512
_INVALID = {
    cl.Device: cl.status_code.INVALID_DEVICE,
    cl.Context: cl.status_code.INVALID_CONTEXT,
    cl.CommandQueue: cl.status_code.INVALID_COMMAND_QUEUE,
    MemoryObject: cl.status_code.INVALID_MEM_OBJECT,
    cl.Sampler: cl.status_code.INVALID_SAMPLER,
    cl.Program: cl.status_code.INVALID_PROGRAM,
    cl.Kernel: cl.status_code.INVALID_KERNEL,
    cl.Event: cl.status_code.INVALID_EVENT,
}


@dataclass(eq=False)
class Entry:
    """It lasts while the program has `references` to it, or it is among `holders`' `owners`."""

    handle: int
    subject: Any
    owners: tuple[Entry, ...] = ()
    references: int = 1
    holders: int = 0


class Handles:
    def __init__(self, dispatch: int, permanent: dict[int, object]) -> None:
        self._dispatch = dispatch
        self._lock = threading.RLock()
        self._entries = {handle: Entry(handle, each) for handle, each in permanent.items()}
        self._by_subject = {entry.subject: entry for entry in self._entries.values()}
        self._fresh: list[int] = []
        self._retired: deque[int] = deque()

    def add(self, line: Line, subject: object, *owners: object) -> int:
        """A handle with one reference. Its owners stay valid as long as it does."""
        with self._lock:
            held = tuple(map(self._entry_of, owners))
            entry = Entry(self._unused_handle(line), subject, held)
            self._entries[entry.handle] = self._by_subject[subject] = entry
            for owner in held:
                owner.holders += 1
            return entry.handle

    def find(self, handle: int, kind: type[T], code: int | None = None) -> T:
        entry = self._entries.get(handle)
        if entry is None or not isinstance(entry.subject, kind):
            raise _invalid(handle, kind, code)
        return entry.subject

    def handle_of(self, subject: object) -> int:
        return self._entry_of(subject).handle

    def references(self, subject: object) -> int:
        return max(self._entry_of(subject).references, 1)

    def is_held(self, subject: object) -> bool:
        return self._entry_of(subject).holders > 0

    def retain(self, handle: int, kind: type) -> None:
        with self._lock:
            self.find(handle, kind)
            self._entries[handle].references += 1

    def release(self, handle: int, kind: type) -> list[Any]:
        """Returns the objects that have lost their handles by this."""
        with self._lock:
            self.find(handle, kind)
            entry = self._entries[handle]
            if not entry.references:
                raise _invalid(handle, kind)
            entry.references -= 1
            return list(self._collect(entry))

    def hold(self, handle: int, kind: type) -> None:
        """Keep a handle valid until `let_go`, whatever the program releases."""
        with self._lock:
            self.find(handle, kind)
            self._entries[handle].holders += 1

    def let_go(self, handle: int) -> list[Any]:
        with self._lock:
            self._entries[handle].holders -= 1
            return list(self._collect(self._entries[handle]))

    def _collect(self, entry: Entry) -> Iterator[Any]:
        if entry.references or entry.holders:
            return
        del self._entries[entry.handle], self._by_subject[entry.subject]
        self._retired.append(entry.handle)
        yield entry.subject
        for owner in entry.owners:
            owner.holders -= 1
            yield from self._collect(owner)

    def _entry_of(self, subject: object) -> Entry:
        if entry := self._by_subject.get(subject):
            return entry
        raise _invalid(0, type(subject))

    def _unused_handle(self, line: Line) -> int:
        if len(self._retired) > QUARANTINE:
            return self._retired.popleft()
        if not self._fresh:
            start = line.allocate(_BATCH * WORD_BYTES)
            line.write(start, struct.pack("=Q", self._dispatch) * _BATCH)
            # Other threads may hand these out before this call returns.
            line.synchronise()
            self._fresh = list(range(start, start + _BATCH * WORD_BYTES, WORD_BYTES))
        return self._fresh.pop()


def _invalid(handle: int, kind: type, code: int | None = None) -> cl.LogicError:
    base = next(each for each in _INVALID if issubclass(kind, each))
    what = f"{handle:#x} is not a {kind.__name__.removeprefix('Client')}, or has been released"
    return cl.LogicError("handle", _INVALID[base] if code is None else code, what)
