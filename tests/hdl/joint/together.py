"""Launches joined kernels at the same time, below the host runtime."""

import itertools
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

from clweave.hls.frontend import translate
from clweave.hls.launch import Launch
from clweave.hls.options import BuildOptions
from clweave.sim.devices import load_group
from clweave.sim.settings import Settings
from tests.launching import ndrange

ONE = ndrange(1)
DEVICES = ("emu", "sim")
# For designs that take long to build.
DEVICES_IF_TIME = ("emu", pytest.param("sim", marks=pytest.mark.conformance))


class Pipe(NamedTuple):
    number: int
    packets: int


def kernels_of(source, options=""):
    return list(translate(source, "test.cl", BuildOptions.parse(options)).kernels.values())


class Group:
    def __init__(self, source, device="sim", options="", **settings):
        self.loaded = load_group(
            device,
            lambda: kernels_of(source, options),
            BuildOptions.parse(options),
            source,
            Settings(**settings),
        )
        self._addresses, self._arrays = itertools.count(1 << 24, 1 << 24), {}

    def start(self, **launches):
        """Each keyword names a kernel, and has its geometry and arguments. Gives their futures."""
        prepared = {name: self._prepare(*each) for name, each in launches.items()}
        with ThreadPoolExecutor(len(launches)) as pool:
            return {n: pool.submit(self.loaded[n].launch, each) for n, each in prepared.items()}

    def run(self, **launches):
        """The cycles of each. Arrays are changed in place."""
        return {name: each.result().cycles for name, each in self.start(**launches).items()}

    def _prepare(self, geometry, *arguments):
        values, memory = [], {}
        for each in arguments:
            if isinstance(each, np.ndarray):
                base, _ = self._arrays.setdefault(id(each), (next(self._addresses), each))
                memory[base] = each.reshape(-1).view(np.uint8)
                values.append(struct.pack("<Q", base))
            else:
                values.append(
                    struct.pack("<II", *each)
                    if isinstance(each, Pipe)
                    else np.int32(each).tobytes()
                )
        return Launch(geometry, values, memory, timeout=120)
