"""Builds the shim, the library that an ICD loader opens."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from clweave.host.platform import Platform
from clweave.sim.cache import cached, digest
from clweave.sim.errors import DeviceError
from clweave.sim.tools import tool_folders

LIBRARY, REGISTRATION = "libclweave.so", "clweave.icd"
ONLY_PLATFORM_VARIABLE = "CLWEAVE_ONLY_PLATFORM"
OPTIONS_VARIABLE = "CLWEAVE_BUILD_OPTIONS"
PLATFORM_VARIABLE = "CLWEAVE_PLATFORM"
MOST_DEVICES = 16

SOURCES = Path(__file__).with_name("shim")
# The library has threads of its own, so a loader must never unmap it.
FLAGS = (
    "-std=gnu11",
    "-O1",
    "-shared",
    "-fPIC",
    "-pthread",
    "-fvisibility=hidden",
    "-Wl,-z,nodelete",
)


def fingerprint() -> str:
    """Changes with the shim, whose messages the server must know."""
    paths = sorted(path for path in SOURCES.iterdir() if path.suffix in (".c", ".h", ".def"))
    return digest([Platform().version, *map(Path.read_bytes, paths)])


def shim_library() -> Path:
    """The shim for this Python and this clweave, from the cache. Raises `DeviceError`."""
    if sys.platform != "linux":
        raise DeviceError("the OpenCL driver runs only on Linux; clweave.host runs anywhere")
    configuration = _configuration()
    return cached("shim", [configuration, *FLAGS], build_shim) / LIBRARY


def vendors_folder() -> Path:
    """A folder of registrations that has only clweave's."""
    text = os.fsencode(shim_library()) + b"\n"
    return cached("vendors", [text], lambda folder: (folder / REGISTRATION).write_bytes(text))


def build_shim(folder: Path, *flags: str) -> None:
    (folder / "config.h").write_text(_configuration())
    prefixes = [Path(sys.prefix), *tool_folders()]
    includes = [word for prefix in prefixes for word in ("-idirafter", str(prefix / "include"))]
    sources = sorted(map(str, SOURCES.glob("*.c")))
    command = [*_compiler(), *FLAGS, *flags, f"-I{folder}", *includes, *sources]
    done = subprocess.run(
        [*command, "-o", str(folder / LIBRARY)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode == 0:
        return
    if any("CL/cl_icd.h" in line and "fatal" in line for line in done.stderr.splitlines()):
        raise DeviceError(
            "the OpenCL driver needs Khronos's headers; get them with "
            "`apt-get install opencl-c-headers`, or name their folder in CPATH"
        )
    errors = [line for line in done.stderr.splitlines() if "error" in line] or [done.stderr.strip()]
    raise DeviceError("\n".join(["cannot compile the OpenCL driver:", *errors[:10]]))


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""))
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    why = f"CC names {chosen[0]}, which is not installed" if chosen else "none is installed"
    raise DeviceError(
        f"the OpenCL driver needs a C compiler, and {why}; get one with `apt-get install gcc`"
    )


def _configuration() -> str:
    # The program may be another Python, so the server ignores its PYTHON variables and keeps ours.
    paths = (
        [] if sys.flags.ignore_environment else os.environ.get("PYTHONPATH", "").split(os.pathsep)
    )
    start = str(Path(__file__).with_name("start.py"))
    folders = [os.path.abspath(path) for path in paths if path]
    command = [sys.executable, "-E", "-P", start, *folders, fingerprint()]
    platform = Platform()
    macros = {
        "PYTHON": _literal(sys.executable),
        "SERVER_COMMAND": ", ".join(map(_literal, command)),
        "MOST_DEVICES": str(MOST_DEVICES),
        "ONLY_PLATFORM_VARIABLE": _literal(ONLY_PLATFORM_VARIABLE),
        "PLATFORM_VARIABLE": _literal(PLATFORM_VARIABLE),
        **{
            f"PLATFORM_{name.upper()}": _literal(getattr(platform, name))
            for name in ("name", "vendor", "version", "profile")
        },
    }
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def _literal(text: str) -> str:
    plain = (chr(byte) for byte in os.fsencode(text))
    escaped = (
        c if c.isascii() and (c.isalnum() or c in " /._-") else f"\\{ord(c):03o}" for c in plain
    )
    return f'"{"".join(escaped)}"'
