"""Launches a kernel on any backend, knowing only its manifest."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from clweave.hls.diagnostics import Location
from clweave.hls.launch import Geometry, KernelFault, Launch, Memory, Outcome, Unfinished, why_ended
from clweave.hls.manifest import AXES, BUS_ERROR, GEOMETRY, WORD_BYTES, Manifest, Status
from clweave.sim.backend import Backend, StrayAccess, Stuck
from clweave.sim.errors import DeviceError

_WAIT_SECONDS = 0.02
_DONE_INTERRUPT = 1


def run_launch(backend: Backend, manifest: Manifest, launch: Launch) -> Outcome:
    """`clweave.sim.devices` says what this raises."""
    geometry, values, memory = launch.geometry, launch.values, launch.memory
    _check_launch(manifest, values, memory)

    def read(name: str) -> int:
        register = manifest.register(name)
        return sum(
            backend.read_register(register.offset + byte) << 8 * byte
            for byte in range(0, register.size, WORD_BYTES)
        )

    def write(name: str, value: int) -> None:
        backend.write_register(manifest.register(name).offset, value)

    if (found := f"{read('build_id'):016x}") != manifest.build_id:
        raise DeviceError(
            f"the device holds build {found}, but the manifest of kernel '{manifest.kernel}' "
            f"is for build {manifest.build_id}"
        )
    moved = backend.attach(memory)
    for offset, word in _parameter_words(manifest, geometry, _relocate(manifest, launch, moved)):
        backend.write_register(offset, word)
    write("global_interrupt_enable", 1)
    write("interrupt_enable", _DONE_INTERRUPT)

    try:
        write("control", Status.START)
        _await_interrupt(backend, manifest, launch)
    except StrayAccess as access:
        raise KernelFault(_describe(access, manifest, values, memory), _place(manifest)) from None
    except Stuck:
        raise KernelFault(
            f"kernel '{manifest.kernel}' will never finish: its hardware keeps returning to the "
            "same state, in an endless loop or a deadlock",
            _place(manifest),
        ) from None
    backend.detach()

    if not read("control") & Status.DONE:
        raise DeviceError(f"kernel '{manifest.kernel}' raised its interrupt without being done")
    write("interrupt_status", _DONE_INTERRUPT)
    if fault := read("fault"):
        raise _recorded_fault(manifest, fault)
    return Outcome(read("cycles"))


def _relocate(manifest: Manifest, launch: Launch, moved: Mapping[int, int]) -> list[bytes]:
    values = list(launch.values)
    for index, slot in enumerate(manifest.arguments):
        for base, new_base in moved.items() if slot.is_buffer else ():
            if 0 <= (offset := launch.address(index) - base) < launch.memory[base].size:
                values[index] = (new_base + offset).to_bytes(slot.size, "little")
    return values


def _check_launch(manifest: Manifest, values: Sequence[bytes], memory: Memory) -> None:
    if len(values) != len(manifest.arguments):
        raise ValueError(
            f"kernel '{manifest.kernel}' takes {len(manifest.arguments)} arguments, "
            f"not {len(values)}"
        )
    limit = 1 << manifest.ports.memory_address
    for slot, value in zip(manifest.arguments, values, strict=True):
        if len(value) != slot.size:
            raise ValueError(f"argument '{slot.name}' takes {slot.size} bytes, not {len(value)}")
        address = int.from_bytes(value, "little")
        if slot.is_buffer and (address % manifest.pointer_alignment or address >= limit):
            raise ValueError(
                f"argument '{slot.name}' must be a multiple of {manifest.pointer_alignment} "
                f"below {limit:#x}, not {address:#x}"
            )
    for base, array in memory.items():
        if array.dtype != np.uint8 or array.ndim != 1 or not array.flags.c_contiguous:
            raise ValueError(f"the buffer at {base:#x} is not a contiguous row of bytes")


def _parameter_words(
    manifest: Manifest, geometry: Geometry, values: Sequence[bytes]
) -> Iterator[tuple[int, int]]:
    for slot, value in zip(manifest.arguments, values, strict=True):
        for byte in range(0, slot.size, WORD_BYTES):
            yield slot.offset + byte, int.from_bytes(value[byte : byte + WORD_BYTES], "little")
    yield manifest.register("work_dim").offset, geometry.work_dim
    for name in GEOMETRY:
        for axis, size in zip(AXES, getattr(geometry, name), strict=True):
            yield manifest.register(f"{name}_{axis}").offset, size


def _await_interrupt(backend: Backend, manifest: Manifest, launch: Launch) -> None:
    deadline = time.monotonic() + (math.inf if launch.timeout is None else launch.timeout)
    while not backend.wait(_WAIT_SECONDS):
        if launch.stop.is_set() or time.monotonic() > deadline:
            raise Unfinished(f"kernel '{manifest.kernel}' {why_ended(launch)}", _place(manifest))


def _place(manifest: Manifest) -> Location:
    return Location(manifest.file, manifest.line, 1)


def _recorded_fault(manifest: Manifest, code: int) -> Exception:
    if code == BUS_ERROR:
        return KernelFault(
            f"memory answered kernel '{manifest.kernel}' with an AXI error", _place(manifest)
        )
    if code > len(manifest.faults):
        return DeviceError(f"kernel '{manifest.kernel}' recorded the unknown fault {code}")
    site = manifest.faults[code - 1]
    return KernelFault(site.message, Location(site.file, site.line, site.column))


def _describe(
    access: StrayAccess, manifest: Manifest, values: Sequence[bytes], memory: Memory
) -> str:
    """Say where the access went, measured from the nearest buffer argument."""
    verb = "wrote to" if access.write else "read from"
    text = f"kernel '{manifest.kernel}' {verb} address {access.address:#x}"
    candidates = []
    for slot, value in zip(manifest.arguments, values, strict=True):
        start = int.from_bytes(value, "little")
        for base, array in memory.items():
            if slot.is_buffer and base <= start < base + array.size:
                offset, size = access.address - start, base + array.size - start
                candidates.append((max(-offset, offset - size + 1), slot.name, offset, size))
    if not candidates:
        return f"{text}, outside every buffer"
    distance, name, offset, size = min(candidates)
    if distance <= 0:
        return f"{text}, in argument '{name}', which is read-only"
    return (
        f"{text}, outside every buffer: that is byte {offset} counted from the nearest, "
        f"argument '{name}', which has {size} bytes"
    )
