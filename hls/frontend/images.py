"""A kernel's image and sampler arguments, and sampler variables.

A kernel is lowered for one format of each image and one state of each sampler. An image's value is
its position among the arguments. It is passed as a pointer, and its measures as further arguments
after those that the source declares.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pycparser import c_ast

from clweave.hls.diagnostics import Diagnostic
from clweave.hls.frontend import expressions
from clweave.hls.frontend.c_types import SAMPLER, ImageOf
from clweave.hls.frontend.context import Context
from clweave.hls.frontend.symbols import Node
from clweave.hls.images import (
    KINDS,
    USUAL_FORMATS,
    ImageUse,
    PixelFormat,
    Sampling,
    argument_keys,
    chosen,
)
from clweave.hls.ir.nodes import Argument, Kernel
from clweave.hls.ir.types import Space
from clweave.hls.options import BuildOptions


def declare_sampler(cx: Context, node: Node) -> None:
    if node.init is None or isinstance(node.init, c_ast.InitList):
        cx.fail("a sampler needs an initialiser, such as CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR")
    sampler = expressions.converted(cx, node.init, SAMPLER)
    # While a function is only checked, a sampler that it is given is not known.
    if not sampler.is_constant and (cx.reachable or cx.frame is None):
        cx.fail(f"the initialiser of the sampler '{node.name}' must be constant", node.init)
    cx.define(node.name, sampler)


def image_argument(cx: Context, kernel: str, name: str, type: ImageOf) -> Argument:
    assert type.access is not None
    format = asked_format(cx.unit.options, kernel, name) or USUAL_FORMATS["f"]
    plain = Argument(name, type.kind, Space.GLOBAL, 0, None, location=cx.location)
    return _in_format(replace(plain, const=type.access == "read_only"), type.access, format)


def sampler_argument(cx: Context, kernel: str, name: str) -> Argument:
    sampling = chosen(cx.unit.options.samplers, kernel, name) or Sampling()
    return Argument(name, str(SAMPLER), None, 4, None, sampler=sampling, location=cx.location)


def asked_format(options: BuildOptions, kernel: str, name: str) -> PixelFormat | None:
    return chosen(options.image_formats, kernel, name)


def measure_arguments(arguments: Sequence[Argument]) -> Iterator[Argument]:
    """Narrow ones keep the arithmetic on coordinates narrow."""
    taken = {argument.name for argument in arguments}
    for index, image in enumerate(arguments):
        for measure in KINDS[image.type_name].measures if image.image else ():
            name = f"{image.name}_{measure}"
            while name in taken:
                name += "_"
            taken.add(name)
            wide = measure == "slice_pitch" or image.type_name == "image1d_buffer_t"
            type, size = ("uint", 4) if wide else ("ushort", 2)
            argument = Argument(name, type, None, size, f"uint{8 * size}", location=image.location)
            yield replace(argument, measures=(index, measure))


def with_fitting_formats(kernel: Kernel, options: BuildOptions, uses: Mapping[int, str]) -> Kernel:
    """Give each image whose format is not asked for one that suits the first function to use it."""
    arguments = list(kernel.arguments)
    for index, suffix in uses.items():
        image = arguments[index]
        if image.image and not asked_format(options, kernel.name, image.name):
            arguments[index] = _in_format(image, image.image.access, USUAL_FORMATS[suffix])
    return replace(kernel, arguments=tuple(arguments))


def unheeded_options(kernels: Iterable[Kernel], options: BuildOptions) -> Iterator[Diagnostic]:
    kernels = list(kernels)
    for option, noun, given in (
        ("--image-format", "image", options.image_formats),
        ("--sampler", "sampler", options.samplers),
    ):
        pairs = ((k, a) for k in kernels for a in k.arguments if getattr(a, noun))
        known = {key for k, a in pairs for key in argument_keys(k.name, a.name)}
        for kernel in kernels[:1]:
            for key in (key for key, _ in given if key and key not in known):
                message = f"{option} is ignored for '{key}': no {noun} argument has that name"
                yield Diagnostic("warning", kernel.location, message)


def _in_format(image: Argument, access: str, format: PixelFormat) -> Argument:
    use = ImageUse(access, format)
    return replace(image, size=format.pixel_bytes, dtype=format.dtype, image=use)
