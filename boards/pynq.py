"""The `pynq:FILE.bit` device: an exported kernel in a Zynq's fabric, reached through PYNQ."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from clweave.boards.export.names import vitis_name
from clweave.boards.export.record import Record, features, record_name, source_id
from clweave.hls.diagnostics import Diagnostic
from clweave.hls.launch import Launch, Memory, Outcome
from clweave.hls.manifest import WORD_BYTES, Manifest, Status
from clweave.sim.cache import file_identity
from clweave.sim.design import Request
from clweave.sim.driver import run_launch
from clweave.sim.errors import DeviceError

_POLL_SECONDS = 0.0002
_ABORT_SECONDS = 1.0
# The wrapper that Vivado's IP has cannot reach the last page below 4 GiB.
_UNREACHABLE_BYTES = 4096

# The fabric holds one bitstream at a time.
_fabric = threading.Lock()
# Linux must not get back memory that a core may still write to.
_abandoned: list[Any] = []


def load(bitstream: str, request: Request) -> PynqKernel:
    """The fabric is programmed at the first launch, and again if another bitstream displaces it."""
    path = Path(bitstream).expanduser().absolute()
    if not path.is_file():
        raise DeviceError(f"there is no bitstream {path}; the device's name is pynq:FILE.bit")
    if not path.with_suffix(".hwh").is_file():
        raise DeviceError(
            f"PYNQ needs {path.with_suffix('.hwh')} beside the bitstream; "
            "Vivado writes that file for the block design, in its hw_handoff folder"
        )
    _import_pynq()
    return PynqKernel(path, _find_manifest(path, request))


class PynqKernel:
    warnings: tuple[Diagnostic, ...] = ()

    def __init__(self, bitstream: Path, manifest: Manifest) -> None:
        self.manifest, self._bitstream = manifest, bitstream

    def launch(self, launch: Launch) -> Outcome:
        if launch.wave is not None:
            raise DeviceError("a PYNQ board cannot record a waveform; use the device sim")
        with _fabric:
            registers = _find_core(self._bitstream, self.manifest)
            with contextlib.closing(PynqBackend(registers, self.manifest)) as backend:
                return run_launch(backend, self.manifest, launch)


class PynqBackend:
    """`registers` is a `pynq.MMIO`. The core is polled, so its interrupt need not be wired."""

    def __init__(self, registers: Any, manifest: Manifest) -> None:
        self._registers, self._manifest = registers, manifest
        self._status = manifest.register("interrupt_status").offset
        self._attached: list[tuple[Any, Any]] = []

    def write_register(self, offset: int, value: int) -> None:
        # MMIO takes no subclass of int.
        self._registers.write(offset, int(value))

    def read_register(self, offset: int) -> int:
        return int(self._registers.read(offset))

    def attach(self, memory: Memory) -> Mapping[int, int]:
        addresses = {}
        for base, array in memory.items():
            # The core reads whole lines.
            buffer = _allocate(array.size + -array.size % self._manifest.pointer_alignment)
            self._attached.append((array, buffer))
            addresses[base] = self._reach(buffer)
            buffer[: array.size] = array
            buffer.flush()
        return addresses

    def detach(self) -> None:
        for array, buffer in self._attached:
            if array.flags.writeable:
                buffer.invalidate()
                array[:] = buffer[: array.size]
        self._free()

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.read_register(self._status):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def close(self) -> None:
        if not self._is_idle():
            self.write_register(self._manifest.register("abort").offset, 1)
            self.wait(_ABORT_SECONDS)
        if self._is_idle():
            self._free()
        else:
            _abandoned.extend(self._attached)

    def _is_idle(self) -> bool:
        return bool(self.read_register(self._manifest.register("control").offset) & Status.IDLE)

    def _reach(self, buffer: Any) -> int:
        address, manifest = int(buffer.device_address), self._manifest
        limit = (1 << manifest.ports.memory_address) - _UNREACHABLE_BYTES
        if address % manifest.pointer_alignment or address + buffer.size > limit:
            raise DeviceError(
                f"PYNQ put a buffer at {address:#x}, but kernel '{manifest.kernel}' needs a "
                f"multiple of {manifest.pointer_alignment} below {limit:#x}; "
                "reserve Linux's contiguous memory there, with cma=SIZE@START"
            )
        return address

    def _free(self) -> None:
        while self._attached:
            self._attached.pop()[1].freebuffer()


def _find_manifest(bitstream: Path, request: Request) -> Manifest:
    """From the record beside the bitstream if there is one, else from the script's own options."""
    kernel = request.kernel()
    path = bitstream.with_name(record_name(kernel.name))
    if not path.exists():
        return request.network.manifest
    record = Record.read(path)
    if record.source != source_id(kernel):
        raise DeviceError(
            f"{path} was exported from another kernel '{kernel.name}' than this program's; "
            "use the same source, -D and -cl options and version of clweave, or export it again"
        )
    for flag in features(request.options):
        if flag not in record.features:
            raise DeviceError(
                f"this launch of kernel '{kernel.name}' needs hardware built with {flag}, and "
                f"{path} was exported without it; export it again with {flag}"
            )
    return record.manifest


def _find_core(bitstream: Path, manifest: Manifest) -> Any:
    """Only IP with the kernel's name is read: reading other IP could have effects, or hang."""
    with _reporting(f"PYNQ cannot load {bitstream}"):
        overlay = _overlay(bitstream, file_identity(bitstream))
        if not overlay.is_loaded():
            overlay.download()
        names = vitis_name(manifest), manifest.module
        cores = [
            _import_pynq().MMIO(ip["phys_addr"], ip["addr_range"])
            for ip in overlay.ip_dict.values()
            if str(ip["type"]).split(":")[2:3] in ([name] for name in names)
        ]
    if not cores:
        raise DeviceError(
            f"{bitstream} has no core {names[0]} for kernel '{manifest.kernel}'; its IP is: "
            f"{', '.join(overlay.ip_dict) or 'none'}. Add the IP that `clweave export` packages"
        )
    register = manifest.register("build_id")
    for core in cores:
        low, high = (int(core.read(register.offset + byte)) for byte in (0, WORD_BYTES))
        if f"{high:08x}{low:08x}" == manifest.build_id:
            return core
    raise DeviceError(
        f"{bitstream} holds another build of kernel '{manifest.kernel}' than {manifest.build_id}; "
        f"put the {record_name(manifest.kernel)} that was exported with it in the same folder"
    )


@functools.cache
def _overlay(bitstream: Path, identity: str) -> Any:
    """Making it programs the fabric, which resets any core that an earlier process left running."""
    return _import_pynq().Overlay(str(bitstream))


def _allocate(size: int) -> Any:
    with _reporting(f"the board has no {size:,} bytes of contiguous memory for a buffer"):
        return _import_pynq().allocate((size,), np.uint8)


def _import_pynq() -> ModuleType:
    with _reporting("a pynq: device needs the package pynq, which comes with a board's PYNQ image"):
        import pynq
    return pynq


@contextlib.contextmanager
def _reporting(problem: str) -> Iterator[None]:
    """PYNQ has no class of errors of its own."""
    try:
        yield
    except Exception as error:
        raise DeviceError(f"{problem} ({type(error).__name__}: {error})") from None
