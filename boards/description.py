"""Boards, read from TOML files that docs/boards.md describes. Amaranth is not imported."""

from __future__ import annotations

import difflib
import math
import os
import tomllib
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

import platformdirs

from clweave.boards.memories import BLOCK_RAM_BYTES, KINDS, BoardMemory, Sdram, Spram
from clweave.hls.manifest import Area
from clweave.hls.target import FAMILIES, Target
from clweave.sim.errors import SettingsError

FORMAT_VERSION = 1
# With fewer cycles to a bit, the receiver cannot find its middle.
LEAST_CYCLES_PER_BIT = 4

_BUILT_IN = Path(__file__).with_name("descriptions")
_SUFFIX = ".toml"
_PRINTF_BYTES = 16384
# The link, the bridge and the interconnect.
_COMMON_LUTS = {"ecp5": 750, "ice40": 750, "xc7": 550}
_COMMON_FFS = 285


class BoardError(SettingsError):
    """There is no such board, or its description cannot be used."""


@dataclass(frozen=True)
class Board:
    """`name` is what finds it again: a plain name, or the path of its file.

    `platform` names an Amaranth platform as MODULE:CLASS or FILE.py:CLASS, and `programmer` is
    openFPGALoader's name for the board. `chip` is all that the FPGA has.
    """

    name: str
    title: str
    platform: str
    programmer: str
    target: Target
    chip: Area
    memory: BoardMemory
    baud: int
    high_pins: tuple[str, ...] = ()

    @property
    def shell(self) -> Area:
        """What a design with one kernel needs beside that kernel."""
        luts, ffs, brams, dsps = astuple(self.memory.area(self.target.family))
        return Area(luts + _COMMON_LUTS[self.target.family], ffs + _COMMON_FFS, brams + 1, dsps)

    @property
    def request_bytes(self) -> int:
        """The link's buffer, which is one block RAM."""
        return BLOCK_RAM_BYTES[self.target.family]

    @property
    def printf_bytes(self) -> int:
        """The buffer of `printf` takes memory, and is copied over the link whole."""
        return min(_PRINTF_BYTES, self.memory.size // 8)

    @property
    def slowest_mhz(self) -> float:
        return LEAST_CYCLES_PER_BIT * self.baud / 1e6

    def check_target(self, target: Target) -> None:
        """Raise `BoardError` unless kernels that are built for `target` can sit on this board."""
        if target.family != self.target.family:
            problem = f"its chip is of the family {self.target.family}, not {target.family}"
        elif target.bus_width not in self.memory.bus_widths:
            widths = " or ".join(map(str, self.memory.bus_widths))
            problem = f"its memory takes a bus of {widths} bits, not {target.bus_width}"
        elif target.clock_mhz < self.slowest_mhz:
            problem = (
                f"its link of {self.baud:,} baud needs a clock of at least "
                f"{self.slowest_mhz:g} MHz, not {target.clock_mhz:g}"
            )
        else:
            return
        raise BoardError(f"cannot build for the board {self.name}: {problem}")


def board_folders() -> list[Path]:
    """Where boards are looked for by name, in order."""
    chosen = filter(None, os.environ.get("CLWEAVE_BOARDS", "").split(os.pathsep))
    own = platformdirs.user_config_path("clweave") / "boards"
    return [*(Path(folder).expanduser() for folder in chosen), own, _BUILT_IN]


def board_names() -> list[str]:
    return sorted(_files())


def find_board(name: str) -> Board:
    """The board of that name, or the one in that .toml file. Raises `BoardError`."""
    if name.endswith(_SUFFIX):
        return _read(name, Path(name).expanduser())
    files = _files()
    if name not in files:
        close = difflib.get_close_matches(name, files, n=1, cutoff=0.5)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise BoardError(
            f"there is no board {name!r}{hint}; choose from {', '.join(sorted(files))}, "
            f"or give the path of a {_SUFFIX} file"
        )
    return _read(name, files[name])


def _files() -> dict[str, Path]:
    found = (path for folder in reversed(board_folders()) for path in folder.glob(f"*{_SUFFIX}"))
    return {path.stem: path for path in found}


def _read(name: str, path: Path) -> Board:
    try:
        with path.open("rb") as file:
            board = _parse(name, _Table(tomllib.load(file)), path.absolute().parent)
        board.check_target(board.target)
        return board
    except OSError as error:
        raise BoardError(f"cannot read the board description {path}: {error.strerror}") from None
    except ValueError as error:
        raise BoardError(f"in the board description {path}: {error}") from None


def _parse(name: str, table: _Table, folder: Path) -> Board:
    if (version := table.take("format_version", int)) != FORMAT_VERSION:
        raise ValueError(f"format_version is {version}, but this clweave reads {FORMAT_VERSION}")
    module, _, class_name = table.take("platform", str).rpartition(":")
    if not module or not class_name.isidentifier():
        raise ValueError("platform must be MODULE:CLASS or FILE.py:CLASS")
    chip, memory = table.table("chip"), table.table("memory")
    kind = KINDS[memory.choose("kind", tuple(KINDS))]
    board = Board(
        name=name,
        title=table.take("title", str, name),
        platform=f"{folder / module if module.endswith('.py') else module}:{class_name}",
        programmer=table.take("programmer", str),
        target=Target(
            clock_mhz=table.take("clock_mhz", float),
            bus_width=table.take("bus_width", int),
            family=table.choose("family", FAMILIES),
            lean=table.take("lean", bool, False),
        ),
        chip=Area(*(chip.take(field.name, int, least=0) for field in fields(Area))),
        memory=kind(
            *(memory.take(f.name, float if f.type == "float" else int) for f in fields(kind))
        ),
        baud=table.take("baud", int),
        high_pins=tuple(map(str, table.take("high_pins", list, []))),
    )
    for each in (table, chip, memory):
        each.refuse_the_rest()
    for special, family in ((Sdram, "ecp5"), (Spram, "ice40")):
        if kind is special and board.target.family != family:
            raise ValueError(f"{kind.__name__.upper()} is supported on the family {family} only")
    return board


class _Table:
    """Hands out each key of a TOML table once. Its errors are `ValueError`s that name the key."""

    def __init__(self, entries: dict[str, Any], prefix: str = "") -> None:
        self._entries, self._prefix = dict(entries), prefix

    def take(self, key: str, kind: type, default: Any = None, least: float = 1) -> Any:
        value: Any = self._entries.pop(key, default)
        if value is None:
            raise ValueError(f"{self._prefix}{key} is missing")
        if kind is float and type(value) is int:
            value = float(value)
        numeric = type(value) in (int, float)
        if (numeric and not least <= value < math.inf) or type(value) is not kind:
            expected = {
                str: "text",
                int: f"a whole number of at least {least}",
                float: f"a number of at least {least}",
                bool: "true or false",
                list: "a list",
                dict: "a table",
            }[kind]
            raise ValueError(f"{self._prefix}{key} must be {expected}, not {value!r}")
        return value

    def choose(self, key: str, choices: tuple[str, ...]) -> Any:
        if (value := self.take(key, str)) not in choices:
            listed = ", ".join(choices)
            raise ValueError(f"{self._prefix}{key} must be one of {listed}, not {value!r}")
        return value

    def table(self, key: str) -> _Table:
        return _Table(self.take(key, dict), f"{key}.")

    def refuse_the_rest(self) -> None:
        if self._entries:
            raise ValueError(f"{self._prefix}{next(iter(self._entries))} is not a known key")
