"""Launches a kernel on any backend, knowing only its manifest."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Mapping

import numpy as np

from clweave.hls.launch import KernelFault, Launch, Outcome, Unfinished, why_ended
from clweave.hls.manifest import ABORTED, AXES, BUS_ERROR, GEOMETRY, Manifest, Status
from clweave.hls.profile import Count, Profile
from clweave.sim.backend import Backend, StrayAccess, Stuck
from clweave.sim.errors import DeviceError
from clweave.sim.faults import Activity, find_running_loop, recorded_fault, stray_fault
from clweave.sim.printed import PRINTF_BYTES, deliver, place_log, printf_capacity
from clweave.sim.registers import Registers

_WAIT_SECONDS = 0.02
# How long a kernel is watched before it is aborted, to see where it runs.
_WATCH_SECONDS = 0.1
# The slowest simulators need some of this for the cycles that an abort takes.
_ABORT_SECONDS = 60
_DONE_INTERRUPT = 1


def run_launch(
    backend: Backend, manifest: Manifest, launch: Launch, printf_bytes: int = PRINTF_BYTES
) -> Outcome:
    """`clweave.sim.devices` says what this raises. After a `KernelFault` the hardware is idle."""
    _check_launch(manifest, launch)
    registers, memory = Registers(backend, manifest), _protect_inputs(manifest, launch)
    if (found := f"{registers['build_id']:016x}") != manifest.build_id:
        raise DeviceError(
            f"the device holds build {found}, but the manifest of kernel '{manifest.kernel}' "
            f"is for build {manifest.build_id}"
        )
    if not registers["control"] & Status.IDLE:
        # A host that was killed has left its launch running.
        _abort(backend, manifest, registers)
    if manifest.formats:
        log_address, log = place_log(manifest, memory, printf_capacity(printf_bytes))
        memory[log_address] = log
    moved = backend.attach(memory)
    _write_parameters(registers, manifest, launch, moved)
    if manifest.formats:
        registers["printf_address"] = moved.get(log_address, log_address)
        registers["printf_capacity"] = log.size

    _clear_interrupt(registers)
    registers["control"] = Status.START
    ending = _await_end(backend, manifest, launch, registers)
    stray = None
    try:
        backend.detach()
    except StrayAccess as access:
        stray = access
    if not registers["control"] & Status.DONE:
        raise DeviceError(f"kernel '{manifest.kernel}' raised its interrupt without being done")
    _clear_interrupt(registers)

    if manifest.formats:
        deliver(manifest, launch, log, registers["printf_used"], registers["printf_lost"])
    code = registers["fault"]
    if stray and code in (0, BUS_ERROR):
        raise stray_fault(manifest, launch, stray)
    if code:
        raise (
            ending
            if ending and code == ABORTED
            else recorded_fault(manifest, launch, registers, code)
        )
    cycles = registers["cycles"]
    return Outcome(cycles, _read_profile(manifest, registers, cycles))


def _check_launch(manifest: Manifest, launch: Launch) -> None:
    if len(launch.values) != len(manifest.arguments):
        raise ValueError(
            f"kernel '{manifest.kernel}' takes {len(manifest.arguments)} arguments, "
            f"not {len(launch.values)}"
        )
    limit = 1 << manifest.ports.memory_address
    for index, (slot, value) in enumerate(zip(manifest.arguments, launch.values, strict=True)):
        if len(value) != slot.size:
            raise ValueError(f"argument '{slot.name}' takes {slot.size} bytes, not {len(value)}")
        address = launch.address(index)
        if slot.is_buffer and (address % manifest.pointer_alignment or address >= limit):
            raise ValueError(
                f"argument '{slot.name}' must be a multiple of {manifest.pointer_alignment} "
                f"below {limit:#x}, not {address:#x}"
            )
    for base, array in launch.memory.items():
        if array.dtype != np.uint8 or array.ndim != 1 or not array.flags.c_contiguous:
            raise ValueError(f"the buffer at {base:#x} is not a contiguous row of bytes")


def _base_of(launch: Launch, index: int) -> int | None:
    """The address of the array that a buffer argument points into."""
    address = launch.address(index)
    return next((b for b, array in launch.memory.items() if 0 <= address - b < array.size), None)


def _protect_inputs(manifest: Manifest, launch: Launch) -> dict[int, np.ndarray]:
    """The launch's memory, where an array is writeable only if the kernel has a way to write it."""
    slots = enumerate(manifest.arguments)
    written = {_base_of(launch, i) for i, slot in slots if slot.is_buffer and slot.written}
    memory = {base: array.view() for base, array in launch.memory.items()}
    for base in memory.keys() - written:
        memory[base].flags.writeable = False
    return memory


def _write_parameters(
    registers: Registers, manifest: Manifest, launch: Launch, moved: Mapping[int, int]
) -> None:
    for index, (slot, value) in enumerate(zip(manifest.arguments, launch.values, strict=True)):
        if slot.is_buffer and (base := _base_of(launch, index)) is not None and base in moved:
            value = (launch.address(index) - base + moved[base]).to_bytes(slot.size, "little")
        registers.write(slot.offset, value)
        if f"extent_{index}" in registers:
            registers[f"extent_{index}"] = launch.extent(index)
    registers["work_dim"] = launch.geometry.work_dim
    for name in GEOMETRY:
        for axis, size in zip(AXES, getattr(launch.geometry, name), strict=True):
            registers[f"{name}_{axis}"] = int(size)


def _clear_interrupt(registers: Registers) -> None:
    """Afterwards it is enabled, and not pending. Writing a bit of the status toggles it."""
    registers["interrupt_status"] = registers["interrupt_status"]
    registers["interrupt_enable"] = _DONE_INTERRUPT
    registers["global_interrupt_enable"] = 1


def _await_end(
    backend: Backend, manifest: Manifest, launch: Launch, registers: Registers
) -> KernelFault | None:
    """Wait until the kernel is done. If it had to be aborted, return the reason."""
    deadline = time.monotonic() + (math.inf if launch.timeout is None else launch.timeout)
    kind: type[KernelFault] = Unfinished
    try:
        while not (launch.stop.is_set() or time.monotonic() > deadline):
            if backend.wait(_WAIT_SECONDS):
                return None
        why = why_ended(launch)
    except Stuck as stuck:
        if stuck.fault:
            _abort(backend, manifest, registers)
            return stuck.fault
        kind, why = KernelFault, "will never finish: its hardware keeps returning to the same state"
    place, where = find_running_loop(manifest, _watch(backend, registers))
    _abort(backend, manifest, registers)
    return kind(f"kernel '{manifest.kernel}' {why}{where}", place)


def _watch(backend: Backend, registers: Registers) -> Activity:
    if "activity" not in registers:
        return Activity(0, 0)
    # Reading it clears it.
    registers["activity"]
    start = registers["cycles"]
    _wait(backend, _WATCH_SECONDS)
    cycles = registers["cycles"] - start
    return Activity(registers["activity"], cycles)


def _wait(backend: Backend, seconds: float) -> bool:
    """Like `Backend.wait`, for hardware that may be known to be stuck."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with contextlib.suppress(Stuck):
            if backend.wait(_WAIT_SECONDS):
                return True
    return False


def _abort(backend: Backend, manifest: Manifest, registers: Registers) -> None:
    registers["abort"] = 1
    if not _wait(backend, _ABORT_SECONDS):
        raise DeviceError(
            f"kernel '{manifest.kernel}' cannot be aborted, since memory does not answer its "
            "open bursts; reset the device"
        )


def _read_profile(manifest: Manifest, registers: Registers, cycles: int) -> Profile | None:
    if "read_beats" not in registers:
        return None
    counts = []
    for number, site in enumerate(manifest.sites):
        hits = misses = None
        if f"misses_{number}" in registers:
            misses = registers[f"misses_{number}"]
            # One access may miss two lines.
            hits = max(registers[f"lookups_{number}"] - misses, 0)
        active, stalled = registers[f"active_{number}"], registers[f"stalled_{number}"]
        counts.append(Count(site, active, stalled, hits, misses))
    return Profile(
        kernel=manifest.kernel,
        build_id=manifest.build_id,
        options="",
        clock_mhz=manifest.clock_mhz,
        compute_units=manifest.compute_units,
        cycles=cycles,
        beat_bytes=manifest.ports.memory_data // 8,
        read_beats=registers["read_beats"],
        write_beats=registers["write_beats"],
        counts=tuple(counts),
    )
