import re
from pathlib import Path

import numpy as np
import pytest

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy" / "saxpy.cl"
COPY = """
typedef struct { char tag; float weight; } Item;
kernel void copy(global const TYPE *in, global TYPE *out) {
    out[get_global_id(0)] = in[get_global_id(0)];
}"""
ECHO = "kernel void echo(global TYPE *out, TYPE given) { *out = given; }"
ITEM = np.dtype([("tag", "i1"), ("weight", ">f4")], align=True)
GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


def copy(clweave, type_name, count):
    line = f"run k.cl --on emu -DTYPE={type_name} --global {count} in=in.npy out={count} -o out"
    return clweave(line, COPY)


def test_runs_as_hardware_and_records_a_wave(clweave):
    xs = np.linspace(-1, 1, 64, dtype=np.float32)
    np.save("xs.npy", xs)
    line = "--global 64 --local 16 xs=xs.npy ys=64 scale=-2.5 -o out --wave waves/w.vcd"
    result = clweave(["run", str(SAXPY), *line.split()])
    assert (result.status, result.err) == (0, "")
    assert re.match(r"saxpy on sim: 64 work-items in \d+ cycles", result.out)
    assert "ys: float32[64] = 2.5 " in result.out and "xs:" not in result.out
    np.testing.assert_array_equal(np.load("out/ys.npy"), -2.5 * xs)
    np.testing.assert_array_equal(np.load("out/xs.npy"), xs)
    wave = Path("waves/w.vcd").read_text()
    assert all(name in wave for name in (" ap_clk ", " scale_static ", "load0_0_line"))


@pytest.mark.parametrize(
    ("type_name", "array", "wanted"),
    [
        ("float", GRID, range(6)),
        ("float", GRID.astype(">f4"), range(6)),
        ("float", np.asfortranarray(GRID), range(6)),
        ("float", np.float32(3), [3]),
        ("uint", np.int32([0, 2**31 - 1]), [0, 2**31 - 1]),
        ("uchar", np.array([True, False]), [1, 0]),
        ("float2", np.array([1 + 2j, 3 + 4j], ">c8"), [[1, 2], [3, 4]]),
    ],
)
def test_array_is_read_by_value(clweave, type_name, array, wanted):
    np.save("in.npy", array)
    assert copy(clweave, type_name, len(wanted)).status == 0
    np.testing.assert_array_equal(np.load("out/out.npy"), wanted)
    np.testing.assert_array_equal(np.load("out/in.npy"), array)


def test_structs_are_read_field_by_field(clweave):
    np.save("in.npy", np.array([(1, 0.5), (-2, 8)], ITEM))
    assert copy(clweave, "Item", 2).status == 0
    copied = np.load("out/out.npy").view(ITEM.newbyteorder("<"))
    assert copied.ravel().tolist() == [(1, 0.5), (-2, 8)]


@pytest.mark.parametrize(
    ("type_name", "array", "complaint"),
    [
        ("float", np.zeros(4), r"holds float64, but .* needs float32; .*astype\(np.float32\)"),
        ("float", np.zeros(4, np.int32), "holds int32"),
        ("int", np.zeros(4, np.int64), "holds int64"),
        ("uint", np.int32([-1]), "holds int32"),
        ("int", np.array(["1"]), "holds <U1"),
        ("float", np.zeros(0, np.float32), "empty"),
        ("float4", np.zeros(6, np.float32), "has 24 bytes"),
        ("float3", np.zeros((4, 3), np.float32), "pad each row"),
        ("Item", np.zeros(8, [("tag", "i1"), ("weight", "f4")]), "align=True"),
    ],
)
def test_wrong_array_is_named(clweave, type_name, array, complaint):
    np.save("in.npy", array)
    result = copy(clweave, type_name, 1)
    assert result.status == 1 and not Path("out").exists()
    assert re.match(f"in.npy: error: .*{complaint}", result.err) and " in)" in result.err


def test_pickles_are_never_loaded(clweave):
    class Tripwire:
        def __reduce__(self):
            return open, ("tripped", "w")

    np.save("in.npy", np.array([Tripwire()]))
    result = copy(clweave, "int", 1)
    assert result.status == 1 and "holds Python objects" in result.err
    assert not Path("tripped").exists()


@pytest.mark.parametrize("length", [0, 4, 9, 40, 140])
def test_damaged_array_is_refused(clweave, length):
    np.save("in.npy", GRID)
    Path("in.npy").write_bytes(Path("in.npy").read_bytes()[:length])
    result = copy(clweave, "float", 1)
    assert result.status == 1 and result.err.startswith("in.npy: error: ")


@pytest.mark.parametrize(
    ("type_name", "text", "wanted"),
    [
        ("int", "-12", [-12]),
        ("uint", "0xFFFFFFFF", [2**32 - 1]),
        ("ulong", "18446744073709551615", [2**64 - 1]),
        ("float", "1e-1f", [np.float32(0.1)]),
        ("float", "-inf", [-np.inf]),
        ("float", "2", [2]),
        ("short2", "1,-2", [[1, -2]]),
    ],
)
def test_scalar(clweave, type_name, text, wanted):
    line = f"run k.cl --on emu -DTYPE={type_name} --global 1 out=1 given={text} -o ."
    assert clweave(line, ECHO).status == 0
    assert np.load("out.npy").tolist() == wanted


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("out=1", r"still needs given=\.\.\."),
        ("out=1 givn=1", "no argument 'givn'; did you mean given"),
        ("out=1 given=1.5", r"given\) takes np.int32 or a Python int, not the float 1.5"),
        ("out=1 given=1,5", r"given\) takes a number"),
        ("out=1 given=3000000000", r"given\) cannot hold"),
        ("out=0 given=1", r"out\) can have 1 to"),
        ("out=-1 given=1", r"out\) takes a .npy file or a count"),
        ("out=1 given=1 --local 3", "does not divide"),
        ("out=null given=1", r"^k.cl:1:\d+: error: "),
    ],
)
def test_wrong_launch(clweave, words, complaint):
    result = clweave(f"run k.cl --on emu -DTYPE=int --global 4 {words}", ECHO)
    assert result.status == 1 and re.search(complaint, result.err)


def test_local_pointer_counts_elements_and_offset_shifts_ids(clweave):
    source = """kernel void k(global int *out, local int *scratch) {
        scratch[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = scratch[3 - get_local_id(0)];
    }"""
    result = clweave("run k.cl --on emu --global 4 --offset 10 out=4 scratch=4", source)
    assert "out: int32[4] = 13 12 11 10" in result.out


def test_a_size_with_a_thousands_separator_is_queried(clweave):
    source = "kernel void k(global int *p) { if (get_global_id(0) > 9) *p = 1; }"
    assert "write 2100" in clweave("run k.cl --on emu --global 2,100 p=1", source).err


def test_timeout(clweave):
    source = "kernel void spin(volatile global int *flag) { while (*flag >= 0) *flag ^= 1; }"
    result = clweave("run k.cl --on emu --global 1 flag=1 --timeout 0.05 -o out", source)
    assert result.status == 1 and "still running after 0.05 s" in result.err
    assert not Path("out").exists()


NOISY = r"""kernel void noisy(global int *out, int n) {
    int i = get_global_id(0);
    for (int k = 0; k < n; k++)
        out[i] += k;
    printf("%d\n", i);
    assert(n < 9);
}"""


def test_a_profile_is_printed_and_saved(clweave):
    result = clweave("run k.cl --global 2 --profile p.json out=2 n=5", NOISY)
    assert (result.status, result.err) == (0, "")
    assert result.out.startswith("0\n1\nnoisy on sim")
    assert re.search(r"^ +3 +loop +10 +\d+ +\d+%$", result.out, re.MULTILINE)
    assert clweave("report k.cl --profile p.json -o k.html").status == 0

    result = clweave("run k.cl --global 1 --profile out=1 n=9 -o out")
    assert (result.status, result.out) == (1, "0\n")
    assert result.err.splitlines()[:2] == [
        "k.cl:6:5: error: work-item (0) fails this assertion",
        "    assert(n < 9);",
    ]
    assert clweave("run k.cl --global 1 --profile out=1 n=1 --on emu").status == 2
