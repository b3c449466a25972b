"""Blur an image of bytes: nine loads and one store for each pixel, at a pixel a cycle."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("blur.cl")
WIDTH, HEIGHT = 160, 120

image = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)
result = np.empty_like(image)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
image_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=image)
result_buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)

event = program.blur(queue, (WIDTH, HEIGHT), None, image_buffer, result_buffer, WIDTH, HEIGHT)
cl.enqueue_copy(queue, result, result_buffer)

windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, mode="edge"), (3, 3))
weighted = (windows * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(2, 3))
np.testing.assert_array_equal(result, (weighted + 8) // 16)
print(f"blur on {queue.device.name}: all {result.size:,} results match NumPy")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / result.size:.3f} cycles per pixel")
