"""The front end's results, cached by the content of sources and headers."""

from __future__ import annotations

import functools
import hashlib
import os
import pickle
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clweave.boards.devices import Source
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.options import BuildOptions
from clweave.host.binaries import decode_module, encode_module
from clweave.sim.cache import cached, digest, source_digest

_FILE = "unit.pickle"
_FORMAT = "2"
# The front end raises Python's recursion limit for a while, and that is one for all threads.
_front_end = threading.Lock()


@dataclass(frozen=True)
class Unit:
    """A translated program. `headers` has the digest of each path that an #include tried.

    `modules` are its preprocessed sources, as a binary holds them.
    """

    kernels: dict[str, Kernel]
    warnings: tuple[Diagnostic, ...]
    modules: tuple[str, ...]
    headers: dict[str, str | None] = field(default_factory=dict)

    @functools.cached_property
    def sources(self) -> dict[str, Source]:
        """A program and its binary give each kernel the same key, and so share its hardware."""
        whole = digest(self.modules)
        return {name: Source(each, digest([whole, name])) for name, each in self.kernels.items()}


def load_unit(source: str | bytes, filename: str, options: BuildOptions) -> Unit:
    """Translate `source`, unless that has been done before. Raises `CompileError`."""

    def build(folder: Path) -> None:
        from clweave.hls.frontend import translate

        with _front_end:
            result = translate(source, filename, options)
        module = encode_module(result.tokens, options.standard)
        unit = Unit(dict(result.kernels), result.warnings, (module,), dict(result.files))
        (folder / _FILE).write_bytes(pickle.dumps(unit))
        fresh.append(unit)

    # Which headers matter is known only from an earlier translation. If they have changed since,
    # their present state joins the key, and leads to another entry.
    fresh: list[Unit] = []
    key = [_FORMAT, source, filename, str(options), source_digest()]
    while True:
        entry = cached("translation", key, build)
        if fresh:
            return fresh[0]
        unit: Unit = pickle.loads((entry / _FILE).read_bytes())
        present = {path: _header_digest(path) for path in unit.headers}
        if present == unit.headers:
            return unit
        key.append(ascii(present))


def compile_unit(
    source: str | bytes, filename: str, options: BuildOptions, headers: Mapping[str, str | bytes]
) -> Unit:
    """Check a source that may use what other sources define."""
    from clweave.hls.frontend.linking import Module
    from clweave.hls.frontend.preprocessor import preprocess
    from clweave.hls.frontend.translation import link

    with _front_end:
        tokens, warnings, _ = preprocess(source, filename, options, headers)
        result = link([Module(tokens, options.standard)], options, warnings, complete=False)
    return Unit({}, result.warnings, (encode_module(tokens, options.standard),))


def link_unit(
    modules: Sequence[str], options: BuildOptions, *, complete: bool, only: str | None = None
) -> Unit:
    """Translate binaries' sources together, or `only` one kernel. A library is not `complete`."""

    def build(folder: Path) -> None:
        from clweave.hls.frontend.translation import link

        with _front_end:
            result = link(list(map(decode_module, modules)), options, complete=complete, only=only)
        unit = Unit(dict(result.kernels), result.warnings, tuple(modules))
        (folder / _FILE).write_bytes(pickle.dumps(unit))

    key = [_FORMAT, *modules, str(options), str((complete, only)), source_digest()]
    entry = cached("link", key, build)
    unit: Unit = pickle.loads((entry / _FILE).read_bytes())
    return unit


def _header_digest(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"
