import itertools
import random
import tracemalloc

import numpy as np
import pytest

import clweave.host as cl
from clweave.host.addresses import CAPACITY, FIRST_ADDRESS, PAGE, AddressSpace


def test_addresses_stay_aligned_and_apart_and_holes_merge():
    rng, space, live = random.Random(1), AddressSpace(), {}
    for _ in range(600):
        if live and rng.random() < 0.45:
            address = rng.choice(list(live))
            space.free(address, live.pop(address))
        else:
            size = rng.choice([1, PAGE - 1, PAGE, PAGE + 1, rng.randrange(1, 1 << 24)])
            address = space.allocate(size)
            assert address % PAGE == 0 and address not in live and 0 < address < 2**32 - size
            live[address] = size
        for low, high in itertools.pairwise(sorted(live)):
            assert high - (low + live[low]) >= PAGE
    for address, size in live.items():
        space.free(address, size)
    assert space.allocate(CAPACITY - PAGE) == FIRST_ADDRESS
    assert space.allocate(1) is None


def test_addresses_come_back_with_release_or_the_last_reference(emu):
    def allocate():
        return cl.Buffer(emu.context, cl.mem_flags.READ_WRITE, 2**31)

    with allocate():
        with pytest.raises(cl.MemoryError, match="release a buffer"):
            allocate()
    first = allocate().address
    assert allocate().address == first


def test_launch_makes_no_copy_of_a_buffer(emu):
    kernel = emu.build("kernel void k(global char *data) { data[get_global_id(0)] = 1; }").k
    array = np.zeros(1 << 26, np.uint8)
    kernel(emu.queue, (1,), None, emu.buffer(bytes(1))).wait()
    tracemalloc.start()
    try:
        buffer = emu.buffer(array)
        kernel(emu.queue, (4,), None, buffer)
        cl.enqueue_copy(emu.queue, array, buffer)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert array.sum() == 4
    assert array.nbytes <= peak < 1.1 * array.nbytes


def test_older_names_for_reading_and_writing(emu):
    buffer, back = emu.buffer(np.zeros(4, np.int32)), np.empty(3, np.int32)
    cl.enqueue_write_buffer(emu.queue, buffer, np.int32([5, 6]), device_offset=8).wait()
    cl.enqueue_copy(emu.queue, buffer, np.int32(4), device_offset=4)
    cl.enqueue_read_buffer(emu.queue, buffer, back, 4).wait()
    assert back.tolist() == [4, 5, 6]


def test_mapped_array_outlives_its_buffer(emu):
    buffer = emu.buffer(np.arange(1 << 18, dtype=np.int32))
    mapped, _ = cl.enqueue_map_buffer(emu.queue, buffer, cl.map_flags.READ, 4, 3, np.int32)
    buffer.release()
    assert mapped.tolist() == [1, 2, 3]


def test_read_only_host_memory_is_left_alone(emu):
    constant = bytes(4)
    buffer = cl.Buffer(emu.context, cl.mem_flags.USE_HOST_PTR, hostbuf=constant)
    cl.enqueue_fill_buffer(emu.queue, buffer, np.uint8(1), 0, 4)
    assert not any(constant) and emu.read(buffer, np.uint8).all()


def test_mapped_structs_keep_their_padding_unnamed(emu):
    item = np.dtype([("tag", "i1"), ("weight", "f4"), ("count", "i2")], align=True)
    items, buffer = np.array([(1, 0.5, 3), (4, 2.0, 6)], item), emu.buffer(bytes(24))
    mapped, _ = cl.enqueue_map_buffer(emu.queue, buffer, cl.map_flags.WRITE, 0, 2, item)
    with mapped.base:
        mapped[:] = items
    assert emu.read(buffer, item).tolist() == items.tolist()
