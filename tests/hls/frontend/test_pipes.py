"""How pipes, channels and autorun kernels are lowered. Their behaviour is tested on the devices."""

import numpy as np
import pytest

from clweave.hls.frontend import translate
from clweave.hls.ir.nodes import TRUE, Fence, Pipe, walk
from clweave.hls.ir.verify import verify
from clweave.hls.options import BuildOptions
from clweave.hls.pipework import end_of, transfers
from tests.hls.frontend.running import run
from tests.hls.frontend.test_errors import errors


def kernels(source, options="-Werror"):
    found = translate(source, "t.cl", BuildOptions.parse(options)).kernels
    for kernel in found.values():
        verify(kernel)
    return found


def uses(kernel):
    return [(op.opcode, end_of(op).name, op.attr.blocking) for op in transfers(kernel.body)]


@pytest.mark.parametrize("maker", ["intel", "altera"])
def test_channels(maker):
    source = f"""
    #pragma OPENCL EXTENSION cl_{maker}_channels : enable
    #ifdef cl_{maker}_channels
    typedef struct {{ bool last; float3 at; }} point;
    channel point points __attribute__((depth(100))), out __attribute__((io("eth0")));
    extern channel point points __attribute__((depth(100)));
    channel unsigned grid[2][3] __attribute__((depth(0)));
    #endif
    void send(channel uint to, int x) {{ write_channel_{maker}(to, x); }}
    kernel void k(global int *a) {{
        bool found;
        point p = read_channel_nb_{maker}(points, &found);
        mem_fence(CLK_CHANNEL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        a[0] = found && write_channel_nb_{maker}(out, p);
        send(grid[1][2], read_channel_{maker}(grid[0][1]));
    }}"""
    kernel = kernels(source)["k"]
    assert uses(kernel) == [
        *[("pop", "points", False), ("push", "out", False)],
        *[("pop", "grid[0][1]", True), ("push", "grid[1][2]", True)],
    ]
    pop, push, *_ = transfers(kernel.body)
    assert (pop.attr.pipe, push.attr.pipe.io) == (Pipe("points", 32, depth=100), "eth0")
    assert pop.attr.offsets == (0, 16, 20, 24)
    assert [value.type.width for value in push.args[2:]] == [8, 32, 32, 32]
    assert [op.attr for op in kernel.body if op.opcode == "fence"] == [Fence.CHANNEL | Fence.GLOBAL]


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0"])
def test_pipe_arguments_and_program_scope_pipes(standard):
    source = """
    pipe int4 between __attribute__((xcl_reqd_pipe_depth(32)));
    int put(write_only pipe int4 p, global int4 *from) { return write_pipe(p, from); }
    kernel void k(global int4 *a, pipe int4 in, __write_only pipe int4 out,
                  read_only pipe int4 __attribute__((blocking)) slow) {
        int4 x;
        while (read_pipe(in, &x)) {}
        put(out, a); put(between, a);
        read_pipe(slow, a); write_pipe_block(between, &x); read_pipe_block(between, a + 1);
    }"""
    kernel = kernels(source, f"-Werror -cl-std={standard}")["k"]
    assert [(each.pipe, each.size) for each in kernel.arguments[1:3]] == [
        ("read", 16),
        ("write", 16),
    ]
    assert uses(kernel) == [
        *[("pop", "in", False), ("push", "out", False), ("push", "between", False)],
        *[("pop", "slow", True), ("push", "between", True), ("pop", "between", True)],
    ]
    pipes = [op.attr.pipe for op in transfers(kernel.body)]
    assert [(pipe.argument, pipe.depth) for pipe in pipes[:3]] == [(1, 0), (2, 0), (None, 32)]


def test_an_empty_pipe_leaves_the_destination_alone():
    kernel = kernels("kernel void k(global int *a, pipe int p) { read_pipe(p, a); }")["k"]
    pop, store = (op for op in walk(kernel.body) if op.opcode in ("pop", "store"))
    assert (pop.args[0], store.args[0]) == (TRUE, pop.results[0])


def test_each_copy_of_an_autorun_kernel_has_its_own_channels():
    found = kernels("""
    channel int row[2][2];
    __attribute__((max_global_work_dim(0), autorun, num_compute_units(2, 2)))
    kernel void cell(void) {
        int i = get_compute_id(0), j = get_compute_id(1);
        for (;;) {
            int x = read_channel_intel(row[i][j]);
            if (j < 1) write_channel_intel(row[i][j + 1], x);
        }
    }""")
    assert list(found) == ["cell[0][0]", "cell[0][1]", "cell[1][0]", "cell[1][1]"]
    assert all(kernel.autorun and kernel.compute_units == 1 for kernel in found.values())
    assert uses(found["cell[1][0]"]) == [("pop", "row[1][0]", True), ("push", "row[1][1]", True)]
    assert uses(found["cell[1][1]"]) == [("pop", "row[1][1]", True)]


def test_the_words_stay_names_elsewhere():
    source = """
    struct channel { int pipe; };
    typedef struct channel pipe;
    kernel void k(global int *a) {
        struct channel const c = {2};
        pipe const p = {3};
        int channel = 4;
        a[0] = channel * c.pipe * p.pipe;
    }"""
    assert run(source, np.zeros(1, np.int32))[0] == [24]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "kernel void j() { write_channel_intel(c, 1); } "
            "kernel void k() { write_channel_intel(c, 2); }",
            "the kernels 'j' and 'k' both write to the channel 'c'",
        ),
        ("kernel void k() { read_channel_intel(cs[2]); }", "'k' uses index 2 of an array of 2"),
        ("kernel void k() { read_channel_intel(cs); }", "takes one channel, not an array"),
        (
            "kernel void k(int i) { read_channel_intel(i ? c : cs[0]); }",
            "cannot be chosen at run time",
        ),
        ("kernel void k() { int ok; read_channel_nb_intel(c, &ok); }", "must point to 'bool'"),
        ("kernel void k() { c = c; }", "cannot be assigned to"),
        ("kernel void k() { int x = c + 1; }", "channel int"),
        ("kernel void k() { channel int d; }", "only be declared at program scope"),
        ("kernel void k(channel int d) {}", "declare it at program scope"),
        ("kernel void k(pipe int p) { int x; write_pipe(p, &x); }", "cannot use a read_only pipe"),
        ("kernel void k(read_write pipe int p) {}", "either read_only or write_only"),
        (
            "kernel void k(pipe int p) { reserve_read_pipe(p, 1); }",
            "reservations are not supported",
        ),
        ("kernel void k(pipe int p) { float x; read_pipe(p, &x); }", "must point to 'int'"),
        ("kernel void k(pipe int *p) {}", "no pointer to a 'pipe int'"),
        ("struct s { channel int d; };", "a member cannot be"),
        ("channel int d __attribute__((depth(-1)));", "takes one number from 0"),
        ("channel int d __attribute__((io(1)));", "the name of a port"),
        ('channel int __attribute__((io("a"))) d, e;', "'d' already has the port 'a'"),
        ("extern channel int c __attribute__((depth(9)));", "another channel 'c' is declared"),
        ("channel thing d;", "unknown type 'thing'"),
        ("__attribute__((autorun)) kernel void k(int n) {}", "cannot have arguments"),
        (
            "__attribute__((num_compute_units(2))) kernel void k() { get_compute_id(0); }",
            "'autorun'",
        ),
    ],
)
def test_errors(source, message):
    first, *_ = errors(f"channel int c, cs[2];\n{source}")
    assert (first.location.line, first.severity) == (2, "error")
    assert message in first.message
