"""Each script runs on clweave and on PyOpenCL with PoCL, and must give the same on both."""

import warnings
from types import SimpleNamespace

import numpy as np
import pyopencl
import pytest
from pyopencl import cltypes

import clweave.host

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


@pytest.fixture(scope="module")
def runtimes():
    (pocl,) = [each for each in pyopencl.get_platforms() if "PoCL" in each.version]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pyopencl.CompilerWarning)
        return start(clweave.host, clweave.host.Device("emu")), start(
            pyopencl, pocl.get_devices()[0]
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


@pytest.mark.parametrize("run", SCRIPTS)
def test_same_result(runtimes, run):
    ours, theirs = runtimes
    assert run(ours) == run(theirs)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "mistake",
    [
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
    ],
)
def test_same_error(runtimes, mistake):
    ours, theirs = runtimes
    with pytest.raises(Exception) as oracle:
        eval(mistake, dict(vars(theirs)))
    from_opencl = isinstance(oracle.value, pyopencl.Error)
    kind = getattr(clweave.host, oracle.type.__name__) if from_opencl else oracle.type
    with pytest.raises(kind) as raised:
        eval(mistake, dict(vars(ours)))
    if from_opencl:
        assert raised.value.code == oracle.value.code


def test_public_names_and_constants_are_pyopencls():
    older = {"enqueue_read_buffer", "enqueue_write_buffer", "build_status"}
    unnamed = {"INVALID_PROPERTY", "INTEROP_USER_SYNC"}
    for name in set(clweave.host.__all__) - older:
        ours, theirs = getattr(clweave.host, name), getattr(pyopencl, name)
        if hasattr(ours, "names"):
            known = {key: value for value, key in ours.names().items() if key not in unnamed}
            assert {key: getattr(theirs, key) for key in known} == known


@pytest.mark.parametrize("kind", ["platform", "device", "context", "queue", "program", "kernel"])
def test_every_query_is_answered_with_pyopencls_type(runtimes, kind):
    def subject(r):
        return {"platform": r.device.platform, "kernel": r.kernel("add")}.get(kind) or vars(r)[kind]

    ours, theirs = map(subject, runtimes)
    queries = getattr(clweave.host, f"{'command_queue' if kind == 'queue' else kind}_info")
    for query, name in queries.names().items():
        # PoCL or PyOpenCL refuses these, so a query of the same type stands in.
        like = {"HALF_FP_CONFIG": "SINGLE_FP_CONFIG", "PRINTF_BUFFER_SIZE": "MAX_PARAMETER_SIZE"}
        answer, oracle = (
            ours.get_info(query),
            theirs.get_info(getattr(queries, like.get(name, name))),
        )
        kinds = {base.__name__.lstrip("_") for base in type(answer).__mro__}
        assert type(oracle).__name__.lstrip("_") in kinds, name
