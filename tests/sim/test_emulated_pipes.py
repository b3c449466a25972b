"""Kernels that are joined by pipes, on the emulator and below the host runtime."""

import _thread
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.launch import KernelFault, Unfinished
from clweave.hls.options import BuildOptions
from clweave.sim import stalls
from clweave.sim.emulator import emulate_group
from tests.launching import launch_on, ndrange

AUTORUN = "__attribute__((max_global_work_dim(0), autorun))"
ENDS = """channel int in, out;
kernel void feed(global int *a, int n) { while (n--) write_channel_intel(in, *a++); }
kernel void drain(global int *b, int n) { while (n--) *b++ = read_channel_intel(out); }
"""


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(stalls, "GRACE_SECONDS", 0.02)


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


def places(fault):
    return [(each.location.line, each.message) for each in (fault, *fault.notes)]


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


PIPES = """
kernel void put(global int *a, write_only pipe int p, int insists) {
    int i = get_global_id(0);
    while (write_pipe(p, a + i)) if (!insists) { a[i] = -1; break; }
}
kernel void get(global int *b, pipe int p, int insists) {
    while (read_pipe(p, b + get_global_id(0)) && insists);
}"""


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


def test_kernels_that_block_each_other_are_all_named():
    design = Design(f"""channel int ab, ba, rows[3], never;
    kernel void a() {{ write_channel_intel(ab, read_channel_intel(ba)); }}
    kernel void b() {{ for (;;) write_channel_intel(never, 1);
                      write_channel_intel(ba, read_channel_intel(ab)); }}
    {AUTORUN} kernel void poll() {{
        bool found;
        for (int k = 0;; k = (k + 1) % 3) read_channel_nb_intel(rows[k], &found);
        read_channel_intel(never);
    }}
    kernel void c() {{ write_channel_intel(rows[0], 1); for (;;); }}""")
    a, b, c = design.together(("a",), ("b",), ("c",))
    reads = 2, "kernel 'a' waits to read from the empty channel 'ba'"
    writes = 3, "kernel 'b' waits to write to the full channel 'never'"
    polls = [(7, f"kernel 'poll' waits to read from the empty channel 'rows[{k}]'") for k in "012"]
    rest = [*polls, (10, "kernel 'c' repeats this loop without end")]
    for fault, (line, own), other in ((a, reads, writes), (b, writes, reads)):
        assert places(fault)[0] == (line, f"deadlock: {own}")
        assert sorted(places(fault)[1:]) == [other, *rest]
    assert c.location.line == 10 and "still running this loop and always will be" in c.message


@pytest.mark.parametrize(
    ("source", "call", "message"),
    [
        (ENDS, ("feed", zeros(17), 17), "write to the full channel 'in', and 'drain' is not"),
        (PIPES, ("get", zeros(1), pipe(1, 4), 1), "read from the empty pipe 'p', and 'put' is not"),
    ],
)
def test_a_partner_that_is_never_launched(source, call, message):
    with pytest.raises(KernelFault, match=message):
        Design(source).run(*call)


def test_a_partner_may_come_late_while_the_host_is_busy():
    design, a, b = Design(PIPES), numbers(9), zeros(9)
    late = threading.Timer(0.1, design.run, ("put", a, pipe(1, 9), 1), {"size": 9})
    late.start()
    design.run("get", b, pipe(1, 9), 1, size=9, forsaken=lambda: False)
    late.join()
    np.testing.assert_array_equal(b, a)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("write_channel_intel(out, 1 / read_channel_intel(in));", "(0) divides by zero"),
        ("int x; write_channel_intel(out, x);", "(0) reads 'x', which is uninitialised"),
        ("read_channel_intel(more[3 * i]);", "(1) reads from element 3 of 'more', out of bounds"),
        (
            "a[1] = read_channel_intel(in) + i; write_channel_intel(out, 0);",
            "writes a[1] in a data",
        ),
        ("a[i] = read_channel_intel(in); write_channel_intel(out, a[0]);", "a[0] in a data race"),
        ("write_channel_intel(more[i], 1);", "'k' both write to the channel 'more[0]'"),
    ],
)
def test_a_finding_ends_the_partners_too(body, message):
    design = Design(f"""{ENDS} channel int more[2];
    kernel void k(global int *a) {{ int i = get_global_id(0); {body} }}
    kernel void first(int n) {{ write_channel_intel(more[n], 0); }}""")
    design.run("first", 0)
    design.run("feed", zeros(2), 2)
    waiting, faults = threading.Event(), []

    def drain():
        with pytest.raises(KernelFault) as caught:
            design.run("drain", zeros(9), 9, forsaken=waiting.set)
        faults.append(caught.value)

    (partner := threading.Thread(target=drain)).start()
    assert waiting.wait(60)
    with pytest.raises(KernelFault) as caught:
        design.run("k", zeros(2), size=2)
    partner.join()
    assert message in caught.value.message and caught.value.location.line == 5
    assert faults[0].message == "kernel 'drain' was ended, since its partner 'k' failed"


def test_an_autorun_kernel_prints_and_faults():
    design = Design(f"""{ENDS}{AUTORUN} kernel void show() {{
        printf("%d;", 12 / read_channel_intel(in)); }}""")
    printed = []
    design.run("feed", np.array([3, 4], np.int32), 2, output=printed.append)
    assert b"".join(printed) == b"4;3;"
    with pytest.raises(KernelFault, match=r"test.cl:5.*autorun kernel 'show'.* divides by zero"):
        design.run("feed", zeros(1), 1)


def test_a_timeout_names_the_channel_while_an_autorun_kernel_counts():
    design = Design(f"""{ENDS}{AUTORUN} kernel void clock() {{
        for (int t = 0;; t++) write_channel_nb_intel(out, t); }}""")
    with pytest.raises(Unfinished, match=r"test.cl:2.*0.1 s, waiting to write to the full channel"):
        design.run("feed", zeros(20), 20, timeout=0.1)


@pytest.mark.parametrize("is_first", [True, False])
def test_ctrl_c_ends_a_launch_whichever_thread_runs_it(is_first):
    design = Design(f"{ENDS} kernel void absent() {{ read_channel_intel(in); }}")
    a, b, waiting, faults, asked = numbers(20), zeros(20), threading.Event(), [], []

    def partner():
        time.sleep(0.05 * is_first)
        with pytest.raises(KernelFault) as caught:
            design.run("feed", a, 20, forsaken=waiting.set)
        faults.append(caught.value)

    def interrupt():
        if waiting.is_set() and not asked:
            asked.append(_thread.interrupt_main())

    (thread := threading.Thread(target=partner)).start()
    assert is_first or waiting.wait(60)
    with pytest.raises(KeyboardInterrupt):
        design.run("drain", b, 1, forsaken=interrupt)
    thread.join()
    assert "since its partner 'drain' failed" in faults[0].message
    design.run("feed", a, 16)


def test_loops_that_nest_too_deep_are_refused():
    loops = "".join(f"for (int k{n} = 0; k{n} < n; k{n}++)" for n in range(16))
    with pytest.raises(CompileError, match="nest over 15 deep"):
        Design(f"channel int c; kernel void k(int n) {{ {loops} write_channel_intel(c, 1); }}")
