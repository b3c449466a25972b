import numpy as np
import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.ir.nodes import Loop, walk
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from tests.launching import (
    assert_same,
    check_hardware,
    compile_kernel,
    emulate,
    ndrange,
    network_of,
    simulate,
)

UP = '_Pragma("unroll") for (int t = N - 1; t > 0; t--) a[t] = a[t - 1];'
DOWN = '_Pragma("unroll") for (int t = 0; t < N - 1; t++) a[t] = a[t + 1];'
TAPS = "out[i] = a[0] + 3 * a[1] + 5 * a[45] + 7 * a[N - 1];"
EACH = "for (int i = 0; i < n; i++)"
STEP = f"{UP} a[0] = in[i]; {TAPS}"


def source(body, length=90):
    return f"""#define N {length}
        kernel void k(global const int *in, global int *out, int n) {{ {body} }}"""


def arguments(count=200):
    samples = np.random.default_rng(0).integers(-1000, 1000, count, np.int32)
    return samples, np.zeros(count, np.int32), np.int32(count)


def carried(network):
    loops = (op for op in walk(network.design.kernel.body) if isinstance(op, Loop))
    return max(len(loop.carried) for loop in loops)


# The body, and the rings that it gets.
FORMS = {
    "plain": (f"int a[N] = {{0}}; {EACH} {{ {STEP} }}", 2),
    "never set": (f"short a[N]; {EACH} {{ {STEP} }}", 2),
    "downward": (f"char a[N] = {{0}}; {EACH} {{ a[N - 1] = in[i]; {TAPS} {DOWN} }}", 2),
    "set by a loop": (
        f"float a[N]; for (int t = 0; t < N; t++) a[t] = 7; {EACH} {{ {STEP} }}",
        2,
    ),
    "now and then": (
        f"long a[N] = {{0}}; {EACH} {{ if (in[i] & 3) {{ {UP} a[0] = in[i]; }} {TAPS} }}",
        2,
    ),
    "across rows": (
        f"""int a[N] = {{0}}; for (int y = 0; y < n; y += 20)
            for (int i = y; i < min(n, y + (in[y] & 31)) && i < y + 20; i++) {{ {STEP} }}""",
        2,
    ),
    "anew for each row": (
        f"""for (int y = 0; y < n; y += 100) {{
            int a[N] = {{0}}; for (int i = y; i < y + n / 2; i++) {{ {STEP} }} }}""",
        2,
    ),
    "cleared on the way": (
        f"""int a[N] = {{0}}; {EACH} {{
            if (i == 120) {{ _Pragma("unroll") for (int t = 0; t < N; t++) a[t] = 0; }}
            {STEP} }}""",
        0,
    ),
    "vectors": (
        f"""uchar4 a[N] = {{0}}; {EACH} {{
            {UP} a[0] = as_uchar4(in[i]); out[i] = as_int(a[N - 1]) + as_int(a[2]); }}""",
        1,
    ),
    "structs": (
        f"""struct {{ int x; short y, z; float w; }} a[N] = {{0}}; {EACH} {{ {UP}
            a[0].x = in[i]; a[0].y = i; a[0].z = 1; a[0].w = i;
            out[i] = a[N - 1].x + a[N - 1].y + a[N - 1].z + a[N - 1].w; }}""",
        4,
    ),
    "two at a time": (
        f"""int a[N] = {{0}}; {EACH} {{
            _Pragma("unroll") for (int t = N - 1; t > 1; t--) a[t] = a[t - 2];
            a[0] = in[i]; a[1] = i; out[i] = a[N - 1] - a[N - 2]; }}""",
        2,
    ),
    "rows": (
        f"""int b[2][N / 2] = {{0}}; {EACH} {{
            _Pragma("unroll") for (int r = 1; r >= 0; r--) {{
                _Pragma("unroll") for (int t = N / 2 - 1; t > 0; t--) b[r][t] = b[r][t - 1];
                b[r][0] = r ? b[0][N / 2 - 1] : in[i]; }}
            out[i] = b[0][0] + b[1][0] * 3 + b[1][N / 2 - 1]; }}""",
        2,
    ),
    "fed back": (f"int a[N] = {{0}}; {EACH} {{ {UP} out[i] = a[0] = in[i] + a[N - 1]; }}", 1),
    "asking for RAM": (f"int __attribute__((memory)) a[N] = {{0}}; {EACH} {{ {STEP} }}", 2),
    "a smear, not a shift": (
        f"""int a[N] = {{0}}; {EACH} {{
            _Pragma("unroll") for (int t = 1; t < N; t++) a[t] = a[t - 1];
            a[0] = in[i]; {TAPS} }}""",
        0,
    ),
    "unequal first values": (
        f"""int a[N]; _Pragma("unroll") for (int t = 0; t < N; t++) a[t] = t;
            {EACH} {{ {STEP} }}""",
        0,
    ),
}
QUICK = ("now and then", "a smear, not a shift")


@pytest.mark.parametrize(
    "form",
    [pytest.param(name, marks=[pytest.mark.conformance] * (name not in QUICK)) for name in FORMS],
)
def test_each_form_computes_the_same(form):
    body, rings = FORMS[form]
    kernel, stages = compile_kernel(source(body)), []
    given = arguments()
    network = synthesize(kernel, BuildOptions(), lambda name, result: stages.append(result))
    assert_same(emulate(stages[-1], ndrange(1), *given), emulate(kernel, ndrange(1), *given))
    assert len(network.design.memory.rams) == rings
    assert not rings or carried(network) < 24


SOBEL = """
__attribute__((max_global_work_dim(0)))
kernel void sobel(global const uchar *in, global short *out, int n)
{
    uchar rows[2 * COLS + 3] = {0};
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int t = 2 * COLS + 2; t > 0; t--)
            rows[t] = rows[t - 1];
        rows[0] = in[i];
        int total = 0;
        #pragma unroll
        for (int y = 0; y < 3; y++)
            total += (rows[y * COLS] - rows[y * COLS + 2]) * (1 + (y & 1));
        out[i] = total;
    }
}"""


@pytest.mark.parametrize("width", [100, pytest.param(1920, marks=pytest.mark.conformance)])
def test_line_buffers_take_a_pixel_a_cycle(width):
    kernel, count = compile_kernel(SOBEL, f"-DCOLS={width}"), 20_000
    pixels = np.random.default_rng(0).integers(0, 256, count, np.uint8)
    weights = np.zeros(2 * width + 3, int)
    weights[::width], weights[2::width] = (1, 2, 1), (-1, -2, -1)
    for stalls in (0.4, 0):
        given = pixels, np.zeros(count, np.int16), np.int32(count)
        (_, got), cycles = simulate(kernel, ndrange(1), *given, stalls=stalls)
        np.testing.assert_array_equal(got, np.convolve(pixels, weights)[:count])
    assert cycles < count + 250


@pytest.mark.conformance
@pytest.mark.parametrize("form", ["never set", "now and then", "across rows"])
def test_hardware(form):
    check_hardware(compile_kernel(source(FORMS[form][0])), ndrange(1), *arguments())


def test_a_variable_tap_in_a_long_register_is_refused_with_its_line():
    body = f"int a[N]; {EACH} {{ {UP} a[0] = in[i];\nout[i] = a[n]; }}"
    with pytest.raises(CompileError, match=r"test.cl:3:\d+: error: 'a' stays in RAM because"):
        network_of(source(body, 1100))


@pytest.mark.conformance
def test_a_ring_that_feeds_itself_takes_a_sample_a_cycle():
    kernel = compile_kernel(source(FORMS["fed back"][0]))
    assert check_hardware(kernel, ndrange(1), *arguments(2000)) < 2300
