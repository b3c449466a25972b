"""Multiply a matrix by a vector: a loop with a float sum, at one iteration a cycle."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("matvec.cl")
ROWS, WIDTH = 128, 128

rng = np.random.default_rng(0)
matrix = rng.random((ROWS, WIDTH), np.float32)
vector = rng.random(WIDTH, np.float32)
result = np.empty(ROWS, np.float32)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
matrix_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=matrix)
vector_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=vector)
result_buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)

event = program.matvec(queue, (ROWS,), None, matrix_buffer, vector_buffer, WIDTH, result_buffer)
cl.enqueue_copy(queue, result, result_buffer)

np.testing.assert_allclose(result, matrix.astype(float) @ vector, rtol=1e-5)
print(f"matvec on {queue.device.name}: all {ROWS} results match NumPy")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / matrix.size:.3f} cycles per multiply-add")
