"""Runs one launch on the IR or on the RTL, below the host runtime."""

from dataclasses import dataclass

import numpy as np

from clweave.hls.frontend import translate
from clweave.hls.interpreter import interpret
from clweave.hls.ir.nodes import walk
from clweave.hls.ir.text import format_kernel
from clweave.hls.ir.verify import verify
from clweave.hls.launch import Geometry, Launch
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from clweave.sim.devices import load_kernel
from clweave.sim.settings import Settings


@dataclass(frozen=True)
class Local:
    size: int


def compile_kernel(source, options=""):
    (kernel,) = translate(source, "test.cl", BuildOptions.parse(options)).kernels.values()
    return kernel


def network_of(source, options=""):
    kernel = compile_kernel(source, options)
    return synthesize(kernel, BuildOptions.parse(options), lambda name, result: verify(result))


def ndrange(size, group=(1,), offset=()):
    size, group = (size,) if isinstance(size, int) else size, np.atleast_1d(group).tolist()
    pad = lambda sizes, fill: (*sizes, fill, fill, fill)[:3]  # noqa: E731
    return Geometry(pad(size, 1), pad(group, 1), pad(offset, 0), len(size))


def _bind(arguments, in_place=False):
    """The bytes of each argument, and a copy of each array in memory. Equal arrays share one."""
    values, memory, copies = [], {}, {}
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            base = (1 + len(copies)) << 24
            base, copy = copies.setdefault(
                id(argument), (base, argument if in_place else argument.copy())
            )
            memory[base] = copy.reshape(-1).view(np.uint8)
            values.append(base.to_bytes(8, "little"))
        elif isinstance(argument, Local):
            values.append(argument.size.to_bytes(8, "little"))
        else:
            values.append(argument.tobytes())
    return values, memory, [copy for _, copy in copies.values()]


def emulate(kernel, geometry, *arguments):
    """The arrays among `arguments` after the launch."""
    values, memory, arrays = _bind(arguments)
    interpret(kernel, geometry, values, memory, timeout=120)
    return arrays


def load(kernel, options="", device="sim", **settings):
    key = format_kernel(kernel) + repr((kernel.arguments, kernel.max_work_group_size))
    key += repr([op.location for op in walk(kernel.body)])
    return load_kernel(device, kernel, BuildOptions.parse(options), key, Settings(**settings))


def launch_on(loaded, geometry, *arguments, timeout=240, in_place=False, **keywords):
    """The arrays after the launch, and its outcome."""
    values, memory, arrays = _bind(arguments, in_place)
    return arrays, loaded.launch(Launch(geometry, values, memory, timeout=timeout, **keywords))


def simulate(kernel, geometry, *arguments, options="", **settings):
    """The arrays after the launch, and its cycles."""
    arrays, outcome = launch_on(load(kernel, options, **settings), geometry, *arguments)
    return arrays, outcome.cycles


def assert_same(got, want, context=""):
    for index, (a, b) in enumerate(zip(got, want, strict=True)):
        bits = f"u{a.itemsize}"
        np.testing.assert_array_equal(a.view(bits), b.view(bits), f"buffer {index}: {context}")


def check_each_pass(kernel, geometry, *arguments, options=""):
    """Every pass leaves valid IR that computes what the front end's does. Returns the network."""
    want = emulate(kernel, geometry, *arguments)

    def observe(name, result):
        verify(result)
        assert_same(emulate(result, geometry, *arguments), want, f"after {name}")

    return synthesize(kernel, BuildOptions.parse(options), observe)


def check_hardware(kernel, geometry, *arguments, options="", seed=1):
    """The RTL agrees with the emulator, with and without stalls. Returns its unstalled cycles."""
    want = emulate(kernel, geometry, *arguments)
    stalled = {"stalls": 0.4, "seed": seed, "memory_latency": 1 + seed * 37 % 90}
    for settings in (stalled, {}):
        got, cycles = simulate(kernel, geometry, *arguments, options=options, **settings)
        assert_same(got, want, str(settings))
    return cycles
