"""Kernels joined by channels give what NumPy does, on the emulator and as RTL."""

import numpy as np
import pytest

from clweave.sim import joined
from tests.hdl.joint.together import DEVICES, DEVICES_IF_TIME, ONE, Group, Pipe
from tests.launching import ndrange

CHAIN = """
channel int raw, smooth __attribute__((depth(64)));
kernel void reader(global const int *in, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(raw, in[i]);
}
kernel void filter(int n) {
    int last = 0, older = 0;
    for (int i = 0; i < n; i++) {
        int x = read_channel_intel(raw);
        write_channel_intel(smooth, x + 2 * last + older);
        older = last;
        last = x;
    }
}
kernel void writer(global int *out) { out[get_global_id(0)] = read_channel_intel(smooth); }
"""


def numbers(count):
    return np.random.default_rng(count).integers(-1000, 1000, count, dtype=np.int32)


def run_chain(group, n):
    data, out = numbers(n), np.zeros(n, np.int32)
    cycles = group.run(reader=(ONE, data, n), filter=(ONE, n), writer=(ndrange(n), out))
    np.testing.assert_array_equal(out, np.convolve(data, [1, 2, 1])[:n])
    return cycles


@pytest.fixture
def common_start(monkeypatch):
    """A kernel that started without a late thread's would count the cycles that it waits."""
    monkeypatch.setattr(joined, "_GATHER_SECONDS", 60)


def test_a_chain_moves_an_element_each_cycle(common_start):
    assert max(run_chain(Group(CHAIN), 65536).values()) <= 1.05 * 65536


@pytest.mark.parametrize(
    ("device", "settings", "n"),
    [
        ("emu", {}, 999),
        ("sim", {"stalls": 0.5, "seed": 3}, 999),
        pytest.param("sim", {"simulator": "amaranth"}, 40, marks=pytest.mark.conformance),
        pytest.param("cocotb", {"stalls": 0.3}, 200, marks=pytest.mark.conformance),
    ],
)
def test_a_chain_can_be_launched_again(device, settings, n):
    group = Group(CHAIN, device, **settings)
    for size in (n, 7):
        run_chain(group, size)


@pytest.mark.parametrize("device", DEVICES)
def test_packets_wait_in_a_channel_for_a_later_launch(device):
    group, data, out = Group(CHAIN, device), numbers(16), np.zeros(16, np.int32)
    group.run(reader=(ONE, data, 16))
    group.run(filter=(ONE, 16))
    group.run(writer=(ndrange(16), out))
    np.testing.assert_array_equal(out, np.convolve(data, [1, 2, 1])[:16])


CONVERSATION = """
typedef struct { char tag; int value; } Message;
channel Message request;
channel long reply;
channel short framed;
kernel void client(global const int *in, global long *out, int n) {
    for (int i = 0; i < n; i++) {
        Message m = {i & 1, in[i]};
        write_channel_altera(request, m);
        out[i] = read_channel_altera(reply);
    }
}
__attribute__((max_global_work_dim(0), autorun)) kernel void server() {
    long total = 0;
    while (1) {
        bool valid;
        Message m = read_channel_nb_intel(request, &valid);
        if (valid) {
            total += m.value;
            if (m.tag) write_channel_intel(reply, total);
            else write_channel_intel(reply, -total);
        }
    }
}
kernel void frame(global const int *in) {
    int id = get_global_id(1) * get_global_size(0) + get_global_id(0), count = in[id] & 3;
    write_channel_intel(framed, count);
    for (int i = 0; i < count; i++) write_channel_intel(framed, id);
    write_channel_intel(framed, -1);
}
kernel void gather(global int *out, int pairs) {
    for (int i = 0; i < pairs; i++) {
        out[2 * i] = read_channel_intel(framed);
        out[2 * i + 1] = read_channel_intel(framed);
    }
}
"""


@pytest.mark.parametrize("device", DEVICES_IF_TIME)
def test_a_request_gets_its_reply_and_the_server_keeps_its_state(device):
    group, data = Group(CONVERSATION, device, stalls=0.2), numbers(200)
    first, second = np.zeros(100, np.int64), np.zeros(100, np.int64)
    group.run(client=(ONE, data[:100].copy(), first, 100))
    group.run(client=(ONE, data[100:].copy(), second, 100))
    np.testing.assert_array_equal([*first, *second], np.cumsum(data) * np.tile([-1, 1], 100))


@pytest.mark.parametrize("device", DEVICES)
def test_work_items_use_a_channel_one_after_another_group_by_group(device):
    counts = numbers(24) & 3
    counts[0] ^= counts.sum() & 1
    order = np.arange(24).reshape(2, 2, 2, 3).transpose(0, 2, 1, 3).ravel()
    want = [x for id in order for x in (counts[id], *[id] * counts[id], -1)]
    out = np.zeros(len(want), np.int32)
    Group(CONVERSATION, device, stalls=0.2).run(
        frame=(ndrange((6, 4), (3, 2)), counts), gather=(ONE, out, len(want) // 2)
    )
    np.testing.assert_array_equal(out, want)


SYSTOLIC = """
#define N 4
typedef struct { int value; bool last; } Term;
channel Term across[N][N];
channel int down[N][N], sums[N][N];
kernel void feed(global const int *a, global const int *b, int depth) {
    for (int k = 0; k < depth; k++) {
        #pragma unroll
        for (int i = 0; i < N; i++) {
            Term term = {a[k * N + i], k == depth - 1};
            write_channel_intel(across[i][0], term);
            write_channel_intel(down[0][i], b[k * N + i]);
        }
    }
}
__attribute__((max_global_work_dim(0), autorun, num_compute_units(N, N))) kernel void cell() {
    const int row = get_compute_id(0), column = get_compute_id(1);
    int sum = 0;
    while (1) {
        Term a = read_channel_intel(across[row][column]);
        int b = read_channel_intel(down[row][column]);
        if (column < N - 1) write_channel_intel(across[row][column + 1], a);
        if (row < N - 1) write_channel_intel(down[row + 1][column], b);
        sum += a.value * b;
        if (a.last) {
            write_channel_intel(sums[row][column], sum);
            sum = 0;
        }
    }
}
kernel void drain(global int *c) {
    int i = get_global_id(0);
    c[i] = read_channel_intel(sums[i / N % N][i % N]);
}
"""


@pytest.mark.parametrize("device", DEVICES_IF_TIME)
def test_a_systolic_array_of_autorun_kernels_multiplies_matrices(device, common_start):
    group = Group(SYSTOLIC, device)
    for depth in (4, 1000):
        a, b = numbers(8 * depth).reshape(2, depth, 4)
        c = np.zeros((4, 4), np.int32)
        cycles = group.run(feed=(ONE, a, b, depth), drain=(ndrange(16), c))
        np.testing.assert_array_equal(c, a.T @ b)
    assert device == "emu" or cycles["drain"] < 1300


ARGUMENTS = """
kernel void produce(global const int *in, write_only pipe int packets, global int *status) {
    int i = get_global_id(0), value = in[i];
    status[i] = write_pipe(packets, &value);
}
kernel void consume(read_only pipe int source, global int *out) {
    int value;
    out[get_global_id(0)] = read_pipe(source, &value) == 0 ? value : -7777;
}
"""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.conformance
def test_a_pipe_argument_holds_exactly_its_packets(device):
    group, data = Group(ARGUMENTS, device, "-cl-std=CL2.0"), numbers(120)
    for pipe in (Pipe(1, 100), Pipe(2, 3)):
        status, out = np.ones((2, 120), np.int32)
        group.run(produce=(ndrange(120), data, pipe, status))
        group.run(consume=(ndrange(120), Pipe(9, 100), out))
        assert set(out) == {-7777}
        group.run(consume=(ndrange(120), pipe, out))
        fits = np.arange(120) < pipe.packets
        np.testing.assert_array_equal(status == 0, fits)
        np.testing.assert_array_equal(out, np.where(fits, data, -7777))


SHARED_MEMORY = """
channel int full, empty;
kernel void fill(global int *box, int rounds) {
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 40; i++) box[i] = round * i;
        mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);
        write_channel_intel(full, 1);
        read_channel_intel(empty);
        mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);
    }
}
kernel void add(global const int *box, global int *out, int rounds) {
    for (int round = 0; round < rounds; round++) {
        read_channel_intel(full);
        mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);
        int sum = 0;
        for (int i = 39; i >= 0; i--) sum += box[i];
        out[round] = sum;
        mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);
        write_channel_intel(empty, 1);
    }
}
"""


@pytest.mark.parametrize("device", DEVICES_IF_TIME)
def test_a_fence_hands_global_memory_to_a_running_partner(device):
    box, out = np.full(40, -1, np.int32), np.zeros(6, np.int32)
    Group(SHARED_MEMORY, device, stalls=0.3).run(fill=(ONE, box, 6), add=(ONE, box, out, 6))
    np.testing.assert_array_equal(out, 780 * np.arange(6))
