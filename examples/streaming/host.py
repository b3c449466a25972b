"""Three kernels joined by channels find an image's edges, at a pixel a cycle."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("streaming.cl")
WIDTH, HEIGHT = 160, 120

image = np.random.default_rng(0).integers(0, 64, (HEIGHT, WIDTH), np.uint8)
result = np.empty_like(image)

context = cl.create_some_context()
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
image_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=image)
result_buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)

# The kernels must run at the same time, so each has a queue of its own.
first, middle, last = (cl.CommandQueue(context) for _ in range(3))
program.reader(first, (image.size,), None, image_buffer)
program.sobel(middle, (1,), None, image.size)
event = program.writer(last, (image.size,), None, result_buffer)
cl.enqueue_copy(last, result, result_buffer)

windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))
weights = np.outer([1, 2, 1], [-1, 0, 1])
strength = sum(abs((windows * each).sum(axis=(2, 3))) for each in (weights, weights.T))
np.testing.assert_array_equal(result[2:, 2:], np.minimum(strength, 255))
print(f"streaming on {last.device.name}: all {strength.size:,} results match NumPy")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / result.size:.3f} cycles per pixel")
