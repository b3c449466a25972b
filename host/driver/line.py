"""The server's end of a line to the program. shim/conversation.c has the other."""

from __future__ import annotations

import contextlib
import enum
import socket
import struct
from collections.abc import Iterator

from clweave.host.constants import status_code
from clweave.host.errors import RuntimeError
from clweave.host.memory import Bytes

WORD_BYTES = 8

_CALL = struct.Struct("=56sQ14Q")
_REQUEST = struct.Struct("=4Q")
_WORD_MASK = (1 << 8 * WORD_BYTES) - 1
_MOST_GATHERED = 1 << 16


class Operation(enum.IntEnum):
    RETURN = 0
    READ = enum.auto()
    WRITE = enum.auto()
    SYNCHRONISE = enum.auto()
    MEASURE = enum.auto()
    ALLOCATE = enum.auto()
    FREE = enum.auto()
    DIRECTORY = enum.auto()
    PRINT = enum.auto()
    NOTIFY_EVENT = enum.auto()
    NOTIFY_CONTEXT = enum.auto()
    NOTIFY_MEMORY = enum.auto()
    NOTIFY_PROGRAM = enum.auto()


class LineClosed(Exception):
    """The program has gone, or has dropped the line because an address was wrong."""


class Line:
    """Requests that need no answer are gathered, and go with the next one that does."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._gathered = bytearray()

    def close(self) -> None:
        self._socket.close()

    def next_call(self) -> tuple[str, list[int]]:
        name, count, *words = _CALL.unpack(self._receive(bytearray(_CALL.size)))
        return name.rstrip(b"\0").decode(), words[:count]

    def answer(self, value: int, status: int) -> None:
        self._request(Operation.RETURN, value, status)
        self._flush()

    def ask(self, operation: Operation, *words: int) -> int:
        self._request(operation, *words)
        return int(struct.unpack("=Q", self._receive(bytearray(WORD_BYTES)))[0])

    def synchronise(self) -> None:
        """Return when the program has done all that was asked so far."""
        self.ask(Operation.SYNCHRONISE)

    def read_into(self, address: int, into: Bytes | bytearray) -> None:
        self._request(Operation.READ, address, len(into))
        self._receive(into)

    def read(self, address: int, size: int) -> bytes:
        self.read_into(address, data := bytearray(size))
        return bytes(data)

    def read_words(self, address: int, count: int) -> list[int]:
        return list(memoryview(self.read(address, count * WORD_BYTES)).cast("Q"))

    def read_string(self, address: int) -> bytes:
        return self.read(address, self.ask(Operation.MEASURE, address))

    def write(self, address: int, data: Bytes | bytes) -> None:
        self._request(Operation.WRITE, address, len(data))
        if len(self._gathered) + len(data) <= _MOST_GATHERED:
            self._gathered += _view(data)
        else:
            self._flush()
            self._send(data)

    def allocate(self, size: int) -> int:
        if address := self.ask(Operation.ALLOCATE, size):
            return address
        what = f"the program has no {size:,} free bytes"
        raise RuntimeError("allocate", status_code.OUT_OF_HOST_MEMORY, what)

    def free(self, address: int) -> None:
        self._request(Operation.FREE, address)

    @contextlib.contextmanager
    def copy_of(self, data: bytes) -> Iterator[int]:
        """The address of these bytes in the program, for the length of the block."""
        address = self.allocate(len(data) + 1)
        self.write(address, data + b"\0")
        yield address
        self.free(address)

    def _request(self, operation: Operation, a: int = 0, b: int = 0, c: int = 0) -> None:
        self._gathered += _REQUEST.pack(operation, a & _WORD_MASK, b & _WORD_MASK, c & _WORD_MASK)

    def _flush(self) -> None:
        if self._gathered:
            self._send(self._gathered)
            self._gathered = bytearray()

    def _send(self, data: Bytes | bytes | bytearray) -> None:
        try:
            self._socket.sendall(_view(data))
        except OSError:
            raise LineClosed from None

    def _receive(self, into: Bytes | bytearray) -> memoryview:
        self._flush()
        rest = whole = _view(into)
        while len(rest):
            try:
                count = self._socket.recv_into(rest)
            except OSError:
                count = 0
            if not count:
                raise LineClosed
            rest = rest[count:]
        return whole


def _view(data: Bytes | bytes | bytearray) -> memoryview:
    return memoryview(data) if isinstance(data, bytes | bytearray) else data.data
