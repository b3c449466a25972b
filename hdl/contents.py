"""Takes the initial contents of memories past Amaranth and Yosys, which handle them bit by bit."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

_ATTRIBUTE = "clweave_contents"
_FIRST_ROW = re.compile(
    rf"^  \(\* {_ATTRIBUTE} = (?:32'd)?(?P<number>\d+) \*\)\n"
    r"(?P<declaration>(?:  \(\*.*\*\)\n)*  reg .*;\n)"
    r"  initial begin\n    (?P<name>\S+ ?)\[0\] = \S+;\n  end$",
    re.MULTILINE,
)
# A table is easiest to read with a line for each row, unless this many are alike.
_LONG_RUN = 4096


class Contents:
    """The rows of one design's memories."""

    def __init__(self) -> None:
        self._memories: list[tuple[int, Sequence[int]]] = []

    def keep(self, width: int, rows: Sequence[int]) -> dict[str, int]:
        """The attribute by which `restore` knows the memory."""
        self._memories.append((width, rows))
        return {_ATTRIBUTE: len(self._memories) - 1}

    def restore(self, verilog: str) -> str:
        """`verilog` sets the first row of each memory. The result sets them all."""
        counters = (f"row$of${number}" for number in itertools.count())

        def fill(found: re.Match[str]) -> str:
            width, rows = self._memories[int(found["number"])]
            return found["declaration"] + _initial(found["name"], width, rows, counters)

        verilog, count = _FIRST_ROW.subn(fill, verilog)
        assert count == len(self._memories), "a memory would be left without its contents"
        return verilog


def _initial(name: str, width: int, rows: Sequence[int], counters: Iterator[str]) -> str:
    literal = "32'd{}" if width == 32 else f"{width}'h{{:0{-(-width // 4)}x}}"

    def loop(row: str, start: int, stop: int, indent: str) -> str:
        heading = f"for ({row} = {start}; {row} < {stop}; {row} = {row} + 1)"
        return f"{heading}\n{indent}{name}[{row}] = {literal.format(rows[start])};"

    if rows.count(rows[0]) == len(rows) > 1:
        row = next(counters)
        return f"  integer {row};\n  initial {loop(row, 0, len(rows), '    ')}"
    lines, row, stop = [], "", 0
    for value, run in itertools.groupby(rows):
        start, stop = stop, stop + len(list(run))
        if stop - start >= _LONG_RUN:
            row = row or next(counters)
            lines.append(loop(row, start, stop, "      "))
        else:
            lines += (f"{name}[{index}] = {literal.format(value)};" for index in range(start, stop))
    block = "\n    ".join(["  initial begin", *lines]) + "\n  end"
    return f"  integer {row};\n{block}" if row else block
