"""Run one job on one device, then split over two, and check both against NumPy."""

from pathlib import Path

import numpy as np

import clweave.host as cl

SOURCE = Path(__file__).with_name("split.cl")
N, DEGREE = 4096, 15

rng = np.random.default_rng(0)
xs, coefficients = rng.random(N, np.float32), rng.random(DEGREE + 1, np.float32)

# CLWEAVE_DEVICE may list several devices. If it does not, take a second simulated one.
devices = cl.create_some_context().devices
if len(devices) == 1:
    devices.append(cl.Device("emu#2" if devices[0].name == "emu" else "sim#2"))
context = cl.Context(devices)
queues = [cl.CommandQueue(context, device) for device in devices]
kernel = cl.Program(context, SOURCE.read_text(), filename=SOURCE).build().horner
flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
inputs = [cl.Buffer(context, flags, hostbuf=array) for array in (xs, coefficients)]


def run(queues):
    out, ys = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, xs.nbytes), np.empty_like(xs)
    kernel.set_args(*inputs, coefficients.size, out)
    event = cl.enqueue_split_kernel(queues, kernel, (N,), None)
    cl.enqueue_copy(queues[0], ys, out)
    np.testing.assert_allclose(ys, np.polyval(coefficients, xs), rtol=1e-6)
    return event


alone, together = run(queues[:1]), run(queues)
print(f"split on {devices[0].name}: all {N:,} results match NumPy, alone and when split")
for device, share in zip(devices, together.shares, strict=True):
    print(f"{device.name} took {share:,} work-items")
if alone.cycles is not None:
    ratio = together.cycles / alone.cycles
    print(f"{together.cycles:,} cycles instead of {alone.cycles:,}, a ratio of {ratio:.3f}")
