"""What `printf` and `assert` take."""

import numpy as np
import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.ir.parser import parse_kernel
from clweave.hls.ir.text import format_kernel
from clweave.hls.launch import KernelFault
from clweave.hls.options import BuildOptions
from tests.launching import compile_kernel, launch_on, load, ndrange, network_of

HEAD = """\
constant char table[] = "in a table: %d";
void say(constant char *format, int n) { printf(format, n); }
kernel void k(global char *p, int i, long l, float f, float4 v) {
"""


def printed(body, options=""):
    text, kernel = bytearray(), compile_kernel(f"{HEAD}{body}\n}}", options)
    vector = np.void(np.arange(4, dtype=np.float32).tobytes())
    arguments = np.zeros(1, np.int8), np.int32(-2), np.int64(1 << 40), np.float32(0.25), vector
    launch_on(load(kernel, options, "emu"), ndrange(1), *arguments, output=text.extend)
    return bytes(text)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r'printf("a" "\tb\xff%%\0c");', b"a\tb\xff%"),
        (
            'printf("%d %u %hhu %ld %zu", i, i, i, l, sizeof(v));',
            b"-2 4294967294 254 1099511627776 16",
        ),
        ("printf(\"%d %d %c\", (char)i, i < 0, 'x');", b"-2 1 x"),
        ('printf("%g %lf %.1e", f, (double)f, (half)f);', b"0.25 0.250000 2.5e-01"),
        ('printf("%.0v4hlf %v2g", v, v.hi);', b"0,1,2,3 2,3"),
        ('printf("%s %s", "text" + 1, i > 0 ? "up" : i < 0 ? "down" : "flat");', b"ext down"),
        ('printf(table, i); say("; passed on: %x", 26);', b"in a table: -2; passed on: 1a"),
        ('printf("%d", printf(""));', b"0"),
    ],
)
def test_what_is_printed(body, text):
    assert printed(body) == text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('"%d %d", i', "the format takes 2 arguments, not 1"),
        ('"", i', "the format takes 0 arguments, not 1"),
        ('"%d", f', "'%d' does not print 'float', which argument 2 of 'printf' is; use %f"),
        ('"%d %f", i, i', "'%f' does not print 'int', which argument 3 of 'printf' is; use %d"),
        ('"%x", l', "'%x' does not print 'long'.*use %lx"),
        ('"%ld", i', "'%ld' does not print 'int'.*use %d"),
        ('"%e", v', "does not print 'float4'.*use %v4hle"),
        ('"%v2hlf", v', "does not print 'float4'"),
        ('"%v4lf", v', "does not print 'float4'"),
        ('"%d", p', "does not print 'global char \\*'"),
        ('"%s", i', "'%s' does not print 'int'"),
        ('"%s", p', "prints only string literals"),
        ('"%*d", f, i', "takes an 'int', but argument 2"),
        ('"%n", p', "'%n' is not a conversion"),
        ('"50%"', "write %% for a %"),
        ('"%v5hld", v', "vector size of 2, 3, 4, 8 or 16"),
        ('"%hld", i', "only for vectors"),
        ('"%99999d", i', "more than 4095 characters"),
        ("i", "takes a format first"),
        ("", "takes a format first"),
        ('i ? "a" : "b"', "known when compiling"),
    ],
)
def test_a_format_must_match_its_arguments(call, message):
    with pytest.raises(CompileError, match=f"test.cl:4:1: error: .*{message}"):
        printed(f"printf({call});")


def test_a_format_that_is_passed_on_is_checked_too():
    with pytest.raises(CompileError, match=r"test.cl:2:42: error: '%f' does not print 'int'"):
        printed('say("%f", 1);')


def test_an_id_may_be_printed_as_an_int_with_a_warning():
    body = 'printf("%d", get_global_size(0));'
    (warning,) = translate(f"{HEAD}{body}}}", "k.cl", BuildOptions()).warnings
    assert "only the low bits" in warning.message
    assert printed(body) == b"1"


def test_ndebug_removes_assertions():
    body = 'assert(printf("evaluated") != 0);'
    with pytest.raises(KernelFault, match=r"4:1: error: work-item \(0\) fails this assertion"):
        printed(body)
    assert printed(body, "-DNDEBUG") == b""


def test_a_programs_own_assert_wins():
    source = "void assert(int c) {} kernel void k(global int *p) { assert(p[0]); p[0] = 1; }"
    assert network_of(source).manifest.faults == ()


def test_the_ir_reads_back():
    body = 'printf("%s ]\\n%d", i ? "a b" : "", p[i]); assert(f > 0);'
    text = format_kernel(network_of(f"{HEAD}{body}}}", "--checked").design.kernel)
    assert "trap[" in text and "printf[" in text
    assert format_kernel(parse_kernel(text)) == text
