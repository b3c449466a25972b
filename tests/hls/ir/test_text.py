import pytest

from clweave.hls.ir import text
from clweave.hls.ir.parser import parse_kernel
from clweave.hls.ir.text import format_kernel
from clweave.hls.ir.verify import InvalidIR, verify
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize
from tests.fuzz.generator.kernels import plain_kernel
from tests.launching import compile_kernel

EXAMPLE = text.__doc__[text.__doc__.index("kernel scale") :]


def test_the_documented_example_is_valid_and_reads_back():
    kernel = parse_kernel(EXAMPLE)
    verify(kernel)
    assert format_kernel(kernel) == EXAMPLE


@pytest.mark.parametrize("seed", [0, 4])
def test_the_result_of_every_pass_reads_back(seed):
    def observe(name, kernel):
        written = format_kernel(kernel)
        read = parse_kernel(written)
        verify(read)
        assert format_kernel(read) == written, name

    source = plain_kernel(seed, barriers=True).source
    synthesize(compile_kernel(source), BuildOptions(), observe)


def test_arrays_of_one_name_read_back():
    block = "{ int t[2] = {a[0], a[1]}; a[2] += t[a[3] & 1]; }"
    written = format_kernel(compile_kernel(f"kernel void k(global int *a) {{ {block} {block} }}"))
    assert "@t.1" in written
    assert format_kernel(parse_kernel(written)) == written


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("fmul %1, 0x40000000:f32", "fmul %1, 2:i32", r"cannot be \(f32, i32\)"),
        ("next (%3, %4)", "next (%4, %3)", "differ in type"),
        ("again %5", "again %4", "must be i1"),
        ("load[align=4]", "load[align=3]", "bad alignment"),
        ("store[align=4] 1:i1, %at", "store[align=4] 1:i1, %i", "needs its buffers"),
        ("%4: i32 = add %i, 1:i32", "%4: i32 = global_id[0]", "outside loops"),
        ("exit ()", "exit ()\n  %6: i32 = add %4, %4", "where it is not defined"),
    ],
)
def test_the_verifier_refuses(old, new, problem):
    assert old in EXAMPLE
    with pytest.raises(InvalidIR, match=problem):
        verify(parse_kernel(EXAMPLE.replace(old, new)))
