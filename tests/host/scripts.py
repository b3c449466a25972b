"""Host code that must do the same on every runtime with PyOpenCL's names.

Run as a program, it prints what PyOpenCL's first platform gives.
"""

import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from types import SimpleNamespace

import numpy as np
import pyopencl
from pyopencl import cltypes

SOURCE = """
typedef struct { char tag; float weight; short count; } Item;

kernel void add(global int *values, int amount) { if (values) values[get_global_id(0)] += amount; }

kernel void ids(global int *out) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    out[y * get_global_size(0) + x] = get_global_id(0) + 100 * get_global_id(1)
        + 10000 * get_local_id(0) + 100000 * get_group_id(1) + 1000000 * get_work_dim();
}

kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void flip(global int *values, local int *scratch) {
    scratch[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = scratch[3 - get_local_id(0)];
}

kernel void unpack(global float *out, float3 v, Item item) {
    out[0] = v.x; out[1] = v.z; out[2] = item.tag; out[3] = item.weight; out[4] = item.count;
}
"""

SCRIPTS = []


def script(function):
    SCRIPTS.append(function)
    return function


def start(cl, device):
    context = cl.Context([device])
    properties = cl.command_queue_properties.PROFILING_ENABLE
    queue = cl.CommandQueue(context, properties=properties)
    program = cl.Program(context, SOURCE).build()

    def ramp(flags=0):
        flags |= cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(context, flags, hostbuf=np.arange(16, dtype=np.int32))

    def read(buffer, dtype=np.int32):
        array = np.empty(buffer.size // 4, dtype)
        cl.enqueue_copy(queue, array, buffer).wait()
        return array.tolist()

    return SimpleNamespace(
        cl=cl,
        mf=cl.mem_flags,
        np=np,
        device=device,
        context=context,
        queue=queue,
        program=program,
        kernel=lambda name: cl.Kernel(program, name),
        ramp=ramp,
        read=read,
    )


@script
def copies_with_offsets(r):
    a, b, part = r.ramp(), r.ramp(), np.zeros(3, np.int32)
    r.cl.enqueue_copy(r.queue, a, np.int32([-1, -2]), dst_offset=8)
    r.cl.enqueue_copy(r.queue, b, a, src_offset=4, dst_offset=32, byte_count=16)
    r.cl.enqueue_copy(r.queue, b, b, src_offset=32, dst_offset=0, byte_count=8)
    r.cl.enqueue_copy(r.queue, part, b, src_offset=28, is_blocking=False).wait()
    return r.read(a), r.read(b), part.tolist()


@script
def copy_between_sizes_takes_the_smaller(r):
    small = r.cl.Buffer(r.context, r.mf.READ_WRITE, 12)
    r.cl.enqueue_copy(r.queue, small, r.ramp())
    return r.read(small)


@script
def host_memory_of_every_kind(r):
    fortran = np.asfortranarray(np.arange(6, dtype=np.int32).reshape(2, 3))
    sources = fortran, b"abcd", bytearray(b"efghijkl"), np.int32(7)
    buffers = [r.cl.Buffer(r.context, r.mf.COPY_HOST_PTR, hostbuf=each) for each in sources]
    back = np.empty((3, 2), np.int32, order="F")
    r.cl.enqueue_copy(r.queue, back, buffers[0])
    return [r.read(each) for each in buffers], back.tolist()


@script
def copied_host_memory_is_a_snapshot(r):
    array = np.arange(8, dtype=np.int32)
    buffer = r.cl.Buffer(r.context, r.mf.COPY_HOST_PTR, size=16, hostbuf=array)
    array[:] = -1
    return r.read(buffer), buffer.hostbuf, buffer.flags, buffer.get_info(r.cl.mem_info.SIZE)


@script
def used_host_memory_sees_the_kernel(r):
    array = np.arange(8, dtype=np.int32)
    buffer = r.cl.Buffer(r.context, r.mf.USE_HOST_PTR, hostbuf=array)
    r.kernel("add")(r.queue, (8,), None, buffer, np.int32(5))
    mapped, _ = r.cl.enqueue_map_buffer(r.queue, buffer, r.cl.map_flags.READ, 0, (8,), np.int32)
    with mapped.base:
        return array.tolist(), buffer.hostbuf is array


@script
def fill_and_map(r):
    buffer = r.ramp()
    r.cl.enqueue_fill_buffer(r.queue, buffer, np.int32([7, 9]), 8, 24)
    flags = r.cl.map_flags.READ | r.cl.map_flags.WRITE
    mapped, event = r.cl.enqueue_map_buffer(r.queue, buffer, flags, 16, (2, 3), np.int32, "F")
    event.wait()
    seen = mapped.tolist()
    mapped[1] = -5
    mapped.base.release(r.queue).wait()
    return seen, r.read(buffer)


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
def events(r):
    with r.cl.CommandQueue(r.context, properties=r.queue.properties) as queue:
        event = r.kernel("add")(queue, (16,), None, r.ramp(), np.int32(1))
    times = event.profile.queued, event.profile.submit, event.profile.start, event.profile.end
    return (
        list(times) == sorted(times),
        event.get_profiling_info(r.cl.profiling_info.END) == event.profile.end,
        event.command_execution_status,
        event.get_info(r.cl.event_info.COMMAND_TYPE),
    )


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
    source = "kernel void k(global int *out) { out[0] = A; out[1] = B; out[2] = C; }"
    program, out = r.cl.Program(r.context, source).build(["-D A=4 -DB=5", "-D", "C"]), r.ramp()
    program.k(r.queue, (1,), None, out)
    return r.read(out)


@script
def user_event_holds_back_its_queue(r):
    gate, buffer, queue = r.cl.UserEvent(r.context), r.ramp(), r.cl.CommandQueue(r.context)
    source, back = np.full(4, 50, np.int32), np.zeros(16, np.int32)
    events = [
        r.cl.enqueue_copy(queue, buffer, source, is_blocking=False, wait_for=[gate]),
        r.kernel("add")(queue, (16,), None, buffer, np.int32(1)),
        r.cl.enqueue_copy(queue, back, buffer, is_blocking=False),
    ]
    before = r.read(buffer), back.tolist(), [each.command_execution_status > 1 for each in events]
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    queue.finish()
    return before, back.tolist(), [each.command_execution_status for each in (gate, *events)]


@script
def arguments_and_patterns_are_taken_when_enqueued(r):
    gate, buffer, kernel = r.cl.UserEvent(r.context), r.ramp(), r.kernel("add")
    pattern = np.int32([3])
    r.cl.enqueue_fill_buffer(r.queue, buffer, pattern, 0, 8, wait_for=[gate])
    kernel(r.queue, (4,), None, buffer, np.int32(10))
    kernel(r.queue, (1,), None, buffer, np.int32(200))
    pattern[0] = -1
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    return r.read(buffer)


@script
def out_of_order_queue_with_marker_and_barrier(r):
    unordered = r.cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue = r.cl.CommandQueue(r.context, properties=unordered)
    gate, buffer, add = r.cl.UserEvent(r.context), r.ramp(), r.kernel("add")
    held = r.cl.enqueue_fill_buffer(queue, buffer, np.int32(0), 0, 8, wait_for=[gate])
    marker = r.cl.enqueue_marker(queue)
    add(queue, (4,), None, buffer, np.int32(100)).wait()
    r.cl.enqueue_barrier(queue)
    last = add(queue, (1,), None, buffer, np.int32(7))
    before = r.read(buffer), [each.command_execution_status > 1 for each in (held, marker, last)]
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    queue.finish()
    return before, r.read(buffer)


@script
def callbacks(r):
    gate, heard = r.cl.UserEvent(r.context), SimpleQueue()
    event = r.cl.enqueue_marker(r.queue, wait_for=[gate])
    event.set_callback(r.cl.command_execution_status.COMPLETE, heard.put)
    early = heard.empty()
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    first = heard.get(timeout=60)
    event.set_callback(r.cl.command_execution_status.COMPLETE, heard.put)
    return early, first, heard.get(timeout=60), gate.command_type


@script
def sub_buffers(r):
    step = 1024
    whole = r.cl.Buffer(r.context, r.mf.COPY_HOST_PTR, hostbuf=np.arange(step, dtype=np.int32))
    part, tail = whole.get_sub_region(step, 16, r.mf.READ_WRITE), whole[2 * step :]
    r.kernel("add")(r.queue, (4,), None, part, np.int32(5000))
    r.cl.enqueue_copy(r.queue, tail, part, dst_offset=4)
    seen = r.read(whole), part.offset, tail.size, part.associated_memobject.size
    whole.release()
    return seen, r.read(part)


@script
def rectangles(r):
    rng, results = np.random.default_rng(5), []

    def side(region):
        row = region[0] + int(rng.integers(3))
        origin = tuple(map(int, rng.integers(3, size=3)))
        return origin, (row, row * (region[1] + int(rng.integers(3))))

    for _ in range(12):
        region = tuple(map(int, rng.integers(1, 5, 3)))
        (here, here_pitches), (there, there_pitches) = side(region), side(region)
        host = rng.integers(256, size=512, dtype=np.uint8)
        a, b = (r.cl.Buffer(r.context, r.mf.COPY_HOST_PTR, hostbuf=host + n) for n in (1, 2))
        to_host = {
            "buffer_origin": here,
            "host_origin": there,
            "region": region,
            "buffer_pitches": here_pitches,
            "host_pitches": there_pitches,
        }
        r.cl.enqueue_copy(r.queue, a, host, **to_host)
        between = {"src_pitches": there_pitches, "dst_pitches": here_pitches, "region": region}
        r.cl.enqueue_copy(r.queue, b, a, src_origin=there, dst_origin=here, **between)
        r.cl.enqueue_copy(r.queue, host, b, **to_host)
        results.append((r.read(a), r.read(b), host.tolist()))
    return results


@script
def interleaved_rectangles_do_not_overlap(r):
    buffer, pitches = r.ramp(), {"src_pitches": (16,), "dst_pitches": (16,)}
    r.cl.enqueue_copy(
        r.queue, buffer, buffer, src_origin=(0, 0), dst_origin=(8, 0), region=(8, 4), **pitches
    )
    return r.read(buffer)


@script
def map_waits_its_turn(r):
    gate, buffer = r.cl.UserEvent(r.context), r.ramp()
    r.kernel("add")(r.queue, (16,), None, buffer, np.int32(9), wait_for=[gate])
    mapped, event = r.cl.enqueue_map_buffer(
        r.queue, buffer, r.cl.map_flags.READ, 8, (3,), np.int32, is_blocking=False
    )
    gate.set_status(r.cl.command_execution_status.COMPLETE)
    event.wait()
    seen = mapped.tolist(), buffer.map_count
    mapped.base.release(r.queue).wait()
    r.cl.enqueue_migrate_mem_objects(r.queue, [buffer]).wait()
    return seen, buffer.map_count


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


@script
def threads_share_a_queue(r):
    def count(amount):
        buffer, kernel = r.ramp(), r.kernel("add")
        for _ in range(10):
            kernel(r.queue, (16,), None, buffer, np.int32(amount))
        return r.read(buffer)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(count, range(8)))


MISTAKES = [
    "cl.Buffer(context, mf.READ_WRITE, 0)",
    "cl.Buffer(context, mf.READ_WRITE, 1 << 45)",
    "cl.Buffer(context, mf.READ_WRITE, hostbuf=np.zeros(4))",
    "cl.Buffer(context, mf.COPY_HOST_PTR, 8)",
    "cl.Buffer(context, mf.COPY_HOST_PTR, 800, np.zeros(4))",
    "cl.Buffer(context, mf.COPY_HOST_PTR, hostbuf=np.zeros(4)[::2])",
    "cl.Buffer(context, mf.COPY_HOST_PTR, hostbuf=[1, 2])",
    "cl.Buffer(context, mf.READ_ONLY | mf.WRITE_ONLY, 8)",
    "cl.enqueue_copy(queue, np.zeros(17, np.int32), ramp())",
    "cl.enqueue_copy(queue, ramp(), np.zeros(16, np.int32), dst_offset=4)",
    "cl.enqueue_copy(queue, np.zeros(4), np.zeros(4))",
    "cl.enqueue_copy(queue, b := ramp(), b)",
    "cl.enqueue_copy(queue, bytes(64), ramp())",
    "cl.enqueue_copy(queue, np.zeros(2), ramp(), byte_count=4)",
    "cl.enqueue_copy(queue, np.zeros(2), ramp(mf.HOST_NO_ACCESS))",
    "cl.enqueue_copy(queue, ramp(mf.HOST_READ_ONLY), np.zeros(2))",
    "cl.enqueue_fill_buffer(queue, ramp(), np.int32(1), 2, 4)",
    "cl.enqueue_fill_buffer(queue, ramp(), b'abc', 0, 6)",
    "cl.enqueue_fill_buffer(queue, ramp(), 1, 0, 8)",
    "cl.enqueue_map_buffer(queue, ramp(), cl.map_flags.READ, 4, (16,), np.int32)",
    "kernel('ids')(queue, (16,), (5,), ramp())",
    "kernel('ids')(queue, (16,), (4, 1), ramp())",
    "kernel('ids')(queue, 16, None, ramp())",
    "kernel('ids')(queue, (1, 1, 1, 1), None, ramp())",
    "kernel('flip')(queue, (16,), (8,), ramp(), cl.LocalMemory(32))",
    "kernel('add')(queue, (16,), None, ramp())",
    "kernel('add')(queue, (16,), None, ramp(), np.int64(1))",
    "kernel('add').set_arg(2, np.int32(1))",
    "cl.enqueue_nd_range_kernel(queue, kernel('add'), (4,), None)",
    "program.absent",
    "kernel('absent')",
    "cl.Kernel(cl.Program(context, 'kernel void k() {}'), 'k')",
    "cl.Program(context, 'nonsense').build()",
    "cl.Program(context, 'kernel void k() {}').build('--nonsense')",
    "(b := ramp()).release(), b.release()",
    "ramp().get_sub_region(0, 68)",
    "ramp().get_sub_region(0, 0)",
    "ramp().get_sub_region(4, 4)",
    "ramp()[0:8].get_sub_region(0, 4)",
    "ramp(mf.READ_ONLY).get_sub_region(0, 4, mf.WRITE_ONLY)",
    "ramp().get_sub_region(0, 4, mf.ALLOC_HOST_PTR)",
    "cl.enqueue_copy(queue, (b := ramp())[0:8], b[0:16], byte_count=4)",
    "cl.enqueue_copy(queue, ramp(), ramp(), src_origin=(0, 1), dst_origin=(0,), region=(16, 4))",
    "cl.UserEvent(context).set_status(1)",
    "(e := cl.UserEvent(context)).set_status(0), e.set_status(0)",
    "cl.enqueue_marker(queue, wait_for=[cl.UserEvent(cl.Context([device]))])",
    "cl.Program(context, 'nonsense').compile()",
    "cl.link_program(context, [])",
]


def refusal(mistake, runtime):
    """The name of the exception's class, and its code if it has one."""
    try:
        eval(mistake, dict(vars(runtime)))
    except Exception as error:
        return [type(error).__name__, getattr(error, "code", None)]
    return None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    runtime = start(pyopencl, pyopencl.get_platforms()[0].get_devices()[0])
    results = {run.__name__: repr(run(runtime)) for run in SCRIPTS}
    print(json.dumps(results | {mistake: refusal(mistake, runtime) for mistake in MISTAKES}))
