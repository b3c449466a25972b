"""Images, as the arguments of kernels. Each keeps its pixels in a buffer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from clweave.hls.images import DTYPES, KINDS, PixelFormat
from clweave.host.buffer import Buffer, check_flags, host_bytes
from clweave.host.constants import mem_flags, status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError
from clweave.host.image_constants import image_info
from clweave.host.image_formats import TYPE_NAMES, ImageFormat, Layout
from clweave.host.info import answer
from clweave.host.memory import MemoryObject

_TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}
_ACCESS = {"r": mem_flags.READ_ONLY, "w": mem_flags.WRITE_ONLY, "rw": mem_flags.READ_WRITE}


class ImageDescriptor:
    """OpenCL's `cl_image_desc`. As in PyOpenCL, a `shape` sets `array_size` to its third number."""

    image_type = array_size = num_mip_levels = num_samples = 0
    pitches: Sequence[int] = (0, 0)
    buffer: Buffer | None = None
    _shape: tuple[int, ...] = (0, 0, 0)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @shape.setter
    def shape(self, shape: Sequence[int]) -> None:
        self._shape = (*shape, 1, 1, 1)[:3]
        self.array_size = self._shape[2]

    def layout(self, format: ImageFormat, *, has_hostbuf: bool) -> Layout:
        pixels, kind = format.supported("Image"), TYPE_NAMES.get(self.image_type)
        if kind is None:
            what = f"{self.image_type!r} is no type of image"
        elif self.num_mip_levels or self.num_samples:
            what = "mipmaps and multisampling are not supported"
        elif (self.buffer is not None) != (kind == "image1d_buffer_t"):
            what = "an IMAGE1D_BUFFER needs a buffer, and no other type takes one"
        elif any(self.pitches) and not has_hostbuf and self.buffer is None:
            what = "pitches describe a hostbuf, and there is none"
        else:
            sides = zip(KINDS[kind].sides, self.shape, strict=False)
            shape = [self.array_size if side == "array_size" else n for side, n in sides]
            return Layout.of(kind, pixels, shape, self.pitches)
        raise LogicError("Image", status_code.INVALID_IMAGE_DESCRIPTOR, what)


class Image(MemoryObject):
    """`shape` starts with the width, and `pitches` count the bytes between the rows and slices of
    `hostbuf`. With `is_array` its last number counts layers. A 1-D image may lie in a `buffer`.
    """

    offset = num_mip_levels = num_samples = 0

    def __init__(
        self,
        context: Context,
        flags: int,
        format: ImageFormat,
        shape: Sequence[int] | None = None,
        pitches: Sequence[int] | None = None,
        hostbuf: Any = None,
        is_array: bool = False,
        buffer: Buffer | None = None,
        *,
        desc: ImageDescriptor | None = None,
    ) -> None:
        Context.require("Image", context)
        check_flags(flags, has_hostbuf=hostbuf is not None, routine="Image")
        if not isinstance(format, ImageFormat):
            raise TypeError(f"the format must be an ImageFormat, not {type(format).__name__}")
        if desc is None:
            shape = getattr(hostbuf, "shape", None) if shape is None else shape
            desc = _describe(shape, pitches, is_array, buffer)
        elif shape is not None or pitches is not None or is_array or buffer is not None:
            raise TypeError("an image with a desc takes no shape, pitches, is_array or buffer")
        self.context, self.format, self.buffer = context, format, desc.buffer
        self.layout = desc.layout(format, has_hostbuf=hostbuf is not None)
        self._check_room()
        if self.buffer is None:
            self.pixels = self._allocate(flags, hostbuf)
        else:
            self.pixels = self.buffer.alias("Image", context, self.layout.whole.size, flags)

        self.type, self.associated_memobject = _TYPE_CODES[self.layout.kind], self.buffer
        self.flags, self.size, self.shape = self.pixels.flags, self.pixels.size, self.layout.shape
        sides, whole = KINDS[self.layout.kind].sides, self.layout.whole
        self.width, self.height, self.depth, self.array_size = (
            self.layout.measures.get(side, 0) for side in ("width", "height", "depth", "array_size")
        )
        self.element_size, self.row_pitch = self.layout.format.pixel_bytes, whole.row_pitch
        layers = whole.row_pitch if self.array_size else 0
        self.slice_pitch = whole.slice_pitch if len(sides) == 3 else layers

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self.shape))
        return f"<clweave.host.Image, an {self.layout.kind} of {shape} {self.layout.format}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.pixels.__exit__()

    @property
    def map_count(self) -> int:
        return self.pixels.map_count

    @property
    def hostbuf(self) -> Any:
        return self.pixels.hostbuf

    def get_image_info(self, param: int) -> Any:
        return getattr(self, answer("get_image_info", image_info.names(), param).lower())

    def get_host_array(
        self, shape: int | Sequence[int], dtype: DTypeLike, order: Literal["C", "F"] = "C"
    ) -> NDArray[Any]:
        return self.pixels.get_host_array(shape, dtype, order)

    def release(self) -> None:
        self.pixels.release()

    def _allocate(self, flags: int, hostbuf: Any) -> Buffer:
        size = self.layout.whole.size
        if hostbuf is not None and (given := host_bytes(hostbuf).size) < size:
            what = f"the image has {size:,} bytes, but hostbuf has only {given:,}"
            raise LogicError("Image", status_code.INVALID_VALUE, what)
        return Buffer(self.context, flags, size, hostbuf)

    def _check_room(self) -> None:
        size = self.layout.whole.size
        if self.buffer is None:
            most = max(device.max_mem_alloc_size for device in self.context.devices)
        elif isinstance(self.buffer, Buffer):
            most = self.buffer.size
        else:
            raise TypeError(f"the buffer must be a Buffer, not {type(self.buffer).__name__}")
        if size > most:
            what = f"the image has {size:,} bytes, and there is room for {most:,}"
            raise LogicError("Image", status_code.INVALID_IMAGE_SIZE, what)


def create_image(
    context: Context,
    flags: int,
    format: ImageFormat,
    shape: Sequence[int] | None = None,
    pitches: Sequence[int] | None = None,
    hostbuf: Any = None,
    is_array: bool = False,
    buffer: Buffer | None = None,
) -> Image:
    return Image(context, flags, format, shape, pitches, hostbuf, is_array, buffer)


def image_from_array(
    ctx: Context,
    ary: NDArray[Any],
    num_channels: int | None = None,
    mode: str = "r",
    norm_int: bool = False,
) -> Image:
    """A copy of an array whose last axis is the width, or with several channels, those."""
    if not ary.flags.c_contiguous:
        raise ValueError(
            "the array must be C-contiguous; np.ascontiguousarray makes a copy that is"
        )
    if mode not in _ACCESS:
        raise ValueError(f"the mode must be 'r', 'w' or 'rw', not {mode!r}")
    dtype, shape, count = ary.dtype, ary.shape, num_channels or 1
    if dtype.names and num_channels is None:
        count, dtype = len(dtype.names), dtype[0]
    elif count > 1:
        if shape[-1:] != (count,):
            raise ValueError(f"the last axis of {shape} must be the {count} channels")
        shape = shape[:-1]
    format = ImageFormat.of(format_of_array(dtype, count, normalised=norm_int))
    return Image(ctx, _ACCESS[mode] | mem_flags.COPY_HOST_PTR, format, shape[::-1], hostbuf=ary)


def format_of_array(dtype: np.dtype[Any], channels: int, *, normalised: bool) -> PixelFormat:
    """Raises `ValueError`."""
    types = [
        type for type, name in DTYPES.items() if dtype == name and normalised == ("NORM" in type)
    ]
    if not types:
        raise ValueError(f"an image cannot have {'normalised ' * normalised}channels of {dtype}")
    if not 1 <= channels <= 4:
        raise ValueError(f"a pixel has 1, 2 or 4 channels, not {channels}")
    return PixelFormat("RGBA"[:channels], types[0])


def _describe(
    shape: Sequence[int] | None,
    pitches: Sequence[int] | None,
    is_array: bool,
    buffer: Buffer | None,
) -> ImageDescriptor:
    if shape is None:
        raise TypeError("an image needs a shape, or an array as its hostbuf")
    ending = "_array" * is_array + "_buffer" * (buffer is not None)
    kind = f"image{len(shape) - is_array}d{ending}_t"
    if kind not in KINDS:
        raise ValueError(f"the shape {tuple(shape)} asks for an {kind}, and OpenCL has none")
    desc = ImageDescriptor()
    desc.image_type, desc.shape, desc.buffer = _TYPE_CODES[kind], tuple(shape), buffer
    desc.array_size, desc.pitches = shape[-1], pitches or ()
    return desc
