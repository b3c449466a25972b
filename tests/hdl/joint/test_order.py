"""What is done sooner or later than the source says does not show in the packets."""

import numpy as np
import pytest

from tests.hdl.joint.together import DEVICES_IF_TIME, ONE, Group
from tests.launching import ndrange

SOURCE = """
channel int pairs, nodes __attribute__((depth(64))), own __attribute__((depth(64)));
kernel void tally(int n) {
    uchar seen[128] = {0};
    for (int i = 0; i < n; i++) {
        int key = i * i & 127, before = seen[key]++;
        write_channel_intel(pairs, before);
        write_channel_intel(pairs, key);
    }
}
kernel void gather(global int *out) { out[get_global_id(0)] = read_channel_intel(pairs); }
kernel void search(global int *out, int n) {
    write_channel_intel(nodes, 1);
    for (bool valid;; out++) {
        int node = read_channel_nb_intel(nodes, &valid);
        if (!valid) break;
        *out = node;
        for (int child = 2 * node; child < min(2 * node + 2, n); child++)
            write_channel_intel(nodes, child);
    }
}
kernel void echo(global int *out) {
    bool valid;
    write_channel_intel(own, get_global_id(0));
    int first = read_channel_nb_intel(own, &valid);
    read_channel_nb_intel(own, &valid);
    out[get_global_id(0)] = valid ? -1 : first;
}
channel uchar request, reply;
__attribute__((max_global_work_dim(0), autorun)) kernel void count() {
    for (uchar calls = 0;; calls++) write_channel_intel(reply, read_channel_intel(request) + calls);
}
kernel void ask(global int *out, global const int *more) {
    uchar total = 0;
    for (more += get_local_id(0); *more; more += get_local_size(0)) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 2; i++) write_channel_intel(request, i);
        mem_fence(CLK_CHANNEL_MEM_FENCE);
        for (int i = 0; i < 2; i++) total = 3 * total + read_channel_intel(reply);
    }
    out[get_global_id(0)] = total;
}
"""


@pytest.fixture(scope="module", params=DEVICES_IF_TIME)
def group(request):
    return Group(SOURCE, request.param)


def test_a_write_does_not_overtake_one_that_waits_at_an_interlock(group):
    keys, out = np.arange(100) ** 2 % 128, np.zeros((100, 2), np.int32)
    group.run(tally=(ONE, 100), gather=(ndrange(200), out))
    assert out.tolist() == [[np.sum(keys[:i] == key), key] for i, key in enumerate(keys)]


def test_a_kernel_finds_what_it_has_put_into_its_own_channel(group):
    visited, echoed = np.zeros(60, np.int32), np.zeros(20, np.int32)
    group.run(search=(ONE, visited, 60), echo=(ndrange(20, 4), echoed))
    assert visited.tolist() == [*range(1, 60), 0]
    assert echoed.tolist() == list(range(20))


def test_a_group_that_votes_asks_and_is_answered_item_by_item(group):
    out = np.zeros(256, np.int32)
    group.run(ask=(ndrange(256, 128), out, np.int32([1, 1, 0]).repeat(128)))
    replies = np.arange(1024).reshape(2, 2, 128, 2) + np.arange(2)
    assert out.tolist() == (replies.swapaxes(1, 2).reshape(256, 4) @ [27, 9, 3, 1] % 256).tolist()
