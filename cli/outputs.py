"""Writing files so that a failure leaves the earlier ones as they were."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

from clweave.cli.errors import UsageError

Contents = str | Callable[[BinaryIO], object]


def check_folder(folder: Path, advice: str = "") -> None:
    """Refuse a folder that cannot be written, before any time is spent. It need not exist."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"cannot write here: {nearest} is not a folder", folder)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write here: {nearest} is read-only{advice}", folder)


def write_files(folder: Path, files: Mapping[str, Contents]) -> None:
    """No file is replaced until all have been written. A name may start with a subfolder."""
    partials = {name: folder / f".{os.getpid()}.{i}.partial" for i, name in enumerate(files)}
    target = folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, contents in files.items():
                target = folder / name
                if target.is_dir():
                    raise UsageError("cannot write the file: a folder has that name", target)
                target.parent.mkdir(exist_ok=True)
                with open(partials[name], "wb") as stream:
                    if isinstance(contents, str):
                        stream.write(contents.encode(errors="backslashreplace"))
                    else:
                        contents(stream)
            for name, partial in partials.items():
                target = folder / name
                partial.replace(target)
        finally:
            for partial in partials.values():
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write here: {error.strerror or error}", target) from None
