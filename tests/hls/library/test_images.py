"""Reading, sampling and writing images, against the specification's formulas and PoCL.

PoCL 3.1 departs from the formulas in places, which are left out of the comparison with it: it gives
the order R an alpha of 0 in integer formats and on the border, misreads a single channel of half,
and scales an array's layer as if it were a normalised coordinate.
"""

import itertools
from functools import cache

import numpy as np
import pyopencl
import pytest

import clweave.host
from clweave.hls.images import (
    ADDRESSING_BITS,
    KINDS,
    ORDER_CODES,
    SUPPORTED_FORMATS,
    TYPE_CODES,
    PixelFormat,
    Sampling,
)
from tests.hls.library import image_reference as reference

pytestmark = pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")

SHAPES = {1: (7,), 2: (7, 5), 3: (7, 5, 3)}
COLOURS = {"f": ("float4", np.float32), "i": ("int4", np.int32), "ui": ("uint4", np.uint32)}
SOURCE = """
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
kernel void sample(read_only {kind} image, sampler_t s, global float4 *at, global {colour} *out) {{
    out[get_global_id(0)] = {sampled};
}}
kernel void fetch(read_only {kind} image, global int4 *at, global {colour} *out) {{
    out[get_global_id(0)] = read_image{suffix}(image, at[get_global_id(0)]{part});
}}
kernel void put(write_only {kind} image, global int4 *at, global {colour} *in) {{
    write_image{suffix}(image, at[get_global_id(0)]{part}, in[get_global_id(0)]);
}}"""
SAMPLINGS = [
    Sampling(*each)
    for each in itertools.product(ADDRESSING_BITS, ("NEAREST", "LINEAR"), (False, True))
    if each[2] or "REPEAT" not in each[0]
]
SAMPLED_KINDS = [kind for kind in KINDS if "buffer" not in kind]


class Runtime:
    def __init__(self, cl, device):
        self.cl, self.context = cl, cl.Context([device])
        self.queue, self.program = cl.CommandQueue(self.context), cache(self._build)

    def _build(self, kind, suffix):
        part = {1: ".x", 2: ".xy", 3: ""}[len(KINDS[kind].sides)]
        sampled = f"read_image{suffix}(image, s, at[get_global_id(0)]{part})"
        fields = {"kind": kind, "suffix": suffix, "colour": COLOURS[suffix][0], "part": part}
        source = SOURCE.format(sampled="0" if "buffer" in kind else sampled, **fields)
        # Optimising takes PoCL longer than these kernels take to run.
        return self.cl.Program(self.context, source).build("-w -cl-opt-disable")

    def has(self, format):
        listed = self.cl.get_supported_image_formats(self.context, 1, 0x10F1)
        misread = format.type == "HALF_FLOAT" and len(format.channels) == 1
        return self._format(format) in listed and not misread

    def _format(self, format):
        return self.cl.ImageFormat(ORDER_CODES[format.order], TYPE_CODES[format.type])

    def run(self, name, kind, format, pixels, at, colours=None, sampling=None):
        """The image's pixels and the colours afterwards."""
        cl, copied, shape = self.cl, self.cl.mem_flags.COPY_HOST_PTR, pixels.shape[-2::-1]
        desc = cl.ImageDescriptor()
        desc.image_type = getattr(cl.mem_object_type, kind[:-2].upper())
        desc.shape, desc.pitches, desc.array_size = shape, (0, 0), shape[-1]
        if "buffer" in kind:
            desc.buffer = buffer = cl.Buffer(self.context, copied, hostbuf=pixels)
            image = cl.Image(self.context, buffer.flags & 1, self._format(format), desc=desc)
        else:
            image = cl.Image(self.context, copied, self._format(format), hostbuf=pixels, desc=desc)
        if colours is None:
            colours = np.zeros((len(at), 4), COLOURS[format.suffix][1])
        arguments = [cl.Buffer(self.context, copied, hostbuf=each) for each in (at, colours)]
        if sampling:
            modes = getattr(cl.addressing_mode, sampling[0]), getattr(cl.filter_mode, sampling[1])
            arguments.insert(0, cl.Sampler(self.context, sampling.normalised, *modes))
        kernel = cl.Kernel(self.program(kind, format.suffix), name)
        kernel(self.queue, (len(at),), (1,), image, *arguments)
        cl.enqueue_copy(self.queue, colours := np.empty_like(colours), arguments[-1])
        # PyOpenCL's enqueue_copy knows no 1-D images.
        view = pixels.shape, pixels.dtype
        mapped, *_ = cl.enqueue_map_image(self.queue, image, cl.map_flags.READ, (0,), shape, *view)
        with mapped.base:
            return mapped.copy(), colours


@cache
def runtime(name):
    if name != "pocl":
        return Runtime(clweave.host, clweave.host.Device(name))
    (pocl,) = [each for each in pyopencl.get_platforms() if "PoCL" in each.version]
    return Runtime(pyopencl, pocl.get_devices()[0])


def every_pixel(shape):
    at = np.zeros((np.prod(shape), 4), np.int32)
    at[:, : len(shape)] = [place[::-1] for place in np.ndindex(shape[::-1])]
    return at


def cases(everything, quick):
    """Those that are not among `quick` run in the conformance suite."""
    return [
        pytest.param(*case, id=name, marks=() if name in quick else pytest.mark.conformance)
        for case in everything
        for name in [" ".join(map(str, case))]
    ]


@pytest.mark.parametrize(
    ("kind", "format"),
    cases(
        [("image2d_t", format) for format in SUPPORTED_FORMATS]
        + [(kind, PixelFormat("RGBA", "FLOAT")) for kind in KINDS if kind != "image2d_t"],
        [
            *("image2d_t BGRA,UNORM_INT8", "image2d_t RGBA,HALF_FLOAT", "image2d_t A,SNORM_INT16"),
            *("image2d_t RG,SIGNED_INT8", "image2d_t LUMINANCE,UNORM_INT16"),
            "image1d_buffer_t RGBA,FLOAT",
        ],
    ),
)
def test_formats(kind, format):
    rng, shape = np.random.default_rng(1), SHAPES[len(KINDS[kind].sides)]
    pixels, at = reference.random_pixels(format, shape, rng), every_pixel(shape)
    dtype = COLOURS[format.suffix][1]
    if format.suffix == "f":
        given = rng.uniform(-1.3, 1.3, (len(at), 4)).astype(dtype)
        given[:4] = np.array([[0.5], [-0.5], [1e9], [-1e9]])
    else:
        given = rng.integers(0, 1 << 32, (len(at), 4)).astype(dtype)
        given >>= rng.integers(0, 32, given.shape).astype(dtype)
    written, read = reference.stored(format, given), reference.colours(format, pixels).astype(dtype)

    ours, pocl = runtime("emu"), runtime("pocl")
    np.testing.assert_array_equal(ours.run("fetch", kind, format, pixels, at)[1].flat, read.flat)
    got = ours.run("put", kind, format, pixels, at, given)[0]
    np.testing.assert_array_equal(got.flat, written.flat)
    if pocl.has(format):
        # The specification allows 1.5 ulp in reading, and rounding toward zero into half.
        theirs = pocl.run("fetch", kind, format, pixels, at)[1]
        compared = np.s_[:, : 3 if format.order == "R" else 4]
        error = 2e-7 * (format.suffix == "f")
        np.testing.assert_allclose(theirs[compared], read.reshape(-1, 4)[compared], rtol=error)
        theirs = pocl.run("put", kind, format, pixels, at, given)[0]
        np.testing.assert_allclose(theirs, got, rtol=1e-3 * (format.type == "HALF_FLOAT"))


@pytest.mark.parametrize("type", ["UNORM_INT8", "SNORM_INT8", "UNORM_INT16", "SNORM_INT16"])
def test_every_normalised_value_is_correctly_rounded_and_survives_filtering(type):
    format, ours = PixelFormat("RGBA", type), runtime("emu")
    pixels = np.arange(1 << 8 * format.channel_bytes).astype(format.dtype).reshape(-1, 64, 4)
    at, wanted = every_pixel(pixels.shape[1::-1]), reference.colours(format, pixels).astype("f")
    centres = at.astype(np.float32) + np.float32(0.5)
    for filter in "NEAREST", "LINEAR":
        got = ours.run(
            "sample", "image2d_t", format, pixels, centres, None, Sampling(filter=filter)
        )
        np.testing.assert_array_equal(got[1].flat, wanted.flat)


def check_sampling(device, kind, format, sampling):
    rng, shape = np.random.default_rng(2), SHAPES[len(KINDS[kind].sides)]
    pixels, axes = reference.random_pixels(format, shape, rng), KINDS[kind].axes
    sizes = np.array([*shape, 1, 1, 1][:4])
    at = rng.uniform(-1.5, 2.5, (400, 4)) * sizes
    at[:100], at[100:200] = np.round(at[:100] * 2) / 2, rng.uniform(0.5, sizes - 0.5, (100, 4))
    at[200:204] = [[3e38], [-3e38], [70000.5], [-1e-30]]
    at[:200:2, axes:] = rng.integers(0, 1 if sampling.normalised else sizes[axes], (100, 1))
    if sampling.normalised:
        at[:, :axes] /= sizes[:axes]
    at = at.astype(np.float32)
    got = runtime(device).run("sample", kind, format, pixels, at, None, sampling)[1]
    wanted = reference.sample(kind, format, pixels, sampling, at)
    # Each axis can add half of a weight's last bit, times a difference of up to 2.
    error = (sampling.filter == "LINEAR") * (axes * 2**-17 * format.is_normalised + 1e-6) + 1e-7
    np.testing.assert_allclose(got, wanted, rtol=0, atol=error)
    if runtime("pocl").has(format):
        theirs = runtime("pocl").run("sample", kind, format, pixels, at[:200], None, sampling)[1]
        # Only coordinates inside the image are defined without addressing.
        rows = slice(100 * (sampling.addressing == "NONE"), 200, 1 + ("array" in kind))
        compared = rows, slice(3 if format.order == "R" else 4)
        np.testing.assert_allclose(got[compared], theirs[compared], rtol=0, atol=error + 2e-6)
    return got


@pytest.mark.parametrize(
    ("kind", "format", "sampling"),
    cases(
        [
            (kind, format, sampling)
            for kind in SAMPLED_KINDS
            for format in map(PixelFormat.parse, ("RGBA,UNORM_INT8", "R,FLOAT"))
            for sampling in SAMPLINGS
        ]
        + [
            (
                "image2d_t",
                format,
                Sampling("CLAMP", "LINEAR" if format.suffix == "f" else "NEAREST"),
            )
            for format in SUPPORTED_FORMATS
            if format.order in ("A", "BGRA")
        ],
        [
            *(f"image2d_t RGBA,UNORM_INT8 {each}" for each in SAMPLINGS if each.normalised),
            *("image2d_t R,FLOAT CLAMP,LINEAR", "image2d_t A,SNORM_INT16 CLAMP,LINEAR"),
            *("image3d_t RGBA,UNORM_INT8 CLAMP,LINEAR", "image1d_array_t R,FLOAT CLAMP,LINEAR"),
        ],
    ),
)
def test_sampling(kind, format, sampling):
    check_sampling("emu", kind, format, sampling)


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("kind", "format", "sampling"),
    [
        ("image3d_t", "R,SNORM_INT16", "REPEAT,LINEAR,NORMALIZED"),
        ("image2d_array_t", "R,HALF_FLOAT", "CLAMP,LINEAR"),
        ("image1d_array_t", "RGBA,SIGNED_INT32", "MIRRORED_REPEAT,NORMALIZED"),
    ],
)
def test_hardware_samples_as_the_emulator_does(kind, format, sampling):
    case = kind, PixelFormat.parse(format), Sampling.parse(sampling)
    np.testing.assert_array_equal(check_sampling("sim", *case), check_sampling("emu", *case))
