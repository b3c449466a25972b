"""Multiply two matrices in tiles, which work-groups share through local memory."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("sgemm_tiled.cl")
N, TILE = 64, 16

a, b = np.random.default_rng(0).random((2, N, N), np.float32)
result = np.empty_like(a)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
a_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=a)
b_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=b)
result_buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)

event = program.sgemm_tiled(queue, (N, N), (TILE, TILE), a_buffer, b_buffer, result_buffer, N)
cl.enqueue_copy(queue, result, result_buffer)

np.testing.assert_allclose(result, a.astype(float) @ b, rtol=1e-5)
print(f"sgemm_tiled on {queue.device.name}: all {result.size:,} results match NumPy")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / N**3:.3f} cycles per multiply-add")
