"""The device `BOARD:PORT`: kernels of a bitstream that the user has loaded."""

from __future__ import annotations

import functools
import json
import os
import shlex
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from clweave.boards.connection import Connection, Session
from clweave.boards.description import Board
from clweave.boards.link import Link
from clweave.boards.records import Record
from clweave.hls.launch import Launch, Outcome
from clweave.hls.options import BuildOptions
from clweave.sim.cache import cached, source_digest
from clweave.sim.design import Request
from clweave.sim.errors import DeviceError

_connections: dict[str, Connection] = {}
_connections_lock = threading.Lock()


class BoardKernel:
    """`locate` gives the number and the build of the kernel on the board."""

    def __init__(
        self,
        connection: Connection,
        record: Record,
        locate: Callable[[Session], tuple[int, Record]],
    ) -> None:
        self.manifest, self.warnings = record
        self.connection, self._locate = connection, locate

    def launch(self, launch: Launch) -> Outcome:
        if launch.wave is not None:
            raise DeviceError("a board or its twin records no waveform; run on sim for that")
        with self.connection.claim() as session:
            number, record = self._locate(session)
            return session.launch(number, record.manifest, launch)


def load(board: Board, port: str, request: Request) -> BoardKernel:
    """The port is opened at the first launch."""
    options, wanted = request.options, _record(request)
    other = replace(request, options=replace(options, may_alias=not options.may_alias))
    other_record = functools.cache(lambda: _record(other))

    def locate(session: Session) -> tuple[int, Record]:
        if (number := session.find(wanted.manifest)) is not None:
            return number, wanted
        name, number = wanted.manifest.kernel, session.find(other_record().manifest)
        if number is None:
            problem = f"the bitstream on {port} does not hold this build of kernel '{name}'"
        elif options.may_alias:
            problem = (
                f"this launch of kernel '{name}' needs hardware whose buffers may overlap, but "
                f"the bitstream on {port} was built without --may-alias"
            )
        else:
            # Hardware that lets buffers overlap is right for those that do not.
            return number, other_record()
        command = _build_command(board, wanted.manifest.file, options)
        raise DeviceError(
            f"{problem}; run `{command}`, with any -D and -I that the program is built with, "
            "and then `clweave flash DIR`"
        )

    return BoardKernel(_connect(board, port), wanted, locate)


def _connect(board: Board, port: str) -> Connection:
    """A port is opened once, whatever programs and contexts use it."""
    with _connections_lock:
        same = (each for each in _connections if os.path.realpath(each) == os.path.realpath(port))
        known = _connections.get(key := next(same, port))
        if known is None or known.board != board:
            if known:
                known.close()
            known = _connections[key] = Connection(board, lambda: Link(port, board.baud))
        return known


def _record(request: Request) -> Record:
    def build(folder: Path) -> None:
        network = request.network
        record = Record(network.manifest, tuple(network.warnings))
        (folder / "record.json").write_text(json.dumps(record.to_plain()))

    folder = cached("record", [request.key, str(request.options), source_digest()], build)
    return Record.from_plain(json.loads((folder / "record.json").read_bytes()))


def _build_command(board: Board, file: str, options: BuildOptions) -> str:
    usual = shlex.split(str(BuildOptions(board=board.name, target=board.target)))
    own = [word for word in shlex.split(str(options)) if word not in usual]
    source = file if os.path.isfile(file) else "FILE.cl"
    return shlex.join(["clweave", "build", source, "--board", board.name, *own, "-o", "DIR"])
