"""Host code for images that must do the same on every runtime with PyOpenCL's names.

Run as a program, it prints what PyOpenCL's first platform gives.
"""

import json
import warnings
from types import SimpleNamespace

import numpy as np
import pyopencl

SOURCE = """
constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;

kernel void shift(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(to, at, read_imageui(from, border, at + 1));
}

kernel void ask(global int *out, image3d_t a, image2d_array_t b, sampler_t s) {
    vstore4(get_image_dim(a), 0, out);
    vstore2(get_image_dim(b), 2, out);
    out[6] = get_image_array_size(b), out[7] = get_image_depth(a);
    out[8] = get_image_channel_order(a), out[9] = get_image_channel_data_type(b);
    out[10] = get_image_width(a), out[11] = get_image_height(b);
    out[12] = read_imageui(a, s, (int4)(9, 1, 1, 0)).y;
}
"""
PIXELS = np.arange(3 * 4 * 5 * 4, dtype=np.uint8).reshape(3, 4, 5, 4)


def start(cl, device):
    context = cl.Context([device])
    queue, mf = cl.CommandQueue(context), cl.mem_flags
    rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
    program = cl.Program(context, SOURCE).build("-cl-opt-disable -cl-kernel-arg-info")

    def image(pixels=PIXELS[0], flags=0, format=rgba, **keywords):
        shape, flags = pixels.shape[-2::-1], flags | mf.COPY_HOST_PTR
        return cl.create_image(context, flags, format, shape, hostbuf=pixels, **keywords)

    def read(image, like=PIXELS[0]):
        pixels = np.empty_like(like)
        cl.enqueue_copy(queue, pixels, image, origin=(0, 0), region=like.shape[-2::-1])
        return pixels.tolist()

    names = {"cl": cl, "mf": mf, "np": np, "context": context, "queue": queue, "rgba": rgba}
    return SimpleNamespace(**names, program=program, image=image, read=read, PIXELS=PIXELS)


def launches_see_pitches_and_host_memory(r):
    wide, result = np.tile(PIXELS[1], (1, 2, 1)), np.zeros((4, 7, 4), np.uint8)
    source, target = (
        r.cl.create_image(r.context, r.mf.USE_HOST_PTR, r.rgba, (5, 4), each.strides[:1], each)
        for each in (wide, result)
    )
    r.cl.Kernel(r.program, "shift")(r.queue, (5, 4), (1, 1), source, target)
    return r.read(target), target.row_pitch


def queries(r):
    cl, out = r.cl, np.zeros(13, np.int32)
    volume, layers = r.image(PIXELS), r.image(PIXELS[:2, :3].copy(), is_array=True)
    sampler = cl.Sampler(r.context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    buffer, kernel = cl.Buffer(r.context, 0, out.nbytes), cl.Kernel(r.program, "ask")
    kernel(r.queue, (1,), (1,), buffer, volume, layers, sampler)
    cl.enqueue_copy(r.queue, out, buffer)
    names = "element_size", "row_pitch", "slice_pitch", "width", "height", "type", "size"
    asked = [getattr(each, name) for each in (volume, layers) for name in names]
    asked += volume.depth, volume.shape, layers.array_size, volume.format == r.rgba
    asked += bool(sampler.normalized_coords), sampler.addressing_mode, sampler.filter_mode
    info = cl.kernel_arg_info
    queried = info.TYPE_NAME, info.ACCESS_QUALIFIER, info.ADDRESS_QUALIFIER
    asked += (kernel.get_arg_info(index, query) for index in (1, 3) for query in queried)
    return (
        out.tolist(),
        kernel.num_args,
        [x if isinstance(x, str | tuple) else int(x) for x in asked],
    )


def copies(r):
    copy, volume, plane = r.cl.enqueue_copy, r.image(PIXELS), r.image(255 - PIXELS[0])
    buffer, host = r.cl.Buffer(r.context, 0, 64), np.zeros((2, 3, 4, 4), np.uint8)
    copy(r.queue, volume, plane, src_origin=(1, 2), dest_origin=(2, 0, 1), region=(3, 2, 1))
    copy(r.queue, buffer, volume, offset=8, origin=(1, 1, 1), region=(2, 2, 2))
    copy(r.queue, plane, buffer, offset=12, origin=(0, 1), region=(3, 2))
    copy(r.queue, plane, PIXELS[2], origin=(3, 1), region=(2, 3), pitches=(20,))
    copy(r.queue, host, volume, origin=(2, 1, 1), region=(3, 2, 2), pitches=(16, 48))
    return r.read(volume, PIXELS), r.read(plane), host.tolist()


def fills(r):
    results, orders, types = [], r.cl.channel_order, r.cl.channel_type
    for order, type, dtype, colour in (
        (orders.BGRA, types.UNORM_INT8, "u1", np.float32([0.2, 2, -1, 0.6])),
        (orders.RGBA, types.SIGNED_INT16, "i2", np.int32([-70000, 5, -6, 70000])),
        (orders.RGBA, types.FLOAT, "f4", np.float32([0.25, -3, 1e9, 1])),
    ):
        pixels = PIXELS[0].astype(dtype)
        image = r.image(pixels, format=r.cl.ImageFormat(order, type))
        r.cl.enqueue_fill_image(r.queue, image, colour, (1, 2), (3, 2))
        results.append(r.read(image, pixels))
    return results


def maps(r):
    image, flags = r.image(PIXELS), r.cl.map_flags.READ | r.cl.map_flags.WRITE
    place = (1, 2, 1), (3, 2, 2), (2, 2, 3, 4), np.uint8
    view, _, *pitches = r.cl.enqueue_map_image(
        r.queue, image, flags, *place, strides=PIXELS.strides
    )
    seen, count = view.tolist(), image.map_count
    view[...] = 7
    view.base.release(r.queue)
    return seen, count, pitches, r.read(image, PIXELS)


def from_an_array(r):
    image = r.cl.image_from_array(r.context, PIXELS[0], 4, "rw", norm_int=True)
    return repr(image.format), image.shape, image.format.itemsize, r.read(image)


SCRIPTS = [launches_see_pitches_and_host_memory, queries, copies, fills, maps, from_an_array]
MISTAKES = [
    "cl.create_image(context, mf.COPY_HOST_PTR, rgba, (4, 4))",
    "cl.enqueue_copy(queue, PIXELS.copy(), image(), origin=(1, 0), region=(5, 4))",
    "cl.enqueue_copy(queue, PIXELS.copy(), image(), origin=(0, 0, 1), region=(1, 1))",
    "read(image(flags=mf.HOST_WRITE_ONLY))",
    "cl.enqueue_copy(queue, cl.Buffer(context, 0, 8), image(), offset=0, origin=(0,), region=(3,))",
    "cl.enqueue_copy(queue, image(), image(format=cl.ImageFormat(0x10B5, 0x10D2)), "
    "src_origin=(0,), dest_origin=(0,), region=(1,))",
]


def refusal(mistake, runtime):
    try:
        eval(mistake, dict(vars(runtime)))
    except runtime.cl.Error as error:
        return [type(error).__name__, error.code]
    return None


def everything(runtime):
    results = {run.__name__: repr(run(runtime)) for run in SCRIPTS}
    return results | {mistake: refusal(mistake, runtime) for mistake in MISTAKES}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(everything(start(pyopencl, pyopencl.get_platforms()[0].get_devices()[0]))))
