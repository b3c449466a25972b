"""An ordinary PyOpenCL script, which knows nothing of clweave.

clweave exec -- python examples/pyopencl/arrays.py
"""

import numpy as np
import pyopencl as cl
import pyopencl.array
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import InclusiveScanKernel

N = 3000

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
print(f"{queue.device.platform.name}, device {queue.device.name}")

rng = np.random.default_rng(0)
xs, ys = rng.random((2, N), np.float32)
counts = rng.integers(100, size=N, dtype=np.int32)
x, y, count = (pyopencl.array.to_device(queue, each) for each in (xs, ys, counts))

np.testing.assert_array_equal((x * y + x).get(), xs * ys + xs)
print("arithmetic matches NumPy")

distance = ElementwiseKernel(context, "float *x, float *y, float *d", "d[i] = fabs(x[i] - y[i])")
distance(x, y, d := pyopencl.array.empty_like(x))
np.testing.assert_array_equal(d.get(), abs(xs - ys))
print("ElementwiseKernel matches NumPy")

squares = ReductionKernel(context, np.int32, "0", "a + b", "v[i] * v[i]", "const int *v")
np.testing.assert_equal(squares(count).get(), np.sum(counts**2))
print("ReductionKernel matches NumPy")

InclusiveScanKernel(context, np.int32, "a + b", "0")(count)
np.testing.assert_array_equal(count.get(), counts.cumsum())
print("the scan matches NumPy")
