"""Reaching the program between its calls: its memory, its standard output and its callbacks."""

from __future__ import annotations

import contextlib
import queue
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from clweave.host.constants import status_code
from clweave.host.driver.line import Line, LineClosed, Operation
from clweave.host.errors import RuntimeError
from clweave.host.memory import Bytes


class ProgramEnding(RuntimeError):
    """The program's memory is wanted after `main` has returned, when it may be anything."""


class Client:
    """Two threads of the shim each lend a line. Whoever uses one takes it out of its queue."""

    def __init__(self) -> None:
        self.leaving = False
        self._memory_lines: queue.SimpleQueue[Line] = queue.SimpleQueue()
        self._callback_lines: queue.SimpleQueue[Line] = queue.SimpleQueue()
        self._errands: queue.SimpleQueue[Callable[[Line], object]] = queue.SimpleQueue()

    def lend_memory(self, line: Line) -> None:
        self._memory_lines.put(line)

    def lend_callbacks(self, line: Line) -> None:
        """The calling thread stays here, to run the errands."""
        self._callback_lines.put(line)
        while True:
            self.call_back(self._errands.get())

    @contextlib.contextmanager
    def memory(self) -> Iterator[Line]:
        """A line on which all has been done by the end of the block."""
        if self.leaving:
            raise ProgramEnding("transfer", status_code.OUT_OF_RESOURCES, "the program is ending")
        with self._borrowed() as line:
            yield line

    def print(self, text: bytes) -> None:
        with self._borrowed() as line, line.copy_of(text) as address:
            line.ask(Operation.PRINT, address, len(text))

    def call_back(self, errand: Callable[[Line], object]) -> None:
        line = self._callback_lines.get()
        try:
            if not self.leaving:
                errand(line)
        except LineClosed:
            pass
        finally:
            self._callback_lines.put(line)

    def call_back_later(self, errand: Callable[[Line], object]) -> None:
        """This takes no lock, so the garbage collector may call it."""
        self._errands.put(errand)

    @contextlib.contextmanager
    def _borrowed(self) -> Iterator[Line]:
        line, usable = self._memory_lines.get(), True
        try:
            yield line
            line.synchronise()
        except LineClosed:
            usable = False
            what = "the program's memory for this command cannot be reached"
            raise RuntimeError("transfer", status_code.OUT_OF_RESOURCES, what) from None
        finally:
            if usable:
                self._memory_lines.put(line)
            else:
                line.close()


@dataclass(frozen=True)
class ClientMemory:
    """The program's bytes from `address` on, as a `Mirror` or the other side of a transfer."""

    client: Client
    address: int

    def fetch(self, offset: int, into: Bytes) -> None:
        with self.client.memory() as line:
            line.read_into(self.address + offset, into)

    def store(self, offset: int, data: Bytes) -> None:
        with self.client.memory() as line:
            line.write(self.address + offset, data)
