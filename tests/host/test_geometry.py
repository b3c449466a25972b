import numpy as np
import pytest

import clweave.host as cl

SOURCE = """
kernel {attribute} void sizes(global int *out) {{
    {barrier}
    out[0] = get_local_size(0); out[1] = get_local_size(1); out[2] = get_local_size(2);
}}"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
REQUIRED = "__attribute__((reqd_work_group_size(4, 2, 1)))"
RAISED = "__attribute__((max_work_group_size(512)))"


def local_size(emu, size, group=None, attribute="", barrier=BARRIER, **keywords):
    out = emu.buffer(np.zeros(3, np.int32))
    program = emu.build(SOURCE.format(attribute=attribute, barrier=barrier))
    program.sizes(emu.queue, size, group, out, **keywords)
    return tuple(emu.read(out))


@pytest.mark.parametrize(
    ("size", "attribute", "chosen"),
    [
        ((1024,), "", (256, 1, 1)),
        ((1000,), "", (250, 1, 1)),
        ((257,), "", (1, 1, 1)),
        ((16, 48, 3), "", (16, 16, 1)),
        ((257, 6, 100), "", (1, 6, 25)),
        ((8, 8), REQUIRED, (4, 2, 1)),
        ((1024,), RAISED, (512, 1, 1)),
    ],
)
def test_chosen_local_size(emu, size, attribute, chosen):
    assert local_size(emu, size, attribute=attribute) == chosen


def test_groups_that_share_nothing_may_be_larger(emu):
    assert local_size(emu, (2048,), (1024,), barrier="") == (1024, 1, 1)


@pytest.mark.parametrize(
    ("size", "group", "keywords", "complaint"),
    [
        ((8, 10), (4, 4), {}, r"local size \(4, 4\) does not divide the global size.*dimension 1"),
        ((32, 32), (32, 16), {}, r"at most 256.*max_work_group_size\(512\)"),
        ((1024,), (1024,), {"attribute": RAISED}, "at most 512"),
        ((8, 8), (2, 4), {"attribute": REQUIRED}, r"\(4, 2, 1\) only.*reqd_work_group_size"),
        ((8,), None, {"attribute": REQUIRED}, "required local size .* does not divide"),
        ((8,), (0,), {}, "empty"),
        ((-8,), None, {}, "negative"),
        ((), None, {}, "1, 2 or 3 dimensions"),
        ((2**31,), None, {}, r"below 2\*\*31"),
        ((8,), None, {"global_offset": (2**31 - 8,)}, r"offset.*below 2\*\*31"),
        ((8,), None, {"global_offset": (0, 0)}, "differ in their dimensions"),
    ],
)
def test_refused_range(emu, size, group, keywords, complaint):
    with pytest.raises(cl.LogicError, match=complaint):
        local_size(emu, size, group, **keywords)


def test_fractional_size_is_refused(emu):
    with pytest.raises(TypeError, match="global size must be a tuple of integers"):
        local_size(emu, (8 / 2,))
