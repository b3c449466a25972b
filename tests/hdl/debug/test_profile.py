"""The counters of a `--profile` build, against counts that follow from the source."""

import functools

import numpy as np
import pytest

from clweave.hls.profile import Profile, ProfileError
from tests.launching import compile_kernel, launch_on, load, ndrange

SOURCE = """\
kernel void gather(global float *out, global const int *index, global const float *table, int n) {
    int id = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < n; i++)
        if (i != id)
            sum += table[index[i]];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[id] = sum;
}
"""
ITEMS, TRIPS = 32, 256


@functools.cache
def profile(stride, options=""):
    loaded = load(compile_kernel(SOURCE), f"--profile {options}", outstanding=1)
    index, table = np.arange(TRIPS, dtype=np.int32) * stride, np.ones(TRIPS * 64, np.float32)
    arguments = np.zeros(ITEMS, np.float32), index, table, np.int32(TRIPS)
    (out, *_), outcome = launch_on(loaded, ndrange(ITEMS, 8), *arguments)
    assert (out == TRIPS - 1).all()
    assert launch_on(loaded, ndrange(ITEMS, 8), *arguments)[1] == outcome
    return outcome.profile


def by_name(profile):
    return {count.site.name or count.site.kind: count for count in profile.counts}


@pytest.mark.parametrize(
    "options",
    [
        "",
        *(
            pytest.param(each, marks=pytest.mark.conformance)
            for each in ("--compute-units=2", "--ii=2", "--lean")
        ),
    ],
)
def test_tokens_are_counted_by_line(options):
    counts = by_name(profile(0, options))
    assert {name: (count.site.line, count.active) for name, count in counts.items()} == {
        "kernel": (1, ITEMS),
        "loop": (4, ITEMS * TRIPS),
        "index": (6, ITEMS * (TRIPS - 1)),
        "table": (6, ITEMS * (TRIPS - 1)),
        "barrier": (7, ITEMS),
        "out": (8, ITEMS),
    }
    assert profile(0, options).float_operations == ITEMS * TRIPS


def test_misses_and_stalls_point_at_the_slow_access():
    near, far = by_name(profile(0)), by_name(profile(64))
    assert (near["table"].misses, near["table"].hits) == (1, ITEMS * (TRIPS - 1) - 1)
    assert far["table"].misses >= TRIPS
    assert far["table"].stalled > 5 * near["table"].stalled
    assert far["loop"].stalled > near["loop"].stalled
    assert near["out"].hits is near["loop"].misses is None


@pytest.mark.parametrize("stride", [0, 64])
def test_the_counters_add_up(stride):
    found, counts = profile(stride), by_name(profile(stride))
    assert found.read_beats == 2 * (counts["table"].misses + counts["index"].misses)
    assert found.write_beats * found.beat_bytes == 4 * ITEMS
    assert 0.95 < (counts["loop"].active + counts["loop"].stalled) / found.cycles < 1


def test_a_profile_reads_back_and_a_damaged_one_is_refused():
    text = profile(0).to_json()
    assert Profile.from_json(text) == profile(0)
    for damaged in (text[:-9], text.replace('"active": 32', '"active": "32"'), "[]"):
        with pytest.raises(ProfileError, match="not a clweave profile"):
            Profile.from_json(damaged)
    with pytest.raises(ProfileError, match="format version 2"):
        Profile.from_json(text.replace('"format_version": 1', '"format_version": 2'))
