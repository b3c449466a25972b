"""Kernels of many shapes run at one iteration a cycle, and agree with the emulator under stalls."""

import numpy as np
import pytest
from numpy import float32, int32

from tests.launching import Local, check_hardware, compile_kernel, ndrange

SHAPES = []
RNG = np.random.default_rng(2)
IDS = "int i = get_global_id(0), j = get_global_id(1), me = get_local_id(0);"


def floats(count):
    return RNG.uniform(-1, 1, count).astype(float32)


def ints(high, count, dtype=int32):
    return RNG.integers(0, high, count).astype(dtype)


def shape(name, parameters, body, geometry, *arguments, floor, slack=1.1, quick=False):
    source = f"kernel void {name}({parameters}) {{ {IDS}\n{body} }}"
    marks = () if quick else pytest.mark.conformance
    SHAPES.append(pytest.param(source, geometry, arguments, floor * slack, id=name, marks=marks))


TWO = "global const float *a, global float *b, int n"
shape(
    "stencil",
    TWO,
    """if (i == 0 || j == 0 || i == n - 1 || j == 63) return;
    float sum = 0;
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++)
        sum = fmax(sum, a[(j + y) * n + i + x]);
    b[j * n + i] = sum;""",
    ndrange((250, 64)),
    *(floats(16000), floats(16000), int32(250)),
    floor=16000,
)
shape(
    "clamped_stencil",
    "global const int *a, global int *b, int n",
    """int sum = 0;
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++)
        sum += a[clamp(j + y, 0, 63) * n + clamp(i + x, 0, n - 1)];
    b[j * n + i] = sum;""",
    ndrange((250, 64)),
    *(ints(99, 16000), ints(99, 16000), int32(250)),
    floor=16000,
    slack=1.15,
)
shape(
    "clamped_bytes_5x5",
    "global const uchar *a, global uchar *b, int n",
    """int sum = 0;
    for (int y = -2; y <= 2; y++) for (int x = -2; x <= 2; x++)
        sum += a[clamp(j + y, 0, 63) * n + clamp(i + x, 0, n - 1)];
    b[j * n + i] = sum >> 5;""",
    ndrange((250, 64)),
    *(ints(256, 16000, np.uint8), ints(256, 16000, np.uint8), int32(250)),
    floor=16000,
)
shape(
    "guarded_floats_5x5",
    TWO,
    """float top = -1;
    for (int y = -2; y <= 2; y++) for (int x = -2; x <= 2; x++)
        if (i + x >= 0 && i + x < n && j + y >= 0 && j + y < 64)
            top = fmax(top, a[(j + y) * n + i + x]);
    b[j * n + i] = top;""",
    ndrange((250, 64)),
    *(floats(16000), floats(16000), int32(250)),
    floor=16000,
)
shape(
    "periodic_life",
    "global const uchar *a, global uchar *b, int n",
    """int sum = 0;
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++)
        sum += a[(j + y & 63) * n + (i + x + n) % n];
    b[j * n + i] = sum == 3 || sum - a[j * n + i] == 3;""",
    ndrange((250, 64)),
    *(ints(2, 16000, np.uint8), ints(2, 16000, np.uint8), int32(250)),
    floor=16000,
)
shape(
    "seven_outputs",
    "global const int *a, global int *b, int n",
    "int v = a[i]; for (int k = 0; k < 7; k++) b[k * 8192 + i] = v + k;",
    ndrange(8192),
    *(ints(99, 8192), ints(99, 7 * 8192), int32(8192)),
    floor=8192,
)
shape(
    "seven_streams",
    "global const int *a, global int *b, int n",
    "int sum = 0; for (int k = 0; k < 7; k++) sum ^= a[k * n + i]; b[i] = sum;",
    ndrange(8192),
    *(ints(99, 7 * 8192), ints(99, 8192), int32(8192)),
    floor=8192,
)
shape(
    "naive_transpose",
    TWO,
    "b[i * n + j] = a[j * n + i];",
    ndrange((200, 200), offset=(8, 8)),
    *(floats(208**2), floats(208**2), int32(208)),
    floor=200**2,
)
shape(
    "strided_read",
    TWO,
    "b[j * n + i] = a[i * n + j];",
    ndrange((128, 128)),
    *(floats(16384), floats(16384), int32(128)),
    floor=16384,
)
shape(
    "grey",
    "global const uchar *rgb, global uchar *out",
    "out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;",
    ndrange(8192),
    *(ints(256, 3 * 8192, np.uint8), ints(256, 8192, np.uint8)),
    floor=8192,
)
shape(
    "grid_stride",
    TWO,
    "for (int k = i; k < n; k += get_global_size(0)) b[k] += a[k];",
    ndrange(256),
    *(floats(16000), floats(16000), int32(16000)),
    floor=16000,
    quick=True,
)
shape(
    "column_update",
    TWO,
    "for (int k = 0; k < n; k++) b[k * n + i] -= a[k];",
    ndrange(128),
    *(floats(128), floats(16384), int32(128)),
    floor=16384,
)
shape(
    "normalise_rows",
    TWO,
    """float top = 0;
    for (int k = 0; k < n; k++) top = fmax(top, a[i * n + k]);
    for (int k = 0; k < n; k++) b[i * n + k] = a[i * n + k] - top;""",
    ndrange(512),
    *(floats(512 * 50), floats(512 * 50), int32(50)),
    floor=512 * 50,
)
shape(
    "binary_search",
    "global const int *sorted, global int *keys, int n",
    """int low = 0, high = n, key = keys[i];
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1; else high = middle;
    }
    keys[i] = low;""",
    ndrange(2048),
    *(np.sort(ints(9999, 1023)), ints(9999, 2048), int32(1023)),
    floor=2048 * 10,
)
shape(
    "convolution",
    "global const float *a, constant float *w, global float *b, int n, int r",
    """float sum = 0;
    for (int y = 0; y < r; y++) for (int x = 0; x < r; x++)
        sum += a[(j + y) * n + i + x] * w[y * r + x];
    b[j * n + i] = sum;""",
    ndrange((60, 40)),
    *(floats(64 * 44), floats(9), floats(64 * 44), int32(64), int32(3)),
    floor=2400 * 9,
    quick=True,
)
shape(
    "nearest",
    "global const float *points, global const float *centres, global int *out, int n, int d",
    """float least = INFINITY; int best = 0;
    for (int c = 0; c < n; c++) {
        float far = 0;
        for (int k = 0; k < d; k++) far += fabs(points[i * d + k] - centres[c * d + k]);
        if (far < least) least = far, best = c;
    }
    out[i] = best;""",
    ndrange(512),
    *(floats(512 * 8), floats(40), ints(9, 512), int32(5), int32(8)),
    floor=512 * 40,
)
shape(
    "global_histogram",
    "global const uchar *in, global int *bins",
    "atomic_inc(&bins[in[i]]);",
    ndrange(8192),
    *(ints(256, 8192, np.uint8), ints(9, 256)),
    floor=8192,
)
shape(
    "private_histogram",
    "global const uchar *in, global int *out, int n",
    """int counts[8] = {0};
    for (int k = 0; k < n; k++) counts[in[i * n + k] & 7]++;
    out[i] = counts[i & 7];""",
    ndrange(256),
    *(ints(256, 256 * 64, np.uint8), ints(9, 256), int32(64)),
    floor=256 * 64,
    slack=1.15,
)
shape(
    "small_groups",
    "global int *a, local int *t",
    """t[me] = a[i];
    for (int reach = get_local_size(0) / 2; reach; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach) t[me] += t[me + reach];
    }
    if (me == 0) a[i] = t[0];""",
    ndrange(4096, 16),
    *(ints(99, 4096), Local(64)),
    floor=4096 * 4,
    slack=1.15,
)
shape(
    "bitonic",
    "global int *a",
    """local int t[128];
    t[me] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int size = 2; size <= get_local_size(0); size *= 2)
        for (int gap = size / 2; gap; gap /= 2) {
            int other = me ^ gap;
            if (other > me) {
                int x = t[me], y = t[other];
                if ((x > y) == !(me & size)) t[me] = y, t[other] = x;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    a[i] = t[me];""",
    ndrange(2048, 128),
    ints(9999, 2048),
    floor=2048 * 28,
    slack=1.25,
    quick=True,
)
shape(
    "guarded_tiles",
    "global const int *a, global int *b, int n",
    """local int t[64];
    if (i >= n) return;
    int sum = 0;
    for (int base = 0; base < 128; base += get_local_size(0)) {
        t[me] = a[base + me];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < get_local_size(0); k++) sum += t[k] ^ i;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    b[i] = sum;""",
    ndrange(256, 32),
    *(ints(99, 128), ints(99, 256), int32(256)),
    floor=256 * 128,
)
shape(
    "halo",
    "global const int *a, global int *b",
    """local int t[68];
    t[me] = a[i];
    if (me < 4) t[me + 64] = a[i + 64];
    barrier(CLK_LOCAL_MEM_FENCE);
    b[i] = t[me] + t[me + 1] - t[me + 2] + t[me + 3] - t[me + 4];""",
    ndrange(8192, 64),
    *(ints(99, 8200), ints(99, 8192)),
    floor=8192,
    slack=1.15,
)
shape(
    "lone_sums",
    "global const int *a, global int *b, int n",
    """int last = 0, before = 0, total = 0;
    for (size_t k = 0; k < n; k++) {
        b[k] = total;
        total += a[k] - before * 3;
        before = last, last = a[k];
    }""",
    ndrange(1),
    *(ints(99, 4000), ints(99, 4000), int32(4000)),
    floor=4000,
    quick=True,
)
shape(
    "lone_rows",
    TWO,
    """for (uint r = 0; r < n; r++)
        for (uint c = 0; c < n; c++) b[r * n + c] += a[c] * a[r];""",
    ndrange(1),
    *(floats(100), floats(10000), int32(100)),
    floor=10000,
)
shape(
    "lone_unrolled",
    "global const int *a, global int *b, global int *total, int n",
    """int sum = 0;
    #pragma unroll 4
    for (int k = 0; k < n; k++) sum += b[k] = a[k] * 3;
    *total = sum;""",
    ndrange(1),
    *(ints(99, 8001), ints(99, 8003), ints(99, 1), int32(8001)),
    floor=2001,
)


@pytest.mark.parametrize(("source", "geometry", "arguments", "limit"), SHAPES)
@pytest.mark.sampled
def test_shape(source, geometry, arguments, limit):
    cycles = check_hardware(compile_kernel(source), geometry, *arguments)
    assert cycles <= limit
