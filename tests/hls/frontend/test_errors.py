"""Errors and warnings.

Each of the two text files holds lines of source, and under each a caret with the one error that
it must give.
"""

from pathlib import Path

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.options import BuildOptions


def snapshots(name):
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [pytest.param(*pair, id=pair[0]) for pair in zip(lines[::2], lines[1::2], strict=True)]


def errors(source, options=""):
    with pytest.raises(CompileError) as caught:
        translate(source, "t.cl", BuildOptions.parse(options))
    return caught.value.diagnostics


def marked(diagnostic):
    return f"{' ' * (diagnostic.location.column - 1)}^ {diagnostic.message}"


@pytest.mark.parametrize(("line", "expected"), snapshots("errors_in_statements.txt"))
def test_errors_in_statements(line, expected):
    (error,) = errors(f"kernel void k(global float *a, int i) {{\n{line}\n}}")
    assert (error.location.line, marked(error)) == (2, expected)


@pytest.mark.parametrize(("line", "expected"), snapshots("errors_in_declarations.txt"))
def test_errors_in_declarations(line, expected):
    (error,) = errors(line)
    assert (error.location.line, marked(error)) == (1, expected)


def test_an_error_shows_its_line():
    (error,) = errors("kernel void k(global int *a) {\n  a[0] = b;\n}")
    assert str(error) == "t.cl:2:10: error: 'b' is not declared\n  a[0] = b;\n         ^"


def test_one_run_reports_each_error_once_and_nothing_that_follows_from_it():
    source = """int unused(int x) { return x.y; }
    kernel void k(global int *a) {
        int broken[a[0]];
        broken[0] = broken[1];
        if (missing)
            a[0] = 1.0f % 2;
        if (0) { for (;; a->b) undefined(); }
    }"""
    assert [error.location.line for error in errors(source)] == [1, 3, 5, 6, 7, 7]


def test_parsing_goes_on_after_a_syntax_error():
    source = """kernel void k(global int *a) {
        for (int i = 0; i < ; i++) { a[i] = 1; }
        if (a[0] +) a[0] = 1; else a[0] = 2;
        a[1] = 2;
        a[2] = 2 2;
    }
    void f(int x y) { return; }
    void g() { ) }"""
    assert [error.location.line for error in errors(source)] == [2, 3, 5, 7, 8]


WARNED = """#pragma mystery
__attribute__((noinline, exotic(1))) void f(global int *p) {}
kernel void k(global const int *a, global float *b) {
    #pragma unroll
    f(a);
    f(b);
    b[0] = 1e99f;
}"""


def test_only_an_unknown_extension_that_is_enabled_is_warned_of():
    states = "cl_khr_fp64 : enable", "cl_made_up:enable", "cl_other : disable"
    source = "".join(f"#pragma OPENCL EXTENSION {state}\n" for state in states)
    (warning,) = translate(source + "kernel void k() {}", "t.cl").warnings
    assert (warning.location.line, warning.message) == (
        2,
        "the extension 'cl_made_up' is not supported",
    )


def test_warnings():
    found = [(w.location.line, w.message) for w in translate(WARNED, "t.cl").warnings]
    argument = "to 'global int *' for argument 1 of 'f'"
    assert found == [
        (1, "unknown pragma 'mystery' is ignored"),
        (2, "unknown attribute 'exotic' is ignored"),
        (4, "the request to unroll is ignored: no loop follows"),
        (5, f"converting 'global const int *' {argument} discards const"),
        (6, f"converting 'global float *' {argument} changes the type pointed to; "
            "write a cast if that is meant"),
        (7, "this number is too large for 'float', and becomes infinity"),
    ]  # fmt: skip


def test_warnings_can_be_hidden_or_made_errors():
    assert translate(WARNED, "t.cl", BuildOptions.parse("-w")).warnings == ()
    assert [each.severity for each in errors(WARNED, "-Werror")] == ["error"] * 6
