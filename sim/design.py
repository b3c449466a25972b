"""A kernel's hardware as the simulators need it, built once and then cached."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.ir.nodes import Kernel
from clweave.hls.manifest import Manifest
from clweave.hls.options import BuildOptions
from clweave.sim.cache import cached, source_digest
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

if TYPE_CHECKING:
    from clweave.hls.network.model import Network

Progress = Callable[[str], object]


@dataclass(frozen=True)
class Request:
    """The parameters of `clweave.sim.devices.load_kernel`."""

    kernel: Callable[[], Kernel]
    options: BuildOptions
    key: str
    settings: Settings
    progress: Progress

    @functools.cached_property
    def network(self) -> Network:
        from clweave.hls.pipeline import synthesize

        kernel = self.kernel()
        self.progress(f"scheduling {kernel.name}")
        return synthesize(kernel, self.options)


@dataclass(frozen=True)
class Design:
    """If it `is_joint`, the manifest is that of one of the kernels in the module."""

    manifest: Manifest
    verilog: str
    warnings: tuple[Diagnostic, ...] = ()
    is_joint: bool = False


def load_design(request: Request) -> Design:
    key = [request.key, str(request.options), source_digest()]
    folder = cached("design", key, functools.partial(_build, request))
    return Design(
        Manifest.from_json((folder / "manifest.json").read_bytes()),
        (folder / "kernel.v").read_text(encoding="utf-8"),
        read_warnings(folder),
    )


def _build(request: Request, folder: Path) -> None:
    from clweave.hdl.verilog import generate_verilog
    from clweave.hdl.yosys import YosysError

    network = request.network
    request.progress(f"generating Verilog for {network.manifest.kernel}")
    try:
        verilog = generate_verilog(network, request.progress)
    except YosysError as error:
        raise DeviceError(str(error)) from None
    (folder / "kernel.v").write_text(verilog, encoding="utf-8")
    (folder / "manifest.json").write_text(network.manifest.to_json())
    write_warnings(folder, network.warnings)


def write_warnings(folder: Path, warnings: Iterable[Diagnostic]) -> None:
    (folder / "warnings.json").write_text(json.dumps([asdict(each) for each in warnings]))


def read_warnings(folder: Path) -> tuple[Diagnostic, ...]:
    stored = json.loads((folder / "warnings.json").read_bytes())
    return tuple(Diagnostic(**each | {"location": Location(**each["location"])}) for each in stored)
