"""The `sim` device on Verilator: the model and harness/ become a library that Python loads."""

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_double, c_size_t, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from pathlib import Path

from clweave.hls.launch import Memory
from clweave.hls.manifest import Manifest
from clweave.sim.backend import StrayAccess, Stuck
from clweave.sim.design import Design, Progress
from clweave.sim.errors import DeviceError, ProtocolError
from clweave.sim.hardware import SimulatedKernel
from clweave.sim.settings import Settings
from clweave.sim.toolchain import HARNESS, Part, Recipe, Toolchain
from clweave.sim.tools import Tool


class _Outcome(IntEnum):
    DONE, RUNNING, STUCK, PROTOCOL_ERROR, FAILED = range(5)


class _Region(ctypes.Structure):
    _fields_ = (("base", c_uint64), ("size", c_uint64), ("bytes", c_void_p), ("writable", c_bool))


class _Timing(ctypes.Structure):
    _fields_ = tuple(
        (name, c_uint64)
        for name in (
            "beat_bytes",
            "beat_cycles",
            "latency",
            "outstanding",
            "stall_threshold",
            "seed",
        )
    )


_FUNCTIONS = {
    "create": (c_void_p,),
    "destroy": (None, c_void_p),
    "open": (_Outcome, c_void_p, c_char_p),
    "attach": (None, c_void_p, POINTER(_Region), c_size_t, POINTER(_Timing)),
    "write_register": (_Outcome, c_void_p, c_uint32, c_uint32),
    "read_register": (_Outcome, c_void_p, c_uint32, POINTER(c_uint32)),
    "wait": (_Outcome, c_void_p, c_double),
    "stray": (c_bool, c_void_p, POINTER(c_uint64), POINTER(c_bool)),
    "message": (c_char_p, c_void_p),
}


def load(
    design: Design, verilator: Tool, settings: Settings, progress: Progress
) -> SimulatedKernel:
    toolchain = Toolchain(verilator, progress)
    plain = _load_model(design, toolchain, trace=False)

    def open_backend(wave: Path | None) -> VerilatorBackend:
        model = _load_model(design, toolchain, trace=True) if wave else plain
        return VerilatorBackend(model, design.manifest, settings, wave)

    return SimulatedKernel(design.manifest, design.warnings, open_backend)


def _load_model(design: Design, toolchain: Toolchain, trace: bool) -> ctypes.CDLL:
    manifest = design.manifest
    top, bench = design.bench(HARNESS / "bench.v", width=manifest.ports.memory_data)
    recipe = Recipe(
        {
            "kernel.v": design.verilog,
            "bench.v": "`define SEVERAL_KERNELS\n" * design.is_joint + bench,
        },
        top,
        HARNESS / "model.cpp",
        (Part("the simulation harness", ("harness.cpp",), ("-O2",)),),
        trace,
        linker_flags=("-shared",),
    )
    path = toolchain.build(recipe, manifest.kernel)
    try:
        model = ctypes.CDLL(str(path))
    except OSError as error:
        raise DeviceError(f"cannot load the simulation of {manifest.kernel}: {error}") from None
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(model, f"harness_{name}")
        function.restype, function.argtypes = result, arguments
    return model


class VerilatorBackend:
    """The harness reads and writes the attached arrays where they lie."""

    def __init__(
        self, model: ctypes.CDLL, manifest: Manifest, settings: Settings, wave: Path | None
    ) -> None:
        self._model = model
        self._handle = model.harness_create()
        self._destroy = weakref.finalize(self, model.harness_destroy, self._handle)
        # At exit another thread may still be inside the harness.
        self._destroy.atexit = False
        self._timing = _Timing(
            manifest.ports.memory_data // 8,
            settings.beat_cycles,
            settings.memory_latency,
            settings.outstanding,
            settings.stall_threshold,
            settings.seed,
        )
        self._attached: Memory = {}
        self._check(model.harness_open(self._handle, wave and os.fsencode(wave)))

    def write_register(self, offset: int, value: int) -> None:
        self._check(self._model.harness_write_register(self._handle, offset, value))

    def read_register(self, offset: int) -> int:
        value = c_uint32()
        self._check(self._model.harness_read_register(self._handle, offset, value))
        return value.value

    def attach(self, memory: Memory) -> dict[int, int]:
        regions = [
            _Region(base, array.size, array.ctypes.data, array.flags.writeable)
            for base, array in memory.items()
        ]
        table = (_Region * len(regions))(*regions)
        self._model.harness_attach(self._handle, table, len(regions), self._timing)
        self._attached = dict(memory)
        return {}

    def detach(self) -> None:
        address, write = c_uint64(), c_bool()
        strayed = self._model.harness_stray(self._handle, address, write)
        self.attach({})
        if strayed:
            raise StrayAccess(address.value, write.value)

    def wait(self, seconds: float) -> bool:
        return self._check(self._model.harness_wait(self._handle, seconds))

    def close(self) -> None:
        self._destroy()

    def _check(self, outcome: _Outcome) -> bool:
        match outcome:
            case _Outcome.STUCK:
                raise Stuck
            case _Outcome.PROTOCOL_ERROR:
                raise ProtocolError(self._model.harness_message(self._handle).decode())
            case _Outcome.FAILED:
                message = self._model.harness_message(self._handle).decode(errors="replace")
                raise DeviceError(f"the simulation failed: {message}")
        return outcome is _Outcome.DONE
