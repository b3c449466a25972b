"""Runs OpenCL C through the front end and the interpreter, and through PoCL to compare."""

from functools import cache

import numpy as np

from clweave.hls.frontend import translate
from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.ir.verify import verify
from clweave.hls.launch import Geometry, Launch
from clweave.hls.options import BuildOptions
from tests.fuzz.oracles import POCL, open_queue, run_opencl
from tests.launching import Local, ndrange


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
    """Runs the kernel `k`. An array that is given twice becomes two buffers."""
    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    launch = ndrange(size, local or (1,), offset or ()), *copies
    return run_opencl(_queue(), source, [launch], options)[0]


def assert_same_as_pocl(source, *arguments, **launch):
    ours, theirs = run(source, *arguments, **launch), run_pocl(source, *arguments, **launch)
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(found, expected)
    return ours


@cache
def _queue():
    return open_queue(POCL.platform)
