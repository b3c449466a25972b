"""Images in the host runtime and the driver. tests/hls/library has the tests of sampling."""

import json
import subprocess
import sys

import numpy as np
import pyopencl
import pytest

import clweave.host as cl
from clweave.cli.exec import program_environment
from clweave.hls.images import PixelFormat, Sampling
from tests.hls.library import image_reference as reference
from tests.host import image_scripts
from tests.host.conftest import Rig
from tests.host.image_scripts import MISTAKES, PIXELS, SCRIPTS, everything, start

RESIZE = """
kernel void resize(read_only image2d_t from, write_only image2d_t to, sampler_t s, float2 scale) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, s, (convert_float2(at) + 0.5f) * scale));
}
kernel void copy(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, at));
}"""
BYTES = PixelFormat("RGBA", "UNORM_INT8")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    (pocl,) = [each for each in pyopencl.get_platforms() if "PoCL" in each.version]
    environment = program_environment("emu") | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("c"))}
    command = [sys.executable, "-P", image_scripts.__file__]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    ours, theirs = start(cl, cl.Device("emu")), start(pyopencl, pocl.get_devices()[0])
    return everything(ours), json.loads(done.stdout), everything(theirs)


@pytest.mark.parametrize("name", [*(run.__name__ for run in SCRIPTS), *MISTAKES])
def test_host_and_driver_agree_with_pocl(results, name):
    host, driver, pocl = (each[name] for each in results)
    assert pocl is not None
    assert (host, driver) == (pocl, pocl)


@pytest.mark.parametrize(
    ("mistake", "code", "cause"),
    [
        ("format('RGB', 'UNORM_SHORT_565')", "IMAGE_FORMAT_NOT_SUPPORTED", "channels are packed"),
        ("format('sRGBA', 'UNORM_INT8')", "IMAGE_FORMAT_NOT_SUPPORTED", "the orders are R, A,"),
        ("format('RGB', 'UNORM_INT8')", "INVALID_IMAGE_FORMAT_DESCRIPTOR", "pad to RGBA"),
        ("format('BGRA', 'FLOAT')", "INVALID_IMAGE_FORMAT_DESCRIPTOR", "only 8-bit channels"),
        ("cl.Image(context, 0, rgba, (8193, 4))", "INVALID_IMAGE_SIZE", "from 1 to 8,192"),
        ("image(pitches=(22,))", "INVALID_IMAGE_DESCRIPTOR", "multiples of the 4 bytes"),
        ("image(pitches=(24,))", "INVALID_VALUE", "hostbuf has only 80"),
        ("program.shift.set_arg(0, image(PIXELS))", "INVALID_ARG_VALUE", "take an image3d_t"),
        ("program.shift.set_arg(1, image(flags=4))", "INVALID_ARG_VALUE", "created READ_ONLY"),
        ("program.shift.set_arg(2, 5)", "INVALID_ARG_INDEX", "write_only image2d_t to) has no"),
        ("program.ask.set_arg(0, image())", "INVALID_ARG_VALUE", "not an Image"),
        ("program.ask.set_arg(3, 0x12)", "INVALID_ARG_VALUE", "takes a Sampler"),
        ("cl.enqueue_fill_image(queue, image(), np.ones(4, 'f'), (), ())", "INVALID_VALUE", "uint"),
        (
            "cl.enqueue_copy(queue, (i := image()), i, src_origin=(), dest_origin=(), region=[2])",
            "MEM_COPY_OVERLAP",
            "overlap",
        ),
    ],
)
def test_refusals(mistake, code, cause):
    r = start(cl, cl.Device("emu"))

    def format(order, type):
        codes = getattr(cl.channel_order, order), getattr(cl.channel_type, type)
        return r.image(format=cl.ImageFormat(*codes))

    with pytest.raises(cl.Error) as caught:
        eval(mistake, vars(r) | {"format": format})
    assert cl.status_code.to_string(caught.value.code) == code
    assert cause in caught.value.what


def test_an_image_lies_in_its_buffer_and_outlives_it(emu):
    whole = emu.buffer(np.arange(64, dtype=np.int32))
    format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.SIGNED_INT32)
    image = cl.create_image(emu.context, 0, format, (8,), buffer=(part := whole[128:]))
    part.release()
    source = """kernel void k(read_write image1d_buffer_t a) {
        int i = get_global_id(0);
        write_imagei(a, i, -read_imagei(a, i));
    }"""
    # The work-items beyond the image write nothing.
    emu.build(source, "-cl-std=CL2.0").k(emu.queue, (7,), None, image)
    emu.build(source.replace("-read_imagei(a, i)", "0")).k(
        emu.queue, (4,), None, image, global_offset=(7,)
    )
    assert emu.read(whole)[31:42].tolist() == [31, *range(-32, -39, -1), 0, 40, 41]


def test_a_function_for_another_format_is_reported(emu):
    image = cl.image_from_array(emu.context, PIXELS[0], 4, "rw")
    blank = cl.create_image(emu.context, 0, cl.ImageFormat.of(BYTES), image.shape)
    cause = "calls read_imagef on 'from', whose format RGBA,UNSIGNED_INT8 needs read_imageui"
    with pytest.warns(cl.CompilerWarning, match=cause), pytest.raises(cl.Error, match=cause):
        emu.build(RESIZE).copy(emu.queue, (1, 1), None, image, blank).wait()


def test_joined_kernels_take_their_formats_from_the_options(emu):
    source = """channel float c;
    kernel void send(image1d_t a) { write_channel_intel(c, read_imagef(a, 2).x); }
    kernel void take(global float *out) { *out = read_channel_intel(c); }"""
    image, out = (
        cl.image_from_array(emu.context, np.float32([1, 2, 3])),
        emu.buffer(np.float32([0])),
    )
    with pytest.raises(cl.LogicError, match=r"with (--image-format=send\.a=R,FLOAT)$") as caught:
        emu.build(source).send(emu.queue, (1,), None, image)
    program = emu.build(source, caught.value.what.split()[-1])
    program.send(emu.queue, (1,), None, image)
    program.take(emu.queue, (1,), None, out)
    assert emu.read(out, np.float32) == [3]


def test_a_launch_with_images_is_split_among_devices():
    context = cl.Context([cl.Device("emu"), cl.Device("emu#2")])
    source = """kernel void k(write_only image1d_t a) {
        write_imagef(a, get_global_id(0), (float4)(get_global_id(0) / (float)get_global_size(0)));
    }"""
    kernel, result = cl.Program(context, source).build().k, np.empty(8, np.float32)
    kernel.set_args(image := cl.image_from_array(context, result, mode="w"))
    queues = [cl.CommandQueue(context, device) for device in context.devices]
    assert cl.enqueue_split_kernel(queues, kernel, (8,), (1,)).shares == [4, 4]
    cl.enqueue_copy(queues[0], result, image, origin=(0,), region=(8,))
    np.testing.assert_array_equal(result, np.arange(8) / 8)


@pytest.mark.conformance
def test_a_twin_is_built_for_the_launch():
    twin, pixels = Rig("twin:icebreaker"), PIXELS[0, ..., 0].copy()
    source = """kernel void k(read_only image2d_t from, write_only image2d_t to) {
        write_imageui(to, (int2)(get_global_id(0), 0), read_imageui(from, (int2)get_global_id(0)));
    }"""
    image, row = (cl.image_from_array(twin.context, a, mode="rw") for a in (pixels, pixels[:1]))
    twin.build(source).k(twin.queue, (4,), None, image, row)
    cl.enqueue_copy(twin.queue, result := np.empty(4, np.uint8), row, origin=(0,), region=(4,))
    np.testing.assert_array_equal(result, pixels.diagonal())


def launch(rig, kernel, pixels, size, *more):
    source = cl.image_from_array(rig.context, pixels, 4, norm_int=pixels.dtype == np.uint8)
    target = cl.create_image(rig.context, 0, source.format, size)
    cycles = kernel(rig.queue, size, None, source, target, *more).cycles
    result = np.empty((*size[::-1], 4), pixels.dtype)
    cl.enqueue_copy(rig.queue, result, target, origin=(0, 0), region=size)
    return result, cycles / np.prod(size)


@pytest.mark.conformance
def test_a_nearest_copy_takes_a_cycle_a_pixel(sim):
    pixels = reference.random_pixels(BYTES, (256, 256), np.random.default_rng(1))
    result, cycles = launch(sim, sim.build(RESIZE).copy, pixels, (256, 256))
    print(f"copy: {cycles:.3f} cycles a pixel")
    np.testing.assert_array_equal(result, pixels)
    assert cycles <= 1.1


@pytest.mark.parametrize(
    ("format", "scales"),
    [
        (BYTES, (0.4, 1, 1.7, 2, 3, 4)),
        (PixelFormat("RGBA", "FLOAT"), (0.4, 1, 1.25)),
    ],
)
@pytest.mark.conformance
def test_a_bilinear_resize_takes_little_more(sim, format, scales):
    kernel, size = sim.build(RESIZE).resize, np.array([200, 60])
    sampler = cl.Sampler(
        sim.context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR
    )
    for scale in scales:
        shape = np.rint(size * scale).astype(int)
        pixels = reference.random_pixels(format, shape, np.random.default_rng(1))
        result, cycles = launch(sim, kernel, pixels, tuple(size), sampler, (scale, scale))
        print(f"resize of {format} by 1 / {scale}: {cycles:.3f} cycles a pixel")
        at = np.float32([place[::-1] for place in np.ndindex(*size[::-1])]) + np.float32(0.5)
        at *= np.float32(scale)
        wanted = reference.sample("image2d_t", format, pixels, Sampling(filter="LINEAR"), at)
        error = 0.51 / 255 if format.is_normalised else 1e-6
        got = reference.colours(format, result).reshape(-1, 4)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=error)
        assert cycles <= 1.5
