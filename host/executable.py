"""One kernel's builds, for each device and with or without aliasing, and their launch."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clweave.boards.devices import load_on, options_on
from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import with_source_line
from clweave.hls.launch import Geometry, KernelFault, Launch, Outcome
from clweave.hls.manifest import POINTER_BYTES, Manifest
from clweave.hls.options import BuildOptions
from clweave.host.arguments import Bound, describe_parameter
from clweave.host.buffer import Buffer, LocalMemory
from clweave.host.commands import Command, Result
from clweave.host.constants import status_code
from clweave.host.errors import CompilerWarning, LogicError, RuntimeError, SourceError
from clweave.host.memory import Span, merge_spans
from clweave.host.progress import Spinner
from clweave.host.queue import CommandQueue
from clweave.host.translation import Unit
from clweave.sim.cache import cached, source_digest
from clweave.sim.devices import LoadedKernel, load_kernel
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

ROUTINE = "enqueue_nd_range_kernel"


class Executable:
    def __init__(self, unit: Unit, name: str, options: BuildOptions) -> None:
        self.unit, self.kernel, self.options = unit, unit.kernels[name], options
        self._program, self._name, self._key = unit.sources, name, unit.sources[name].key
        self._loaded: dict[tuple[str, bool, Settings], LoadedKernel] = {}
        self._warned: set[Diagnostic] = set()

    def prepare(
        self,
        queue: CommandQueue,
        geometry: Geometry,
        values: Sequence[Bound],
        *,
        timeout: float | None,
        wave: str | os.PathLike[str] | None,
    ) -> Callable[[Command], Result]:
        """Check a launch and fix all that it depends on. The result builds and runs it."""
        spans = {
            index: value.span(ROUTINE, queue.context, self._describe(index))
            for index, value in enumerate(values)
            if isinstance(value, Buffer)
        }
        device, encoded = queue.device.name, list(map(_encode, values))
        output, recording = queue.context.output, None if wave is None else os.path.abspath(wave)
        with self._explained():
            settings = Settings.from_environment()
            self._refuse_shared_host_memory(device, spans)

        def run(command: Command) -> Result:
            if 0 in geometry.global_size:
                return Result(0, Outcome(None if device == "emu" else 0))
            with self._explained(), contextlib.ExitStack() as held:
                command.preparing = True
                may_alias = self.options.may_alias or self._aliases(device, spans)
                options = replace(options_on(device, self.options), may_alias=may_alias)
                loaded = self._load(device, options, settings)
                command.preparing = False
                apart = merge_spans(list(spans.values()))
                launch = Launch(
                    geometry,
                    encoded,
                    memory={span.address: held.enter_context(span.held()) for span in apart},
                    extents={index: span.size for index, span in spans.items()},
                    timeout=timeout,
                    stop=command.stop,
                    wave=recording,
                    output=output,
                )
                return self._launch(device, options, loaded, launch)

        return run

    def manifest(self, device: str) -> Manifest:
        """That of some build for `device`, found without building a simulation."""
        for (name, *_), loaded in list(self._loaded.items()):
            if name == device:
                return loaded.manifest
        if device == "emu":
            return load_kernel(device, self.kernel, self.options, self._key).manifest
        options = options_on(device, self.options)

        def build(folder: Path) -> None:
            from clweave.hls.pipeline import synthesize

            text = synthesize(self.kernel, options).manifest.to_json()
            (folder / "manifest.json").write_text(text)

        entry = cached("manifest", [self._key, str(options), source_digest()], build)
        return Manifest.from_json((entry / "manifest.json").read_bytes())

    def _launch(
        self, device: str, options: BuildOptions, loaded: LoadedKernel, launch: Launch
    ) -> Result:
        with Spinner(self.kernel.name) as spinner:
            spinner.show_if_slow(f"running on {device}")
            began = time.perf_counter_ns()
            outcome = loaded.launch(launch)
            elapsed = time.perf_counter_ns() - began
        if outcome.profile is not None:
            outcome = replace(outcome, profile=replace(outcome.profile, options=str(options)))
        if outcome.cycles is None:
            return Result(elapsed, outcome)
        clock_mhz = outcome.clock_mhz or options.target.clock_mhz
        return Result(round(1000 * outcome.cycles / clock_mhz), outcome)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            code = status_code.BUILD_PROGRAM_FAILURE
            raise SourceError(ROUTINE, code, error.diagnostics) from None
        except KernelFault as fault:
            report = Diagnostic("error", fault.location or self.kernel.location, fault.message)
            shown = [
                replace(each, location=with_source_line(self.kernel, each.location))
                if not each.location.text
                else each
                for each in (report, *fault.notes)
            ]
            raise SourceError(ROUTINE, status_code.OUT_OF_RESOURCES, shown) from None
        except DeviceError as error:
            raise RuntimeError(ROUTINE, status_code.OUT_OF_RESOURCES, str(error)) from None

    def _load(self, device: str, options: BuildOptions, settings: Settings) -> LoadedKernel:
        variant = device, options.may_alias, settings
        if variant not in self._loaded:
            with Spinner("clweave") as spinner:
                loaded = load_on(device, self._program, self._name, options, settings, spinner.show)
            self._warn(options.filter_warnings(loaded.warnings))
            self._loaded[variant] = loaded
        return self._loaded[variant]

    def _warn(self, diagnostics: Sequence[Diagnostic]) -> None:
        if new := [each for each in diagnostics if each not in self._warned]:
            self._warned.update(new)
            warnings.warn("\n".join(["", *map(str, new)]), CompilerWarning, stacklevel=1)

    def _aliases(self, device: str, spans: dict[int, Span]) -> bool:
        """Whether this launch needs the build that lets pointer arguments overlap."""
        return any(self._writes(device, i, j) for i, j in _overlapping(spans))

    def _refuse_shared_host_memory(self, device: str, spans: dict[int, Span]) -> None:
        for i, j in _overlapping(spans):
            if spans[i].allocation is not spans[j].allocation and self._writes(device, i, j):
                what = (
                    f"{self._describe(i)} and {self._describe(j)} are different buffers over the "
                    "same host memory, and the kernel writes to it; pass one Buffer for both"
                )
                raise LogicError(ROUTINE, status_code.INVALID_MEM_OBJECT, what)

    def _writes(self, device: str, *indices: int) -> bool:
        slots = self.manifest(device).arguments
        return any(slots[index].written for index in indices)

    def _describe(self, index: int) -> str:
        return describe_parameter(self.kernel, index)


def _overlapping(spans: dict[int, Span]) -> Iterator[tuple[int, int]]:
    for (i, first), (j, second) in itertools.combinations(spans.items(), 2):
        if np.may_share_memory(first.data, second.data):
            yield i, j


def _encode(value: Bound) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, LocalMemory):
        return value.size.to_bytes(POINTER_BYTES, "little")
    return (0 if value is None else value.address).to_bytes(POINTER_BYTES, "little")
