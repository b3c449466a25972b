"""What kernels that are joined by pipes compute on the emulator."""

import numpy as np
import pytest

from clweave.hls.launch import KernelFault
from tests.sim.emulated import AUTORUN, ENDS, PIPES, Design, numbers, pipe, zeros


def test_a_stream_through_three_kernels():
    design = Design(f"""{ENDS}
    kernel void smooth(int n) {{
        int line[40] = {{0}};
        while (n--) {{
            for (int k = 39; k > 0; k--) line[k] = line[k - 1];
            line[0] = read_channel_intel(in);
            write_channel_intel(out, line[0] + 2 * line[39]);
        }}
    }}""")
    a, b = numbers(2000), zeros(2000)
    design.succeed(("drain", b, 2000), ("smooth", 2000), ("feed", a, 2000))
    np.testing.assert_array_equal(b, a + 2 * np.concatenate([zeros(39), a[:-39]]))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("PUT(GET + i);", lambda a: a + np.arange(a.size)),
        ("int x = GET; PUT(x); x = GET; PUT(x);", lambda a: a),
        ("if (i < 48) for (int k = 0; k < 1 + 2 * (i & 1); k++) PUT(GET);", lambda a: a),
        (
            "l[me] = GET; barrier(CLK_LOCAL_MEM_FENCE); PUT(l[7 - me]);",
            lambda a: a.reshape(-1, 8)[:, ::-1],
        ),
        (
            """if (i < 24) for (int k = 0; k < 4; k++) {
                l[me] = GET; barrier(CLK_LOCAL_MEM_FENCE);
                PUT(l[me ^ k]); barrier(CLK_LOCAL_MEM_FENCE);
            }""",
            lambda a: a[np.arange(96) ^ np.arange(96) // 8 % 4],
        ),
        (
            "while (atomic_xchg(w, 1)); w[1]++; atomic_xchg(w, 0); PUT(GET - i);",
            lambda a: a - np.arange(a.size),
        ),
    ],
    ids=["one place", "two places", "uneven loop", "barrier", "loop with barriers", "lock"],
)
def test_work_items_use_a_pipe_in_order(body, expected):
    design = Design(f"""{ENDS}
    #define GET read_channel_intel(in)
    #define PUT(x) write_channel_intel(out, x)
    kernel void k(global int *w) {{
        int i = get_global_id(0), me = get_local_id(0);
        local int l[8];
        {body}
    }}""")
    a, b, size = numbers(96), zeros(96), 96 // body.count("GET")
    design.succeed(("feed", a, 96), ("k", zeros(2), {"size": size, "group": 8}), ("drain", b, 96))
    np.testing.assert_array_equal(b, expected(a).ravel())


def test_requests_and_replies_over_several_batches():
    design = Design(f"""
    typedef struct {{ char tag; long value; float2 at; }} Request;
    channel Request requests; channel long replies;
    {AUTORUN} kernel void serve() {{
        Request r = read_channel_intel(requests);
        write_channel_intel(replies, r.value * r.tag + (long)r.at.y);
    }}
    kernel void ask(global long *a) {{
        int i = get_global_id(0);
        Request r = {{-3, a[i] << 32}};
        r.at.y = i;
        write_channel_intel(requests, r);
        a[i] = read_channel_intel(replies);
    }}""")
    a = numbers(9000).astype(np.int64)
    expected = -3 * (a << 32) + np.arange(9000)
    design.run("ask", a, size=9000, group=100)
    np.testing.assert_array_equal(a, expected)


def test_a_systolic_matrix_product():
    design = Design("""
    channel float across[4][4], down[4][4], sums[4][4];
    __attribute__((max_global_work_dim(0), autorun, num_compute_units(4, 4)))
    kernel void cell() {
        int i = get_compute_id(0), j = get_compute_id(1);
        float sum = 0;
        for (int k = 0; k < 40; k++) {
            float a = read_channel_intel(across[i][j]), b = read_channel_intel(down[i][j]);
            if (j < 3) write_channel_intel(across[i][j + 1], a);
            if (i < 3) write_channel_intel(down[i + 1][j], b);
            sum += a * b;
        }
        write_channel_intel(sums[i][j], sum);
    }
    kernel void multiply(global float *a, global float *b, global float *c) {
        for (int k = 0; k < 40; k++)
            for (int i = 0; i < 4; i++) {
                write_channel_intel(across[i][0], a[40 * i + k]);
                write_channel_intel(down[0][i], b[4 * k + i]);
            }
        for (int i = 0; i < 16; i++) c[i] = read_channel_intel(sums[i / 4][i % 4]);
    }""")
    assert list(design.kernels) == ["multiply"]
    for seed in (1, 2):
        a, b = np.random.default_rng(seed).integers(-9, 9, (2, 160)).astype(np.float32)
        design.run("multiply", a, b, c := np.zeros((4, 4), np.float32))
        np.testing.assert_array_equal(c, a.reshape(4, 40) @ b.reshape(40, 4))


def test_channels_and_autorun_kernels_keep_their_state_until_a_failure():
    design = Design(f"""{ENDS}{AUTORUN} kernel void total() {{
        for (int sum = 0;;) {{
            bool found;
            int x = read_channel_nb_intel(in, &found);
            if (found) write_channel_intel(out, sum += x);
        }}
    }}""")
    a, b = numbers(30), zeros(30)
    for part in (a[:10], a[10:]):
        design.run("feed", part, part.size)
    for part in (b[:25], b[25:]):
        design.run("drain", part, part.size)
    np.testing.assert_array_equal(b, a.cumsum())
    with pytest.raises(KernelFault, match="deadlock"):
        design.run("drain", b, 1)
    design.succeed(("feed", a, 30), ("drain", b, 30))
    np.testing.assert_array_equal(b, a.cumsum())


def test_an_autorun_kernel_of_several_work_items_restarts():
    design = Design(f"""{ENDS}
    __attribute__((autorun, reqd_work_group_size(4, 1, 1))) kernel void reverse() {{
        local int l[4];
        l[get_local_id(0)] = read_channel_intel(in);
        barrier(CLK_LOCAL_MEM_FENCE);
        write_channel_intel(out, l[3 - get_local_id(0)]);
    }}""")
    a, b = numbers(80), zeros(80)
    design.succeed(("feed", a, 80), ("drain", b, 80))
    np.testing.assert_array_equal(b, a.reshape(-1, 4)[:, ::-1].ravel())


def test_each_pipe_argument_holds_its_own_packets():
    design, a, b = Design(PIPES), np.arange(1, 8, dtype=np.int32), zeros(7)
    design.run("put", a + 10, pipe(2, 9), 0, size=2)
    design.run("put", a, pipe(1, 5), 0, size=7)
    design.run("get", b, pipe(1, 5), 0, size=7)
    assert (a.tolist(), b.tolist()) == ([1, 2, 3, 4, 5, -1, -1], [1, 2, 3, 4, 5, 0, 0])
    design.run("get", b, pipe(2, 9), 0, size=3)
    assert b[:3].tolist() == [11, 12, 3]


def test_kernels_that_retry_run_side_by_side():
    a, b, ends = numbers(500), zeros(500), (pipe(1, 3), 1, {"size": 500, "group": 50})
    Design(PIPES).succeed(("get", b, *ends), ("put", a, *ends))
    np.testing.assert_array_equal(b, a)


def test_a_kernel_sees_another_change_memory():
    design = Design("""channel int c;
    kernel void waits(volatile global int *flag) { write_channel_intel(c, 7); while (!*flag); }
    kernel void sets(global int *flag) { *flag = read_channel_intel(c); }""")
    design.succeed(("waits", flag := zeros(1)), ("sets", flag))
    assert flag[0] == 7
