"""The `cocotb` device: a Verilog simulator in a process of its own, with cocotbext-axi models.

The models are independent of clweave's, and have their own timing: of the settings, only the
stalls and their seed apply.
"""

from __future__ import annotations

import contextlib
import importlib.util
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from clweave.hls.launch import Memory
from clweave.sim import tools
from clweave.sim.cache import cached, file_identity
from clweave.sim.design import Design, Progress
from clweave.sim.errors import DeviceError, SettingsError
from clweave.sim.hardware import SimulatedKernel
from clweave.sim.running import run_tool
from clweave.sim.settings import Settings
from clweave.sim.toolchain import HARNESS, Part, Recipe, Toolchain

_VPI = Part(
    "Verilator's VPI", ("verilated_vpi.cpp", "verilated_dpi.cpp"), ("-O0", "-fvisibility=default")
)
_EXIT_SECONDS = 5


def choose_simulator(settings: Settings) -> tools.Tool:
    if not all(map(importlib.util.find_spec, ("cocotb_tools", "cocotbext"))):
        raise DeviceError(f"cocotb is not installed; {tools.how_to_get('cocotb')}")
    if settings.simulator == "amaranth":
        raise SettingsError("cocotb runs on verilator or icarus, not on Amaranth's simulator")
    icarus = settings.simulator == "icarus"
    tool = tools.find_tool("iverilog") if icarus else tools.cocotb_simulator()
    if settings.simulator == "verilator" and not (tool and tool.name == "verilator"):
        raise DeviceError(f"cocotb needs a recent Verilator; {tools.how_to_get('verilator')}")
    if tool is None:
        raise DeviceError(
            f"cocotb needs Icarus Verilog or a recent Verilator; {tools.how_to_get('iverilog')}"
        )
    return tool


def load(
    design: Design, simulator: tools.Tool, settings: Settings, progress: Progress
) -> SimulatedKernel:
    manifest = design.manifest
    top, bench = design.bench(HARNESS / "cocotb.v", **asdict(manifest.ports))
    files = {"kernel.v": design.verilog, "bench.v": bench}
    build = _build_with_verilator if simulator.name == "verilator" else _build_with_icarus

    def command(trace: bool) -> list[str]:
        return build(simulator, files, top, manifest.kernel, trace, progress)

    command(trace=False)
    environment = simulator.environment | _cocotb_variables(top)
    return SimulatedKernel(
        manifest,
        design.warnings,
        lambda wave: CocotbBackend(command(wave is not None), environment, settings, wave),
    )


def _build_with_verilator(
    tool: tools.Tool, files: Mapping[str, str], top: str, name: str, trace: bool, progress: Progress
) -> list[str]:
    from cocotb_tools import config

    ports_only = f'`verilator_config\npublic_flat_rw -module "{top}" -var "*"\n'
    libraries = str(config.libs_dir)
    recipe = Recipe(
        {"public.vlt": ports_only, **files},
        top,
        config.share_dir / "lib/verilator/verilator.cpp",
        (_VPI,),
        trace,
        verilator_flags=("--vpi",),
        linker_flags=(
            *("-Xlinker", "-rpath", "-Xlinker", libraries),
            *("-L", libraries, "-lcocotbvpi_verilator"),
        ),
    )
    return [str(Toolchain(tool, progress).build(recipe, name)), *(["--trace"] if trace else [])]


def _build_with_icarus(
    tool: tools.Tool, files: Mapping[str, str], top: str, name: str, trace: bool, progress: Progress
) -> list[str]:
    from cocotb_tools import config

    def build(folder: Path) -> None:
        progress(f"building {name} with Icarus Verilog")
        for file, text in {**files, "options": "+timescale+1ns/1ns\n"}.items():
            (folder / file).write_text(text, encoding="utf-8")
        command = [str(tool.path), "-g2012", "-f", "options", "-s", top, "-o", "model", *files]
        run_tool("Icarus Verilog", command, folder, tool.environment)

    model = cached("icarus", [file_identity(tool.path), *files.values()], build) / "model"
    plugin = config.lib_entry("vpi", "icarus")
    return [str(tool.path.with_name("vvp")), "-m", plugin, str(model), *(["+trace"] * trace)]


def _cocotb_variables(top: str) -> dict[str, str]:
    from cocotb_tools import config
    from find_libpython import find_libpython

    libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython()
    if libpython is None:
        raise DeviceError(
            "cocotb needs Python's shared library, which was not found; install it "
            "(apt-get install libpython3-dev) or name it in LIBPYTHON_LOC"
        )
    variables = {
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": "clweave.sim.cocotb_server",
        "COCOTB_LOG_LEVEL": "WARNING",
        "COCOTB_ANSI_OUTPUT": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        # Byte lanes whose strobe is off may be unknown.
        "COCOTB_RESOLVE_X": "zeros",
        "TOPLEVEL_LANG": "verilog",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(_library_path()),
        "LIBPYTHON_LOC": libpython,
    }
    # cocotb 2.0 finds both of these by itself.
    if hasattr(config, "pygpi_entry_point"):
        variables["GPI_USERS"] = f"{libpython};{config.pygpi_entry_point()}"
    return variables


def _library_path() -> list[str]:
    """Where imports are found, without the host script's folder, whose files could shadow them."""
    return [os.path.abspath(path) for path in sys.path[0 if sys.flags.safe_path else 1 :]]


class CocotbBackend:
    """Buffers are copied to the simulator's process and back."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        settings: Settings,
        wave: Path | None,
    ) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="clweave-"))
        self._connection, theirs = multiprocessing.Pipe()
        self._attached: Memory = {}
        with theirs, (self._folder / "log").open("wb") as log:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self._folder,
                    env={**environment, "CLWEAVE_CONNECTION": str(theirs.fileno())},
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    # Ctrl-C is for the host, which then closes the connection.
                    process_group=0,
                )
            except OSError as error:
                shutil.rmtree(self._folder)
                raise DeviceError(f"cannot run {command[0]}: {error.strerror}") from None
        self._process = process
        self._stop = weakref.finalize(self, _stop, process, self._connection, self._folder, wave)
        self._call("open", settings)

    def write_register(self, offset: int, value: int) -> None:
        self._call("write_register", offset, int(value))

    def read_register(self, offset: int) -> int:
        return int(self._call("read_register", offset))

    def attach(self, memory: Memory) -> dict[int, int]:
        self._attached = dict(memory)
        read_only = [base for base, array in memory.items() if not array.flags.writeable]
        self._call("attach", self._attached, read_only)
        return {}

    def detach(self) -> None:
        memory, stray = self._call("detach")
        for base, array in memory.items():
            if self._attached[base].flags.writeable:
                self._attached[base][:] = array
        self._attached = {}
        if stray:
            raise stray

    def wait(self, seconds: float) -> bool:
        return bool(self._call("wait", seconds))

    def close(self) -> None:
        self._stop()

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            self._connection.send((method, arguments))
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
            log = (self._folder / "log").read_text(errors="replace").splitlines()
            lines = [line.strip() for line in log if "error" in line.lower()] or log
            raise DeviceError("the cocotb simulation stopped:\n" + "\n".join(lines[-5:])) from None
        if isinstance(answer, Exception):
            raise answer
        return answer


def _stop(
    process: subprocess.Popen[bytes], connection: Connection, folder: Path, wave: Path | None
) -> None:
    connection.close()
    try:
        if wave:
            # The simulator finishes its waveform as it exits.
            with contextlib.suppress(subprocess.TimeoutExpired, FileNotFoundError):
                process.wait(_EXIT_SECONDS)
                shutil.move(folder / "dump.vcd", wave)
    finally:
        process.kill()
        process.wait()
        shutil.rmtree(folder, ignore_errors=True)
