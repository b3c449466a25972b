"""Finding and reading the files that #include names."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clweave.hls.diagnostics import CompileError, Location
from clweave.hls.frontend.source import MAX_SOURCE_BYTES
from clweave.hls.frontend.tokens import Budget, Token, tokenize

# What asking the file system about one path costs, in tokens of the budget.
_LOOKUP_COST = 20


class Header(NamedTuple):
    """`identity` is the same under every name of one file."""

    path: str
    identity: str
    lines: list[list[Token]]


class Headers:
    """Reads each header once. `digests` has every path tried: its SHA-256, or None if absent.

    `embedded` gives headers that are no files, by name. They come before all folders.
    """

    def __init__(
        self, include_dirs: Sequence[str], budget: Budget, embedded: Mapping[str, str | bytes]
    ) -> None:
        self._embedded = {os.path.normpath(name): text for name, text in embedded.items()}
        self.digests: dict[str, str | None] = {}
        self._include_dirs = include_dirs
        self._budget = budget
        self._loaded: dict[str, Header | None] = {}

    def find(self, name: str, beside: str | None, location: Location) -> Header:
        """Look next to the file `beside`, if given, then in the -I folders, then in this one."""
        for path in os.path.join(os.path.dirname(beside or ""), name), name:
            if (path := os.path.normpath(path)) in self._embedded:
                return Header(path, path, tokenize(self._embedded[path], path, self._budget))
        folders = [*self._include_dirs, ""]
        if beside is not None:
            folders.insert(0, os.path.dirname(beside))
        for folder in folders:
            self._budget.spend(_LOOKUP_COST, location)
            path = os.path.join(folder, name)
            if path not in self._loaded:
                self._loaded[path] = self._load(path, location)
            if header := self._loaded[path]:
                return header
        if os.path.isabs(name):
            raise CompileError.at(location, f"cannot find the header '{name}'")
        searched = ", ".join(dict.fromkeys(folder or "the working folder" for folder in folders))
        raise CompileError.at(
            location, f"cannot find the header '{name}' in {searched}; add its folder with -I"
        )

    def _load(self, path: str, location: Location) -> Header | None:
        # Only regular files count: reading a pipe or a device might never end.
        if not os.path.isfile(path):
            self.digests[path] = None
            return None
        try:
            with open(path, "rb") as file:
                data = file.read(MAX_SOURCE_BYTES + 1)
        except OSError as error:
            raise CompileError.at(location, f"cannot read '{path}': {error.strerror}") from None
        self.digests[path] = hashlib.sha256(data).hexdigest()
        return Header(path, os.path.realpath(path), tokenize(data, path, self._budget))
