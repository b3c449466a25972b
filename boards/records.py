"""What the host must know of a kernel on a board, in a form for the cache."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, NamedTuple

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.manifest import Manifest


class Record(NamedTuple):
    manifest: Manifest
    warnings: tuple[Diagnostic, ...]

    def to_plain(self) -> dict[str, Any]:
        return {"manifest": self.manifest.to_json(), "warnings": list(map(asdict, self.warnings))}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Record:
        warnings = (each | {"location": Location(**each["location"])} for each in plain["warnings"])
        return cls(Manifest.from_json(plain["manifest"]), tuple(Diagnostic(**w) for w in warnings))
