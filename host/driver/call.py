"""One call of the program: reading its arguments, and writing its results."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import clweave.host as cl
from clweave.host.driver.client import Client
from clweave.host.driver.handles import Handles
from clweave.host.driver.line import WORD_BYTES, Line
from clweave.host.driver.queries import REFERENCE_COUNTS, encode

T = TypeVar("T")


class Waits(NamedTuple):
    """The last arguments of a command: its wait list, and where its event goes."""

    events: list[cl.Event]
    event_out: int


class Call:
    """`result` is returned even if the call fails. `context` is the first one that it names."""

    def __init__(self, name: str, line: Line, client: Client, handles: Handles) -> None:
        self.name, self.line, self.client, self.handles = name, line, client, handles
        self.result = 0
        self.context: cl.Context | None = None

    def error(self, code: int, what: str) -> cl.LogicError:
        return cl.LogicError(self.name, code, what)

    def require(
        self, condition: object, what: str, code: int = cl.status_code.INVALID_VALUE
    ) -> None:
        if not condition:
            raise self.error(code, what)

    def find(self, handle: int, kind: type[T], code: int | None = None) -> T:
        subject = self.handles.find(handle, kind, code)
        if self.context is None:
            self.context = (
                subject if isinstance(subject, cl.Context) else vars(subject).get("context")
            )
        return subject

    def find_all(self, count: int, address: int, kind: type[T], code: int | None = None) -> list[T]:
        """A list that may be empty, if its pointer is null as well."""
        what = "a list's length must be 0 exactly if its pointer is null"
        self.require(bool(count) == bool(address), what, code or cl.status_code.INVALID_VALUE)
        handles = self.line.read_words(address, count) if count else []
        return [self.find(handle, kind, code) for handle in handles]

    def create(self, subject: object, *owners: object) -> int:
        return self.handles.add(self.line, subject, *owners)

    def properties(self, address: int) -> list[tuple[int, int]]:
        """Pairs of a name and a value, up to a name of 0."""
        pairs: list[tuple[int, int]] = []
        while address and (name := self.line.read_words(address, 1)[0]):
            pairs.append((name, self.line.read_words(address + WORD_BYTES, 1)[0]))
            address += 2 * WORD_BYTES
        return pairs

    def put_words(self, address: int, words: Sequence[int]) -> None:
        if address:
            self.line.write(address, struct.pack(f"={len(words)}Q", *words))

    def put_int(self, address: int, number: int) -> None:
        if address:
            self.line.write(address, struct.pack("=i", number))

    def waits(self, count: int, address: int, event_out: int) -> Waits:
        code = cl.status_code.INVALID_EVENT_WAIT_LIST
        return Waits(self.find_all(count, address, cl.Event, code), event_out)

    def enqueued(self, event: cl.Event, waits: Waits, blocking: int = False) -> None:
        if blocking:
            # One that is dropped for an earlier fault must not say OUT_OF_RESOURCES, as that did:
            # PyOpenCL would try again, and get the stale bytes.
            self.wait(event.wait, lambda: event.command_execution_status)
        if waits.event_out:
            self.put_words(waits.event_out, [self.create(event, event.command_queue)])

    def wait(self, until: Callable[[], object], code: Callable[[], int]) -> None:
        """A command's own error has been told by now, so only a code of this call remains."""
        try:
            until()
        except Exception:
            self.context = None
            raise self.error(code(), "a command failed") from None

    def reply(self, value: Any, query: int, room: int, value_out: int, size_out: int) -> None:
        """Answer an info query. The last four are its last arguments."""
        data = encode(query, value, self.handles)
        if value_out:
            self.require(room >= len(data), f"the answer has {len(data)} bytes, not only {room}")
            self.line.write(value_out, data)
        self.put_words(size_out, [len(data)])

    def describe(self, subject: Any, query: int, *answer: int) -> None:
        value = subject.get_info(query)
        if query in REFERENCE_COUNTS:
            value = self.handles.references(subject)
        self.reply(value, query, *answer)


def signed(word: int) -> int:
    """A `cl_int` argument."""
    return (word + (1 << 31)) % (1 << 32) - (1 << 31)
