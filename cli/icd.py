"""`clweave icd`: register the OpenCL driver with the loader, for all programs."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from clweave.cli.commandline import Parser, path
from clweave.cli.errors import UsageError
from clweave.cli.outputs import check_folder, write_files
from clweave.host.driver.library import LIBRARY, ONLY_PLATFORM_VARIABLE, REGISTRATION, shim_library

SYSTEM_FOLDER = Path("/etc/OpenCL/vendors")
_ADVICE = "; run this as root, or use `clweave exec`, which needs no installing"


def declare(parser: Parser) -> None:
    parser.add_argument("action", choices=("install", "uninstall"))
    parser.add_argument(
        "--vendors",
        metavar="DIR",
        type=path,
        help=f"the loader's folder (default: $OCL_ICD_VENDORS, or {SYSTEM_FOLDER})",
    )


def execute(arguments: Namespace) -> None:
    folder = (arguments.vendors or loaders_folder()).absolute()
    if arguments.action == "install":
        _install(folder)
    else:
        _uninstall(folder)


def loaders_folder() -> Path:
    if ONLY_PLATFORM_VARIABLE in os.environ:
        raise UsageError("under `clweave exec` the loader's own folder is hidden; give --vendors")
    for variable in "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH":
        # The first may also name a single driver.
        if (chosen := os.environ.get(variable)) and not os.path.isfile(chosen):
            return Path(chosen)
    return SYSTEM_FOLDER


def _install(folder: Path) -> None:
    """The library is copied, since the cache may be deleted. The loader reads only .icd files."""
    check_folder(folder, _ADVICE)
    library, text = shim_library().read_bytes(), os.fsencode(folder / LIBRARY) + b"\n"
    write_files(
        folder,
        {LIBRARY: lambda file: file.write(library), REGISTRATION: lambda file: file.write(text)},
    )
    for name in LIBRARY, REGISTRATION:
        (folder / name).chmod(0o644)
    print(f"installed {folder / REGISTRATION}; CLWEAVE_DEVICE picks the device")


def _uninstall(folder: Path) -> None:
    present = [folder / name for name in (REGISTRATION, LIBRARY) if os.path.lexists(folder / name)]
    if not present:
        print(f"clweave is not installed in {folder}")
        return
    check_folder(folder, _ADVICE)
    for file in present:
        file.unlink()
        print(f"removed {file}")
