"""The text of the source and its headers, and the place of each location in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from clweave.cli.report.model import Listing, Place, Places
from clweave.hls.diagnostics import NOWHERE, Location
from clweave.hls.frontend.source import read_lines
from clweave.hls.ir.nodes import Op, Var


class Listings:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        # By name, and by whether #line has made it up.
        self._files: dict[tuple[str, bool], dict[int, str]] = {}
        for name, contents in files.items():
            lines = read_lines(contents, name)
            self._files[name, False] = dict(enumerate(lines if lines[-1] else lines[:-1], 1))
        self._numbers = {key: number for number, key in enumerate(self._files)}
        text = "\n".join(line for lines in self._files.values() for line in lines.values())
        self._words = set(re.findall(r"\w+", text))

    def place(self, location: Location) -> Place:
        real = self._files.get((location.file, False), {}).get(location.line)
        key = location.file, real is None or location.text not in (real, "")
        self._files.setdefault(key, {}).setdefault(location.line, location.text)
        return Place(self._numbers.setdefault(key, len(self._numbers)), location.line)

    def places(self, ops: Iterable[Op]) -> Places:
        return tuple(sorted({self.place(op.location) for op in ops if op.location != NOWHERE}))

    def variables(self, values: Iterable[Var]) -> str:
        """Their names, without those that passes have made up."""
        return ", ".join(dict.fromkeys(value.name for value in values if value.name in self._words))

    def finish(self) -> tuple[Listing, ...]:
        return tuple(
            Listing(name, dict(sorted(lines.items())), renumbered)
            for (name, renumbered), lines in self._files.items()
        )
