"""Which transfers wait for what comes before them."""

import pytest

from clweave.hls.diagnostics import CompileError
from tests.launching import network_of

READ, TRY = "read_channel_intel(a);", "read_channel_nb_intel(a, &valid);"
WRITE, PRINT = "write_channel_intel(b, 1);", 'printf("here");'
FEED, BARRIER = "write_channel_intel(a, 1);", "barrier(CLK_LOCAL_MEM_FENCE);"


def build(body):
    return network_of(f"channel int a, b; kernel void k() {{ bool valid; {body} }}")


@pytest.mark.parametrize(
    ("body", "waits"),
    [
        (READ + WRITE, True),
        (WRITE + READ, False),
        (TRY + WRITE, False),
        (f"do {TRY} while (!valid); {WRITE}", True),
        (FEED + READ, False),
        (FEED + TRY, True),
        (TRY + FEED, True),
        (PRINT + READ, True),
        (WRITE + PRINT, True),
    ],
)
def test_the_second_waits_only_if_it_could_show_that_it_had_not(body, waits):
    assert [len(step.units) for step in build(body).design.region.steps[:-1]] == (
        [1, 1] if waits else [2]
    )


def test_a_loop_is_told_which_calls_hold_it_up():
    (loop,) = build(f"for (;;) {{ {FEED} {TRY} }}").manifest.loops
    assert "the order of its calls (line 1)" in loop.reason


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (READ + BARRIER + READ, "on both sides"),
        (f"{READ} do {TRY} while (valid); {BARRIER}", "inside and outside"),
        (FEED + TRY + BARRIER, "at both ends"),
    ],
)
def test_barriers_limit_how_work_items_take_turns_at_a_channel(body, cause):
    with pytest.raises(CompileError, match=f"barriers cannot use the channel 'a' .*{cause}"):
        build(body)
