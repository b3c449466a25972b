"""Calls that every runtime must refuse alike."""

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
