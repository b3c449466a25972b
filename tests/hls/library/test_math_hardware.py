"""What the compiler makes of the math library."""

import numpy as np
import pytest

import clweave.host as cl
from tests.hls.library.math_kernels import apply, kernel_source, network, optimized
from tests.hls.library.math_reference import FUNCTIONS, arguments, special_arguments

COMMON = ("exp", "log", "rsqrt", "sin", "pow")
# The exact functions borrow the arguments of one with the same parameters.
LIKE = FUNCTIONS | {
    **dict.fromkeys(("floor", "logb", "rint"), FUNCTIONS["atan"]),
    **dict.fromkeys(("fmod", "nextafter", "remainder"), FUNCTIONS["hypot"]),
    "ldexp": FUNCTIONS["pown"],
}


def probes(name, dtype):
    special = special_arguments(LIKE[name].parameters, dtype)
    spread = arguments(name, LIKE[name], dtype, 1400)
    return [np.r_[a, b] for a, b in zip(special, spread, strict=True)]


def area(expression):
    source = f"""kernel void apply(global const float *in, global float *out) {{
        float x = in[get_global_id(0)];
        out[get_global_id(0)] = {expression};
    }}"""
    return network(source).manifest.area


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in COMMON else pytest.mark.conformance) for n in LIKE]
)
@pytest.mark.sampled
def test_narrowing_changes_no_bit(name, dtype):
    args = probes(name, dtype)
    assert apply(name, *args, compiled=optimized).tobytes() == apply(name, *args).tobytes()


def test_constant_arguments_fold():
    assert area("x + pow(sin(1e9f), erfc(0.3f))") == area("x + 0.665f")


def test_sine_and_cosine_share_their_reduction():
    assert area("sin(x) + cos(x)").dsps <= area("sin(x)").dsps + area("cos(x)").dsps - 8


@pytest.mark.parametrize(
    ("name", "luts", "dsps"),
    [("exp", 1500, 5), ("log", 2000, 7), ("rsqrt", 1000, 2), ("sin", 2500, 14)],
)
def test_estimated_area(name, luts, dsps):
    bare, full = area("x"), area(f"{name}(x)")
    assert full.luts - bare.luts <= luts
    assert full.dsps - bare.dsps <= dsps


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("name", "dtype"), [*((name, np.float32) for name in COMMON), ("sin", np.float64)]
)
def test_rtl_agrees_bit_for_bit(name, dtype):
    args = probes(name, dtype)
    context = cl.Context([cl.Device("sim")])
    queue, got = cl.CommandQueue(context), np.zeros_like(args[0])
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (*args, got)]
    program = cl.Program(context, kernel_source(name, [dtype] * len(args), [dtype])).build()
    program.apply(queue, got.shape, None, *buffers)
    cl.enqueue_copy(queue, got, buffers[-1])
    assert got.tobytes() == apply(name, *args).tobytes()
