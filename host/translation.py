"""The front end's result, cached by the content of the source and of its headers."""

from __future__ import annotations

import hashlib
import os
import pickle
from dataclasses import dataclass
from pathlib import Path

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.options import BuildOptions
from clweave.sim.cache import cached, digest, source_digest

_FILE = "unit.pickle"


@dataclass(frozen=True)
class Unit:
    """A translated source file. `headers` has the digest of each path that an #include tried."""

    kernels: dict[str, Kernel]
    warnings: tuple[Diagnostic, ...]
    headers: dict[str, str | None]
    source_key: str

    def key(self, kernel: str) -> str:
        return digest([self.source_key, ascii(self.headers), kernel])


def load_unit(source: str | bytes, filename: str, options: BuildOptions) -> Unit:
    """Translate `source`, unless that has been done before. Raises `CompileError`."""
    source_key = digest([source, filename])

    def build(folder: Path) -> None:
        from clweave.hls.frontend import translate

        result = translate(source, filename, options)
        unit = Unit(dict(result.kernels), tuple(result.warnings), dict(result.files), source_key)
        (folder / _FILE).write_bytes(pickle.dumps(unit))
        fresh.append(unit)

    # Which headers matter is known only from an earlier translation. If they have changed since,
    # their present state joins the key, and leads to another entry.
    fresh: list[Unit] = []
    key = [source_key, str(options), source_digest()]
    while True:
        entry = cached("translation", key, build)
        if fresh:
            return fresh[0]
        unit: Unit = pickle.loads((entry / _FILE).read_bytes())
        present = {path: _header_digest(path) for path in unit.headers}
        if present == unit.headers:
            return unit
        key.append(ascii(present))


def _header_digest(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"
