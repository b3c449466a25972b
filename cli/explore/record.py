"""The results so far, kept on disk so that a search can go on after an interruption."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from clweave.cli.errors import UsageError
from clweave.cli.explore.tasks import Result
from clweave.cli.outputs import write_files
from clweave.hls.manifest import Area

FORMAT_VERSION = 1


class Record:
    """Results by `Job.key`. The file is replaced as a whole whenever one is added."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.results: dict[str, Result] = {}
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["format_version"]) != FORMAT_VERSION:
                raise ValueError(f"its format version is {version}, not {FORMAT_VERSION}")
            self.results = {key: _result(each) for key, each in fields["results"].items()}
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise UsageError(
                f"cannot go on from this record ({error}); remove it, or use -o",
                path,
            ) from None

    def add(self, key: str, result: Result) -> None:
        self.results[key] = result
        results = {key: asdict(each) for key, each in self.results.items()}
        text = json.dumps({"format_version": FORMAT_VERSION, "results": results})
        write_files(self._path.parent, {self._path.name: text + "\n"})


def _result(fields: dict[str, Any]) -> Result:
    area = fields["area"] and Area(**fields["area"])
    nested: dict[str, Any] = {"area": area, "built": tuple(fields["built"])}
    return Result(**fields | nested)
