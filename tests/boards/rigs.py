"""Programs on twins, and twins that pass for real boards."""

import functools
from pathlib import Path

import numpy as np

import clweave.host as cl
from clweave.boards import twin
from clweave.boards.description import find_board
from clweave.boards.design import assemble, first_clock, generate_kernels
from clweave.boards.options import parse_options
from clweave.hls.frontend import translate
from clweave.hls.pipeline import synthesize

ROOT = Path(__file__).parents[2]
SAXPY = (ROOT / "examples/saxpy/saxpy.cl").read_text()
# `BUFG` is also the name of a Xilinx primitive, and `board` that of the top module.
PAIR = """
kernel void board(global uchar *to, global const uchar *from, int stride) {
    int i = get_global_id(0);
    to[i] = from[i * stride] + 1;
}
kernel void BUFG(global int *values, int limit) {
    int value = values[get_global_id(0)];
    while (value != limit) value += 2;
    values[get_global_id(0)] = value + get_global_id(0);
}
"""


def quiet(step):
    pass


def networks_for(board, source, options=""):
    parsed = parse_options(f"--board={board} {options}")
    return [synthesize(each, parsed) for each in translate(source, "k.cl", parsed).kernels.values()]


@functools.cache
def kernels_for(board, source, options=""):
    return generate_kernels(networks_for(board, source, options), quiet)


@functools.cache
def design_for(name, source, options=""):
    """As `clweave build` would synthesize it, with the board's own baud rate."""
    board, kernels = find_board(name), kernels_for(name, source, options)
    return assemble(board, kernels, first_clock(board, [each.manifest for each in kernels]))


def twin_of(design, files=None):
    model = twin.compile_twin(
        twin.find_toolchain(quiet), files or twin.twin_files(design), design.board
    )
    return twin.Twin(
        model, design.board, design.clock.mhz, 1e6 * design.clock.mhz / design.board.baud
    )


class Rig:
    def __init__(self, device, source, options=None):
        self.context = cl.Context([cl.Device(device)])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, source).build(options)

    def buffer(self, array):
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer, dtype):
        raw = np.empty(buffer.size, np.uint8)
        cl.enqueue_copy(self.queue, raw, buffer)
        return raw.view(dtype)

    def check_saxpy(self, count, seed=0):
        """Returns the event."""
        xs, ys = np.random.default_rng(seed).standard_normal((2, count), np.float32)
        result = self.buffer(ys)
        event = self.program.saxpy(self.queue, (count,), None, self.buffer(xs), result, 2.5).wait()
        np.testing.assert_array_equal(self.read(result, np.float32), ys + np.float32(2.5) * xs)
        return event

    def check_pair(self, count, seed=0):
        data = np.random.default_rng(seed).integers(0, 256, 3 * count, np.uint8)
        result = self.buffer(np.zeros(count, np.uint8))
        self.program.board(self.queue, (count,), None, result, self.buffer(data), 3).wait()
        np.testing.assert_array_equal(self.read(result, np.uint8), data[::3] + 1)
        values = self.buffer(np.arange(0, 20, 2, np.int32))
        event = self.program.BUFG(self.queue, (10,), None, values, 40).wait()
        np.testing.assert_array_equal(self.read(values, np.int32), 40 + np.arange(10))
        return event
