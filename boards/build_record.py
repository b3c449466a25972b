"""`build.json`, which describes the folder that `clweave build` writes."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

from clweave.hls.records import DAMAGE, read_record

FILE_NAME = "build.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class BuildRecord:
    """docs/boards.md describes the fields."""

    board: str
    programmer: str
    options: str
    kernels: dict[str, str]
    bitstream: str
    sha256: str | None
    clock_mhz: float
    fmax_mhz: float | None
    luts: int
    lut_cells: int | None
    ffs: int
    brams: int
    dsps: int
    seed: int | None
    attempts: list[dict[str, Any]]

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> BuildRecord:
        """Raises `ValueError`."""
        try:
            fields = json.loads(text)
            if (version := fields.pop("format_version")) == FORMAT_VERSION:
                return read_record(cls, fields)
        except DAMAGE:
            raise ValueError("this is not the record of a build") from None
        raise ValueError(
            f"its format has version {version}, and this clweave reads {FORMAT_VERSION}"
        )
