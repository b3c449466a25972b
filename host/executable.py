"""One kernel of a built program, and its launch on any device."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clweave.boards.devices import options_on
from clweave.hls.analysis.provenance import find_buffers
from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import with_source_line
from clweave.hls.launch import Geometry, KernelFault, Launch, Outcome
from clweave.hls.manifest import POINTER_BYTES
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import is_joined
from clweave.host import specialising
from clweave.host.arguments import Bound, describe_parameter
from clweave.host.buffer import Buffer, LocalMemory
from clweave.host.claims import Claim
from clweave.host.commands import Command, Result
from clweave.host.constants import command_type, status_code
from clweave.host.context import Context
from clweave.host.designs import Designs, Seat
from clweave.host.errors import CompilerWarning, LogicError, RuntimeError, SourceError
from clweave.host.events import Event, WaitList
from clweave.host.memory import Span, merge_spans
from clweave.host.overruns import launch_forgivingly
from clweave.host.pipes import Pipe
from clweave.host.progress import Spinner
from clweave.host.queue import CommandQueue
from clweave.host.translation import link_unit
from clweave.sim.devices import DEVICES
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

ROUTINE = "enqueue_nd_range_kernel"


class Executable:
    def __init__(self, designs: Designs, name: str) -> None:
        self.unit, self.options, self._designs = designs.unit, designs.options, designs
        self.kernel = self.unit.kernels[name]
        self._warned: set[Diagnostic] = set(self.unit.warnings)
        self._variants: dict[BuildOptions, Executable] = {}

    def enqueue(
        self,
        queue: CommandQueue,
        geometry: Geometry,
        values: Sequence[Bound],
        wait_for: WaitList,
        *,
        timeout: float | None = None,
        wave: str | os.PathLike[str] | None = None,
        party: object = None,
    ) -> Event:
        """Check a launch and fix all that it depends on. Its command builds and runs it.

        Launches of one `party` write different bytes, so they need not wait for each other.
        """
        if (fitting := self.for_values(values)) is not self:
            keywords: dict[str, Any] = {"timeout": timeout, "wave": wave, "party": party}
            return fitting.enqueue(queue, geometry, values, wait_for, **keywords)
        values = specialising.plain_values(self.kernel, values)
        context, name = queue.context, self.kernel.name
        if self.kernel.autorun:
            what = f"{name} is an autorun kernel: it starts with the kernels that it is joined to"
            raise LogicError(ROUTINE, status_code.INVALID_OPERATION, what)
        seat = self._designs.seat(name, queue.device, context.devices)
        spans = {
            index: value.span(ROUTINE, context, self._describe(index))
            for index, value in enumerate(values)
            if isinstance(value, Buffer)
        }
        may_alias = self._needs_aliasing(seat, spans)
        encoded = [self._encode(context, seat, *pair) for pair in enumerate(values)]
        output, recording = context.output, None if wave is None else os.path.abspath(wave)
        with self.explained():
            settings = Settings.from_environment()
        hold = Span.copied if party and seat.device.kind not in DEVICES else Span.held

        def run(command: Command) -> Result:
            if 0 in geometry.global_size:
                return Result(0, Outcome(None if seat.device.kind == "emu" else 0))
            with self.explained(), contextlib.ExitStack() as held:
                command.preparing = True
                loaded = self._designs.load(seat, may_alias, settings)
                self._warn(self.options.filter_warnings(loaded.warnings))
                apart = merge_spans(list(spans.values()))
                launch = Launch(
                    geometry,
                    encoded,
                    memory={span.address: held.enter_context(hold(span)) for span in apart},
                    extents={index: span.size for index, span in spans.items()},
                    timeout=timeout,
                    stop=command.stop,
                    wave=recording,
                    output=output,
                    forsaken=lambda: context.scheduler.is_forsaken(command),
                )
                command.preparing = False
                start = functools.partial(loaded.launch, launch)
                if context.forgives_overruns and not (self.options.checked or seat.joined):
                    start = functools.partial(
                        launch_forgivingly,
                        loaded,
                        launch,
                        spans,
                        self.written,
                        self._warn_of_overrun,
                    )
                return self._timed(seat, may_alias, start)

        claims = [Claim((self._designs, seat) if seat.device.kind in DEVICES else seat.device)]
        # A kernel that waits on a pipe must hold up nothing that may be needed to feed it.
        if not seat.joined:
            claims += (s.claim(writes=i in self.written, party=party) for i, s in spans.items())
        design = (self._designs, seat.design) if seat.joined else None
        return queue.submit(ROUTINE, command_type.NDRANGE_KERNEL, run, wait_for, claims, design)

    def for_values(self, values: Sequence[Bound]) -> Executable:
        """The build for these images' formats and samplers' states."""
        if not (unmet := specialising.unmet_choices(self.kernel, values)):
            return self
        name, options = (
            self.kernel.name,
            specialising.options_for(self.kernel, values, self.options),
        )
        if is_joined(self.kernel):
            what = (
                f"{name} is built for other images or samplers, and hardware with pipes cannot be "
                f"exchanged between launches; build the program with {' '.join(unmet)}"
            )
            raise LogicError(ROUTINE, status_code.INVALID_KERNEL_ARGS, what)
        if options not in self._variants:
            with self.explained():
                unit = link_unit(self.unit.modules, options, complete=True, only=name)
            self._warn(unit.warnings)
            self._variants.setdefault(options, Executable(Designs(unit, options), name))
        return self._variants[options]

    @functools.cached_property
    def written(self) -> frozenset[int]:
        """The arguments through which it may store."""
        reached = find_buffers(self.kernel).items()
        stored = {buffer for op, buffers in reached if op.opcode != "load" for buffer in buffers}
        return frozenset(i for i, each in enumerate(self.kernel.arguments) if each in stored)

    def _timed(self, seat: Seat, may_alias: bool, start: Callable[[], Outcome]) -> Result:
        options = replace(options_on(seat.device.kind, self.options), may_alias=may_alias)
        with Spinner(self.kernel.name) as spinner:
            spinner.show_if_slow(f"running on {seat.device.name}")
            began = time.perf_counter_ns()
            outcome = start()
            elapsed = time.perf_counter_ns() - began
        if outcome.profile is not None:
            outcome = replace(outcome, profile=replace(outcome.profile, options=str(options)))
        if outcome.cycles is None:
            return Result(elapsed, outcome)
        clock_mhz = outcome.clock_mhz or options.target.clock_mhz
        return Result(round(1000 * outcome.cycles / clock_mhz), outcome)

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            code = status_code.BUILD_PROGRAM_FAILURE
            raise SourceError(ROUTINE, code, error.diagnostics) from None
        except KernelFault as fault:
            raise SourceError(ROUTINE, status_code.OUT_OF_RESOURCES, self._report(fault)) from None
        except DeviceError as error:
            raise RuntimeError(ROUTINE, status_code.OUT_OF_RESOURCES, str(error)) from None

    def _report(self, fault: KernelFault) -> list[Diagnostic]:
        report = Diagnostic("error", fault.location or self.kernel.location, fault.message)
        return [
            each
            if each.location.text
            else replace(each, location=with_source_line(self.kernel, each.location))
            for each in (report, *fault.notes)
        ]

    def _warn_of_overrun(self, fault: KernelFault) -> None:
        report, *notes = self._report(fault)
        message = f"{report.message}; the launch went on, but with --checked this is an error"
        self._warn([replace(report, severity="warning", message=message), *notes])

    def _warn(self, diagnostics: Sequence[Diagnostic]) -> None:
        if new := [each for each in diagnostics if each not in self._warned]:
            self._warned.update(new)
            warnings.warn("\n".join(["", *map(str, new)]), CompilerWarning, stacklevel=1)

    def _needs_aliasing(self, seat: Seat, spans: dict[int, Span]) -> bool:
        """Whether this launch takes the build that lets pointer arguments overlap."""
        needed = self.options.may_alias
        for i, j in _overlapping(spans):
            if self.written.isdisjoint((i, j)):
                continue
            both = f"{self._describe(i)} and {self._describe(j)}"
            if spans[i].allocation is not spans[j].allocation:
                what = (
                    f"{both} are different buffers over the same host memory, and the kernel "
                    "writes to it; pass one Buffer for both"
                )
                raise LogicError(ROUTINE, status_code.INVALID_MEM_OBJECT, what)
            if seat.joined and not self.options.may_alias:
                what = (
                    f"{both} overlap, and hardware with pipes cannot be exchanged between "
                    "launches; build the program with --may-alias"
                )
                raise LogicError(ROUTINE, status_code.INVALID_MEM_OBJECT, what)
            needed = True
        return needed

    def _encode(self, context: Context, seat: Seat, index: int, value: Bound) -> bytes:
        if isinstance(value, bytes):
            return value
        if isinstance(value, Pipe):
            return value.connect(
                ROUTINE, context, self._describe(index), (self._designs, seat.device)
            )
        if isinstance(value, LocalMemory):
            return value.size.to_bytes(POINTER_BYTES, "little")
        return (value.address if isinstance(value, Buffer) else 0).to_bytes(POINTER_BYTES, "little")

    def _describe(self, index: int) -> str:
        return describe_parameter(self.kernel, index)


def _overlapping(spans: dict[int, Span]) -> Iterator[tuple[int, int]]:
    for (i, first), (j, second) in itertools.combinations(spans.items(), 2):
        if np.may_share_memory(first.data, second.data):
            yield i, j
