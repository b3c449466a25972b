"""Runs Verilator and the C++ compiler.

Verilator's makefiles are left out: they rebuild its runtime for every model, and refuse paths
with spaces.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from clweave.sim.cache import cached, digest, file_identity
from clweave.sim.design import Progress
from clweave.sim.errors import DeviceError
from clweave.sim.running import run_tool
from clweave.sim.tools import Tool, how_to_get

HARNESS = Path(__file__).with_name("harness")

_VERILATOR_FLAGS = (
    "--cc",
    "--prefix", "Vtop",
    "--Mdir", "generated",
    "--timescale", "1ns/1ns",
    "--no-timing",
    "-O3",
    "--x-assign", "fast",
    "--x-initial", "fast",
    "--output-split-cfuncs", "500",
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-MULTIDRIVEN",
)  # fmt: skip
_COMPILER_FLAGS = (
    "-std=gnu++17",
    "-O1",
    "-w",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-stack-protector",
    "-pipe",
    "-DVL_USER_FATAL",
)


class Part(NamedTuple):
    """C++ files of Verilator or the harness that are compiled once and linked into many models."""

    description: str
    sources: tuple[str, ...]
    flags: tuple[str, ...]


# Hardly any of it is called in the clock loop.
_RUNTIME = Part(
    "Verilator's runtime", ("verilated.cpp", "verilated_threads.cpp", "fatal.cpp"), ("-O0",)
)
_TRACER = Part("Verilator's waveform writer", ("verilated_vcd_c.cpp",), ("-O1",))


@dataclass(frozen=True)
class Recipe:
    """Verilog `files` and headers (by name), the C++ file `main` and `parts`, linked as one."""

    files: Mapping[str, str]
    top: str
    main: Path
    parts: tuple[Part, ...]
    trace: bool
    verilator_flags: tuple[str, ...] = ()
    linker_flags: tuple[str, ...] = ()


class Toolchain:
    def __init__(self, verilator: Tool, progress: Progress) -> None:
        self._verilator, self._progress = verilator, progress
        self._environment = verilator.environment
        self._include = self._find_include()
        self._compiler = self._find_compiler()
        self._flags = (*_COMPILER_FLAGS, *os.environ.get("CLWEAVE_CXXFLAGS", "").split())
        programs: list[str | Path] = [verilator.path, self._compiler, self._include / "verilated.h"]
        self._key = digest(
            [
                *map(file_identity, programs),
                *self._flags,
                *(path.read_bytes() for path in sorted(HARNESS.glob("*.[ch]*"))),
            ]
        )

    def build(self, recipe: Recipe, kernel: str) -> Path:
        """The program or library, from the cache if it is there."""
        key = [self._key, *_VERILATOR_FLAGS, repr(recipe), recipe.main.read_text()]
        return cached("model", key, lambda folder: self._build(recipe, kernel, folder)) / "model"

    def _build(self, recipe: Recipe, kernel: str, folder: Path) -> None:
        parts = [_RUNTIME, *recipe.parts, *([_TRACER] if recipe.trace else [])]
        objects = [self._object(part) for part in parts]
        macros = ["-pthread", *(f"-DVM_{n}={int(recipe.trace)}" for n in ("TRACE", "TRACE_VCD"))]
        headers = self._precompiled_headers(macros)
        self._progress(f"building {kernel} with Verilator")
        work = folder / "work"
        work.mkdir()
        for name, text in recipe.files.items():
            (work / name).write_text(text, encoding="utf-8")
        flags = [*_VERILATOR_FLAGS, *recipe.verilator_flags, *(["--trace"] if recipe.trace else [])]
        verilog = [name for name in recipe.files if not name.endswith(".h")]
        self._verilate(work, *flags, "--top-module", recipe.top, *verilog)

        # One translation unit: the headers cost more than most of the generated files.
        shutil.copyfile(recipe.main, work / "main.cpp")
        generated = [f"generated/{path.name}" for path in sorted(work.glob("generated/*.cpp"))]
        (work / "all.cpp").write_text(_including([*generated, "main.cpp"]))
        self._compile(
            work,
            *("-include", str(headers), "-Igenerated", "all.cpp", *map(str, objects)),
            *(*macros, *self._own_cxx_library(work), *recipe.linker_flags),
            *("-o", str(folder / "model")),
        )
        shutil.rmtree(work)

    def _object(self, part: Part) -> Path:
        def build(folder: Path) -> None:
            self._progress(f"compiling {part.description} (only the first time)")
            (folder / "part.cpp").write_text(_including(part.sources))
            self._compile(folder, *part.flags, "-c", "part.cpp")

        return cached("runtime", [self._key, repr(part)], build) / "part.o"

    def _precompiled_headers(self, macros: Sequence[str]) -> Path:
        """The compiler silently passes them over unless the model has the same `macros`."""

        def build(folder: Path) -> None:
            self._progress("compiling Verilator's headers (only the first time)")
            (folder / "headers.h").write_text(_including(["verilated.h"]))
            self._compile(folder, *macros, "-x", "c++-header", "headers.h", "-o", "headers.h.gch")

        return cached("runtime", [self._key, *macros], build) / "headers.h"

    def _own_cxx_library(self, folder: Path) -> list[str]:
        """Python may have loaded an older libstdc++ than the compiler's, as happens with conda."""
        asked = [self._compiler, "-print-file-name=libstdc++.a"]
        found = run_tool("the C++ compiler", asked, folder, self._environment)
        if sys.platform == "linux" and os.path.isabs(found):
            return ["-static-libstdc++", "-Wl,--exclude-libs,ALL"]
        return []

    def _verilate(self, folder: Path, *arguments: str) -> None:
        """Do the work of Verilator's Perl wrapper, which fails if its own path has a space."""
        binary = self._verilator.path.resolve().with_name("verilator_bin")
        program = binary if binary.exists() else self._verilator.path
        deep_stack = ["sh", "-c", 'ulimit -s unlimited 2>/dev/null; exec "$@"', "sh"]
        environment = self._environment | {"VERILATOR_ROOT": str(self._include.parent)}
        run_tool("Verilator", [*deep_stack, str(program), *arguments], folder, environment)

    def _compile(self, folder: Path, *arguments: str) -> None:
        includes = [f"-I{path}" for path in (self._include, self._include / "vltstd", HARNESS)]
        command = [self._compiler, *self._flags, *includes, *arguments]
        # A compiler that is killed leaves its temporary files behind.
        run_tool("the C++ compiler", command, folder, self._environment | {"TMPDIR": "."})

    def _find_include(self) -> Path:
        prefix = self._verilator.path.resolve().parent.parent
        for root in (self._environment.get("VERILATOR_ROOT"), prefix / "share/verilator", prefix):
            if root and Path(root, "include/verilated.h").is_file():
                return Path(root, "include")
        asked = [str(self._verilator.path), "--getenv", "VERILATOR_ROOT"]
        root = run_tool("Verilator", asked, prefix, self._environment).strip(" \0\n")
        if not Path(root, "include/verilated.h").is_file():
            raise DeviceError(f"{self._verilator.path} has no headers; {how_to_get('verilator')}")
        return Path(root, "include")

    def _find_compiler(self) -> str:
        """The system's, or else the one that came with Verilator."""
        configured = []
        with contextlib.suppress(OSError):
            makefile = (self._include / "verilated.mk").read_text(errors="replace")
            configured = re.findall(r"(?m)^CXX *\??= *(\S+)", makefile)
        for name in ("c++", "g++", "clang++", *configured):
            if found := shutil.which(name, path=self._environment.get("PATH")):
                return found
        raise DeviceError(f"Verilator needs a C++ compiler; {how_to_get('c++')}")


def _including(names: Sequence[str]) -> str:
    return "".join(f'#include "{name}"\n' for name in names)
