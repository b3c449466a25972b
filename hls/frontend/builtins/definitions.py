"""An index of the library's definitions, made without parsing them.

Each definition in `clweave/hls/library` starts at column 0, and its other lines are indented or
start with a brace or `#`. It defines one name: a function, a typedef or a constant.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

from clweave.hls.frontend.c_types import FLOATS, INTEGERS, NUMERIC_TYPES, Arithmetic

_TYPE_GROUPS: dict[str, tuple[Arithmetic, ...]] = {
    "integers": INTEGERS,
    "floats": FLOATS,
    "all": tuple(NUMERIC_TYPES.values()),
    **{name: (type,) for name, type in NUMERIC_TYPES.items()},
}
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
# A directive belongs to a definition if more of the definition follows it.
_ITEM = re.compile(
    r"""
      ^\#(?:.*\\\n)*.*
    | ^[A-Za-z_].* (?: (?:\n+\#.*+(?<!\\))* \n+[ \t{}].* )*
    """,
    re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(r"typedef(?s:.*?)(\w+)\s*;\s*\Z|[^(=\[]*?(\w+)\s*[(=\[]")


@dataclass(frozen=True, eq=False)
class Definition:
    """`directives` are all those between the file's definitions, each with its line."""

    file: str
    line: int
    text: str
    directives: list[tuple[int, str]]
    gentypes: tuple[Arithmetic, ...]

    @property
    def source(self) -> str:
        """The file without its other definitions. Lines keep their numbers."""
        source, row = [], 1
        for line, text in sorted((*self.directives, (self.line, self.text))):
            source += ["\n" * (line - row), text]
            row = line + text.count("\n")
        return "".join(source)


@cache
def index() -> dict[str, list[Definition]]:
    definitions: dict[str, list[Definition]] = {}
    for definition in _scan_folder(resources.files("clweave.hls") / "library", "<library>"):
        named = _NAME.match(definition.text)
        assert named, f"{definition.file}:{definition.line}: this definition has no name"
        definitions.setdefault(named[1] or named[2], []).append(definition)
    return definitions


def _scan_folder(folder: Traversable, path: str) -> Iterator[Definition]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _scan_folder(entry, f"{path}/{entry.name}")
        elif entry.name.endswith(".cl"):
            yield from _scan(entry.read_text("utf-8"), f"{path}/{entry.name}")


def _scan(text: str, path: str) -> Iterator[Definition]:
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    directives: list[tuple[int, str]] = []
    gentypes: tuple[Arithmetic, ...] = ()
    line, position = 1, 0
    for item in _ITEM.finditer(text):
        line, position = line + text.count("\n", position, item.start()), item.start()
        if item[0].startswith("#pragma gentype"):
            gentypes = tuple(type for word in item[0].split()[2:] for type in _TYPE_GROUPS[word])
        elif item[0].startswith("#"):
            directives.append((line, item[0]))
        else:
            yield Definition(path, line, item[0], directives, gentypes * ("gentype" in item[0]))
