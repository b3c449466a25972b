"""Oclgrind and PoCL, each in a process that stays warm and whose crash ends only one kernel."""

import atexit
import contextlib
import os
import pickle
import select
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

_SECONDS = 300


class OracleFailed(Exception):
    """It refused the kernel, crashed or hung."""


class Oracle:
    def __init__(self, platform, *wrapper):
        self.platform, self._wrapper, self._process = platform, wrapper, None
        atexit.register(self._close)

    def run(self, source, launches):
        """For each launch, its distinct arrays afterwards."""
        self._process = self._process or subprocess.Popen(
            [*self._wrapper, sys.executable, "-m", "tests.fuzz.oracles", self.platform],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"POCL_KERNEL_CACHE": "0", "POCL_DEVICES": "basic"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        try:
            _send(self._process.stdin, (source, launches))
            if not select.select([self._process.stdout], [], [], _SECONDS)[0]:
                raise TimeoutError
            answer = pickle.load(self._process.stdout)
        except (EOFError, OSError):
            self._close()
            raise OracleFailed(f"{self.platform} crashed or hung") from None
        if isinstance(answer, str):
            raise OracleFailed(answer)
        return answer

    def _close(self):
        if self._process:
            with contextlib.suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process = None


OCLGRIND = Oracle("Oclgrind", "oclgrind", "--num-threads", "1", "--constant-mem-size", str(1 << 24))
POCL = Oracle("Portable Computing Language")


def run_opencl(queue, source, launches, options=""):
    """Runs the kernel `k`. Both oracles are slower and less often right if they optimise."""
    import pyopencl

    with warnings.catch_warnings(action="ignore"):
        program = pyopencl.Program(queue.context, "#pragma OPENCL FP_CONTRACT OFF\n" + source)
        kernel = program.build(f"-w -cl-opt-disable {options}", cache_dir=False).k
    results = []
    for geometry, *arguments in launches:
        arrays = {id(each): each.copy() for each in arguments if isinstance(each, np.ndarray)}
        flags = pyopencl.mem_flags.COPY_HOST_PTR
        buffers = {k: pyopencl.Buffer(queue.context, flags, hostbuf=a) for k, a in arrays.items()}
        for index, each in enumerate(arguments):
            value = each.tobytes() if isinstance(each, np.generic) else buffers.get(id(each))
            kernel.set_arg(index, value or pyopencl.LocalMemory(each.size))
        sizes = geometry.global_size, geometry.local_size, geometry.global_offset
        pyopencl.enqueue_nd_range_kernel(queue, kernel, *(s[: geometry.work_dim] for s in sizes))
        for key, array in arrays.items():
            pyopencl.enqueue_copy(queue, array, buffers[key])
        results.append(list(arrays.values()))
    return results


def open_queue(platform):
    import pyopencl

    (found,) = [each for each in pyopencl.get_platforms() if each.name == platform]
    return pyopencl.CommandQueue(pyopencl.Context(found.get_devices()[:1]))


def _send(pipe, message):
    pickle.dump(message, pipe)
    pipe.flush()


def _serve(platform):
    # Whatever the platform prints must not land among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    queue = open_queue(platform)
    while sys.stdin.buffer.peek():
        source, launches = pickle.load(sys.stdin.buffer)
        try:
            answer = run_opencl(queue, source, launches)
        except Exception as error:
            answer = f"{platform}: {error}"
        _send(answers, answer)


if __name__ == "__main__":
    _serve(sys.argv[1])
