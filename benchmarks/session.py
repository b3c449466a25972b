"""What a workload runs on: one kernel on one device, behind the PyOpenCL-shaped API."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Session:
    """Builds `kernel`, or the one that `source` is named after, and adds up its launches' cycles.

    `cl` is `clweave.host` or `pyopencl`.
    """

    def __init__(
        self,
        cl: ModuleType,
        device: Any,
        source: Path,
        options: Sequence[str] = (),
        kernel: str = "",
    ) -> None:
        self.cl = cl
        self.rng = np.random.default_rng(1)
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.cycles = 0
        self.launch_seconds: list[float] = []
        self._layouts: dict[Any, tuple[tuple[int, ...], np.dtype[Any]]] = {}

        began = time.perf_counter()
        program = cl.Program(self.context, source.read_text()).build(list(options))
        self.kernel = cl.Kernel(program, kernel or source.stem)
        self.build_seconds = time.perf_counter() - began

    def floats(self, *shape: int) -> NDArray[np.float32]:
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def ints(self, low: int, high: int, *shape: int, dtype: DTypeLike = np.int32) -> NDArray[Any]:
        return self.rng.integers(low, high, shape).astype(dtype)

    def buffer(self, array: NDArray[Any]) -> Any:
        buffer = self.cl.Buffer(self.context, self.cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
        self._layouts[buffer] = array.shape, array.dtype
        return buffer

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> Any:
        return self.buffer(np.zeros(shape, dtype))

    def read(self, buffer: Any) -> NDArray[Any]:
        array = np.empty(*self._layouts[buffer])
        self.cl.enqueue_copy(self.queue, array, buffer)
        return array

    def launch(self, size: Sequence[int], group: Sequence[int] | None, *args: Any) -> None:
        """Arrays among `args` become buffers."""
        values = [self.buffer(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        began = time.perf_counter()
        event = self.kernel(self.queue, size, group, *values)
        event.wait()
        self.launch_seconds.append(time.perf_counter() - began)
        self.cycles += getattr(event, "cycles", None) or 0
