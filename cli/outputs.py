"""Writing files so that a failure leaves the earlier ones as they were."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from clweave.cli.errors import UsageError

Contents = str | Callable[[BinaryIO], object]

# An output with such a name is a slip, such as a forgotten word before the next input.
_INPUT_SUFFIXES = (".cl", ".h", ".npy", ".py", ".toml")


def check_folder(folder: Path, advice: str = "") -> None:
    """Refuse a folder that cannot be written, before any time is spent. It need not exist."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"cannot write here: {nearest} is not a folder", folder)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write here: {nearest} is read-only{advice}", folder)


def check_file(file: Path, inputs: Iterable[str | None]) -> None:
    """The same for a file that the user has named, which must not replace one of `inputs`."""
    _check_replaceable(file)
    check_folder(_linked(file).parent if os.path.islink(file) else file.parent)
    if not os.path.exists(file):
        return
    if any(name and os.path.exists(name) and file.samefile(name) for name in inputs):
        raise UsageError("the output would replace a file that it is made from", file)
    if file.suffix in _INPUT_SUFFIXES:
        raise UsageError(f"the output would replace a {file.suffix} file; name another", file)


def write_files(folder: Path, files: Mapping[str, Contents]) -> None:
    """No file is replaced until all have been written. A name may start with a subfolder.

    A file keeps its permissions, and a symbolic link leads to the file that is replaced.
    """
    partials: dict[Path, Path] = {}
    target = folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for index, (name, contents) in enumerate(files.items()):
                _check_replaceable(target := folder / name)
                target.parent.mkdir(exist_ok=True)
                partials[target] = _linked(target).with_name(f".{os.getpid()}.{index}.partial")
                _write(partials[target], contents)
                if target.exists():
                    shutil.copymode(target, partials[target])
            for target, partial in partials.items():
                partial.replace(_linked(target))
        finally:
            for partial in partials.values():
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write here: {error.strerror or error}", target) from None


def _linked(file: Path) -> Path:
    return Path(os.path.realpath(file))


def _check_replaceable(file: Path) -> None:
    """Renaming over it would succeed even if it were a device, such as /dev/null."""
    if os.path.isdir(file):
        raise UsageError("cannot write the file: this is a folder", file)
    if os.path.exists(file) and not os.path.isfile(file):
        raise UsageError("cannot write the file: this is not a regular file", file)
    if os.path.exists(file) and not os.access(file, os.W_OK):
        raise UsageError("cannot write the file: it is read-only", file)


def _write(file: Path, contents: Contents) -> None:
    with open(file, "wb") as stream:
        if isinstance(contents, str):
            stream.write(contents.encode(errors="backslashreplace"))
        else:
            contents(stream)
