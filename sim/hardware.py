"""A loaded kernel whose launches go through the driver to a simulator."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.launch import KernelFault, Launch, Outcome
from clweave.hls.manifest import Manifest
from clweave.sim.backend import Backend
from clweave.sim.driver import run_launch
from clweave.sim.errors import DeviceError


class SimulatedKernel:
    """`open_backend(wave)` starts a simulation, which records to `wave` unless that is None.

    As on a board, one launch follows another on the same hardware. A launch that records a
    waveform, or in which the device fails, gets the last use of its simulation.
    """

    def __init__(
        self,
        manifest: Manifest,
        warnings: tuple[Diagnostic, ...],
        open_backend: Callable[[Path | None], Backend],
    ) -> None:
        self.manifest, self.warnings = manifest, warnings
        self.open_backend = open_backend
        self._idle: Backend | None = None
        self._lock = threading.Lock()

    def launch(self, launch: Launch) -> Outcome:
        simulation = self._reused() if launch.wave is None else self._recording(Path(launch.wave))
        with self._lock, simulation as backend:
            return run_launch(backend, self.manifest, launch)

    @contextlib.contextmanager
    def _reused(self) -> Iterator[Backend]:
        backend, self._idle = self._idle or self.open_backend(None), None
        try:
            yield backend
        except KernelFault:
            self._idle = backend
            raise
        except BaseException:
            backend.close()
            raise
        self._idle = backend

    @contextlib.contextmanager
    def _recording(self, wave: Path) -> Iterator[Backend]:
        """The waveform of a failed launch is kept too: it is the one that is wanted most."""
        if wave.exists() and not wave.is_file():
            raise DeviceError(f"cannot write the waveform {wave}: it is not a regular file")
        if wave.suffix.lower() == ".fst":
            raise DeviceError(f"cannot write the waveform {wave}: the format is VCD; use .vcd")
        wave = wave.resolve()
        partial = wave.with_name(f".clweave-{os.urandom(4).hex()}.vcd")
        try:
            partial.touch()
        except OSError as error:
            raise DeviceError(f"cannot write the waveform {wave}: {error.strerror}") from None
        try:
            backend = self.open_backend(partial)
            try:
                yield backend
            finally:
                backend.close()
                partial.replace(wave)
        finally:
            partial.unlink(missing_ok=True)
