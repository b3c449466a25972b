import numpy as np
import pytest

import clweave.host as cl


class Rig:
    """A context and a queue on one device, with short forms of the usual calls."""

    def __init__(self, device):
        self.context = cl.Context([cl.Device(device)])
        self.queue = cl.CommandQueue(self.context)

    def build(self, source, options=None, **keywords):
        return cl.Program(self.context, source, **keywords).build(options)

    def buffer(self, array):
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer, dtype=np.int32):
        raw = np.empty(buffer.size, np.uint8)
        cl.enqueue_copy(self.queue, raw, buffer)
        return raw.view(dtype)


@pytest.fixture
def emu():
    return Rig("emu")


@pytest.fixture
def sim():
    return Rig("sim")
