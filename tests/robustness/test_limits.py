"""Past each limit there is an error with a line, and just within it the kernel compiles."""

from pathlib import Path

import numpy as np
import pytest

import clweave.host as cl
from benchmarks.excesses import EXCESSES
from benchmarks.shapes import SHAPES
from clweave.hls.diagnostics import CompileError, Diagnostic, Location
from clweave.hls.frontend import extent, translate
from clweave.hls.frontend.tokens import Budget
from clweave.hls.options import BuildOptions
from clweave.hls.passes import crowding, unroll
from clweave.hls.pipeline import synthesize

# Reaching these takes a second or more, so `make test` lowers their limits.
LOWERED = {
    "tokens": (Budget, "TOKENS", 300_000),
    "macro expansion": (Budget, "TOKENS", 5000),
    "inlined calls": (extent, "MAX_INLINED_CALLS", 100),
    "inlined source": (extent, "MAX_INLINED_NODES", 3000),
    "operations": (extent, "MAX_OPERATIONS", 1000),
    "unrolled loops": (unroll, "MAX_COPIED_OPERATIONS", 500),
    "accesses": (crowding, "MAX_ACCESSES", 100),
}


def compile_all(source):
    kernels = translate(source, "k.cl").kernels.values()
    return [synthesize(kernel, BuildOptions()) for kernel in kernels]


def kernel(body, before=""):
    return f"{before} kernel void k(global int *p, int n) {{ int x = p[0]; {body} p[0] = x; }}"


def run(source, n=0):
    context = cl.Context([cl.Device("emu")])
    queue, values = cl.CommandQueue(context), np.array([1], np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    cl.Program(context, source).build().k(queue, (1,), None, buffer, n)
    cl.enqueue_copy(queue, values, buffer)
    return values[0]


def check_refusal(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    excess = EXCESSES[name]
    Path("k.cl").write_text(source := excess.source())
    with pytest.raises(CompileError) as caught:
        compile_all(source)
    first = caught.value.diagnostics[0]
    assert excess.cause in first.message
    assert (first.location.file, first.location.line) == ("k.cl", excess.line)


@pytest.mark.parametrize("name", [name for name in EXCESSES if name != "accesses"])
def test_past_a_limit(name, tmp_path, monkeypatch):
    if name in LOWERED:
        monkeypatch.setattr(*LOWERED[name])
    check_refusal(name, tmp_path, monkeypatch)


def test_too_many_accesses(monkeypatch):
    monkeypatch.setattr(*LOWERED["accesses"])
    with pytest.raises(CompileError, match=r"k.cl:50:\d+: error: .* has 122 accesses"):
        compile_all(kernel("x = p[x]; p[x] = n;\n" * 60))


@pytest.mark.conformance
@pytest.mark.parametrize("name", LOWERED)
def test_past_a_limit_at_its_full_size(name, tmp_path, monkeypatch):
    check_refusal(name, tmp_path, monkeypatch)


def chain(count, first, following):
    return first + "".join(following.format(old=k, new=k + 1) for k in range(count))


WITHIN = {
    "parentheses": (kernel(f"x += {'(' * 1023}2{')' * 1023};"), 3),
    "blocks": (kernel(f"{'{' * 1023} x = 3; {'}' * 1023}"), 3),
    "arguments": (
        kernel(f"x = {'f(' * 300}0{')' * 300};", "int f(int x) { return x + 1; }"),
        300,
    ),
    "types in types": (kernel(f"x = {'sizeof (char[' * 40}3{']){0}' * 40};"), 3),
    "pointers": (kernel(f"x = sizeof(int {'*' * 128});"), 8),
    "calls": (
        kernel(
            "x = f255();",
            chain(255, "int f0() { return 0; }", "int f{new}() {{ return f{old}() + 1; }}"),
        ),
        255,
    ),
    "loops": (kernel("while (x < 3) " * 64 + "x++;"), 3),
    "a large private struct": (kernel("struct { int m[50000]; } s; s.m[n] = 3; x = s.m[n];"), 3),
}
DEEP = {
    "terms": (kernel(f"x = 0{' + x' * 4990};"), 4990),
    "signs": (kernel(f"x = {'~' * 4990}x;"), 1),
    "choices": (kernel(f"x = {'n ? 0 : ' * 4990}3;"), 3),
    "branches": (kernel("if (n); else " * 4990 + "x = 3;"), 3),
    "assignments": (kernel("x = " * 4990 + "3;"), 3),
    "labels": (kernel(f"switch (n) {{ {''.join(f'case {k}:' for k in range(4000))} x = 3; }}"), 3),
}


@pytest.mark.parametrize(
    "name", [*WITHIN, *(pytest.param(name, marks=pytest.mark.conformance) for name in DEEP)]
)
def test_within_the_limits(name):
    source, result = (WITHIN | DEEP)[name]
    assert run(source) == result


@pytest.mark.conformance
@pytest.mark.parametrize("shape", ["branches", "storing-branches", "scattering-branches"])
def test_a_thousand_branches_compile(shape):
    (network,) = compile_all(SHAPES[shape].source(1000))
    assert network.manifest.area.luts > 1000


def test_a_function_sees_only_what_was_declared_before_it():
    before = """int first(int x) { return abs(x); }
                int abs(int x) { return 100; }"""
    assert run(kernel("x = first(-3) + abs(-3);", before)) == 103


@pytest.mark.parametrize("mistake", ["x = y{};\n", "x = {} x;\n"])
def test_the_search_for_errors_ends_after_twenty(mistake):
    with pytest.raises(CompileError) as caught:
        translate(kernel("".join(map(mistake.format, range(100)))))
    assert [each.location.line for each in caught.value.diagnostics] == list(range(1, 21))


def test_a_long_line_is_shown_around_its_error():
    text = " " * 50_000 + "a" * 1000 + "!" + "b" * 50_000
    _, line, caret = str(Diagnostic("error", Location("k.cl", 1, 51_001, text), "no")).split("\n")
    assert len(line) < 500
    assert line[caret.index("^")] == "!"
