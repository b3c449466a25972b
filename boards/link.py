"""The host's end of the serial link. `clweave.boards.protocol` has the rules."""

from __future__ import annotations

import contextlib
import errno
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import serial

from clweave.boards import protocol
from clweave.boards.protocol import CHECK_BYTES, HEADER, PAGE_WORDS, Flags
from clweave.hls.manifest import WORD_BYTES
from clweave.sim.errors import DeviceError

PATIENCE_SECONDS = 3.0
LEAST_BUFFER_BYTES = 512

_OVERHEAD_BYTES = HEADER.size + CHECK_BYTES
_MOST_WORDS = 64
# The board cannot be told to pause, so no more is asked for than the host's driver can hold.
_ANSWER_BYTES = 2048
# A USB adapter may keep bytes back for 16 ms.
_ADAPTER_SECONDS = 0.03
_LONGEST_SILENCE = 1.0
_READ_SECONDS = 0.01


class LinkError(DeviceError):
    """The port or the board behind it is gone. The link can only be closed."""


class _Span(NamedTuple):
    """Whole words, by the address of their first byte. Those that are read land in `data`."""

    address: int
    data: memoryview


class Link:
    """Gives up when nothing has got through for `patience` seconds.

    After an interruption, such as Ctrl-C, it can be used again. `buffer_bytes` is the size of
    the board's buffer, once that is known. `repeats` counts the requests that were sent again.
    """

    def __init__(self, port: str, baud: int, patience: float = PATIENCE_SECONDS) -> None:
        self.port, self.buffer_bytes, self.repeats = port, LEAST_BUFFER_BYTES, 0
        self._serial, self._patience = _open_port(port, baud, patience), patience
        longest_frame = 2 * (_OVERHEAD_BYTES + WORD_BYTES * _MOST_WORDS)
        self._silence = self._least_silence = _ADAPTER_SECONDS + 10 * longest_frame / baud
        self._sequence, self._words = os.urandom(1)[0], _MOST_WORDS
        self._turn, self._turn_is_known, self._was_answered = Flags(0), False, False
        self._incoming, self._waited = b"", 0.0

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._serial.close()

    def synchronize(self) -> None:
        """Make sure of the board's turn, which is then the link's whatever it was before."""
        # The address tells this answer from those that an earlier program left behind.
        self._insist(Flags.SHELL | self._turn, int.from_bytes(os.urandom(4)), 0, b"")
        self._turn_is_known = True

    def reset(self) -> None:
        self._once(Flags.SHELL | Flags.RESET, 0, 0)

    def read_register(self, space: Flags, word: int) -> int:
        return int.from_bytes(self._once(space, word, 1), "little")

    def write_registers(self, word: int, data: bytes) -> None:
        """Consecutive registers of a kernel, each exactly once."""
        rest = _Span(WORD_BYTES * word, memoryview(data))
        while rest.data:
            span, rest = self._split(rest)
            count = len(span.data) // WORD_BYTES
            self._once(Flags.KERNEL | Flags.WRITE, span.address // WORD_BYTES, count, span.data)

    def write_memory(
        self, spans: Iterable[tuple[int, memoryview]], check: Callable[[], object] = lambda: None
    ) -> None:
        """`check` is called all along, and may raise to end the transfer."""
        self._transfer(Flags.WRITE, spans, check)

    def read_memory(
        self, spans: Iterable[tuple[int, memoryview]], check: Callable[[], object] = lambda: None
    ) -> None:
        self._transfer(Flags(0), spans, check)

    def explain_loss(self, error: Exception) -> str:
        return (
            f"lost the serial port {self.port} ({error}); plug the board in again, and load its "
            "bitstream with `clweave flash` if it lost power"
        )

    def _once(self, flags: Flags, word: int, count: int, data: bytes | memoryview = b"") -> bytes:
        if not self._turn_is_known:
            self.synchronize()
        self._turn_is_known = False
        self._turn ^= Flags.TURN
        answer = self._insist(flags | self._turn, word, count, data)
        self._turn_is_known = True
        return answer

    def _insist(self, flags: Flags, word: int, count: int, data: bytes | memoryview) -> bytes:
        header, self._waited = self._header(flags, word, count), 0.0
        while True:
            self._send(header + data)
            while answer := self._receive():
                if answer.startswith(header) and _is_whole(answer):
                    self._note_progress()
                    return answer[HEADER.size :]
            self._note_loss(1)

    def _transfer(
        self, flags: Flags, spans: Iterable[tuple[int, memoryview]], check: Callable[[], object]
    ) -> None:
        """Keeps a window of requests in flight. Answers come in order, so a gap is a loss."""
        waiting = deque(_Span(*span) for span in spans if len(span[1]))
        flying: dict[bytes, _Span] = {}
        window = self.buffer_bytes - 1 if flags else _ANSWER_BYTES
        self._waited = 0.0
        while waiting or flying:
            check()
            while waiting and _OVERHEAD_BYTES * (len(flying) + 1) < self.buffer_bytes:
                span, rest = self._split(waiting[0])
                if sum(_OVERHEAD_BYTES + len(s.data) for s in (span, *flying.values())) > window:
                    break
                waiting.popleft()
                waiting.extendleft([rest] if rest.data else [])
                count = len(span.data) // WORD_BYTES
                header = self._header(flags, span.address // WORD_BYTES, count)
                flying[header] = span
                self._send(header + span.data if flags else header)

            answer, lost = self._receive(), list(flying)
            if answer:
                header = answer[: HEADER.size]
                if header not in flying or not _is_whole(answer):
                    continue
                lost = lost[: lost.index(header)]
                span = flying.pop(header)
                if not flags:
                    span.data[:] = answer[HEADER.size :]
                self._note_progress()
            if lost:
                waiting.extendleft(flying.pop(header) for header in reversed(lost))
                self._note_loss(len(lost))

    def _split(self, span: _Span) -> tuple[_Span, _Span]:
        """As much as one request may cover, and the rest. Three fit the board's buffer."""
        words = min(self._words, self.buffer_bytes // 4 // WORD_BYTES)
        page_bytes = WORD_BYTES * PAGE_WORDS
        size = min(WORD_BYTES * words, page_bytes - span.address % page_bytes)
        return _Span(span.address, span.data[:size]), _Span(span.address + size, span.data[size:])

    def _header(self, flags: Flags, word: int, count: int) -> bytes:
        self._sequence = (self._sequence + 1) % 256
        return HEADER.pack(self._sequence, flags, count, word)

    def _note_progress(self) -> None:
        self._waited, self._was_answered = 0.0, True
        self._words = min(self._words + 1, _MOST_WORDS)

    def _note_loss(self, requests: int) -> None:
        """Short frames get through a bad line more often."""
        self.repeats += requests
        self._words = max(1, self._words * 2 // 3)

    def _send(self, body: bytes) -> None:
        try:
            self._serial.write(protocol.encode(body, protocol.REQUEST_SEED))
        except OSError as error:
            raise LinkError(self.explain_loss(error)) from None

    def _receive(self) -> bytes | None:
        """The next sound answer, or None once the line has been silent for too long."""
        heard, longest = time.monotonic(), 0.0
        while True:
            frame, flag, rest = self._incoming.partition(bytes([protocol.FLAG]))
            if flag:
                self._incoming = rest
                if answer := protocol.decode(frame, protocol.ANSWER_SEED):
                    self._silence = max(self._least_silence, 3 * longest, self._silence / 2)
                    self._silence = min(self._silence, _LONGEST_SILENCE)
                    return answer
                continue
            asked = time.monotonic()
            try:
                came = self._serial.read(max(1, self._serial.in_waiting))
            except OSError as error:
                raise LinkError(self.explain_loss(error)) from None
            now = time.monotonic()
            # The board is not to blame for time in which this process did not run.
            self._waited += min(now - asked, 10 * _READ_SECONDS)
            if self._waited > self._patience:
                raise LinkError(self._explain_silence())
            if came:
                self._incoming = self._incoming[-_ANSWER_BYTES:] + came
                heard, longest = now, max(longest, now - heard)
            elif now - heard > self._silence:
                self._silence = min(1.5 * self._silence, _LONGEST_SILENCE)
                return None

    def _explain_silence(self) -> str:
        if self._was_answered:
            return (
                f"the board on {self.port} has not answered for {self._patience:g} s; check its "
                "cable and power, and load its bitstream again with `clweave flash`"
            )
        return (
            f"no clweave design answers on {self.port}; check that this is the board's port, and "
            "load a bitstream from `clweave build` with `clweave flash`"
        )


def _is_whole(answer: bytes) -> bool:
    """Whether an answer has as much data as its header says. A sound CRC does not show that."""
    _, flags, count, _ = HEADER.unpack_from(answer)
    return len(answer) == HEADER.size + (0 if flags & Flags.WRITE else WORD_BYTES * count)


def serial_ports() -> list[str]:
    """Those of USB adapters, as a board's is."""
    from serial.tools.list_ports import comports

    return sorted(port.device for port in comports() if port.vid is not None)


def _open_port(port: str, baud: int, patience: float) -> serial.Serial:
    try:
        opened = serial.Serial(
            port, baud, timeout=_READ_SECONDS, write_timeout=patience, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise LinkError(f"cannot open the serial port {port}: {_advice(error)}") from None
    # It is only faster, and not every system or adapter has it.
    with contextlib.suppress(AttributeError, NotImplementedError, OSError, ValueError):
        opened.set_low_latency_mode(True)
    return opened


def _advice(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            found = ", ".join(serial_ports())
            hint = f"or try {found}" if found else "as no USB serial port was found"
            return f"it does not exist; plug the board in, {hint}"
        case errno.EACCES:
            return "permission denied; join the group that owns it, usually dialout"
        case errno.EAGAIN | errno.EBUSY:
            return "another program is using it; end that one first"
    return f"{error}; give the board's port, such as /dev/ttyUSB0"
