"""The hardware of a kernel, or of several in one module, built once and then cached."""

from __future__ import annotations

import functools
import json
import string
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clweave.hls.diagnostics import Diagnostic, Location
from clweave.hls.ir.nodes import Kernel
from clweave.hls.joint import Joint, join_networks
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

    def bench(self, template: Path, **fields: object) -> tuple[str, str]:
        """The name and text of a module round the design, from a template of the harness."""
        module = self.manifest.module
        name = "harness" if module == "bench" else "bench"
        text = string.Template(template.read_text())
        return name, text.substitute(fields, bench=name, kernel=f"\\{module} ")


def load_design(request: Request) -> Design:
    record, verilog, warnings = _load([request], is_joint=False)
    return Design(Manifest.from_json(record), verilog, warnings)


def load_joint(requests: Sequence[Request]) -> tuple[Joint, str, tuple[Diagnostic, ...]]:
    """The plan, Verilog and warnings of one module for all. The requests share their options."""
    record, verilog, warnings = _load(requests, is_joint=True)
    return Joint.from_json(record), verilog, warnings


def join(requests: Sequence[Request]) -> Joint:
    return join_networks([each.network for each in requests]).sealed()


def warnings_of(requests: Sequence[Request]) -> tuple[Diagnostic, ...]:
    return tuple(dict.fromkeys(each for request in requests for each in request.network.warnings))


def _load(requests: Sequence[Request], is_joint: bool) -> tuple[bytes, str, tuple[Diagnostic, ...]]:
    key = [*(each.key for each in requests), str(requests[0].options), source_digest()]
    build = functools.partial(_build, requests, is_joint)
    folder = cached("joint" if is_joint else "design", key, build)
    stored = json.loads((folder / "warnings.json").read_bytes())
    return (
        (folder / "record.json").read_bytes(),
        (folder / "design.v").read_text(encoding="utf-8"),
        tuple(Diagnostic(**each | {"location": Location(**each["location"])}) for each in stored),
    )


def _build(requests: Sequence[Request], is_joint: bool, folder: Path) -> None:
    from clweave.hdl.verilog import generate_joint_verilog, generate_verilog
    from clweave.hdl.yosys import YosysError

    networks, progress = [each.network for each in requests], requests[0].progress
    record = join(requests) if is_joint else networks[0].manifest
    progress(f"generating Verilog for {record.module}")
    try:
        if isinstance(record, Joint):
            verilog = generate_joint_verilog(record, networks, progress)
        else:
            verilog = generate_verilog(networks[0], progress)
    except YosysError as error:
        raise DeviceError(str(error)) from None
    (folder / "design.v").write_text(verilog, encoding="utf-8")
    (folder / "record.json").write_text(record.to_json())
    (folder / "warnings.json").write_text(json.dumps(list(map(asdict, warnings_of(requests)))))
