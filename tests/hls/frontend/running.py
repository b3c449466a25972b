"""Runs OpenCL C through the front end and the interpreter, and through PoCL to compare."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyopencl

from clweave.hls.frontend import translate
from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.ir.verify import verify
from clweave.hls.launch import Geometry, Launch
from clweave.hls.options import BuildOptions


@dataclass
class Local:
    size: int


def compile_kernel(source, options=""):
    """The source's last kernel."""
    *_, kernel = translate(source, "test.cl", BuildOptions.parse(options)).kernels.values()
    verify(kernel)
    return kernel


def run(source, *arguments, size=(1,), local=None, offset=None, options="", checks=Check.ALL):
    """Arrays are buffers, and their contents afterwards are returned. Scalars are NumPy's."""
    geometry = Geometry(
        (*size, 1, 1)[:3], (*(local or ()), 1, 1, 1)[:3], (*(offset or ()), 0, 0, 0)[:3], len(size)
    )
    buffers, memory, values = [], {}, []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            buffers.append(argument.copy())
            address = len(buffers) << 24
            memory[address] = buffers[-1].reshape(-1).view(np.uint8)
            argument = np.uint64(address)
        values.append(
            (np.uint64(argument.size) if isinstance(argument, Local) else argument).tobytes()
        )
    launch = Launch(geometry, values, memory, timeout=20)
    Interpreter(compile_kernel(source, options)).run(launch, checks)
    return buffers


def run_pocl(source, *arguments, size=(1,), local=None, offset=None, options=""):
    """Runs the kernel `k`. Optimising takes PoCL longer than these kernels take to run."""
    queue = _queue()
    with warnings.catch_warnings(action="ignore"):
        program = pyopencl.Program(queue.context, "#pragma OPENCL FP_CONTRACT OFF\n" + source)
        program.build(f"-w -cl-opt-disable {options}", cache_dir=False)
    buffers, values = [], []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            flags = pyopencl.mem_flags.COPY_HOST_PTR
            buffers.append(
                (argument.copy(), pyopencl.Buffer(queue.context, flags, hostbuf=argument))
            )
            argument = buffers[-1][1]
        values.append(
            pyopencl.LocalMemory(argument.size) if isinstance(argument, Local) else argument
        )
    program.k(queue, size, local or (1,) * len(size), *values, global_offset=offset)
    for array, buffer in buffers:
        pyopencl.enqueue_copy(queue, array, buffer)
    return [array for array, _ in buffers]


def assert_same_as_pocl(source, *arguments, **launch):
    ours, theirs = run(source, *arguments, **launch), run_pocl(source, *arguments, **launch)
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(found, expected)
    return ours


@cache
def _queue():
    (pocl,) = [each for each in pyopencl.get_platforms() if "PoCL" in each.version]
    return pyopencl.CommandQueue(pyopencl.Context(pocl.get_devices()[:1]))
