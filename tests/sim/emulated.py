"""Launches joined kernels on the emulator, below the host runtime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from clweave.hls.frontend import translate
from clweave.hls.options import BuildOptions
from clweave.sim.emulator import emulate_group
from tests.launching import launch_on, ndrange

AUTORUN = "__attribute__((max_global_work_dim(0), autorun))"
ENDS = """channel int in, out;
kernel void feed(global int *a, int n) { while (n--) write_channel_intel(in, *a++); }
kernel void drain(global int *b, int n) { while (n--) *b++ = read_channel_intel(out); }
"""
PIPES = """
kernel void put(global int *a, write_only pipe int p, int insists) {
    int i = get_global_id(0);
    while (write_pipe(p, a + i)) if (!insists) { a[i] = -1; break; }
}
kernel void get(global int *b, pipe int p, int insists) {
    while (read_pipe(p, b + get_global_id(0)) && insists);
}"""


class Design:
    def __init__(self, source):
        options = BuildOptions.parse("")
        kernels = translate(source, "test.cl", options).kernels.values()
        self.kernels = emulate_group(kernels, options.target)

    def run(self, name, *arguments, size=1, group=1, **keywords):
        values = [np.int32(each) if isinstance(each, int) else each for each in arguments]
        keywords.setdefault("timeout", 60)
        launch_on(self.kernels[name], ndrange(size, group), *values, in_place=True, **keywords)

    def together(self, *calls):
        """The error of each launch, or None. A call may end in a dictionary of keywords."""
        outstanding = set(range(len(calls)))

        def run(index, call):
            *arguments, keywords = call if isinstance(call[-1], dict) else (*call, {})

            def forsaken():
                outstanding.discard(index)
                return not outstanding

            try:
                self.run(*arguments, forsaken=forsaken, **keywords)
            finally:
                outstanding.discard(index)

        with ThreadPoolExecutor(len(calls)) as pool:
            return [f.exception() for f in [pool.submit(run, *pair) for pair in enumerate(calls)]]

    def succeed(self, *calls):
        assert self.together(*calls) == [None] * len(calls)


def numbers(count):
    return np.random.default_rng(count).integers(-999, 999, count, np.int32)


def zeros(count):
    return np.zeros(count, np.int32)


def pipe(number, capacity):
    return np.uint64(number | capacity << 32)
