"""`printf` on the RTL, against the emulator and the text that is meant."""

import functools

import numpy as np
import pytest

from clweave.hls.launch import KernelFault
from clweave.sim.errors import SettingsError
from clweave.sim.printed import PrintfOverflow
from tests.launching import compile_kernel, launch_on, load, ndrange

SOURCE = r"""
kernel void talk(global int *status, global const float *x, int fail) {
    int i = get_global_id(0), j = get_global_id(1);
    printf("%d,%d:", i, j);
    for (int k = 0; k < i; k++) {
        if (k & 1) printf(" %s", k > 1 ? "odd" : "one");
        printf(" %.1f", x[k]);
    }
    status[j * 6 + i] = printf(" %v2hhx %ld\n", (uchar2)(i, 255), -((long)j << 40));
    assert(i != fail);
}
"""
WORDS = {1: " one", 3: " odd"}
X = np.arange(6, dtype=np.float32) / 2


def line(i, j):
    middle = "".join(f"{WORDS.get(k, '')} {X[k]:.1f}" for k in range(i))
    return f"{i},{j}:{middle} {i:x},ff {-(j << 40)}\n"


@functools.cache
def talker(options="", device="sim"):
    return load(compile_kernel(SOURCE), options, device, stalls=0.3 * (device != "emu"))


def talk(loaded, printed, size=(6, 2), fail=-1):
    arguments = np.ones(12, np.int32), X, np.int32(fail)
    return launch_on(loaded, ndrange(size), *arguments, output=printed.extend)[0][0]


@pytest.mark.parametrize(
    ("options", "device"),
    [
        ("", "sim"),
        ("", "emu"),
        *(
            pytest.param(*pair, marks=pytest.mark.conformance)
            for pair in [
                ("", "cocotb"),
                *((o, "sim") for o in ("--lanes=4", "--compute-units=2", "--ii=3", "--lean")),
            ]
        ),
    ],
)
def test_each_work_items_text_comes_together_and_in_order(options, device):
    for _ in range(2):
        status = talk(talker(options, device), printed := bytearray())
        assert printed.decode() == "".join(line(i, j) for j in range(2) for i in range(6))
        assert not status.any()


@pytest.mark.parametrize("device", ["sim", "emu"])
def test_what_was_printed_before_a_fault_is_kept(device):
    with pytest.raises(KernelFault, match=r"work-item \(4\) fails"):
        talk(talker("", device), printed := bytearray(), 6, fail=4)
    assert line(4, 0) in printed.decode()


def test_an_overflow_is_reported(monkeypatch):
    # The first call of each work-item takes 24 bytes, and the last 32.
    monkeypatch.setenv("CLWEAVE_PRINTF_BYTES", "55")
    with pytest.warns(PrintfOverflow, match="55 bytes, and 1 call printed nothing"):
        status = talk(talker(), printed := bytearray(), 1)
    assert (printed, status[0]) == (b"0,0:", -1)

    monkeypatch.setenv("CLWEAVE_PRINTF_BYTES", "56")
    status = talk(talker(), printed := bytearray(), 1)
    assert (printed.decode(), status[0]) == (line(0, 0), 0)

    monkeypatch.setenv("CLWEAVE_PRINTF_BYTES", "lots")
    with pytest.raises(SettingsError, match="CLWEAVE_PRINTF_BYTES must be"):
        talk(talker(), printed)
