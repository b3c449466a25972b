"""Run ys += scale * xs as hardware, and check it against NumPy."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("saxpy.cl")
N = 4096

rng = np.random.default_rng(0)
xs, ys = rng.random((2, N), np.float32)
scale = np.float32(2.5)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
xs_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=xs)
ys_buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | from_host, hostbuf=ys)

event = program.saxpy(queue, (N,), None, xs_buffer, ys_buffer, scale)
result = np.empty_like(ys)
cl.enqueue_copy(queue, result, ys_buffer)

np.testing.assert_array_equal(result, ys + scale * xs)
print(f"saxpy on {queue.device.name}: all {N:,} results match NumPy bit for bit")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / N:.3f} cycles per work-item")
