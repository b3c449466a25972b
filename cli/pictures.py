"""The images and samplers among the NAME=VALUE words of a launch."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import clweave.host as cl
from clweave.cli.errors import Failure
from clweave.hls.images import KINDS, PixelFormat, Sampling
from clweave.hls.ir.nodes import Argument, Kernel
from clweave.host.image_formats import Layout
from clweave.host.images import format_of_array

_SIZES = re.compile(r"[0-9]{1,12}(x[0-9]{1,12})*")


class Picture(NamedTuple):
    layout: Layout
    pixels: NDArray[Any]

    def image(self, context: cl.Context) -> cl.Image:
        """One that lies in `pixels`."""
        kind, flags = self.layout.kind, cl.mem_flags.USE_HOST_PTR
        description = cl.ImageFormat.of(self.layout.format), self.layout.shape
        if kind == "image1d_buffer_t":
            buffer = cl.Buffer(context, flags, hostbuf=self.pixels)
            return cl.Image(context, 0, *description, buffer=buffer)
        return cl.Image(context, flags, *description, hostbuf=self.pixels, is_array="array" in kind)


def sampler(context: cl.Context, state: Sampling) -> cl.Sampler:
    modes = getattr(cl.addressing_mode, state.addressing), getattr(cl.filter_mode, state.filter)
    return cl.Sampler(context, state.normalised, *modes)


def read_sampler(role: str, text: str) -> Sampling:
    try:
        return Sampling.parse(text)
    except ValueError as error:
        raise Failure(f"{role}: {error}") from None


def read_picture(
    argument: Argument, role: str, text: str, load: Callable[[], NDArray[Any]], *, fixed: bool
) -> Picture:
    """Sizes give zeros in the kernel's format. Unless that is `fixed`, an array has its own."""
    assert argument.image is not None
    kind, format = argument.type_name, argument.image.format
    sides = KINDS[kind].sides
    if _SIZES.fullmatch(text):
        if len(shape := list(map(int, text.split("x")))) != len(sides):
            raise Failure(
                f"{role} takes a .npy file or {'x'.join(map(str.upper, sides))}, not {text}"
            )
        layout = Layout.of(kind, format, shape, None)
        if layout.whole.size > cl.Device.max_mem_alloc_size:
            raise Failure(f"{role} can have up to {cl.Device.max_mem_alloc_size:,} bytes")
        channels = [len(format.channels)] * (len(format.channels) > 1)
        return Picture(layout, np.zeros([*shape[::-1], *channels], format.dtype))
    array = load()
    if array.ndim - len(sides) not in (0, 1):
        axes = ", ".join(reversed(sides))
        what = f"{role} takes an array of shape ({axes}, channels), not {array.shape}"
        raise Failure(what, text)
    count = array.shape[-1] if array.ndim > len(sides) else 1
    if (array.dtype, count) != (format.dtype, len(format.channels)):
        if fixed:
            found = f"the array has {count} x {array.dtype} for a pixel"
            raise Failure(f"{found}, but {role} is built for {format}", text)
        format = _own_format(role, text, array.dtype, count, format)
    return Picture(Layout.of(kind, format, array.shape[len(sides) - 1 :: -1], None), array)


def as_built(kernel: Kernel, values: Sequence[Any]) -> list[Any]:
    """A number or an array for each argument of the IR, for a command that builds only that."""
    plain = []
    for index, argument in enumerate(kernel.arguments):
        if argument.measures:
            plain.append(values[argument.measures[0]].layout.measures[argument.measures[1]])
        elif argument.image:
            _require(
                argument.name, "--image-format", values[index].layout.format, argument.image[1]
            )
            plain.append(values[index].pixels)
        elif argument.sampler:
            _require(argument.name, "--sampler", values[index], argument.sampler)
            plain.append(argument.sampler)
        else:
            plain.append(values[index])
    return plain


def _require(name: str, option: str, given: object, built: object) -> None:
    if given != built:
        raise Failure(f"'{name}' is built for {built}; add {option}={name}={given}")


def _own_format(
    role: str, file: str, dtype: np.dtype[Any], channels: int, built: PixelFormat
) -> PixelFormat:
    normalised = built.suffix == "f" and dtype.kind != "f"
    try:
        return PixelFormat.parse(str(format_of_array(dtype, channels, normalised=normalised)))
    except ValueError as error:
        raise Failure(f"this array does not suit {role}: {error}", file) from None
