"""Sum an array in two launches: first each group's values, then the groups' sums."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("reduce.cl")
GROUPS, GROUP_SIZE = 32, 256

values = np.random.default_rng(0).random(GROUPS * GROUP_SIZE, np.float32)
total = np.empty(1, np.float32)

context = cl.create_some_context()
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build()
from_host = cl.mem_flags.COPY_HOST_PTR
values_buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | from_host, hostbuf=values)
sums_buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, GROUPS * values.itemsize)
total_buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, total.nbytes)
scratch = cl.LocalMemory(GROUP_SIZE * values.itemsize)

first = program.reduce(queue, values.shape, (GROUP_SIZE,), values_buffer, sums_buffer, scratch)
second = program.reduce(queue, (GROUPS,), (GROUPS,), sums_buffer, total_buffer, scratch)
cl.enqueue_copy(queue, total, total_buffer)

np.testing.assert_allclose(total, values.sum(dtype=float), rtol=1e-6)
print(f"reduce on {queue.device.name}: {values.size:,} values sum to {total[0]:.2f}, as in NumPy")
if first.cycles is not None and second.cycles is not None:
    cycles = first.cycles + second.cycles
    print(f"{cycles:,} cycles, {cycles / values.size:.3f} cycles per value")
