"""Draw the Mandelbrot set: a loop whose trip count differs for every work-item."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("mandelbrot.cl")
SIDE, LIMIT = 64, 100
SHADES = " .:-=+*#%@"


def escape_steps(pitch: np.float32) -> np.ndarray:
    axis = np.arange(SIDE, dtype=np.float32) * pitch
    cr, ci = np.meshgrid(axis - 2, axis - 1.5)
    zr, zi, steps = np.zeros_like(cr), np.zeros_like(ci), np.zeros(cr.shape, np.int32)
    for _ in range(LIMIT):
        inside = zr * zr + zi * zi <= 4
        zr, zi = np.where(inside, [zr * zr - zi * zi + cr, 2 * zr * zi + ci], [zr, zi])
        steps += inside
    return steps


pitch = np.float32(3 / SIDE)
steps = np.empty((SIDE, SIDE), np.int32)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
steps_buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, steps.nbytes)

event = program.mandelbrot(queue, (SIDE, SIDE), None, steps_buffer, pitch, LIMIT)
cl.enqueue_copy(queue, steps, steps_buffer)

np.testing.assert_array_equal(steps, escape_steps(pitch))
for row in np.log(steps[::2].clip(1)) / np.log(LIMIT):
    print("".join(SHADES[round(level * (len(SHADES) - 1))] for level in row).rstrip())
print(f"mandelbrot on {queue.device.name}: all {steps.size:,} results match NumPy")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / steps.sum():.3f} cycles per iteration")
