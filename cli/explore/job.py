"""All that a worker needs to do any task of a search. It reads none of the user's files."""

from __future__ import annotations

import functools
import pickle
import statistics
import warnings
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from clweave.boards.description import Board
from clweave.boards.fit import Fit, estimate_fit
from clweave.cli.explore.sample import Sample
from clweave.cli.explore.tasks import Point, Result, Step, Task
from clweave.hdl.yosys import YosysError
from clweave.hls.diagnostics import CompileError, Diagnostic
from clweave.hls.ir.nodes import Kernel
from clweave.hls.launch import KernelFault, Unfinished
from clweave.hls.manifest import Area
from clweave.hls.network.model import Network
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from clweave.sim.cache import cached, digest
from clweave.sim.devices import load_kernel
from clweave.sim.errors import DeviceError
from clweave.sim.settings import Settings

_PACKAGES = ("hls", "hdl", "sim", "boards", "cli.explore")


@dataclass(frozen=True)
class Job:
    """`kernel` is the front end's result, and `source_key` covers the source and its headers.

    `platform_source` is the text of the board's Amaranth platform, if that is a user's file.
    """

    kernel: Kernel
    source_key: str
    options: BuildOptions
    board: Board
    sample: Sample
    timeout: float | None = None
    platform_source: bytes = b""

    def key(self, task: Task) -> str:
        """Changes with whatever could change the task's result."""
        launches = task.step in (Step.EMULATE, Step.MEASURE)
        return digest([self._design_key, self._sample_key * launches, repr(task)])

    def pack(self) -> tuple[str, bytes]:
        """For `perform_packed`."""
        return code_digest(), pickle.dumps(self)

    def perform(self, task: Task) -> Result:
        try:
            if task.step is Step.ESTIMATE:
                return self._estimate(task.point)
            if task.step is Step.ROUTE:
                return self._route(task.point, task.seed)
            return self._launch("emu" if task.step is Step.EMULATE else "sim", task.point)
        except CompileError as error:
            return Result(problem=str(error))
        except KernelFault as fault:
            report = Diagnostic("error", fault.location or self.kernel.location, fault.message)
            problem = "\n".join(map(str, [report, *fault.notes]))
            return Result(problem=problem, passing=isinstance(fault, Unfinished))
        except (DeviceError, YosysError, OSError, MemoryError) as error:
            return Result(problem=str(error) or "out of memory", passing=True)

    @functools.cached_property
    def _design_key(self) -> str:
        design = self.source_key, str(self.options), repr(self.board), self.platform_source
        return digest([code_digest(), *design])

    @functools.cached_property
    def _sample_key(self) -> str:
        return self.sample.digest()

    def _options(self, point: Point) -> BuildOptions:
        return replace(self.options, **point._asdict())

    def _network(self, point: Point) -> Network:
        return synthesize(self.kernel, self._options(point))

    def _estimate(self, point: Point) -> Result:
        network = self._network(point)
        fit = estimate_fit(self.board, [network])
        return replace(
            _sized(fit),
            hopeless=fit.hopeless,
            clock_mhz=fit.clock_mhz,
            built=(network.manifest.lanes, network.manifest.compute_units),
        )

    def _launch(self, device: str, point: Point) -> Result:
        timing = self.board.memory.timing(self.options.target.bus_width)
        settings = Settings(memory_latency=timing.latency, beat_cycles=timing.beat_cycles)
        loaded = load_kernel(device, self.kernel, self._options(point), self.source_key, settings)
        launch = self.sample.launch(self.timeout)
        cycles = loaded.launch(launch).cycles
        return Result(cycles=cycles or 0, buffers=self.sample.digest_buffers(launch.memory))

    def _route(self, point: Point, seed: int) -> Result:
        from clweave.boards.bitstream import implement
        from clweave.boards.design import choose_clock
        from clweave.boards.flow import DoesNotFit, Unroutable

        board = self._local_board()
        try:
            figures = implement(board, [self._network(point)], seed)
        except (DoesNotFit, Unroutable):
            return Result(hopeless=True)
        clock_mhz, fmax_mhz = figures.clock_mhz, figures.fmax_mhz or 0.0
        if fmax_mhz < clock_mhz:
            if (slower := choose_clock(board, fmax_mhz)) is None:
                return Result(hopeless=True)
            clock_mhz = slower.mhz
        area = Area(figures.luts, figures.ffs, figures.brams, figures.dsps)
        sized = _sized(Fit(board, self.options.target, {}, area))
        return replace(sized, clock_mhz=clock_mhz, fmax_mhz=fmax_mhz)

    def _local_board(self) -> Board:
        if not self.platform_source:
            return self.board
        file, _, class_name = self.board.platform.rpartition(":")
        name, source = Path(file).name, self.platform_source
        folder = cached("platform", [name, source], lambda new: (new / name).write_bytes(source))
        return replace(self.board, platform=f"{folder / name}:{class_name}")


def _sized(fit: Fit) -> Result:
    size = statistics.fmean(fit.shares(fit.area).values())
    return Result(area=fit.area, size=size, load=fit.load)


def perform_packed(packed: tuple[str, bytes], task: Task) -> Result:
    """What a worker runs."""
    code, job = packed
    if code != code_digest():
        problem = "a worker has another version of clweave; install the same on every machine"
        return Result(problem=problem, passing=True)
    # Amaranth would warn of each part of a design that was left half built.
    warnings.filterwarnings("ignore", message=".* created but never used")
    return pickle.loads(job).perform(task)


@functools.cache
def code_digest() -> str:
    """The same for the same version of clweave, wherever it is installed."""
    parts: list[str | bytes] = []
    for package in _PACKAGES:
        folder = Path(str(resources.files(f"clweave.{package}")))
        for path in sorted(folder.rglob("[!.]*")):
            if "__pycache__" not in path.parts and path.is_file():
                parts += [path.relative_to(folder).as_posix(), path.read_bytes()]
    return digest(parts)
