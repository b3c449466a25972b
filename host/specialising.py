"""Fits a launch with images and samplers to a build of its kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from clweave.hls.images import PixelFormat, Sampling
from clweave.hls.ir.nodes import Kernel
from clweave.hls.options import BuildOptions
from clweave.host.arguments import Bound
from clweave.host.images import Image
from clweave.host.samplers import Sampler


def unmet_choices(kernel: Kernel, values: Sequence[Bound]) -> list[str]:
    """The options that these values need, where `kernel` is built for something else."""
    formats, samplers = _choices(kernel, values)
    built = {a.name: a.image.format if a.image else a.sampler for a in kernel.arguments}
    return [
        f"{option}={key}={choice}"
        for option, choices in (("--image-format", formats), ("--sampler", samplers))
        for key, choice in choices
        if built[key.rpartition(".")[2]] != choice
    ]


def options_for(kernel: Kernel, values: Sequence[Bound], options: BuildOptions) -> BuildOptions:
    formats, samplers = _choices(kernel, values)
    return replace(options, image_formats=formats, samplers=samplers)


def plain_values(kernel: Kernel, values: Sequence[Bound]) -> list[Bound]:
    """A value for each argument of the IR, of which none is an image or a sampler."""
    plain = list(map(_plain, values))
    for argument in kernel.arguments[len(values) :]:
        assert argument.measures is not None
        index, measure = argument.measures
        image = values[index]
        assert isinstance(image, Image)
        plain.append(image.layout.measures[measure].to_bytes(argument.size, "little"))
    return plain


def _plain(value: Bound) -> Bound:
    if isinstance(value, Sampler):
        return value.state.bits.to_bytes(4, "little")
    return value.pixels if isinstance(value, Image) else value


def _choices(
    kernel: Kernel, values: Sequence[Bound]
) -> tuple[tuple[tuple[str, PixelFormat], ...], tuple[tuple[str, Sampling], ...]]:
    keys = [f"{kernel.name}.{argument.name}" for argument in kernel.arguments]
    pairs = list(zip(keys, values, strict=False))
    return (
        tuple((key, value.layout.format) for key, value in pairs if isinstance(value, Image)),
        tuple((key, value.state) for key, value in pairs if isinstance(value, Sampler)),
    )
