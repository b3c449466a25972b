"""The image functions. These check a call and order the channels; the library does the rest."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.frontend import conversions, images
from clweave.hls.frontend.builtins import coordinates, library
from clweave.hls.frontend.builtins.overloads import Builtin, call_best, refuse, require_count
from clweave.hls.frontend.c_types import (
    BOOL,
    FLOAT,
    HALF,
    INT,
    NOTHING,
    SAMPLER,
    UINT,
    ULONG,
    Arithmetic,
    ImageOf,
    Operand,
    Scalar,
    number,
    vector,
    zero,
)
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Qualified
from clweave.hls.images import KINDS, ORDER_CODES, TYPE_CODES, PixelFormat
from clweave.hls.ir.nodes import Argument, Const, Trap, Value
from clweave.hls.ir.types import I32, Int, Pointer, Space

_ELEMENTS = {"f": FLOAT, "h": HALF, "i": INT, "ui": UINT}
_COMPONENTS = "RGBA"


class _Image:
    """The kernel's argument that an operand stands for, on a reachable path."""

    def __init__(self, cx: Context, operand: Operand) -> None:
        if not isinstance(operand.value, Const):
            cx.fail("an image cannot be chosen at run time; give each its own call")
        assert cx.kernel is not None
        self._cx, self._kernel, self._index = cx, cx.kernel, operand.value.bits
        self._argument: Argument = cx.kernel.arguments[self._index]
        assert self._argument.image is not None
        self.format: PixelFormat = self._argument.image.format

    def measure(self, name: str, absent: int) -> Value:
        builder = self._cx.builder
        for position, each in enumerate(self._kernel.arguments):
            if each.measures == (self._index, name):
                value = builder.source("argument", Int(8 * each.size), (position, 0), each.name)
                return builder.resize(value, 32)
        return Const(I32, absent)

    def call(self, name: str, *arguments: Operand) -> Operand:
        """A function of the library, which takes an `__image` first."""
        cx, format, kind = self._cx, self.format, KINDS[self._argument.type_name]
        place = self._index, 0
        pixels = cx.builder.source("argument", Pointer(Space.GLOBAL), place, self._argument.name)
        sizes = [self.measure(side, 1) for side in (*kind.sides, "", "")[:3]]
        pitches = [self.measure(pitch, 0) for pitch in ("row_pitch", "slice_pitch")]
        counts = kind.axes, len(format.channels), 8 * format.channel_bytes
        flags = format.dtype.startswith("int"), format.is_normalised, "float" in format.dtype
        constants = [*(number(INT, n) for n in counts), *(number(BOOL, flag) for flag in flags)]
        record = cx.unit.library.find("__image")
        assert isinstance(record, Qualified)
        image = Operand(record.type, (pixels, *sizes, *pitches, *(c.value for c in constants)))
        return call_best(name, library.overloads(cx.unit, name), cx, [image, *arguments])

    def note_use(self, function: str, suffix: str) -> None:
        """A function for another format is no error, since the launch may never come to it."""
        cx, suffix, name = self._cx, suffix.replace("h", "f"), self._argument.name
        cx.image_uses.setdefault(self._index, suffix)
        if suffix == self.format.suffix:
            return
        right = function.partition("image")[0] + "image" + self.format.suffix
        what = f"{function} on '{name}', whose format {self.format} needs {right}"
        cx.builder.effect("trap", [cx.paths.predicate], (), Trap(f"calls {what}"))
        if images.asked_format(cx.unit.options, self._kernel.name, name):
            message = f"the result is undefined: this calls {what}"
            cx.unit.diagnostics.append(Diagnostic("warning", cx.location, message))


def _read(suffix: str, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 2, 3)
    type, sampled = _image_type(cx, name, arguments, "write_only"), len(arguments) == 3
    if sampled and type.kind == "image1d_buffer_t":
        refuse(cx, name, arguments, ": an image1d_buffer_t is read without a sampler")
    sampler = conversions.implicit(cx, arguments[1], SAMPLER) if sampled else zero(SAMPLER)
    at = _coordinates(cx, name, arguments, arguments[-1], floats=sampled)
    result = vector(_ELEMENTS[suffix], 4)
    if not cx.reachable:
        return cx.unknown(result)
    image = _Image(cx, arguments[0])
    image.note_use(name, suffix)
    at = coordinates.as_integers(cx, at, sampler, KINDS[type.kind].axes) or at
    function = "__read_floats" if result.floating else "__read_raw"
    channels = image.call(function, Operand(INT, sampler.values), at)
    assert isinstance(channels.type, Arithmetic)
    element = channels.type.element
    colour = {
        component: conversions.implicit(cx, number(INT, component == "A"), element).value
        for component in _COMPONENTS
    }
    for components, value in zip(image.format.channels, channels.values, strict=False):
        colour.update(dict.fromkeys(components, value))
    return conversions.convert_elements(cx, Operand(channels.type, (*colour.values(),)), result)


def _write(suffix: str, name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 3)
    _image_type(cx, name, arguments, "read_only")
    at = _coordinates(cx, name, arguments, arguments[1], floats=False)
    given = vector(_ELEMENTS[suffix], 4)
    colour = conversions.implicit(cx, arguments[2], given, f" for the colour of '{name}'")
    if cx.reachable:
        image, type = _Image(cx, arguments[0]), vector(FLOAT if given.floating else INT, 4)
        image.note_use(name, suffix)
        values = conversions.convert_elements(cx, colour, type).values
        channels = [values[_COMPONENTS.index(each[0])] for each in image.format.channels]
        image.call("__write_image", at, Operand(type, (*channels, *zero(type).values)[:4]))
    return NOTHING


def _size(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    kind = KINDS[_image_type(cx, name, arguments).kind]
    sides: tuple[str, ...] = (name.removeprefix("get_image_"),)
    if name == "get_image_dim" and kind.axes > 1:
        sides = kind.sides[: kind.axes] + ("",) * (kind.axes == 3)
    if sides[0] not in kind.sides:
        refuse(cx, name, arguments)
    type = ULONG if sides == ("array_size",) else vector(INT, len(sides))
    if not cx.reachable:
        return cx.unknown(type)
    values = (_Image(cx, arguments[0]).measure(side, 0) for side in sides)
    return Operand(type, tuple(cx.builder.resize(v, type.element.ir.width) for v in values))


def _code(name: str, cx: Context, arguments: list[Operand]) -> Operand:
    require_count(cx, name, arguments, 1)
    _image_type(cx, name, arguments)
    if not cx.reachable:
        return cx.unknown(INT)
    order, type = _Image(cx, arguments[0]).format
    return number(INT, ORDER_CODES[order] if name.endswith("order") else TYPE_CODES[type])


def _image_type(cx: Context, name: str, arguments: list[Operand], barred: str = "") -> ImageOf:
    type = arguments[0].type
    if not isinstance(type, ImageOf):
        refuse(cx, name, arguments, ": the first argument must be an image")
    if type.access == barred:
        cx.fail(f"'{name}' cannot use a {barred} image")
    return type


def _coordinates(
    cx: Context, name: str, arguments: list[Operand], given: Operand, *, floats: bool
) -> Operand:
    """As three integers or floats, which are 0 along the sides that the image lacks."""
    assert isinstance(arguments[0].type, ImageOf)
    count = len(KINDS[arguments[0].type.kind].sides)
    choices = [vector(each, 4 if count == 3 else count) for each in (INT, FLOAT)[: 1 + floats]]
    if not isinstance(given.type, Scalar) and given.type not in choices:
        wanted = " or ".join(f"'{each}'" for each in choices)
        refuse(cx, name, arguments, f": the coordinates must be {wanted}")
    assert isinstance(given.type, Arithmetic)
    chosen = choices[floats and given.type.floating]
    values, type = conversions.implicit(cx, given, chosen).values, vector(chosen.element, 3)
    return Operand(type, (*values[:count], *zero(type).values)[:3])


NAMES: dict[str, Callable[[str, Context, list[Operand]], Operand]] = {
    **{f"read_image{suffix}": partial(_read, suffix) for suffix in _ELEMENTS},
    **{f"write_image{suffix}": partial(_write, suffix) for suffix in _ELEMENTS},
    **{f"get_image_{side}": _size for side in ("width", "height", "depth", "array_size", "dim")},
    **dict.fromkeys(("get_image_channel_order", "get_image_channel_data_type"), _code),
}


def find(name: str) -> Builtin | None:
    return partial(NAMES[name], name) if name in NAMES else None
