"""What each script is given: a runtime, with a program built on one of its devices."""

from types import SimpleNamespace

import numpy as np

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
