"""Programs, arguments and ranges."""

import ctypes

import numpy as np
from pyopencl import cltypes

from tests.host.scripts.runtime import script


@script
def ranges(r):
    results = []
    for size, group, keywords in (
        ((4, 4), (2, 2), {}),
        ([8, 2], np.array([4, 1]), {"global_offset": (3, 20)}),
        ((2, 2), (2, 2), {"g_times_l": True}),
        ((4,), (1, 4), {"g_times_l": True}),
        ((0, 4), None, {"allow_empty_ndrange": True}),
    ):
        out = r.ramp()
        r.kernel("ids")(r.queue, size, group, out, **keywords)
        results.append(r.read(out))
    return results


@script
def arguments_set_apart(r):
    kernel, buffer = r.kernel("add"), r.ramp()
    kernel.set_args(buffer, np.uint32(3))
    first = r.cl.enqueue_nd_range_kernel(r.queue, kernel, (16,), None)
    kernel.set_arg(1, np.int32(100))
    second = r.cl.enqueue_nd_range_kernel(r.queue, kernel, (4,), (2,), (2,), wait_for=[first])
    r.cl.wait_for_events([first, second, r.cl.enqueue_marker(r.queue)])
    kernel(r.queue, (3,), None, buffer, ctypes.c_int(20))
    kernel.set_scalar_arg_dtypes([None, np.int32])
    kernel(r.queue, (1,), None, buffer, -7)
    kernel(r.queue, (2,), None, buffer, np.int64(1000))
    kernel(r.queue, (2,), None, None, 1)
    return r.read(buffer)


@script
def local_memory(r):
    kernel, buffer = r.kernel("flip"), r.ramp()
    kernel(r.queue, (16,), (4,), buffer, r.cl.LocalMemory(16))
    query = r.cl.kernel_work_group_info
    asked = query.COMPILE_WORK_GROUP_SIZE, query.LOCAL_MEM_SIZE
    return r.read(buffer), [kernel.get_work_group_info(each, r.device) for each in asked]


@script
def vectors_and_structs(r):
    item = np.dtype([("tag", "i1"), ("weight", "f4"), ("count", "i2")], align=True)
    out, vector = r.ramp(), cltypes.make_float3(1, 2, 3)
    r.kernel("unpack")(r.queue, (1,), None, out, vector, np.array((-4, 0.5, 300), item)[()])
    return r.read(out, np.float32)[:5]


@script
def program_queries(r):
    return (
        [(kernel.function_name, kernel.num_args) for kernel in r.program.all_kernels()],
        r.program.get_info(r.cl.program_info.KERNEL_NAMES),
        r.program.num_kernels,
        r.program.get_build_info(r.device, r.cl.program_build_info.STATUS),
        r.context.get_info(r.cl.context_info.DEVICES) == [r.queue.device],
    )


@script
def options_in_one_item(r):
    source = "kernel void k(global T *out) { out[0] = A; out[1] = B; out[2] = C; }"
    options = ["-D A=4 -DB=5", "-D", "C", '-DT="unsigned int"']
    program, out = r.cl.Program(r.context, source).build(options), r.ramp()
    program.k(r.queue, (1,), None, out)
    return r.read(out)


@script
def binaries(r):
    program = r.cl.Program(r.context, [r.device], r.program.binaries).build()
    buffer = r.ramp()
    program.flip(r.queue, (16,), (4,), buffer, r.cl.LocalMemory(16))
    return r.read(buffer), r.program.binary_sizes == [len(r.program.binaries[0])]


@script
def compile_and_link(r):
    header = "typedef struct { int a; short b; } Pair; Pair swap(Pair p); extern constant int K[];"
    library = """#include "pair.h"
        constant int K[] = {30, 40};
        static int own(int x) { return x + 1; }
        Pair swap(Pair p) { Pair q = {own(p.b), p.a}; return q; }"""
    main = """#include "pair.h"
        static int own(int x) { return x * TIMES; }
        kernel void k(global int *out) {
            Pair p = {out[2], out[5]};
            p = swap(p);
            out[0] = own(p.a); out[1] = p.b + K[out[1]];
        }"""
    headers = [("pair.h", r.cl.Program(r.context, header))]
    parts = [
        r.cl.Program(r.context, s).compile("-DTIMES=3", headers=headers) for s in (library, main)
    ]
    archive = r.cl.link_program(r.context, parts[:1], "-create-library")
    program, out = r.cl.link_program(r.context, [archive, parts[1]]), r.ramp()
    program.k(r.queue, (1,), None, out)
    query = r.cl.program_build_info.BINARY_TYPE
    return r.read(out), [p.get_build_info(r.device, query) for p in (parts[0], archive, program)]
