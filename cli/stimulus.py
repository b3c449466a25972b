"""Inputs for a generated test bench, found by trying the kernel on the emulator."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import clweave.host as cl
from clweave.hls.images import KINDS
from clweave.hls.ir.nodes import Argument, Kernel, holds_barrier, walk
from clweave.hls.ir.operations import ITEM_IDS
from clweave.hls.ir.types import Space
from clweave.hls.limits import local_capacity, max_group_size
from clweave.host.geometry import choose_local_size

SEED = 1
TRIAL_SECONDS = 2
_SIDES = {0: 8, 1: 32, 2: 8, 3: 4}
_GROUP_SIDES = {1: (64, 128, 256), 2: (16,)}
_IMAGE_SIDE = 16
_BUFFER_ELEMENTS = (1024, 65536)


@dataclass(frozen=True)
class Stimulus:
    """`values` has a Python expression for each argument, in terms of `np` and `rng`."""

    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    values: dict[str, str]


def find_stimulus(kernel: cl.Kernel) -> tuple[Stimulus, str | None]:
    """The first guess that runs cleanly; failing that, the first of all and what went wrong."""
    failures = []
    for stimulus in _guesses(kernel.executable.kernel):
        try:
            _try(kernel, stimulus)
        except cl.Error as error:
            failures.append((stimulus, error.what))
        else:
            return stimulus, None
    return failures[0]


def dimensions_used(kernel: Kernel) -> int:
    """Up to the last in which it asks for an id."""
    return max((op.attr + 1 for op in walk(kernel.body) if op.opcode in ITEM_IDS), default=0)


def _guesses(kernel: Kernel) -> Iterator[Stimulus]:
    """Integers are mostly sizes and indices, so they start out as the launch's side."""
    dimensions = dimensions_used(kernel)
    side = _SIDES[dimensions]
    # The order of atomics is not defined, so the emulator predicts it for one work-item only.
    alone = dimensions == 0 or any(op.opcode == "atomic" for op in walk(kernel.body))
    if required := kernel.reqd_work_group_size:
        side = required[0] if math.prod(required) > 1 else side
    # A kernel may be written for one size of group, and random indices may make any two race.
    others = _GROUP_SIDES.get(dimensions, ()) if any(map(holds_barrier, kernel.body)) else ()
    sizes = [(1,)] if alone else [(each,) * dimensions for each in (side, *others, 1)]
    for size in [required] if required else sizes:
        group = required or choose_local_size(size, max_group_size(kernel))
        for scalar, below in (side, side), (1, 2), (0, 1):
            for count in _BUFFER_ELEMENTS:
                values = {a.name: _expression(a, count, scalar, below) for a in kernel.arguments}
                yield Stimulus(size, group, values)


def _expression(argument: Argument, count: int, scalar: int, below: int) -> str:
    if argument.space is Space.LOCAL:
        return f"cl.LocalMemory({local_capacity(argument)})"
    if argument.image or argument.sampler or argument.measures:
        return _image_expression(argument)
    size = max(argument.size, 1)
    if argument.dtype is None:
        shape = size if argument.space is None else (min(count, max(1, (1 << 22) // size)), size)
        return f"np.zeros({shape}, np.uint8)"
    dtype = np.dtype(argument.dtype)
    lanes = size // dtype.itemsize
    if dtype.kind != "f":
        most = np.iinfo(dtype).max
        scalar, below = min(scalar, most), min(below, most)
    if argument.space is None:
        value = 1.5 if dtype.kind == "f" else scalar
        return f"np.{dtype}({value})" if lanes == 1 else f"np.full({lanes}, {value}, np.{dtype})"
    shape = count if lanes == 1 else (count, lanes)
    if dtype.kind == "f":
        return f"rng.uniform(-1, 1, {shape}).astype(np.{dtype})"
    return f"rng.integers(0, {below}, {shape}, np.{dtype})"


def _image_expression(argument: Argument) -> str:
    if argument.sampler:
        return f"np.uint32({argument.sampler.bits:#x})"
    if argument.measures:
        return (
            f"np.{argument.dtype}({_IMAGE_SIDE ** (1 + (argument.measures[1] == 'slice_pitch'))})"
        )
    assert argument.image is not None
    format = argument.image.format
    shape = (*[_IMAGE_SIDE] * len(KINDS[argument.type_name].sides), len(format.channels))
    if np.dtype(format.dtype).kind == "f":
        return f"rng.uniform(0, 1, {shape}).astype(np.{format.dtype})"
    return f"rng.integers(0, 128, {shape}, np.{format.dtype})"


def host_objects(kernel: Kernel) -> dict[str, str]:
    """An expression for each image and sampler, in terms of the `arguments` made for the rest."""
    objects = {}
    for argument in kernel.parameters:
        name, kind = argument.name, argument.type_name
        if state := argument.sampler:
            modes = f"cl.addressing_mode.{state.addressing}, cl.filter_mode.{state.filter}"
            objects[name] = f"cl.Sampler(context, {state.normalised}, {modes})"
        elif argument.image:
            order, type = argument.image.format
            format = f"cl.ImageFormat(cl.channel_order.{order}, cl.channel_type.{type})"
            pixels = f"arguments[{name!a}].hostbuf"
            flags, place = "cl.mem_flags.USE_HOST_PTR", f"hostbuf={pixels}"
            if kind == "image1d_buffer_t":
                flags, place = "0", f"buffer=arguments[{name!a}]"
            place += ", is_array=True" * ("array" in kind)
            objects[name] = f"cl.Image(context, {flags}, {format}, {pixels}.shape[-2::-1], {place})"
    return objects


def _try(kernel: cl.Kernel, stimulus: Stimulus) -> None:
    # Evaluating the very text that the bench will hold keeps the two from drifting apart. It is
    # made of numbers, quoted names, and the names of types and constants alone.
    names: dict[str, Any] = {"np": np, "cl": cl, "rng": np.random.default_rng(SEED)}
    arguments: dict[str, Any] = {}
    names |= {"context": kernel.context, "arguments": arguments}
    for argument in kernel.executable.kernel.parameters:
        value = eval(stimulus.values[argument.name], names)
        if argument.space not in (None, Space.LOCAL):
            value = cl.Buffer(kernel.context, cl.mem_flags.USE_HOST_PTR, hostbuf=value)
        arguments[argument.name] = value
    for name, text in host_objects(kernel.executable.kernel).items():
        arguments[name] = eval(text, names)
    queue, values = cl.CommandQueue(kernel.context), arguments.values()
    kernel(queue, stimulus.global_size, stimulus.local_size, *values, timeout=TRIAL_SECONDS).wait()
