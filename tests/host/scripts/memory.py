"""Buffers, and the commands that copy, fill and map them."""

import numpy as np

from tests.host.scripts.runtime import script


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
