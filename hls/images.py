"""The kinds and formats of images, and samplers, as the compiler and the host both know them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# Linear filtering holds a coordinate in 32 bits, of which 17 are its fraction.
MAX_SIDE = 8192
MAX_BUFFER_PIXELS = 1 << 27
# In pixels. It keeps the product with a row's number in one multiplier.
MAX_ROW_PITCH = 0xFFFF

# OpenCL's codes, for which the source has CLK_ and the host CL_ before the name.
ORDER_CODES = {
    **{"R": 0x10B0, "A": 0x10B1, "RG": 0x10B2, "RA": 0x10B3, "RGB": 0x10B4, "RGBA": 0x10B5},
    **{"BGRA": 0x10B6, "ARGB": 0x10B7, "INTENSITY": 0x10B8, "LUMINANCE": 0x10B9},
    **{"Rx": 0x10BA, "RGx": 0x10BB, "RGBx": 0x10BC, "DEPTH": 0x10BD, "DEPTH_STENCIL": 0x10BE},
    **{"sRGB": 0x10BF, "sRGBx": 0x10C0, "sRGBA": 0x10C1, "sBGRA": 0x10C2, "ABGR": 0x10C3},
}
TYPE_CODES = {
    **{"SNORM_INT8": 0x10D0, "SNORM_INT16": 0x10D1, "UNORM_INT8": 0x10D2, "UNORM_INT16": 0x10D3},
    **{"UNORM_SHORT_565": 0x10D4, "UNORM_SHORT_555": 0x10D5, "UNORM_INT_101010": 0x10D6},
    **{"SIGNED_INT8": 0x10D7, "SIGNED_INT16": 0x10D8, "SIGNED_INT32": 0x10D9},
    **{"UNSIGNED_INT8": 0x10DA, "UNSIGNED_INT16": 0x10DB, "UNSIGNED_INT32": 0x10DC},
    **{"HALF_FLOAT": 0x10DD, "FLOAT": 0x10DE},
}
# For each supported order, the components of a colour that each channel in memory stands for.
CHANNELS = {
    **{order: tuple(order) for order in ("R", "A", "RG", "RA", "RGBA", "BGRA", "ARGB")},
    "INTENSITY": ("RGBA",),
    "LUMINANCE": ("RGB",),
}
# For each supported type, the NumPy name of a channel.
DTYPES = {
    **{f"UNORM_INT{bits}": f"uint{bits}" for bits in (8, 16)},
    **{f"SNORM_INT{bits}": f"int{bits}" for bits in (8, 16)},
    **{f"UNSIGNED_INT{bits}": f"uint{bits}" for bits in (8, 16, 32)},
    **{f"SIGNED_INT{bits}": f"int{bits}" for bits in (8, 16, 32)},
    "HALF_FLOAT": "float16",
    "FLOAT": "float32",
}
ADDRESSING_BITS = {"NONE": 0, "CLAMP_TO_EDGE": 2, "CLAMP": 4, "REPEAT": 6, "MIRRORED_REPEAT": 8}
FILTER_BITS = {"NEAREST": 0x10, "LINEAR": 0x20}


class Kind(NamedTuple):
    """An image type. `sides` name its sizes; the first `axes` of them are filtered along."""

    sides: tuple[str, ...]
    axes: int

    @property
    def measures(self) -> tuple[str, ...]:
        """What hardware is told of such an image, in pixels. A row of a 1-D array is a layer."""
        return *self.sides, *("row_pitch", "slice_pitch")[: len(self.sides) - 1]


KINDS = {
    "image1d_t": Kind(("width",), 1),
    "image1d_buffer_t": Kind(("width",), 1),
    "image1d_array_t": Kind(("width", "array_size"), 1),
    "image2d_t": Kind(("width", "height"), 2),
    "image2d_array_t": Kind(("width", "height", "array_size"), 2),
    "image3d_t": Kind(("width", "height", "depth"), 3),
}


class PixelFormat(NamedTuple):
    """A channel order and a channel type, by name."""

    order: str
    type: str

    @classmethod
    def parse(cls, text: str) -> PixelFormat:
        """From `ORDER,TYPE`. A `ValueError` says why that is no supported format."""
        order, _, type = text.partition(",")
        orders = {name.upper(): name for name in ORDER_CODES}
        format = cls(orders.get(_word(order), order), _word(type))
        if format.order not in ORDER_CODES or format.type not in TYPE_CODES:
            raise ValueError(f"'{text}' is not a channel order and type, such as RGBA,UNORM_INT8")
        if problem := format.why_invalid() or format.why_unsupported():
            raise ValueError(problem)
        return format

    def __str__(self) -> str:
        return f"{self.order},{self.type}"

    def why_invalid(self) -> str | None:
        """The reason why OpenCL has no such format."""
        packed = self.type not in DTYPES
        if packed != (self.order in ("RGB", "RGBx")):
            rule = "RGB goes only with the packed types, such as UNORM_SHORT_565; pad to RGBA"
        elif self.order in ("BGRA", "ARGB", "ABGR") and self.channel_bytes != 1:
            rule = f"{self.order} takes only 8-bit channels; use RGBA"
        elif self.order in ("INTENSITY", "LUMINANCE") and self.suffix != "f":
            rule = f"{self.order} takes only normalised and floating-point channels; use R"
        else:
            return None
        return f"OpenCL has no image format {self}: {rule}"

    def why_unsupported(self) -> str | None:
        if self.type not in DTYPES:
            return f"the image format {self} is not supported: its channels are packed; use RGBA"
        if self.order not in CHANNELS:
            return f"the image format {self} is not supported: the orders are {', '.join(CHANNELS)}"
        return None

    @property
    def channels(self) -> tuple[str, ...]:
        return CHANNELS[self.order]

    @property
    def dtype(self) -> str:
        return DTYPES[self.type]

    @property
    def channel_bytes(self) -> int:
        return int(self.dtype.lstrip("uintfloa")) // 8

    @property
    def pixel_bytes(self) -> int:
        return len(self.channels) * self.channel_bytes

    @property
    def is_normalised(self) -> bool:
        return "NORM" in self.type

    @property
    def suffix(self) -> str:
        """That of the `read_image` and `write_image` functions which are for this format."""
        return {"SIGNED": "i", "UNSIGNED": "ui"}.get(self.type.partition("_")[0], "f")


SUPPORTED_FORMATS = tuple(
    format
    for format in (PixelFormat(order, type) for order in CHANNELS for type in DTYPES)
    if not format.why_invalid()
)
# What an image is built for if nothing says, by the suffix of the first function that uses it.
USUAL_FORMATS = {
    format.suffix: format
    for format in (PixelFormat("RGBA", f"{t}_INT8") for t in ("UNORM", "SIGNED", "UNSIGNED"))
}


class Sampling(NamedTuple):
    """A sampler's state."""

    addressing: str = "CLAMP_TO_EDGE"
    filter: str = "NEAREST"
    normalised: bool = False

    @classmethod
    def parse(cls, text: str) -> Sampling:
        """From words in any order, joined by commas. Raises `ValueError`."""
        words = [re.sub("^(ADDRESS|FILTER)_", "", _word(each)) for each in text.split(",")]
        addressing = [word for word in words if word in ADDRESSING_BITS]
        filters = [word for word in words if word in FILTER_BITS]
        normalised = not {"NORMALIZED", "NORMALISED"}.isdisjoint(words)
        if len(addressing[:1] + filters[:1]) + normalised != len(words):
            raise ValueError(
                f"'{text}' is not a sampler, which has up to three words joined by commas: one of "
                f"{', '.join(ADDRESSING_BITS)}; NEAREST or LINEAR; and NORMALIZED"
            )
        usual = cls()
        return cls([*addressing, usual.addressing][0], [*filters, usual.filter][0], normalised)

    def __str__(self) -> str:
        return f"{self.addressing},{self.filter}" + ",NORMALIZED" * self.normalised

    @property
    def bits(self) -> int:
        """As the source's CLK_ constants combine."""
        return ADDRESSING_BITS[self.addressing] | FILTER_BITS[self.filter] | self.normalised


class ImageUse(NamedTuple):
    """An image argument: its `access` qualifier, and the format that the kernel is built for."""

    access: str
    format: PixelFormat


def argument_keys(kernel: str, name: str) -> tuple[str, ...]:
    """How an option may name an argument, the most exact first."""
    return f"{kernel}.{name}", name, ""


def chosen(given: Iterable[tuple[str, T]], kernel: str, name: str) -> T | None:
    """What the options ask for an argument. Of two with one key, the later counts."""
    choices = dict(given)
    return next((choices[key] for key in argument_keys(kernel, name) if key in choices), None)


def _word(text: str) -> str:
    return re.sub("^CLK?_", "", text.strip().upper())
