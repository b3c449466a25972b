"""The stored cycles and area of each workload, which a run may not exceed."""

from __future__ import annotations

import json
from pathlib import Path

FILE = Path(__file__).with_name("baseline.json")
FORMAT_VERSION = 1
# Synthesis moves logic by this much when only names or order change. All else is exact.
_NOISE_PERCENT = {"luts": 3, "ffs": 3}

Figures = dict[str, dict[str, int]]


def load(file: Path) -> Figures:
    stored = json.loads(file.read_text())
    if not isinstance(stored, dict) or stored.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"{file} is not a baseline of format {FORMAT_VERSION}")
    return stored["workloads"]


def save(file: Path, stored: Figures, measured: Figures) -> None:
    """Figures that were not measured stay."""
    merged = {name: stored.get(name, {}) | measured.get(name, {}) for name in stored | measured}
    partial = file.with_suffix(".partial")
    contents = {"format_version": FORMAT_VERSION, "workloads": merged}
    partial.write_text(json.dumps(contents, indent=2, sort_keys=True) + "\n")
    partial.replace(file)


def regressions(stored: Figures, measured: Figures) -> list[str]:
    return [
        f"{name}: {measured[name][what]:,} {what}, against {before:,} in the baseline"
        for name in measured
        for what, before in stored.get(name, {}).items()
        if 100 * measured[name].get(what, 0) > before * (100 + _NOISE_PERCENT.get(what, 0))
    ]
