"""Errors and warnings.

Each of the two text files holds lines of source, and under each a caret with the one error that
it must give.
"""

import random
from pathlib import Path

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend import translate
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.ir.verify import verify
from clweave.hls.options import BuildOptions
from tests.hls.frontend.test_language import CASES, program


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


def test_deep_nesting_is_an_error():
    (error,) = errors(f"constant int x = {'(' * 20000}1{')' * 20000};")
    assert "nested too deeply" in error.message


def test_calls_that_multiply_are_an_error(monkeypatch):
    monkeypatch.setattr("clweave.hls.frontend.functions.MOST_INLINED_CALLS", 500)
    helpers = "".join(f"void f{n + 1}() {{ f{n}(); f{n}(); }}" for n in range(40))
    (error,) = errors(f"void f0() {{}} {helpers}\nkernel void k() {{ f40(); }}")
    assert (error.location.line, "too large" in error.message) == (2, True)


def check_damaged_sources(seed, count):
    """Whatever is done to a program, it gives valid IR or errors that have a place."""
    rng = random.Random(seed)
    programs = [
        [
            t.text
            for t in preprocess(program([name]), "t.cl", BuildOptions()).tokens
            if t.kind != "pragma"
        ]
        for name in CASES
    ]
    vocabulary = sorted({word for words in programs for word in words})
    vocabulary += ["goto", "break", "switch", "case", "default", "do", "while", "min", "vload2"]
    failures = []
    for _ in range(count):
        words = list(rng.choice(programs))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(words))
            alike = [word for word in words if word.isidentifier() == words[at].isidentifier()]
            new = [
                rng.choice(rng.choice((vocabulary, alike))) for _ in range(rng.choice((0, 1, 1)))
            ]
            words[at : at + rng.choice((0, 1, 1, 1, 3))] = new
        try:
            kernels = translate(" ".join(words), "t.cl").kernels
        except CompileError as error:
            failures.append(error)
            continue
        for kernel in kernels.values():
            verify(kernel)
    assert failures
    for error in failures:
        assert {each.location.file for each in error.diagnostics} == {"t.cl"}


def test_damaged_sources():
    check_damaged_sources(0, 200)


@pytest.mark.conformance
@pytest.mark.parametrize("seed", range(1, 6))
def test_many_damaged_sources(seed):
    check_damaged_sources(seed, 2000)
