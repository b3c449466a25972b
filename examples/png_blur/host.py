"""Blur a PNG file through OpenCL images, at a pixel a cycle. Needs Pillow: pip install pillow."""

import argparse
from pathlib import Path

import numpy as np
import PIL.Image

import clweave.host as cl

SOURCE = Path(__file__).with_name("png_blur.cl")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("input", nargs="?", default=SOURCE.with_name("rings.png"))
parser.add_argument("output", nargs="?", default="blurred.png")
files = parser.parse_args()
try:
    pixels = np.asarray(PIL.Image.open(files.input).convert("RGBA"))
except OSError as error:
    parser.error(str(error))
size, result = pixels.shape[1::-1], np.empty_like(pixels)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
picture = cl.image_from_array(context, pixels, num_channels=4)
blurred = cl.create_image(context, cl.mem_flags.WRITE_ONLY, picture.format, size)

event = program.png_blur(queue, size, None, picture, blurred)
cl.enqueue_copy(queue, result, blurred, origin=(0, 0), region=size)
PIL.Image.fromarray(result).save(files.output)

padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), mode="edge")
windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
weighted = (windows * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(3, 4))
np.testing.assert_array_equal(result, (weighted + 8) // 16)
count = size[0] * size[1]
print(f"png_blur on {queue.device.name}: all {count:,} pixels of {files.output} match NumPy")
if event.cycles is not None:
    print(f"{event.cycles:,} cycles, {event.cycles / count:.3f} cycles per pixel")
