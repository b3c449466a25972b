"""Image formats, and where an image's pixels lie in its bytes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clweave.hls import images
from clweave.hls.images import KINDS, ORDER_CODES, TYPE_CODES, PixelFormat
from clweave.host.buffer import check_flags, host_bytes
from clweave.host.constants import mem_flags, mem_object_type, status_code
from clweave.host.context import Context
from clweave.host.errors import LogicError, RuntimeError
from clweave.host.memory import Bytes
from clweave.host.rectangles import Rectangle

# Each `mem_object_type` of an image, and the type that a kernel has for it.
TYPE_NAMES = {getattr(mem_object_type, kind.removesuffix("_t").upper()): kind for kind in KINDS}

_ORDERS = {code: name for name, code in ORDER_CODES.items()}
_TYPES = {code: name for name, code in TYPE_CODES.items()}


@dataclass(unsafe_hash=True, repr=False)
class ImageFormat:
    channel_order: int
    channel_data_type: int

    @classmethod
    def of(cls, format: PixelFormat) -> ImageFormat:
        return cls(ORDER_CODES[format.order], TYPE_CODES[format.type])

    def __repr__(self) -> str:
        order, type = self.channel_order, self.channel_data_type
        return f"ImageFormat({_ORDERS.get(order, order)}, {_TYPES.get(type, type)})"

    @property
    def channel_count(self) -> int:
        return len(self.supported("channel_count").channels)

    @property
    def dtype_size(self) -> int:
        return self.supported("dtype_size").channel_bytes

    @property
    def itemsize(self) -> int:
        return self.supported("itemsize").pixel_bytes

    def supported(self, routine: str) -> PixelFormat:
        """The format by name. One that clweave lacks is refused."""
        invalid = status_code.INVALID_IMAGE_FORMAT_DESCRIPTOR
        if self.channel_order not in _ORDERS or self.channel_data_type not in _TYPES:
            raise LogicError(routine, invalid, f"{self!r} needs a channel_order and a channel_type")
        format = PixelFormat(_ORDERS[self.channel_order], _TYPES[self.channel_data_type])
        if problem := format.why_invalid():
            raise LogicError(routine, invalid, problem)
        if problem := format.why_unsupported():
            raise RuntimeError(routine, status_code.IMAGE_FORMAT_NOT_SUPPORTED, problem)
        return format


def get_supported_image_formats(context: Context, flags: int, image_type: int) -> list[ImageFormat]:
    """They are the same for every type and access."""
    routine = "get_supported_image_formats"
    Context.require(routine, context)
    from_host = mem_flags.USE_HOST_PTR | mem_flags.COPY_HOST_PTR
    check_flags(flags, has_hostbuf=bool(flags & from_host))
    if image_type not in TYPE_NAMES:
        raise LogicError(routine, status_code.INVALID_VALUE, f"{image_type!r} is no type of image")
    return list(map(ImageFormat.of, images.SUPPORTED_FORMATS))


@dataclass(frozen=True)
class Layout:
    """An image of type `kind`. `whole` is its bytes; the rows of a 1-D array are its layers."""

    kind: str
    format: PixelFormat
    whole: Rectangle

    @classmethod
    def of(
        cls, kind: str, format: PixelFormat, shape: Sequence[int], pitches: Sequence[int] | None
    ) -> Layout:
        """`pitches` are OpenCL's, in bytes: those of rows and of slices."""
        sides, size = KINDS[kind].sides, format.pixel_bytes
        most = images.MAX_BUFFER_PIXELS if kind == "image1d_buffer_t" else images.MAX_SIDE
        width, *others = shape = list(map(operator.index, shape))
        for side, length in zip(sides, shape, strict=True):
            if not 1 <= length <= most:
                what = f"the {side} of an {kind} must be from 1 to {most:,}, not {length:,}"
                raise LogicError("Image", status_code.INVALID_IMAGE_SIZE, what)
        try:
            whole = Rectangle.of("Image", (), (width * size, *others), _in_rows(kind, pitches))
        except LogicError as error:
            raise LogicError("Image", status_code.INVALID_IMAGE_DESCRIPTOR, error.what) from None
        if whole.row_pitch % size or whole.slice_pitch % size:
            what = f"the pitches must be multiples of the {size} bytes of a pixel of {format}"
            raise LogicError("Image", status_code.INVALID_IMAGE_DESCRIPTOR, what)
        if others and whole.row_pitch > images.MAX_ROW_PITCH * size:
            what = f"rows may lie up to {images.MAX_ROW_PITCH:,} pixels apart; pack them closer"
            raise LogicError("Image", status_code.INVALID_IMAGE_SIZE, what)
        return cls(kind, format, whole)

    @property
    def shape(self) -> tuple[int, ...]:
        whole, count = self.whole, len(KINDS[self.kind].sides)
        return (whole.width // self.format.pixel_bytes, whole.height, whole.depth)[:count]

    @property
    def measures(self) -> dict[str, int]:
        """As a kernel takes them. A pitch that is never used may be too large for its argument."""
        whole, size = self.whole, self.format.pixel_bytes
        pitches = whole.row_pitch // size, min(whole.slice_pitch, whole.size) // size
        return dict(zip(KINDS[self.kind].measures, (*self.shape, *pitches), strict=False))

    def box(self, routine: str, origin: Sequence[int], region: Sequence[int]) -> Rectangle:
        """The bytes of the pixels that a command names."""
        pixels = Rectangle.of(routine, origin, region, None)
        x, y, z = (*origin, 0, 0, 0)[:3]
        ends = x + pixels.width, y + pixels.height, z + pixels.depth
        if any(map(operator.gt, ends, (*self.shape, 1, 1))):
            what = (
                f"the region {tuple(region)} at {tuple(origin)} does not fit in an image of "
                f"{' x '.join(map(str, self.shape))} pixels"
            )
            raise LogicError(routine, status_code.INVALID_VALUE, what)
        size, pitches = self.format.pixel_bytes, (self.whole.row_pitch, self.whole.slice_pitch)
        lengths = pixels.width * size, pixels.height, pixels.depth
        return Rectangle.of(routine, (x * size, y, z), lengths, pitches)

    def outside(self, routine: str, box: Rectangle, pitches: Sequence[int] | None) -> Rectangle:
        """Where the pixels of `box` lie in other memory."""
        lengths = box.width, box.height, box.depth
        return Rectangle.of(routine, (), lengths, _in_rows(self.kind, pitches))

    def encode(self, routine: str, colour: Any) -> Bytes:
        """The pixel that a kernel would write for four floats or integers."""
        format = self.format
        given = np.dtype({"f": np.float32, "i": np.int32, "ui": np.uint32}[format.suffix])
        if isinstance(colour, tuple | list):
            colour = np.array(colour, given)
        wrong_kinds = "iu" if given.kind == "f" else "f"
        mistaken = isinstance(colour, np.ndarray) and colour.dtype.kind in wrong_kinds
        if mistaken or (raw := host_bytes(colour)).size != 16:
            what = f"a colour for the format {format} is four values of np.{given.name}"
            raise LogicError(routine, status_code.INVALID_VALUE, what)
        values = raw.view(given)[["RGBA".index(each[0]) for each in format.channels]]
        dtype = np.dtype(format.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            if dtype.kind != "f":
                limits = np.iinfo(dtype)
                if format.is_normalised:
                    values = np.nan_to_num(np.rint(values * np.float32(limits.max)))
                values = values.clip(limits.min, limits.max)
            return values.astype(dtype).view(np.uint8)


def _in_rows(kind: str, pitches: Sequence[int] | None) -> Sequence[int]:
    """OpenCL parts the layers of a 1-D array by the slice pitch, and ignores one with no slices."""
    pitches = tuple(pitches or ())
    if kind == "image1d_array_t" and len(pitches) == 2:
        return (pitches[1] or pitches[0],)
    return pitches if len(KINDS[kind].sides) == 3 or len(pitches) > 2 else pitches[:1]
