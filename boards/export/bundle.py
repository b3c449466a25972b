"""The files that `clweave export` writes for one kernel."""

from __future__ import annotations

from clweave.boards.export.header import c_header
from clweave.boards.export.names import core_name
from clweave.boards.export.record import Record, record_name
from clweave.boards.export.rendering import render
from clweave.boards.export.vitis import vitis_files


def export_files(record: Record, verilog: str) -> dict[str, str]:
    """The text of each file by its name. They belong in one folder, with no other kernel's."""
    manifest = record.manifest
    stem = manifest.kernel
    return {
        f"{stem}.v": verilog,
        f"{stem}.json": manifest.to_json(),
        f"{stem}.h": c_header(manifest),
        f"{stem}.core": render("fusesoc.core", manifest=manifest, name=core_name(manifest)),
        record_name(stem): record.to_json(),
        **vitis_files(manifest),
    }
