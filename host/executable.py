"""One kernel's builds, for each device and with or without aliasing, and their launch."""

from __future__ import annotations

import itertools
import os
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir import nodes
from clweave.hls.launch import Geometry, KernelFault, Launch
from clweave.hls.manifest import POINTER_BYTES, Manifest
from clweave.hls.options import BuildOptions
from clweave.host.arguments import Bound, describe_parameter
from clweave.host.buffer import Buffer, Bytes, LocalMemory
from clweave.host.constants import status_code
from clweave.host.errors import CompilerWarning, LogicError, RuntimeError, SourceError
from clweave.host.progress import Spinner
from clweave.host.queue import CommandQueue, Timing
from clweave.sim.cache import cached, source_digest
from clweave.sim.devices import LoadedKernel, load_kernel
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

ROUTINE = "enqueue_nd_range_kernel"


class Executable:
    """`key` identifies the kernel's source for the build cache."""

    def __init__(self, kernel: nodes.Kernel, options: BuildOptions, key: str) -> None:
        self.kernel, self.options, self._key = kernel, options, key
        self._loaded: dict[tuple[str, bool, Settings], LoadedKernel] = {}
        self._warned: set[Diagnostic] = set()

    def launch(
        self,
        queue: CommandQueue,
        geometry: Geometry,
        values: Sequence[Bound],
        *,
        timeout: float | None,
        wave: str | os.PathLike[str] | None,
    ) -> Timing:
        memory = {
            value.address: value.contents(ROUTINE, queue.context, self._describe(index))
            for index, value in enumerate(values)
            if isinstance(value, Buffer)
        }
        device, encoded = queue.device.name, list(map(_encode, values))
        try:
            may_alias = self._aliases(device, values, memory) or self.options.may_alias
            loaded = self._load(device, may_alias)
            with Spinner(self.kernel.name) as spinner:
                spinner.show_if_slow(f"running on {device}")
                began = time.perf_counter_ns()
                launch = Launch(geometry, encoded, memory, timeout=timeout, wave=wave)
                cycles = loaded.launch(launch).cycles
                elapsed = time.perf_counter_ns() - began
        except CompileError as error:
            raise SourceError(
                ROUTINE, status_code.BUILD_PROGRAM_FAILURE, error.diagnostics
            ) from None
        except KernelFault as fault:
            report = Diagnostic("error", fault.location or self.kernel.location, fault.message)
            raise SourceError(
                ROUTINE, status_code.OUT_OF_RESOURCES, [report, *fault.notes]
            ) from None
        except DeviceError as error:
            raise RuntimeError(ROUTINE, status_code.OUT_OF_RESOURCES, str(error)) from None
        if cycles is None:
            return Timing(elapsed)
        return Timing(round(cycles * self.options.target.period), cycles)

    def manifest(self, device: str) -> Manifest:
        """That of some build for `device`, found without building a simulation."""
        for (name, *_), loaded in self._loaded.items():
            if name == device:
                return loaded.manifest
        if device == "emu":
            return load_kernel(device, self.kernel, self.options, self._key).manifest

        def build(folder: Path) -> None:
            from clweave.hls.pipeline import synthesize

            text = synthesize(self.kernel, self.options).manifest.to_json()
            (folder / "manifest.json").write_text(text)

        entry = cached("manifest", [self._key, str(self.options), source_digest()], build)
        return Manifest.from_json((entry / "manifest.json").read_bytes())

    def _load(self, device: str, may_alias: bool) -> LoadedKernel:
        settings = Settings.from_environment()
        variant = device, may_alias, settings
        if variant not in self._loaded:
            options = replace(self.options, may_alias=may_alias)
            with Spinner("clweave") as spinner:
                loaded = load_kernel(
                    device, self.kernel, options, self._key, settings, spinner.show
                )
            self._warn(options.filter_warnings(loaded.warnings))
            self._loaded[variant] = loaded
        return self._loaded[variant]

    def _warn(self, diagnostics: Sequence[Diagnostic]) -> None:
        if new := [each for each in diagnostics if each not in self._warned]:
            self._warned.update(new)
            warnings.warn("\n".join(["", *map(str, new)]), CompilerWarning, stacklevel=1)

    def _aliases(self, device: str, values: Sequence[Bound], memory: dict[int, Bytes]) -> bool:
        """Whether this launch needs the build that lets pointer arguments overlap."""
        buffers = [(i, value) for i, value in enumerate(values) if isinstance(value, Buffer)]
        needed = False
        for (i, first), (j, second) in itertools.combinations(buffers, 2):
            if not np.may_share_memory(memory[first.address], memory[second.address]):
                continue
            slots = self.manifest(device).arguments
            if not (slots[i].written or slots[j].written):
                continue
            if first is not second:
                what = (
                    f"{self._describe(i)} and {self._describe(j)} are different buffers over the "
                    "same host memory, and the kernel writes to it; pass one Buffer for both"
                )
                raise LogicError(ROUTINE, status_code.INVALID_MEM_OBJECT, what)
            needed = True
        return needed

    def _describe(self, index: int) -> str:
        return describe_parameter(self.kernel, index)


def _encode(value: Bound) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, LocalMemory):
        return value.size.to_bytes(POINTER_BYTES, "little")
    return (0 if value is None else value.address).to_bytes(POINTER_BYTES, "little")
