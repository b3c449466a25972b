"""A board at the other end of a link, as the driver's `Backend`."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from clweave.boards.description import Board
from clweave.boards.link import LEAST_BUFFER_BYTES, Link, LinkError
from clweave.boards.protocol import VERSION, WINDOW_BITS, Flags, Identity, ShellStatus, ShellWord
from clweave.boards.residency import Residency, footprint, whole_words
from clweave.hls.diagnostics import Location
from clweave.hls.launch import Launch, Memory, Outcome, Unfinished
from clweave.hls.manifest import WORD_BYTES, Manifest
from clweave.sim.driver import run_launch
from clweave.sim.errors import DeviceError

_POLL_SECONDS = 0.002


class Connection:
    """One board. Its link is opened when first needed, and again after it was lost."""

    def __init__(self, board: Board, open_link: Callable[[], Link]) -> None:
        self.board, self._open_link = board, open_link
        self.link: Link | None = None
        self._residency = Residency(board.memory.size)
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def claim(self) -> Iterator[Session]:
        """The board for oneself, with every kernel just reset."""
        with self._lock:
            try:
                yield self._begin()
            except BaseException as error:
                # A kernel that failed may have written anywhere.
                self._residency.forget()
                if isinstance(error, LinkError):
                    self.close()
                raise

    def close(self) -> None:
        link, self.link = self.link, None
        if link:
            link.close()

    def _begin(self) -> Session:
        if self.link:
            # The board may have been plugged in again since the last launch.
            try:
                return Session(self.board, self.link, self._residency)
            except LinkError:
                self.close()
        self._residency.forget()
        self.link = self._open_link()
        return Session(self.board, self.link, self._residency)


class Session:
    def __init__(self, board: Board, link: Link, residency: Residency) -> None:
        self.board, self.link, self.residency = board, link, residency
        link.synchronize()
        word = link.read_register(Flags.SHELL, ShellWord.IDENTITY)
        identity = Identity(*word.to_bytes(WORD_BYTES, "little"))
        if identity.version != VERSION or 1 << identity.buffer_bits < LEAST_BUFFER_BYTES:
            raise DeviceError(
                f"the design on {link.port} is from another version of clweave; "
                "run `clweave build` and `clweave flash` again"
            )
        if 1 << identity.memory_bits != board.memory.size:
            raise DeviceError(
                f"the design on {link.port} is not for the board {board.name}: it has "
                f"{1 << identity.memory_bits:,} bytes of memory, not {board.memory.size:,}; "
                "check the board's name and port"
            )
        self.kernels, link.buffer_bytes = identity.kernels, 1 << identity.buffer_bits
        if not link.read_register(Flags.SHELL, ShellWord.STATUS) & ShellStatus.CLAIMED:
            residency.forget()
        link.reset()

    def find(self, manifest: Manifest) -> int | None:
        """The number of the kernel that has this manifest's build id."""
        first = manifest.register("build_id").offset // WORD_BYTES
        wanted = divmod(int(manifest.build_id, 16), 1 << 32)[::-1]
        for number in range(self.kernels):
            words = enumerate(wanted, number << WINDOW_BITS | first)
            if all(self.link.read_register(Flags.KERNEL, at) == word for at, word in words):
                return number
        return None

    def launch(self, number: int, manifest: Manifest, launch: Launch) -> Outcome:
        backend = SerialBackend(self, number, manifest, launch)
        outcome = run_launch(backend, manifest, launch, self.board.printf_bytes)
        kilohertz = self.link.read_register(Flags.SHELL, ShellWord.CLOCK_KHZ)
        return replace(outcome, clock_mhz=kilohertz / 1000)


class SerialBackend:
    """Writes to consecutive registers go as one request, when something else is asked."""

    def __init__(self, session: Session, number: int, manifest: Manifest, launch: Launch) -> None:
        self._board, self._link, self._residency = session.board, session.link, session.residency
        self._window, self._manifest, self._launch = number << WINDOW_BITS, manifest, launch
        self._first, self._unsent = 0, bytearray()
        self._attached: list[tuple[int, np.ndarray]] = []

    def write_register(self, offset: int, value: int) -> None:
        if offset != self._first + len(self._unsent):
            self._flush()
            self._first = offset
        self._unsent += value.to_bytes(WORD_BYTES, "little")

    def read_register(self, offset: int) -> int:
        self._flush()
        return self._link.read_register(Flags.KERNEL, self._window | offset // WORD_BYTES)

    def attach(self, memory: Memory) -> Mapping[int, int]:
        self._flush()
        check_room(self._board, self._manifest, [array.size for array in memory.values()])
        offsets = self._residency.place({base: array.size for base, array in memory.items()})
        self._attached = [(offsets[base], array) for base, array in memory.items()]
        for offset, array in self._attached:
            contents = whole_words(array)
            self._link.write_memory(self._residency.changes(offset, contents), self._check_stop)
            self._residency.record(offset, contents)
        return {base: self._board.memory.size + offset for base, offset in offsets.items()}

    def detach(self) -> None:
        self._flush()
        attached, self._attached = self._attached, []
        for offset, array in attached:
            if array.flags.writeable:
                contents = whole_words(array)
                self._link.read_memory([(offset, contents.data)], self._check_stop)
                self._residency.record(offset, contents)
                array[:] = contents[: array.size]

    def wait(self, seconds: float) -> bool:
        self._flush()
        deadline = time.monotonic() + seconds
        while True:
            status = self._link.read_register(Flags.SHELL, self._window | ShellWord.STATUS)
            if not status & ShellStatus.CLAIMED:
                raise LinkError(
                    f"the board on {self._link.port} was reset or programmed while kernel "
                    f"'{self._manifest.kernel}' ran; launch it again"
                )
            if status & ShellStatus.INTERRUPT or time.monotonic() > deadline:
                return bool(status & ShellStatus.INTERRUPT)
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """The link outlives a launch."""

    def _flush(self) -> None:
        data, self._unsent = bytes(self._unsent), bytearray()
        self._link.write_registers(self._window | self._first // WORD_BYTES, data)

    def _check_stop(self) -> None:
        if self._launch.stop.is_set():
            manifest = self._manifest
            message = f"kernel '{manifest.kernel}' was stopped while its buffers were being copied"
            raise Unfinished(message, Location(manifest.file, manifest.line, 1))


def check_room(board: Board, manifest: Manifest, sizes: Sequence[int]) -> None:
    if (needed := sum(map(footprint, sizes))) > board.memory.size:
        raise DeviceError(
            f"the buffers of kernel '{manifest.kernel}' need {needed:,} bytes, but {board.name} "
            f"has {board.memory.size:,}; launch it on smaller parts of the data, or use a board "
            "with more memory"
        )
