"""Random control flow around transfers: the RTL moves the same packets as the emulator."""

import random

import numpy as np
import pytest

from tests.hdl.joint.together import ONE, Group
from tests.launching import ndrange

PARTNERS = """
channel uint numbers, request, reply;
channel long results;
__attribute__((max_global_work_dim(0), autorun)) kernel void source() {
    for (uint x = 1;; x = x * 5 + 3) write_channel_intel(numbers, x >> 7);
}
__attribute__((max_global_work_dim(0), autorun)) kernel void echo() {
    write_channel_intel(reply, ~read_channel_intel(request));
}
kernel void sink(global uint *out, int ends) {
    for (int i = 0; ends; i++) {
        long packet = read_channel_intel(results);
        ends -= packet < 0;
        out[i & 1023] ^= packet;
    }
}
"""


def statements(rng, depth):
    lines = []
    for _ in range(rng.randint(2, 3)):
        x, y = rng.sample("abc", 2)
        kinds = [
            f"{x} += read_channel_intel(numbers);",
            f"write_channel_intel(results, {x} + {y});",
            f"write_channel_intel(results, in[{x} & 63]);",
            f"write_channel_intel(request, in[{y} & 63]); {x} ^= read_channel_intel(reply);",
            f"{x} = {x} * 3 + in[{y} & 63];",
        ]
        heads = [
            f"if ({x} & 4)",
            f"for (uint i = 0, n = {x} & 3; i < n; i++)",
            "for (int i = 0; i < 2; i++)",
            '_Pragma("unroll") for (int i = 0; i < 2; i++)',
        ]
        if depth and rng.random() < 0.5:
            head = rng.choice(heads)
            lines.append(f"{head} {{ {statements(rng, depth - 1)} }}")
            if head.startswith("if") and rng.random() < 0.5:
                lines.append(f"else {{ {statements(rng, 0)} }}")
        else:
            lines.append(rng.choice(kinds))
    return "\n".join(lines)


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(12))
def test_random_kernel(seed):
    rng = random.Random(seed)
    source = f"""{PARTNERS}
    kernel void middle(global const uint *in) {{
        uint a = {rng.choice(["get_global_id(0)", "in[0]"])}, b = in[1], c = 7;
        {statements(rng, 2)}
        write_channel_intel(results, ~(long)(a ^ b ^ c));
    }}"""
    data, got = np.random.default_rng(seed).integers(0, 1 << 32, 64, np.uint32), []
    for device in ("emu", "sim"):
        got.append(np.zeros(1024, np.uint32))
        group = Group(source, device, rng.choice(["", "", "--ii=3"]), stalls=0.3, seed=seed)
        group.run(middle=(ndrange(12, 4), data), sink=(ONE, got[-1], 12))
    assert got[0].any()
    np.testing.assert_array_equal(*got, source)
