"""Each fault that the hardware records, with its line and work-item."""

import functools

import numpy as np
import pytest

from clweave.hls.launch import KernelFault
from tests.launching import Local, compile_kernel, launch_on, load, ndrange, network_of

FAULTY = """\
kernel void faulty(global int *out, global const int *in, local int *given, int mode, int at) {
    local int tile[2][4];
    int own[4] = {1, 2, 3, 4};
    int x = get_global_id(0), y = get_global_id(1), l = get_local_id(0);
    bool me = x == 13 && y == 2;
    assert(!(me && mode == 1));
    int sum = in[me && mode == 2 ? at : 0];
    tile[0][me && mode == 3 ? at : l] = sum;
    given[me && mode == 4 ? at : l] = x;
    if (!(me && mode == 5)) barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < in[1]; i++)
        sum += own[me && mode == 6 && i == 2 ? at : i & 3]++;
    sum += 12 / (me && mode == 7 ? 0 : in[1]);
    out[me && mode == 8 ? at : y * 16 + x] = sum + tile[0][3 - l] + given[l];
}
"""
RANGE = ndrange((16, 4), (4, 1))
INPUT = np.array([5, 3, 0], np.int32)
EXPECTED = np.tile(5 + 6 + 4 + 5 + np.arange(16), 4)
FAULTS = [
    (1, 0, 6, "work-item (13, 2) fails this assertion"),
    (2, 3, 7, "work-item (13, 2) reads in[3], out of bounds: 'in' has 3 elements"),
    (2, -(2**30), 7, f"work-item (13, 2) reads in[{-(2**30)}], out of bounds: 'in' has 3 elements"),
    (3, 8, 8, "work-item (13, 2) writes tile[2][0], out of bounds: 'tile' has 2 x 4 elements"),
    (4, 4, 9, "work-item (13, 2) writes given[4], out of bounds: 'given' has 4 elements"),
    (6, -1, 12, "work-item (13, 2) reads own[-1], out of bounds: 'own' has 4 elements"),
    (7, 0, 13, "work-item (13, 2) divides by zero"),
    (8, 64, 14, "work-item (13, 2) writes out[64], out of bounds: 'out' has 64 elements"),
]


@functools.cache
def faulty(options, device="sim"):
    return load(compile_kernel(FAULTY), options, device, stalls=0.2 * (device != "emu"))


def launch(loaded, mode, at=0, out=None):
    out = np.zeros(64, np.int32) if out is None else out
    arguments = out, INPUT, Local(16), np.int32(mode), np.int32(at)
    return launch_on(loaded, RANGE, *arguments, extents={0: 256})[0][0]


@pytest.mark.parametrize(
    "options",
    [
        "--checked",
        *(
            pytest.param(f"--checked {more}", marks=pytest.mark.conformance)
            for more in ("--lanes=2", "--compute-units=2", "--ii=3", "--lean")
        ),
    ],
)
@pytest.mark.parametrize(("mode", "at", "line", "message"), FAULTS)
def test_a_fault_names_its_line_and_work_item(options, mode, at, line, message):
    for device in ("sim", "emu"):
        with pytest.raises(KernelFault) as caught:
            launch(faulty(options, device), mode, at)
        fault = caught.value
        assert (fault.location.line, fault.work_item, fault.message) == (line, (13, 2), message)
    np.testing.assert_array_equal(launch(faulty(options), 0), EXPECTED)


def test_a_checked_barrier_names_the_group():
    with pytest.raises(KernelFault, match="only some work-items") as caught:
        launch(faulty("--checked"), 5)
    x, y = caught.value.work_item
    assert (caught.value.location.line, x // 4, y) == (10, 3, 2)


def test_a_checked_access_is_blocked():
    """The buffer's array goes on, so only the check can keep the store out of it."""
    out = np.zeros(256, np.int32)
    values = out, INPUT, Local(16), np.int32(8), np.int32(64)
    with pytest.raises(KernelFault):
        launch_on(faulty("--checked"), RANGE, *values, extents={0: 256}, in_place=True)
    assert not out[64:].any()


def test_what_follows_a_failed_assertion_is_not_done():
    source = """kernel void k(global int *out, int n) {
        for (int i = 0; i < n; i++) {
            assert(i < 5);
            out[i] = 1;
        }
    }"""
    loaded, out = load(compile_kernel(source)), np.zeros(16, np.int32)
    assert loaded.manifest.loops[0].ii == 1
    with pytest.raises(KernelFault, match=r":3:13: error: work-item \(7\) fails this assertion"):
        launch_on(loaded, ndrange(1, offset=(7,)), out, np.int32(16), in_place=True)
    assert not out[5:].any()


@pytest.mark.parametrize(
    ("index", "line", "verb"), [((9024, 0), 2, "read from"), ((0, 9024), 3, "wrote to")]
)
def test_without_checks_an_access_outside_every_buffer_names_its_line(index, line, verb):
    source = """kernel void k(global int *out, global const int *in, int i, int j) {
        int value = in[i];
        out[j] = value + 1;
    }"""
    loaded, arrays = load(compile_kernel(source)), (np.zeros(3, np.int32), INPUT)
    with pytest.raises(KernelFault, match=f"{verb} .* byte 36,096 .* --checked") as caught:
        launch_on(loaded, ndrange(1), *arrays, *map(np.int32, index))
    assert caught.value.location.line == line
    assert launch_on(loaded, ndrange(1), *arrays, np.int32(1), np.int32(2))[0][0][2] == 4


def test_checks_that_cannot_fail_cost_nothing():
    source = """kernel void k(global int *out) {
        int squares[8];
        for (int i = 0; i < 8; i++) squares[i] = i * out[0];
        out[1] = squares[out[0] & 7] / 3;
    }"""
    assert {site.buffer for site in network_of(source, "--checked").manifest.faults} == {"out"}


def test_a_plain_build_has_only_abort_and_the_fault_record():
    manifest = network_of(FAULTY.replace("assert", "")).manifest
    assert manifest.datapath_registers == ()
    assert [site.line for site in manifest.faults] == [10]
