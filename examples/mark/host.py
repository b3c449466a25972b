"""Mark the objects that a heap's roots reach, a wave for each launch, with global atomics."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("mark.cl")
OBJECTS, ROOTS = 1024, 8

# Object i points to targets[starts[i] : starts[i + 1]].
rng = np.random.default_rng(0)
starts = np.append(0, rng.integers(0, 5, OBJECTS).cumsum()).astype(np.int32)
targets = rng.integers(0, OBJECTS, starts[-1], np.int32)
is_root = np.arange(OBJECTS) < ROOTS
marks = np.packbits(is_root, bitorder="little")

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
starts_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=starts)
targets_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=targets)
marks_buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | from_host, hostbuf=marks)
wave, next_wave = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * OBJECTS) for _ in range(2))
size_buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)

cl.enqueue_copy(queue, wave, np.arange(ROOTS, dtype=np.int32))
size, events = np.array([ROOTS], np.int32), []
while size[0]:
    cl.enqueue_fill_buffer(queue, size_buffer, np.int32(0), 0, 4)
    heap = starts_buffer, targets_buffer, marks_buffer
    events.append(program.mark(queue, (size[0],), None, *heap, wave, next_wave, size_buffer))
    cl.enqueue_copy(queue, size, size_buffer)
    wave, next_wave = next_wave, wave
cl.enqueue_copy(queue, marks, marks_buffer)

reached, sources = is_root.copy(), np.repeat(np.arange(OBJECTS), np.diff(starts))
while not reached[targets[reached[sources]]].all():
    reached[targets[reached[sources]]] = True
np.testing.assert_array_equal(np.unpackbits(marks, bitorder="little"), reached)
print(f"mark on {queue.device.name}: {reached.sum():,} of {OBJECTS:,} objects live, as in NumPy")
if events[0].cycles is not None:
    print(f"{sum(event.cycles or 0 for event in events):,} cycles in {len(events)} waves")
